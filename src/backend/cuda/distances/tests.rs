//! The bounds engine's passes, lists and deferrals, against the postings engine's bits.

use fastrand::Rng;

use crate::backend::distances::{Corpus, Purpose, Request};
use crate::backend::engine::Choice;
use crate::{Csr, Device, Metric, NeighborIndex, Search};

const COLUMNS: usize = 40;

/// Full rows. Each of the first `crowd` differs from the others by less than half precision can tell.
fn full_rows(rows: usize, crowd: usize) -> Csr<f32> {
    let mut rng = Rng::with_seed(1);
    let centre: Vec<f32> = (0..COLUMNS).map(|_| rng.f32() - 0.5).collect();
    let cell = |at: usize| {
        let noise = rng.f32() - 0.5;
        (
            at / COLUMNS,
            at % COLUMNS,
            if at / COLUMNS < crowd { centre[at % COLUMNS] + 0.03 * noise } else { noise },
        )
    };
    let (row_of, column_of, values): (Vec<_>, Vec<_>, Vec<_>) = (0..rows * COLUMNS).map(cell).collect();
    Csr::from_triplets(&Device::cuda(0).unwrap(), (rows, COLUMNS), &row_of, &column_of, &values).unwrap()
}

#[track_caller]
fn assert_same_as_postings(
    index: &NeighborIndex<f32>,
    corpus: &Csr<f32>,
    queries: &Csr<f32>,
    search: &Search,
) {
    let postings = NeighborIndex::with_engine(corpus, Metric::Cosine, Choice::Postings).unwrap();
    let [found, expected] =
        [index, &postings].map(|index| index.search(queries, search).unwrap().to_host().unwrap());
    assert_eq!(found.iter().zip(expected.iter()).position(|(a, b)| a != b), None, "{search:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn lists_are_carried_over_passes_and_batches_within_the_scratch() {
    let corpus = full_rows(70_000, 0);
    let index =
        NeighborIndex::with_engine(&corpus, Metric::Cosine, Choice::Bounds { head: 32, bucket: 1 }).unwrap();
    for (queries, search) in [
        (9000, Search::nearest(10).exclude_self()),
        (9000, Search::within(0.45)),
        (3000, Search::nearest(200).radius(0.55)),
        (700, Search::nearest(3000)),
    ] {
        assert_same_as_postings(&index, &corpus, &corpus.slice_rows(0..queries).unwrap(), &search);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn queries_that_score_too_much_are_answered_by_the_postings_engine() {
    let corpus = full_rows(100_000, 20_000);
    // The first has a few queries from the crowd, and the second has nothing else.
    for rows in [19_990..21_000, 0..1000] {
        for search in [Search::nearest(10), Search::within(0.0007)] {
            let index = NeighborIndex::new(&corpus, Metric::Cosine).unwrap();
            let without_postings = index.memory_bytes();
            index.search(&corpus.slice_rows(50_000..51_000).unwrap(), &search).unwrap();
            assert_eq!(index.memory_bytes(), without_postings, "bounds answer easy queries alone");

            let queries = corpus.slice_rows(rows.clone()).unwrap();
            assert_same_as_postings(&index, &corpus, &queries, &search);
            assert!(index.memory_bytes() > without_postings, "no query was deferred");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn an_engine_predicts_the_memory_of_the_postings_that_it_builds_later() {
    let rows = full_rows(100_000, 0);
    let engine = Corpus::new(&rows, Metric::Cosine).unwrap().engine(Purpose::Search, Choice::Auto).unwrap();
    let before = engine.bytes();
    let predicted = engine.bytes_to_come();
    engine.search(&rows.slice_rows(0..1).unwrap().0, &Request::nearest(1)).unwrap();
    let added = engine.bytes() - before;
    assert!(
        predicted / 2 < added && added <= predicted,
        "{added} bytes came, and {predicted} were predicted"
    );
    assert_eq!(engine.bytes_to_come(), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_list_that_is_short_for_no_filter_is_an_error() {
    let rows = full_rows(3, 0);
    let engine =
        Corpus::new(&rows, Metric::Cosine).unwrap().engine(Purpose::Search, Choice::Postings).unwrap();
    assert_eq!(engine.search(&rows.0, &Request::nearest(3)).unwrap().total(), 9);
    let error = engine.search(&rows.0, &Request::nearest(4)).unwrap_err();
    assert!(error.to_string().contains("fewer than 4 rows"), "{error}");
}

/// It makes few and small launches, so it is also the test to run under a race checker.
#[test]
#[ignore = "needs a GPU"]
fn a_few_queries_take_every_kernel_and_every_kind_of_list() {
    let mut rng = Rng::with_seed(2);
    let shape = (13_000, 50_000);
    let mut cells = Vec::new();
    for row in 0..shape.0 {
        // The first rows are queries: empty, too long for a hash table, long, and then ordinary.
        let length = [0, 3000, 400].get(row).copied().unwrap_or_else(|| rng.usize(1..12));
        let mut entry = |_| (row, (shape.1 as f64).powf(rng.f64()) as usize - 1, rng.f32() - 0.2);
        cells.extend((0..length).map(&mut entry));
    }
    let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = cells.into_iter().collect();
    let corpus = Csr::from_triplets(&Device::cuda(0).unwrap(), shape, &rows, &columns, &values).unwrap();
    let queries = corpus.slice_rows(0..6).unwrap();

    for (head, bucket) in [(64, 4), (32, 1)] {
        let index =
            NeighborIndex::with_engine(&corpus, Metric::Cosine, Choice::Bounds { head, bucket }).unwrap();
        for search in [Search::nearest(10), Search::nearest(300), Search::within(0.6)] {
            assert_same_as_postings(&index, &corpus, &queries, &search);
        }
        assert_same_as_postings(&index, &corpus, &queries.slice_rows(0..1).unwrap(), &Search::nearest(10));
    }
}

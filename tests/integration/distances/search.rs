//! What a search returns, and in which order.

use fastrand::Rng;
use sparring::{Csr, Device, HostNeighbors, Metric, NeighborIndex, Pattern, Queries, Real, Search};

use super::textbook::{assert_lists, uneven_rows, upload};
use crate::support::assert_refused;

fn find(
    device: &Device,
    metric: Metric,
    query: &[f64],
    corpus: &[Vec<f64>],
    search: &Search,
) -> HostNeighbors<f32> {
    let index = NeighborIndex::new(&upload(device, corpus).1, metric).unwrap();
    index.search(&upload(device, &[query.to_vec()]).1, search).unwrap().to_host().unwrap()
}

/// Every kind of search, with lists on both sides of what a warp, a block and shared memory hold.
fn check_options<T: Real>(device: &Device, metric: Metric, rows: usize) {
    let mut rng = Rng::with_seed(rows as u64);
    let first = 5;
    let count = 6;
    let (_, corpus) = upload::<T>(device, &uneven_rows(&mut rng, (rows, 30), |rng| rng.u8(1..5).into()));
    let queries = corpus.slice_rows(first..first + count).unwrap();
    let all = queries.distances(&corpus, metric).unwrap().to_vec().unwrap();
    let index = NeighborIndex::new(&corpus, metric).unwrap();
    let similarity = metric == Metric::InnerProduct;
    let run =
        |search: Search| index.search(&queries, &search.first_query_row(first)).unwrap().to_host().unwrap();

    for k in [1, 33, 257, 512, 513, 1024, 1025, rows - 1].into_iter().filter(|&k| k < rows) {
        assert_lists(&run(Search::nearest(k).exclude_self()), &all, similarity, k, |query, row, _| {
            row != first + query
        });
    }
    assert_lists(&run(Search::nearest(rows)), &all, similarity, rows, |_, _, _| true);

    let radius = run(Search::nearest(20)).distances(0)[19];
    let within = |value: T| if similarity { value >= radius } else { value <= radius };
    assert_lists(&run(Search::within(radius)), &all, similarity, rows, |_, _, value| within(value));
    for k in [25, usize::MAX] {
        assert_lists(&run(Search::nearest(k).radius(radius)), &all, similarity, k, |_, _, value| {
            within(value)
        });
    }

    // The last query has seen all rows but two.
    let seen =
        |query: usize, row: usize| if query == count - 1 { row > 1 } else { (query + row).is_multiple_of(3) };
    let cells = (0..count * rows).map(|at| (at / rows, at % rows)).filter(|&(query, row)| seen(query, row));
    let (query_rows, seen_rows): (Vec<_>, Vec<_>) = cells.map(|(query, row)| (first + query, row)).unzip();
    let whole = Pattern::from_coordinates(device, (rows, rows), &query_rows, &seen_rows).unwrap();
    for (filter, k) in
        [(whole.slice_rows(first..first + count).unwrap(), 9), (whole.clone(), 9), (whole, rows)]
    {
        assert_lists(&run(Search::nearest(k).exclude(&filter)), &all, similarity, k, |query, row, _| {
            !seen(query, row)
        });
    }
}

/// Sets of `size` columns that share `common`, and a row just farther. Each radius is written as users write it.
fn check_ties_with_the_radius<T: Real>(device: &Device) {
    for (size, common) in [(9, 8), (10, 8), (10, 7), (20, 19), (5, 3), (50, 47), (7, 7), (100, 55), (3, 1)] {
        let row = |shift: usize, value: f64| -> Vec<f64> {
            (0..2 * size).map(|col| if (shift..shift + size).contains(&col) { value } else { 0.0 }).collect()
        };
        let (_, query) = upload::<T>(device, &[row(0, 0.3)]);
        let (_, corpus) = upload::<T>(
            device,
            &[row(size - common, 0.7), row(size - common + 1, 0.7), row(size - common, 7.0)],
        );
        let (size, common) = (size as f64, common as f64);
        for (metric, radius) in [
            (Metric::Jaccard, 1.0 - common / (2.0 * size - common)),
            (Metric::Dice, 1.0 - common / size),
            (Metric::Cosine, 1.0 - common / size),
            (Metric::Hellinger, (1.0 - common / size).sqrt()),
        ] {
            let found =
                NeighborIndex::new(&corpus, metric).unwrap().search(&query, &Search::within(radius)).unwrap();
            assert_eq!(
                found.to_csr().unwrap().to_host().unwrap().indices(),
                [0, 2],
                "{metric}, {common} of {size}"
            );
        }
    }
}

on_each_device! {
    fn k_radius_and_filters_select_from_the_sorted_distances(device: &Device) {
        check_options::<f32>(device, Metric::Cosine, 8192 * 2 + 1);
        check_options::<f32>(device, Metric::InnerProduct, 1500);
        check_options::<f32>(device, Metric::Jaccard, 8192);
        check_options::<f64>(device, Metric::Manhattan, 4097);
        check_options::<f64>(device, Metric::InnerProduct, 64);
    }

    fn many_queries_of_uneven_work_are_all_answered(device: &Device) {
        let mut rng = Rng::with_seed(3);
        let (_, corpus) = upload::<f32>(device, &uneven_rows(&mut rng, (8300, 40), |rng| rng.f64()));
        let queries = corpus.slice_rows(100..230).unwrap();
        let found = NeighborIndex::new(&corpus, Metric::Manhattan).unwrap().search(&queries, &Search::nearest(5)).unwrap();
        let all = queries.distances(&corpus, Metric::Manhattan).unwrap().to_vec().unwrap();
        assert_lists(&found.to_host().unwrap(), &all, false, 5, |_, _, _| true);
    }

    fn thousands_of_identical_rows_tie_by_row_number(device: &Device) {
        let mut corpus = vec![vec![0.1, 0.0, 0.7]; 9000];
        corpus[2] = vec![0.0, 1.0, 0.0];
        for metric in [Metric::Cosine, Metric::Euclidean, Metric::Manhattan, Metric::Jaccard] {
            let same = find(device, metric, &corpus[0], &corpus, &Search::nearest(4).exclude_self());
            assert_eq!((same.ids(0), same.distances(0)), (&[1, 3, 4, 5][..], &[0.0; 4][..]), "{metric}");
            let near = find(device, metric, &[0.2, 0.0, 0.6], &corpus, &Search::nearest(4));
            assert_eq!((near.ids(0), near.distances(0)), (&[0, 1, 3, 4][..], &[near.distances(0)[0]; 4][..]), "{metric}");
        }
    }

    fn the_nearest_row_may_share_no_column(device: &Device) {
        let corpus = [vec![9.0, 0.0, 0.0], vec![0.0, 0.5, 0.0], vec![0.0; 3], vec![1.0, 5.0, 5.0]];
        let found = find(device, Metric::Manhattan, &[1.0, 0.0, 0.0], &corpus, &Search::nearest(2));
        assert_eq!((found.ids(0), found.distances(0)), (&[2, 1][..], &[1.0, 1.5][..]));
    }

    fn infinite_distances_rank_last_with_real_row_numbers(device: &Device) {
        let corpus = [vec![0.0, 1.0], vec![0.0, 0.0], vec![1.0, 1.0], vec![0.0, 2.0]];
        let found = find(device, Metric::KlDivergence, &[1.0, 0.0], &corpus, &Search::nearest(3));
        assert_eq!(found.ids(0), [2, 0, 1]);
        assert_eq!(found.distances(0), [std::f32::consts::LN_2, f32::INFINITY, f32::INFINITY]);
    }

    fn the_radius_is_inclusive_once_rounded_to_the_value_type(device: &Device) {
        let corpus = [vec![0.1], vec![0.3], vec![0.0]];
        assert_eq!(find(device, Metric::Manhattan, &[0.0], &corpus, &Search::within(0.1)).ids(0), [2, 0]);
    }

    fn a_pair_exactly_at_the_radius_is_kept(device: &Device) {
        check_ties_with_the_radius::<f32>(device);
        check_ties_with_the_radius::<f64>(device);
    }

    fn a_row_without_direction_is_at_1_from_all_others_and_at_0_from_itself(device: &Device) {
        for (metric, blank) in [(Metric::Cosine, [0.0; 3]), (Metric::Correlation, [0.0; 3]), (Metric::Correlation, [2.0; 3])] {
            let (_, rows) = upload::<f32>(device, &[blank.to_vec(), vec![1.0, 0.0, 3.0], blank.to_vec()]);
            let copy = rows.slice_rows(0..3).unwrap().scaled(1.0).unwrap();
            let index = NeighborIndex::new(&rows, metric).unwrap();
            let apart = [1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0, 1.0];
            assert_eq!(copy.distances(&rows, metric).unwrap().to_vec().unwrap(), apart);
            assert_eq!(index.search(&copy, &Search::within(0.5)).unwrap().total(), 1);

            let own = [0.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0, 0.0];
            assert_eq!(rows.distances(&rows, metric).unwrap().to_vec().unwrap(), own);
            assert_eq!(rows.pair_distances(&rows, &[2, 2], &[0, 2], metric).unwrap().to_vec().unwrap(), [1.0, 0.0]);
            let (_, block) = index.distance_blocks(Queries::own_rows()).unwrap().next().unwrap().unwrap();
            assert_eq!(block.to_vec().unwrap(), own);
            for (search, ids, distances) in [(Search::nearest(2), &[2, 0][..], &[0.0, 1.0][..]), (Search::within(0.5), &[2], &[0.0])] {
                let (_, found) = index.search_blocks(Queries::own_rows(), &search).unwrap().next().unwrap().unwrap();
                let found = found.to_host().unwrap();
                assert_eq!((found.ids(2), found.distances(2)), (ids, distances), "{metric}");
            }
        }
    }

    fn options_that_would_lose_true_neighbors_are_refused(device: &Device) {
        let (_, rows) = upload::<f32>(device, &[vec![1.0, 2.0], vec![0.0, 3.0], vec![4.0, 1.0]]);
        let index = NeighborIndex::new(&rows, Metric::Cosine).unwrap();
        let others = Search::nearest(1).exclude_self();
        for same in [rows.scaled(3.0), rows.slice_rows(0..2)] {
            assert_eq!(index.search(&same.unwrap(), &others).unwrap().to_host().unwrap().ids(0), [1]);
        }
        for order in [&[1][..], &[0, 2], &[2, 1, 0], &[0, 1, 2, 2]] {
            assert_refused(index.search(&rows.select_rows(order).unwrap(), &others), &["exclude_self"]);
        }
        assert_refused(index.search(&rows, &others.first_query_row(1)), &["rows 1..4", "only 3"]);

        let tall = Pattern::from_coordinates(device, (4, 3), &[0], &[0]).unwrap();
        assert_refused(index.search(&rows, &Search::nearest(1).exclude(&tall)), &["4 x 3", "first_query_row"]);
        assert_refused(index.search(&rows, &Search::within(-0.5)), &["-0.5", "cosine is a distance"]);
    }

    fn a_graph_is_canonical_and_keeps_zero_distances(device: &Device) {
        let (_, points) = upload::<f64>(device, &[vec![5.0], vec![1.0], vec![5.0], vec![4.0]]);
        let found = NeighborIndex::new(&points, Metric::Euclidean).unwrap().search(&points, &Search::nearest(2).exclude_self());
        let graph: Csr<f64> = found.unwrap().to_csr().unwrap();
        let distances = vec![0.0, 1.0, 4.0, 3.0, 0.0, 1.0, 1.0, 1.0];
        assert_eq!(graph.to_host().unwrap().into_parts(), (vec![0, 2, 4, 6, 8], vec![2, 3, 0, 3, 0, 3, 0, 2], distances));
    }

    fn a_result_past_the_max_total_is_refused(device: &Device) {
        let (_, points) = upload::<f32>(device, &[vec![1.0], vec![2.0], vec![5.0]]);
        let index = NeighborIndex::new(&points, Metric::Manhattan).unwrap();
        for (search, total) in [(Search::within(1.0), 5), (Search::nearest(2), 6)] {
            assert_eq!(index.search(&points, &search.clone().max_total(total)).unwrap().total(), total);
            let refused = index.search(&points, &search.max_total(total - 1));
            assert!(matches!(refused, Err(sparring::Error::TooLarge { .. })), "{refused:?}");
        }
    }
}

//! Weighting counts.

use sparring::{Csr, Device, Metric, NeighborIndex, Queries, Real, Search, Weighting, Weights};

use crate::reference::{SHAPES, ToTable, assert_close};
use crate::support::{Table, Value, assert_refused};

const WEIGHTINGS: [Weighting; 7] = [
    Weighting::TfIdf,
    Weighting::BM25,
    Weighting::Bm25 { k1: 100.0, b: 1.0 },
    Weighting::Bm25 { k1: 0.0, b: 0.0 },
    Weighting::Bm25 { k1: 0.0, b: 1.0 },
    Weighting::Log1p,
    Weighting::Binary,
];

/// From 0 to 4, with stored zeros.
fn counts<T: Value>(seed: u64, shape: (usize, usize)) -> Table<T> {
    Table::<T>::random(seed, shape, 0.3).map(|_, _, value| T::narrow(value.widen().re.abs().into()))
}

fn dense_rows<T: Value>(table: &Table<T>) -> Vec<Vec<f64>> {
    let cell = |row, col| table.get(row, col).unwrap_or_default().widen().re;
    (0..table.shape.0).map(|row| (0..table.shape.1).map(|col| cell(row, col)).collect()).collect()
}

/// The textbook's weights of one dense row.
fn define(weighting: Weighting, corpus: &[Vec<f64>], row: &[f64]) -> Vec<f64> {
    let n = corpus.len() as f64;
    let df = |col: usize| corpus.iter().filter(|row| row[col] != 0.0).count() as f64;
    let mean = corpus.iter().flatten().sum::<f64>() / n;
    let relative_length = if mean > 0.0 { row.iter().sum::<f64>() / mean } else { 1.0 };
    let weigh = |(col, &count): (usize, &f64)| match weighting {
        _ if count == 0.0 => 0.0,
        Weighting::TfIdf => count * (((n + 1.0) / (df(col) + 1.0)).ln() + 1.0),
        Weighting::Bm25 { k1, b } => {
            let idf = ((n - df(col) + 0.5) / (df(col) + 0.5)).ln_1p();
            idf * count * (k1 + 1.0) / (count + k1 * (1.0 - b + b * relative_length))
        }
        Weighting::Log1p => (1.0 + count).ln(),
        _ => 1.0,
    };
    let weights: Vec<f64> = row.iter().enumerate().map(weigh).collect();
    let norm = weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt();
    let divisor = if weighting == Weighting::TfIdf && norm > 0.0 { norm } else { 1.0 };
    weights.iter().map(|weight| weight / divisor).collect()
}

fn check_definitions<T: Value + Real>(device: &Device) {
    for (weighting, shape) in WEIGHTINGS.into_iter().flat_map(|each| SHAPES.map(|shape| (each, shape))) {
        println!("{weighting:?} of {shape:?}");
        let corpus = counts::<T>(1, shape);
        let weights = weighting.fit(&corpus.csr(device)).unwrap();
        for table in [&corpus, &counts(2, (9, shape.1))] {
            let found = weights.apply(&table.csr(device)).unwrap().table();
            assert_eq!(found.map(|_, _, _| T::zero()), table.map(|_, _, _| T::zero()));
            for (row, counts) in dense_rows(table).iter().enumerate() {
                for (col, weight) in define(weighting, &dense_rows(&corpus), counts).into_iter().enumerate() {
                    assert_close(found.get(row, col).unwrap_or_default(), weight.into());
                }
            }
        }
    }
}

on_each_device! {
    fn the_corpus_and_its_queries_get_the_weights_of_the_definitions(device: &Device) {
        check_definitions::<f32>(device);
        check_definitions::<f64>(device);
    }

    fn tf_idf_gives_the_numbers_of_scikit_learn(device: &Device) {
        let cells = [3.0, 0.0, 1.0, 2.0, 0.0, 0.0, 3.0, 2.0, 0.0];
        let counts = Table::from_fn((3, 3), |row, col| Some(cells[3 * row + col])).csr(device);
        let found = Weighting::TfIdf.fit(&counts).unwrap().apply(&counts).unwrap().table().dense();
        // What `TfidfTransformer().fit_transform` prints for the same cells.
        let expected = [0.8708741631617776, 0.0, 0.4915060446599552, 1.0, 0.0, 0.0, 0.6631232747434112, 0.7485102019969897, 0.0];
        found.into_iter().zip(expected).for_each(|(found, expected): (f64, f64)| assert_close(found, expected.into()));
    }

    fn a_corpus_fitted_in_blocks_from_any_device_gives_the_same_weights(device: &Device) {
        let corpus = counts::<f32>(3, (532, 231)).csr(device);
        for weighting in WEIGHTINGS {
            let mut weights = weighting.fit(&corpus.slice_rows(0..0).unwrap()).unwrap();
            weights.update(&corpus.slice_rows(0..33).unwrap()).unwrap();
            weights.update(&corpus.slice_rows(33..532).unwrap().to_device(&Device::cpu()).unwrap()).unwrap();
            let moved = weights.to_device(&Device::cpu()).unwrap().to_device(device).unwrap();
            let expected = weighting.fit(&corpus).unwrap().apply(&corpus).unwrap().table();
            assert_eq!(moved.apply(&corpus).unwrap().table(), expected);
        }
    }

    fn a_weighted_index_takes_counts_and_ranks_by_bm25(device: &Device) {
        let (corpus, queries) = (counts::<f64>(5, (40, 12)), counts::<f64>(6, (3, 12)));
        let index = NeighborIndex::weighted(&corpus.csr(device), Weighting::BM25).unwrap();
        assert_eq!(index.metric(), Some(Metric::InnerProduct));
        let found = index.search(&queries.csr(device), &Search::nearest(40)).unwrap().to_host().unwrap();
        let rows = dense_rows(&corpus);
        for (query, (ids, scores)) in dense_rows(&queries).iter().zip(found.iter()) {
            for (&id, &score) in ids.iter().zip(scores) {
                let weights = define(Weighting::BM25, &rows, &rows[id as usize]);
                assert_close(score, weights.iter().zip(query).map(|(weight, count)| weight * count).sum::<f64>().into());
            }
        }
        assert_refused(index.search_blocks(Queries::own_rows(), &Search::nearest(1)), &["bm25", "counts"]);
    }

    fn an_index_weighs_added_rows_new_columns_and_queries(device: &Device) {
        let row = |columns, value| Csr::from_triplets(device, (1, columns), &[0, 0], &[0, columns - 1], &[1.0f64, value]).unwrap();
        let mut index = NeighborIndex::weighted(&row(2, 1.0), Weighting::TfIdf).unwrap();
        index.widen(3).unwrap();
        index.add(&row(3, 2.0).to_device(&Device::cpu()).unwrap()).unwrap();
        let distances = index.distances(&row(3, 2.0)).unwrap().to_vec().unwrap();
        // The new column is in no fitted row, so its factor is 1 + ln 2, and that of the others is 1.
        assert_close(distances[0], (1.0 - 1.0 / (2f64.sqrt() * (2.0 + 2.0 * 2f64.ln()).hypot(1.0))).into());
        assert_close(distances[1], 0.0.into());
    }

    fn unused_columns_take_no_memory(device: &Device) {
        let wide = i32::MAX as usize;
        let of = |width, cols: [usize; 3]| Csr::from_triplets(device, (2, width), &[0, 0, 1], &cols, &[1.0f32, 2.0, 3.0]).unwrap();
        for weighting in [Weighting::TfIdf, Weighting::BM25] {
            let weights = weighting.fit(&of(wide, [0, wide - 1, 0])).unwrap();
            assert_eq!(weights.used_columns(), [(0, 2), (wide - 1, 1)]);
            let narrow = weighting.fit(&of(3, [0, 2, 0])).unwrap().apply(&of(3, [1, 2, 0])).unwrap();
            let found = weights.apply(&of(wide, [7, wide - 1, 0])).unwrap();
            assert_eq!(found.to_host().unwrap().values(), narrow.to_host().unwrap().values());
        }
    }

    fn bad_counts_widths_and_parameters_are_refused(device: &Device) {
        let with = |value: f32| Csr::from_triplets(device, (2, 3), &[0, 1], &[0, 2], &[1.0, value]).unwrap();
        let narrow = Table::<f32>::from_fn((1, 2), |_, _| Some(1.0)).csr(device);
        for weighting in WEIGHTINGS {
            let name = weighting.to_string();
            assert_refused(weighting.fit(&with(f32::NAN)), &[&name, "NaN at row 1, column 2 of the corpus"]);
            let mut weights = weighting.fit(&with(2.0)).unwrap();
            assert_refused(weights.apply(&with(f32::INFINITY)), &["inf at row 1, column 2 of the rows"]);
            assert_refused(weights.update(&with(f32::NAN)), &["row 3, column 2"]);
            assert_eq!(weights.rows(), 2);
            assert_eq!(weights.apply(&with(-1.0)).is_ok(), matches!(&*name, "tfidf" | "binary"));
            assert_eq!(weights.apply(&narrow).is_ok(), matches!(&*name, "log1p" | "binary"));
        }
        assert_refused(Weighting::TfIdf.fit(&with(1.0)).unwrap().update(&narrow), &["1 x 2 and 2 x 3"]);
        assert_refused(Weighting::Bm25 { k1: -1.0, b: 0.5 }.fit(&narrow), &["k1 is -1"]);
        assert_refused(Weighting::Bm25 { k1: 1.0, b: f64::NAN }.fit(&narrow), &["b is NaN"]);
        assert_refused(Weights::<f32>::from_statistics(device, Weighting::BM25, 2, 1.0, vec![3]), &["3 rows"]);
        assert_refused("idf".parse::<Weighting>(), &["tfidf, bm25, log1p, binary"]);
    }
}

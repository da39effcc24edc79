//! The largest values of each row of a product.

use sparring::{Blocks, Csr, Device, Neighbors, Queries, Real, RightFactor, TopProducts};

use crate::support::{Table, assert_refused};

type List = Vec<(u32, f64)>;

/// Small whole numbers, so that all sums are exact and many are equal.
fn factor(seed: u64, shape: (usize, usize), density: f64, has_zeros: bool) -> Table<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let values = [-2.0, -1.0, 1.0, 1.0, 3.0, if has_zeros { 0.0 } else { 2.0 }];
    Table::from_fn(shape, |row, _| {
        (row == 3 || (row != 5 && rng.f64() < density)).then(|| values[rng.usize(..6)])
    })
}

fn expected([a, b]: [&Table<f64>; 2], n: usize, above: f64) -> Vec<List> {
    let list = |row: usize| {
        let cell = |column: usize| {
            let terms = (0..a.shape.1).filter_map(|inner| Some(a.get(row, inner)? * b.get(inner, column)?));
            Some((column as u32, terms.filter(|&term| term != 0.0).reduce(|sum, term| sum + term)?))
        };
        let mut list: List = (0..b.shape.1).filter_map(cell).filter(|cell| cell.1 > above).collect();
        list.sort_by(|x, y| y.1.partial_cmp(&x.1).unwrap());
        list.truncate(n);
        list
    };
    (0..a.shape.0).map(list).collect()
}

fn lists<T: Real>(blocks: sparring::Result<Blocks<Neighbors<T>>>) -> Vec<List> {
    let mut lists = Vec::new();
    for block in blocks.unwrap() {
        let found = block.unwrap().1.to_host().unwrap();
        let list =
            |(ids, values): (&[u32], &[T])| ids.iter().zip(values).map(|(&id, &v)| (id, v.into())).collect();
        lists.extend(found.iter().map(list));
    }
    lists
}

fn check<T: Real>(device: &Device, tables: [&Table<f64>; 2]) {
    let [a, b]: [Csr<T>; 2] = tables.map(|table| table.csr(device).cast().unwrap());
    let halves = |rows: &Csr<T>| [0..7, 7..rows.shape().0].map(|range| rows.slice_rows(range).unwrap());
    let columns = b.to_csc().unwrap();
    let pieces = halves(&columns.transpose()).map(|half| half.transpose()).to_vec();
    for (n, above) in [(1, None), (10, Some(0.0)), (25, Some(-1.0)), (4, Some(6.0)), (usize::MAX, None)] {
        let options = above.into_iter().fold(TopProducts::new(device, n), TopProducts::above);
        let expected = expected(tables, n, above.unwrap_or(f64::NEG_INFINITY));
        for factor in [RightFactor::from(&b), (&columns).into(), pieces.clone().into()] {
            assert_eq!(lists(options.blocks(halves(&a).to_vec(), factor)), expected, "{options:?}");
        }
    }
}

on_each_device! {
    /// The CPU multiplies directly by a right factor that is one matrix, and searches an index of one in pieces.
    fn top_products_are_the_largest_cells_that_have_a_term(device: &Device) {
        for (seed, height, density, has_zeros) in [(1, 300, 0.03, false), (2, 20, 0.4, false), (3, 20, 0.1, true)] {
            let a = factor(seed, (height, 31), density, has_zeros);
            let b = factor(seed + 10, (31, 203), density, has_zeros);
            check::<f32>(device, [&a, &b]);
            check::<f64>(device, [&a, &b]);
        }
    }

    fn top_products_take_empty_factors_and_refuse_bad_ones(device: &Device) {
        let empty = |shape| Csr::<f32>::from_triplets(device, shape, &[0; 0], &[0; 0], &[]).unwrap();
        let one = |value: f32| Csr::from_triplets(device, (1, 1), &[0], &[0], &[value]).unwrap();
        let options = TopProducts::new(device, 3);
        for (rows, inner, columns) in [(0, 2, 2), (2, 0, 2), (2, 2, 0), (2, 2, 2)] {
            let found = lists(options.blocks(&empty((rows, inner)), &empty((inner, columns))));
            assert_eq!(found, vec![vec![]; rows]);
        }
        assert_refused(options.blocks(&empty((2, 3)), &empty((2, 3))), &["2 x 3", "a column for each row"]);
        assert_refused(options.blocks(&one(f32::NAN), &one(1.0)), &["NaN", "the queries"]);
        assert_refused(options.blocks(&one(1.0), &one(f32::NAN)), &["NaN", "the corpus"]);
        assert_refused(options.blocks(Queries::own_rows(), &one(1.0)), &["a matrix as each factor"]);
        assert_refused(TopProducts::new(device, 0).blocks(&one(1.0), &one(1.0)), &["at least 1"]);
    }
}

//! Users' own metrics, and the row engine that serves those that do not split.

use fastrand::Rng;
use sparring::{
    Columns, Csr, Device, Formula, Metric, NeighborIndex, Number, Pair, Pattern, Real, Row, Search,
};

use super::textbook::{assert_lists, uneven_rows, upload};

/// Manhattan, with each level of what a formula can opt into.
#[derive(Clone, Copy)]
struct Blocks<const SPLITS: bool, const BOUNDED: bool>;

impl<const SPLITS: bool, const BOUNDED: bool> Formula for Blocks<SPLITS, BOUNDED> {
    const SPLITS: bool = SPLITS;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        pair.sum(|a, b| (a - b).abs())
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        BOUNDED.then(|| N::constant(2.0) * query.sum(N::abs))
    }
}

/// Asymmetric, with two sums, a parameter, a transform and a statistic.
#[derive(Clone, Copy)]
struct Shortfall(f64);

impl Formula for Shortfall {
    const SPLITS: bool = true;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let missing = pair.sum(|a, b| (a - b).max(N::zero()));
        let all = pair.sum(|a, b| a.max(b));
        let (_, [row_count, _]) = pair.statistics();
        N::parameter(self.0) * missing / (all + N::one()) + row_count / pair.columns()
    }

    fn transform<N: Number>(&self, _: &impl Row<N>) -> impl Fn(N) -> N {
        |value: N| value.ln_1p()
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        [row.count(), N::zero()]
    }
}

/// A minimum over shared columns. It asks to split, which its reducer does not allow.
#[derive(Clone, Copy)]
struct CheapestRoute;

impl Formula for CheapestRoute {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        pair.min(|a, b| a + b + b)
    }
}

/// A similarity that is a maximum over the union.
#[derive(Clone, Copy)]
struct LargestLead;

impl Formula for LargestLead {
    const SIMILARITY: bool = true;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        pair.max(|a, b| a - b)
    }
}

/// Reduces inside its transform and inside a term, where a GPU's lanes have gone separate ways.
#[derive(Clone, Copy)]
struct Nested;

impl Formula for Nested {
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        pair.sum(|a, _| a * pair.sum(|_, b| b))
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        |value| value * row.count()
    }
}

/// NaN where the inner product is negative.
#[derive(Clone, Copy)]
struct RootOfDot<const SPLITS: bool>;

impl<const SPLITS: bool> Formula for RootOfDot<SPLITS> {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = SPLITS;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        pair.sum(|a, b| a * b).sqrt()
    }
}

/// `expected` gets both values of each column where either is nonzero.
fn check_formula<T: Real, F: Formula + Copy>(
    device: &Device,
    formula: F,
    expected: impl Fn(&[(f64, f64)]) -> f64,
) {
    let mut rng = Rng::with_seed(4);
    let (a, queries) = upload::<T>(device, &uneven_rows(&mut rng, (7, 50), |rng| rng.u8(1..9).into()));
    let (b, corpus) = upload::<T>(device, &uneven_rows(&mut rng, (150, 50), |rng| rng.u8(1..9).into()));
    let all = queries.distances(&corpus, formula).unwrap().to_vec().unwrap();
    for (at, &found) in all.iter().enumerate() {
        let columns = a[at / b.len()].iter().copied().zip(b[at % b.len()].iter().copied());
        let expected = expected(&columns.filter(|&values| values != (0.0, 0.0)).collect::<Vec<_>>());
        let relative = if size_of::<T>() == 4 { 1e-4 } else { 1e-10 };
        approx::assert_relative_eq!(found.into(), expected, max_relative = relative);
    }

    let index = NeighborIndex::new(&corpus, formula).unwrap();
    let found = index
        .search(&queries, &Search::nearest(11).exclude_self().first_query_row(0))
        .unwrap()
        .to_host()
        .unwrap();
    assert_lists(&found, &all, F::SIMILARITY, 11, |query, row, _| query != row);
    let radius = found.distances(0)[5];
    let found = index.search(&queries, &Search::within(radius)).unwrap().to_host().unwrap();
    assert_lists(&found, &all, F::SIMILARITY, b.len(), |_, _, value| {
        if F::SIMILARITY { value >= radius } else { value <= radius }
    });
}

/// Rows on both sides of each length where the row engine changes its way of holding them.
fn check_row_lengths<T: Real>(device: &Device, columns: usize) {
    let mut rng = Rng::with_seed(5);
    let rows = [0, 1, 64, 65, 512, 513, 2048, 2049, 4096, 4097, 9000].map(|length| {
        let mut row: Vec<f64> =
            (0..columns).map(|at| if at < length { rng.u8(1..9).into() } else { 0.0 }).collect();
        rng.shuffle(&mut row);
        row
    });
    let cells = rows
        .iter()
        .enumerate()
        .flat_map(|(row, values)| values.iter().enumerate().map(move |(col, &value)| (row, col, value)));
    let (row_ids, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
        cells.filter(|cell| cell.2 != 0.0).map(|(row, col, value)| (row, col, T::constant(value))).collect();
    let matrix = Csr::from_triplets(device, (rows.len(), columns), &row_ids, &cols, &values).unwrap();
    let manhattan = |a: &[f64], b: &[f64]| T::constant(a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum());
    let expected: Vec<T> = rows.iter().flat_map(|a| rows.iter().map(|b| manhattan(a, b))).collect();
    assert_eq!(matrix.distances(&matrix, Blocks::<false, false>).unwrap().to_vec().unwrap(), expected);
}

on_each_device! {
    fn a_formula_gives_the_same_whatever_it_opts_into(device: &Device) {
        let manhattan = |columns: &[(f64, f64)]| columns.iter().map(|(a, b)| (a - b).abs()).sum();
        check_formula::<f32, _>(device, Blocks::<false, false>, manhattan);
        check_formula::<f32, _>(device, Blocks::<true, false>, manhattan);
        check_formula::<f32, _>(device, Blocks::<true, true>, manhattan);
    }

    fn a_formula_may_have_two_sums_a_transform_statistics_and_parameters(device: &Device) {
        let shortfall = |weight: f64| move |columns: &[(f64, f64)]| {
            let logarithms = || columns.iter().map(|(a, b)| ((1.0 + a).ln(), (1.0 + b).ln()));
            let missing: f64 = logarithms().map(|(a, b)| (a - b).max(0.0)).sum();
            let all: f64 = logarithms().map(|(a, b)| a.max(b)).sum();
            weight * missing / (all + 1.0) + logarithms().filter(|&(_, b)| b > 0.0).count() as f64 / 50.0
        };
        check_formula::<f32, _>(device, Shortfall(2.0), shortfall(2.0));
        check_formula::<f32, _>(device, Shortfall(0.3), shortfall(0.3));
        check_formula::<f64, _>(device, Shortfall(0.3), shortfall(0.3));
    }

    fn a_formula_may_reduce_by_minimum_or_maximum(device: &Device) {
        check_formula::<f32, _>(device, CheapestRoute, |columns| {
            columns.iter().filter(|(a, b)| a * b != 0.0).map(|(a, b)| a + 2.0 * b).fold(f64::INFINITY, f64::min)
        });
        check_formula::<f64, _>(device, LargestLead, |columns| {
            columns.iter().map(|(a, b)| a - b).fold(f64::NEG_INFINITY, f64::max)
        });
    }

    fn a_formula_may_nest_its_reductions(device: &Device) {
        let weight = |values: Vec<f64>| values.iter().sum::<f64>() * values.iter().filter(|&&value| value != 0.0).count() as f64;
        check_formula::<f64, _>(device, Nested, |columns| {
            let (a, b) = columns.iter().copied().unzip();
            weight(a) * weight(b)
        });
    }

    fn a_users_nan_ranks_last(device: &Device) {
        let query = upload::<f32>(device, &[vec![1.0]]).1;
        let corpus = upload(device, &[vec![-1.0], vec![9.0], vec![-4.0], vec![0.0]]).1;
        for index in [NeighborIndex::new(&corpus, RootOfDot::<true>), NeighborIndex::new(&corpus, RootOfDot::<false>)] {
            let found = index.unwrap().search(&query, &Search::nearest(4)).unwrap().to_host().unwrap();
            assert_eq!((found.ids(0), &found.distances(0)[..2]), (&[3, 1, 0, 2][..], &[0.0, 3.0][..]));
            assert!(found.distances(0)[2..].iter().all(|distance| distance.is_nan()));
        }
    }

    fn the_row_engine_holds_rows_of_any_length(device: &Device) {
        for columns in [16_384, 16_385] {
            check_row_lengths::<f32>(device, columns);
            check_row_lengths::<f64>(device, columns);
        }
    }

    fn chosen_pairs_get_the_distances_of_their_cells(device: &Device) {
        let mut rng = Rng::with_seed(6);
        let (_, queries) = upload::<f32>(device, &uneven_rows(&mut rng, (33, 70), |rng| rng.u8(1..9).into()));
        let (_, corpus) = upload::<f32>(device, &uneven_rows(&mut rng, (257, 70), |rng| rng.u8(1..9).into()));
        let all = queries.distances(&corpus, Metric::Manhattan).unwrap().to_vec().unwrap();
        for count in [0, 1, 2000] {
            let (rows, partners): (Vec<_>, Vec<_>) = (0..count).map(|_| (rng.usize(..33) * rng.usize(..2), rng.usize(..257))).unzip();
            let listed = queries.pair_distances(&corpus, &rows, &partners, Metric::Manhattan).unwrap();
            assert_eq!(listed.to_vec().unwrap(), rows.iter().zip(&partners).map(|(row, partner)| all[row * 257 + partner]).collect::<Vec<_>>());

            let pairs = Pattern::from_coordinates(device, (33, 257), &rows, &partners).unwrap();
            let (rows, partners, found) = queries.distances_at(&corpus, &pairs, Metric::Manhattan).unwrap().to_coo().unwrap().to_host().unwrap().into_parts();
            assert_eq!(found.len(), pairs.nnz());
            assert_eq!(found, rows.iter().zip(&partners).map(|(row, partner)| all[(row * 257 + partner) as usize]).collect::<Vec<_>>());
        }
    }
}

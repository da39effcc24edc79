//! The metrics as a textbook defines them, on dense rows in `f64`, and the promised tolerances.

use fastrand::Rng;
use sparring::{Csr, Device, HostNeighbors, Metric, NeighborIndex, Real, Search};

pub type Rows = Vec<Vec<f64>>;

/// Adds in pairs, so that a long row keeps its precision.
fn sum(terms: impl Iterator<Item = f64>) -> f64 {
    fn pairwise(terms: &[f64]) -> f64 {
        let (left, right) = terms.split_at(terms.len() / 2);
        if terms.len() <= 8 { terms.iter().sum() } else { pairwise(left) + pairwise(right) }
    }
    pairwise(&terms.collect::<Vec<_>>())
}

fn over(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    sum(a.iter().zip(b).filter(|&(&a, &b)| a != 0.0 || b != 0.0).map(|(&a, &b)| term(a, b)))
}

fn norm(row: &[f64]) -> f64 {
    over(row, row, |a, b| a * b).sqrt()
}

fn distribution(row: &[f64]) -> Vec<f64> {
    let total = sum(row.iter().copied());
    row.iter().map(|value| value / total).collect()
}

fn centred(row: &[f64]) -> Vec<f64> {
    let mean = sum(row.iter().map(|value| value - row[0])) / row.len() as f64;
    row.iter().map(|value| value - row[0] - mean).collect()
}

/// `a ln(a / m) + b ln(b / m)` about the middle `m`; by its power series where that would cancel.
fn entropy_gap(a: f64, b: f64) -> f64 {
    let middle = (a + b) / 2.0;
    let t = (a - b) / (a + b);
    if t.abs() < 0.1 {
        return middle * (1..12).map(|n| t.powi(2 * n) / f64::from(n * (2 * n - 1))).sum::<f64>();
    }
    [a, b].iter().filter(|&&value| value > 0.0).map(|value| value * (value / middle).ln()).sum()
}

pub fn distance(metric: Metric, a: &[f64], b: &[f64]) -> f64 {
    let count = |holds: fn(f64, f64) -> bool| over(a, b, |a, b| f64::from(holds(a, b)));
    let both = || count(|a, b| a != 0.0 && b != 0.0);
    let one = || count(|a, b| (a != 0.0) != (b != 0.0));
    let largest = || a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    let cosine = |a: &[f64], b: &[f64]| 1.0 - over(a, b, |a, b| a * b) / (norm(a) * norm(b));
    let of_distributions = |term: fn(f64, f64) -> f64| over(&distribution(a), &distribution(b), term);
    let value = match metric {
        Metric::InnerProduct => return over(a, b, |a, b| a * b),
        Metric::RussellRao => return (a.len() as f64 - both()) / a.len() as f64,
        Metric::Cosine if norm(a) == 0.0 || norm(b) == 0.0 => return 1.0,
        Metric::Correlation if [a, b].iter().any(|row| row.iter().all(|&value| value == row[0])) => {
            return 1.0;
        }
        _ if a == b => return 0.0,
        Metric::KlDivergence if norm(a) == 0.0 || norm(b) == 0.0 => return f64::INFINITY,
        Metric::KlDivergence => return of_distributions(|a, b| if a > 0.0 { a * (a / b).ln() } else { 0.0 }),
        Metric::JensenShannon if norm(a) == 0.0 || norm(b) == 0.0 => 2f64.ln().sqrt(),
        Metric::JensenShannon => (of_distributions(entropy_gap) / 2.0).sqrt(),
        Metric::Hellinger => (of_distributions(|a, b| (a.sqrt() - b.sqrt()).powi(2)) / 2.0).sqrt(),
        Metric::Cosine => cosine(a, b),
        Metric::Correlation => cosine(&centred(a), &centred(b)),
        Metric::SqEuclidean => over(a, b, |a, b| (a - b).powi(2)),
        Metric::Euclidean => over(a, b, |a, b| (a - b).powi(2)).sqrt(),
        Metric::Manhattan => over(a, b, |a, b| (a - b).abs()),
        Metric::Minkowski(p) => {
            let unit = largest();
            unit * over(a, b, |a, b| ((a - b).abs() / unit).powf(p)).powf(1.0 / p)
        }
        Metric::Chebyshev => largest(),
        Metric::Canberra => over(a, b, |a, b| (a - b).abs() / (a.abs() + b.abs())),
        Metric::BrayCurtis => over(a, b, |a, b| (a - b).abs()) / over(a, b, |a, b| (a + b).abs()),
        Metric::Hamming => count(|a, b| a != b) / a.len() as f64,
        Metric::Jaccard => one() / (both() + one()),
        Metric::Dice => one() / (2.0 * both() + one()),
        _ => unimplemented!("{metric} has no reference"),
    };
    if value.is_finite() { value } else { 1.0 }
}

pub fn is_for_distributions(metric: Metric) -> bool {
    matches!(metric, Metric::JensenShannon | Metric::Hellinger | Metric::KlDivergence)
}

/// Asserts that a result keeps the promises of accuracy.
#[track_caller]
pub fn assert_accurate<T: Real>(metric: Metric, found: T, a: &[f64], b: &[f64], place: (usize, usize)) {
    let expected = distance(metric, a, b);
    let value = found.into();
    let (relative, absolute) = if size_of::<T>() == 4 { (1e-4, 1e-5) } else { (1e-10, 1e-12) };
    let allowed = match metric {
        Metric::InnerProduct => relative * expected.abs() + absolute * norm(a) * norm(b),
        Metric::Hamming | Metric::Jaccard | Metric::Dice | Metric::RussellRao => 0.0,
        _ if a == b || expected.is_infinite() => 0.0,
        Metric::Cosine | Metric::Correlation => relative * expected + absolute,
        _ if is_for_distributions(metric) => relative * expected + absolute,
        _ => relative * expected,
    };
    let close = found == T::constant(expected) || (value - expected).abs() <= allowed;
    assert!(close, "{metric:?} in {} bytes at {place:?}: {value}, not {expected}", size_of::<T>());
    assert!(value.is_sign_positive() || metric == Metric::InnerProduct, "{metric} at {place:?} is {value}");
}

/// The rows as `T` holds them, and their matrix. Some zeros are stored.
pub fn upload<T: Real>(device: &Device, rows: &[Vec<f64>]) -> (Rows, Csr<T>) {
    let rounded: Rows =
        rows.iter().map(|row| row.iter().map(|&value| T::constant(value).into()).collect()).collect();
    let cells = rounded
        .iter()
        .enumerate()
        .flat_map(|(row, values)| values.iter().enumerate().map(move |(col, &value)| (row, col, value)));
    let stored = cells.filter(|&(row, col, value)| value != 0.0 || (3 * row + col) % 29 == 0);
    let (row_ids, cols, values): (Vec<_>, Vec<_>, Vec<_>) =
        stored.map(|(row, col, value)| (row, col, T::constant(value))).collect();
    (rounded, Csr::from_triplets(device, (rows.len(), rows[0].len()), &row_ids, &cols, &values).unwrap())
}

/// Rows of uneven length, whose first columns are nearly full, as those of text are.
pub fn uneven_rows(
    rng: &mut Rng,
    (rows, cols): (usize, usize),
    mut value: impl FnMut(&mut Rng) -> f64,
) -> Rows {
    let mut row = |_| {
        let weight = 6.0 * rng.f64().powi(2);
        (0..cols).map(|col| if rng.f64() < weight / (col + 1) as f64 { value(rng) } else { 0.0 }).collect()
    };
    (0..rows).map(&mut row).collect()
}

/// Checks both engines against the textbook, and a search against the sorted distances.
pub fn check<T: Real>(device: &Device, metric: Metric, queries: &[Vec<f64>], corpus: &[Vec<f64>]) {
    let allowed = |rows: &[Vec<f64>]| -> Rows {
        let fold = |value: &f64| if is_for_distributions(metric) { value.abs() } else { *value };
        rows.iter().map(|row| row.iter().map(fold).collect()).collect()
    };
    let (a, queries) = upload::<T>(device, &allowed(queries));
    let (b, corpus) = upload::<T>(device, &allowed(corpus));
    let index = NeighborIndex::new(&corpus, metric).unwrap();
    let indexed = index.distances(&queries).unwrap().to_vec().unwrap();
    // The row engine is slow, so it gets a few hundred pairs.
    let sample = (0..indexed.len()).step_by((indexed.len() / 300) | 1);
    let (rows, partners): (Vec<_>, Vec<_>) = sample.map(|at| (at / b.len(), at % b.len())).unzip();
    let direct = queries.pair_distances(&corpus, &rows, &partners, metric).unwrap().to_vec().unwrap();

    let all = indexed.iter().enumerate().map(|(at, found)| ((at / b.len(), at % b.len()), found));
    for ((query, row), &found) in all.chain(rows.into_iter().zip(partners).zip(&direct)) {
        assert_accurate(metric, found, &a[query], &b[row], (query, row));
    }

    let k = b.len().min(7);
    let found = index.search(&queries, &Search::nearest(k)).unwrap().to_host().unwrap();
    assert_lists(&found, &indexed, metric == Metric::InnerProduct, k, |_, _, _| true);
}

/// Asserts that each query's list is the first `k` of its sorted distances that are `wanted`.
#[track_caller]
pub fn assert_lists<T: Real>(
    found: &HostNeighbors<T>,
    all: &[T],
    similarity: bool,
    k: usize,
    wanted: impl Fn(usize, usize, T) -> bool,
) {
    for (query, line) in all.chunks(all.len() / found.len()).enumerate() {
        let mut expected: Vec<_> = (0..)
            .zip(line.iter().copied())
            .filter(|&(row, value)| wanted(query, row as usize, value))
            .collect();
        let cost = |value: T| if similarity { -value.into() } else { value.into() };
        expected.sort_by(|a, b| cost(a.1).partial_cmp(&cost(b.1)).unwrap());
        let (ids, distances): (Vec<u32>, Vec<T>) = expected.into_iter().take(k).unzip();
        assert_eq!((found.ids(query), found.distances(query)), (&ids[..], &distances[..]), "query {query}");
    }
}

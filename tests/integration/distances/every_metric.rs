//! Each metric, in both precisions and through both engines, on data of each awkward kind.

use fastrand::Rng;
use sparring::{Device, Metric, Real};

use super::textbook::{Rows, check, uneven_rows};

const COLUMNS: usize = 41;

/// Rows where definitions divide by zero, or meet an equal or an opposite row.
fn edge_rows() -> Rows {
    let row = |value: fn(usize) -> f64| (0..COLUMNS).map(value).collect();
    vec![
        row(|_| 0.0),
        row(|_| 0.0),
        row(|_| 3.0),
        row(|_| 3.0),
        row(|_| -3.0),
        row(|_| 0.1),
        row(|col| (col % 3) as f64),
        row(|col| -((col % 3) as f64)),
        row(|col| 0.7 * (col % 3) as f64),
        row(|col| f64::from(col == 40)),
    ]
}

/// Copies of one row with large values, each changed a little less than the last.
fn near_duplicates(rng: &mut Rng) -> Rows {
    let original: Vec<f64> =
        (0..COLUMNS).map(|col| if col % 4 == 0 { 0.0 } else { 1e6 * (0.5 + rng.f64()) }).collect();
    let copy = |step: i32| {
        let mut row = original.clone();
        (0..3).for_each(|_| row[rng.usize(..COLUMNS)] += 1e6 * 0.3f64.powi(step));
        row
    };
    (0..24).map(copy).chain([original.clone(), original.clone()]).collect()
}

fn almost_constant(rng: &mut Rng) -> Rows {
    let row = |spread: f64| (0..COLUMNS).map(|_| 1000.0 + spread * rng.f64()).collect();
    [1.0, 1e-2, 1e-3, 1e-3, 1e-8, 1e-11].map(row).to_vec()
}

fn check_all_kinds<T: Real>(device: &Device, metric: Metric) {
    let mut rng = Rng::with_seed(7);
    let mut scaled = uneven_rows(&mut rng, (30, COLUMNS), |rng| rng.f64() - 0.2);
    for (row, scale) in scaled.iter_mut().zip([1e-6, 1.0, 1e6, 1e-17, 1e17].iter().cycle()) {
        row.iter_mut().for_each(|value| *value *= scale);
    }
    for rows in [edge_rows(), near_duplicates(&mut rng), almost_constant(&mut rng), scaled] {
        check::<T>(device, metric, &rows, &rows);
    }

    let kinds: [fn(&mut Rng) -> f64; 3] =
        [|_| 1.0, |rng| rng.i8(-2..4).into(), |rng| (4.0 * rng.f64()).exp() - 2.0];
    for value in kinds {
        let shape = (rng.usize(200..400), rng.usize(1..90));
        let queries = uneven_rows(&mut rng, (9, shape.1), value);
        check::<T>(device, metric, &queries, &uneven_rows(&mut rng, shape, value));
    }
}

/// More rows than a tile holds on either device, and a last group that is not full. A GPU gives short
/// rows smaller tiles, so there are both kinds.
fn check_several_tiles<T: Real>(device: &Device, metric: Metric) {
    let mut rng = Rng::with_seed(8);
    let mut rows = |count| uneven_rows(&mut rng, (count, 24), |rng| rng.u8(1..40).into());
    let queries = rows(3);
    let mut corpus = rows(8192 + 37);
    check::<T>(
        device,
        metric,
        &queries[..1],
        &corpus[..4096 + 5].iter().map(|row| [&row[..5], &[0.0; 19]].concat()).collect::<Rows>(),
    );
    corpus.iter_mut().for_each(|row| row[14..20].fill(2.0));
    check::<T>(device, metric, &queries, &corpus);
}

macro_rules! metrics {
    ($($name:ident: $metric:expr,)*) => {
        on_each_device! {$(
            fn $name(device: &Device) {
                check_all_kinds::<f32>(device, $metric);
                check_all_kinds::<f64>(device, $metric);
                check_several_tiles::<f32>(device, $metric);
                check_several_tiles::<f64>(device, $metric);
            }
        )*}
    };
}

metrics! {
    braycurtis: Metric::BrayCurtis,
    canberra: Metric::Canberra,
    chebyshev: Metric::Chebyshev,
    correlation: Metric::Correlation,
    cosine: Metric::Cosine,
    dice: Metric::Dice,
    euclidean: Metric::Euclidean,
    hamming: Metric::Hamming,
    hellinger: Metric::Hellinger,
    inner_product: Metric::InnerProduct,
    jaccard: Metric::Jaccard,
    jensenshannon: Metric::JensenShannon,
    kl_divergence: Metric::KlDivergence,
    manhattan: Metric::Manhattan,
    minkowski_of_a_half: Metric::Minkowski(0.5),
    minkowski_of_three: Metric::Minkowski(3.0),
    minkowski_of_twenty: Metric::Minkowski(20.0),
    russellrao: Metric::RussellRao,
    sqeuclidean: Metric::SqEuclidean,
}

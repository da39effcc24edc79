//! Cases that are worked out on paper, and extremes of length and scale.

use approx::assert_relative_eq;
use fastrand::Rng;
use sparring::{Csr, Device, Metric, NeighborIndex, Real, Search};

use super::textbook::{check, distance, uneven_rows, upload};

fn between<T: Real>(device: &Device, metric: Metric, a: &[f64], b: &[f64]) -> f64 {
    let query = upload::<T>(device, &[a.to_vec()]).1;
    let corpus = upload::<T>(device, &[b.to_vec()]).1;
    let indexed = NeighborIndex::new(&corpus, metric).unwrap().distances(&query).unwrap().to_vec().unwrap();
    indexed[0].into()
}

#[test]
fn the_reference_agrees_with_cases_worked_on_paper() {
    let a = [1.0, 0.0, 3.0, 0.0];
    let b = [2.0, 2.0, 0.0, 0.0];
    let root = f64::sqrt;
    for (metric, expected) in [
        (Metric::Cosine, 1.0 - 2.0 / root(80.0)),
        (Metric::Euclidean, root(14.0)),
        (Metric::SqEuclidean, 14.0),
        (Metric::Manhattan, 6.0),
        (Metric::Minkowski(3.0), 36f64.cbrt()),
        (Metric::Chebyshev, 3.0),
        (Metric::Canberra, 7.0 / 3.0),
        (Metric::BrayCurtis, 0.75),
        (Metric::Correlation, 1.0 + 2.0 / root(24.0)),
        (Metric::InnerProduct, 2.0),
        (Metric::Hamming, 0.75),
        (Metric::Jaccard, 2.0 / 3.0),
        (Metric::Dice, 0.5),
        (Metric::RussellRao, 0.75),
        (Metric::JensenShannon, root(2f64.ln() - 0.375 * 3f64.ln() + 0.25 * 2f64.ln())),
        (Metric::Hellinger, root(1.0 - root(0.125))),
        (Metric::KlDivergence, f64::INFINITY),
    ] {
        assert_relative_eq!(distance(metric, &a, &b), expected, max_relative = 1e-14);
    }
    assert_relative_eq!(distance(Metric::KlDivergence, &[1.0, 0.0], &[1.0, 3.0]), 4f64.ln());
}

on_each_device! {
    fn a_row_of_200_000_equal_entries_keeps_its_accuracy(device: &Device) {
        let long = |last: f64| [vec![0.1; 200_000], vec![last]].concat();
        let short = [vec![0.3; 5], vec![0.0; 199_996]].concat();
        let rows = [long(0.0), long(0.25), short];
        for metric in [Metric::Manhattan, Metric::Cosine, Metric::Euclidean, Metric::InnerProduct, Metric::Hellinger] {
            check::<f32>(device, metric, &rows[1..], &rows);
            check::<f64>(device, metric, &rows[1..], &rows);
        }
    }

    fn squares_neither_overflow_nor_vanish(device: &Device) {
        for scale in [1e-300, 1e-170, 1e170, 1e300] {
            let a = [3.0 * scale, 0.0, scale];
            let b = [0.0, 4.0 * scale, scale];
            let found = |metric| between::<f64>(device, metric, &a, &b);
            assert_relative_eq!(found(Metric::Euclidean) / scale, 5.0, max_relative = 1e-10);
            assert_relative_eq!(found(Metric::Minkowski(3.0)) / scale, 91f64.cbrt(), max_relative = 1e-10);
            assert_relative_eq!(found(Metric::Cosine), 1.0 - 170f64.sqrt().recip(), max_relative = 1e-10);
        }
    }

    fn a_result_too_large_is_infinite_and_never_nan(device: &Device) {
        let a = [1.7e308, 1.7e308];
        let b = [-1.7e308, 1.7e308];
        for metric in [Metric::Euclidean, Metric::SqEuclidean, Metric::Manhattan, Metric::Minkowski(3.0), Metric::Chebyshev] {
            assert_eq!(between::<f64>(device, metric, &a, &b), f64::INFINITY, "{metric}");
            assert_eq!(between::<f32>(device, metric, &[3e38, 1.0], &[-3e38, 1.0]), f64::INFINITY, "{metric}");
        }
        for (metric, expected) in [(Metric::InnerProduct, 0.0), (Metric::Canberra, 1.0), (Metric::BrayCurtis, 1.0), (Metric::Cosine, 1.0)] {
            assert_relative_eq!(between::<f64>(device, metric, &a, &b), expected, max_relative = 1e-10);
        }
    }

    fn minkowski_takes_every_p_that_it_allows(device: &Device) {
        let rows = uneven_rows(&mut Rng::with_seed(1), (12, 9), |rng| rng.f64() * 3.0);
        for p in [0.01, 0.1, 1.0, 2.0, 300.0, 1e12, 1e18, 1e39, 1e300] {
            check::<f32>(device, Metric::Minkowski(p), &rows, &rows);
            check::<f64>(device, Metric::Minkowski(p), &rows, &rows);
        }
    }

    fn a_huge_p_gives_the_largest_difference(device: &Device) {
        for p in [1e10, 1e39, f64::MAX] {
            assert_eq!(between::<f32>(device, Metric::Minkowski(p), &[0.5, 0.0], &[0.0, 0.25]), 0.5);
            assert_eq!(between::<f32>(device, Metric::Minkowski(p), &[0.5, 0.0], &[0.5, 0.0]), 0.0);
        }
    }

    fn a_value_that_vanishes_beside_the_largest_still_counts(device: &Device) {
        let minkowski = between::<f64>(device, Metric::Minkowski(0.01), &[1e200, 1e-200], &[0.0, 0.0]);
        assert_relative_eq!(minkowski, 1e200 * 1.0001f64.powi(100), max_relative = 1e-10);

        let divergence = |a: [f64; 2], b: [f64; 2]| between::<f64>(device, Metric::KlDivergence, &a, &b);
        for (large, small) in [(1e300, 1e-30), (f64::MAX, 5e-324)] {
            let expected = (large.ln() - f64::ln(small)) / 2.0 - 2f64.ln();
            assert_relative_eq!(divergence([1.0, 1.0], [large, small]), expected, max_relative = 1e-10);
            assert_relative_eq!(divergence([large, small], [1.0, 1.0]), 2f64.ln(), max_relative = 1e-10);
            assert_eq!(divergence([large, small], [1.0, 0.0]), f64::INFINITY);
        }
    }

    fn full_rows_and_rows_of_any_scale_keep_their_accuracy(device: &Device) {
        let mut rng = Rng::with_seed(9);
        let mut row = |number: usize| -> Vec<f64> {
            let scale = [1e-30, 1.0, 1e30][number % 3];
            (0..12).map(|_| if rng.f64() < 0.03 { 0.0 } else { scale * rng.f64().powi(4) }).collect()
        };
        let rows: Vec<_> = (0..300).map(&mut row).collect();
        for metric in [Metric::KlDivergence, Metric::Cosine, Metric::Correlation, Metric::JensenShannon, Metric::Jaccard] {
            check::<f32>(device, metric, &rows[..20], &rows);
            check::<f64>(device, metric, &rows[..20], &rows);
        }
    }

    fn two_billion_columns_work_and_counts_stay_exact(device: &Device) {
        let columns = 2_000_000_001;
        let rows = [0, 0, 1, 1, 2];
        let cols = [6, 1_000_000_006, 1_000_000_006, columns - 1, 6];
        let wide = Csr::from_triplets(device, (3, columns), &rows, &cols, &[1.0f32, 2.0, 2.0, 3.0, 1.0]).unwrap();
        let first_line = |metric| wide.distances(&wide, metric).unwrap().to_vec().unwrap()[..3].to_vec();
        assert_eq!(first_line(Metric::Manhattan), [0.0, 4.0, 2.0]);
        assert_eq!(first_line(Metric::Hamming), [0.0, 2.0, 1.0].map(|count| (count / columns as f64) as f32));

        let index = NeighborIndex::new(&wide, Metric::Cosine).unwrap();
        assert!(index.memory_bytes() < 2000);
        assert_eq!(index.search(&wide, &Search::nearest(3)).unwrap().to_host().unwrap().ids(2), [2, 0, 1]);
    }

    fn the_same_call_gives_the_same_bits(device: &Device) {
        let mut rng = Rng::with_seed(2);
        let (_, corpus) = upload::<f32>(device, &uneven_rows(&mut rng, (9000, 60), |rng| rng.f64()));
        let queries = corpus.slice_rows(0..20).unwrap();
        for metric in [Metric::Cosine, Metric::Minkowski(3.0)] {
            let run = || {
                let found = NeighborIndex::new(&corpus, metric).unwrap().search(&queries, &Search::nearest(40)).unwrap();
                (found.to_host().unwrap(), queries.distances(&corpus, metric).unwrap().to_vec().unwrap())
            };
            assert!(run() == run(), "{metric}");
        }
    }
}

//! Metrics on rows that are scaled to sum to 1. Each has a row's count as its first statistic.

use std::f64::consts::LN_2;

use super::{any_entries, counted, one_is_empty, ratio, scale_of, square, unknown};
use crate::algebra::formula::{Columns, Formula, Pair, Row};
use crate::algebra::hints::{AsProduct, Estimate, Hints, Lift, RowForm, Screen, Side, Tolerance};
use crate::algebra::number::Number;

/// The row's sum as two factors, neither of which overflows: a power of two, and the rest.
fn sum_factors<N: Number>(row: &impl Row<N>) -> (N, N) {
    let scale = scale_of(row.max(N::abs));
    (scale, row.sum(|value| value / scale))
}

fn probabilities<N: Number>(row: &impl Row<N>) -> impl Fn(N) -> N {
    let (scale, rest) = sum_factors(row);
    move |value| ratio(value / scale, rest)
}

fn roots_of_probabilities<N: Number>(row: &impl Row<N>) -> impl Fn(N) -> N {
    let probability = probabilities(row);
    move |value| probability(value).sqrt()
}

pub(crate) struct Hellinger;

impl Formula for Hellinger {
    const NONNEGATIVE: bool = true;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let apart = pair.sum(|a, b| square(a - b));
        N::select(one_is_empty(pair.statistics()), N::one(), (apart * N::constant(0.5)).sqrt())
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        roots_of_probabilities(row)
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        counted(row)
    }
}

pub(crate) struct HellingerEstimate;

impl Formula for HellingerEstimate {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        (any_entries(pair.statistics()) - pair.sum(|a, b| a * b)).max(N::zero()).sqrt()
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        roots_of_probabilities(row)
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        counted(row)
    }

    fn bound<N: Number>(&self, _: &impl Row<N>) -> Option<N> {
        Some(N::one())
    }
}

impl Estimate for HellingerEstimate {
    fn hints(&self) -> Hints {
        let screen = Screen::level(|query, cost| [query.summary[0].min(1.0) - square(cost), 0.0]);
        let as_product =
            Some(AsProduct { form: RowForm::RootOfShares, least: |distance| 1.0 - square(distance) });
        Hints { screen, as_product, ..Hints::ANGLE }
    }
}

/// A column adds `h [(1 + t) ln(1 + t) + (1 - t) ln(1 - t)]`, with `h = (a + b) / 2` and
/// `t = |a - b| / (a + b)`. The textbook form is too coarse for close rows.
pub(crate) struct JensenShannon;

impl Formula for JensenShannon {
    const NONNEGATIVE: bool = true;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let one = N::one();
        let half = N::constant(0.5);
        let ln_2 = N::constant(LN_2);
        let sum = pair.sum(|a, b| {
            let t = (a - b).abs() / (a + b);
            let shape = half * ((one + t) * t.ln_1p() + (one - t) * (-t).ln_1p());
            (a + b) * N::select(t.less_than(one), shape, ln_2)
        });
        N::select(one_is_empty(pair.statistics()), ln_2, half * sum).max(N::zero()).sqrt()
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        probabilities(row)
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        counted(row)
    }
}

/// Rows that share nothing are `sqrt(ln 2)` apart, and each shared column takes some of that off.
pub(crate) struct JensenShannonEstimate;

impl Formula for JensenShannonEstimate {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        // The floor keeps the logarithm finite where a probability underflowed.
        let part = |x: N, sum: N| x * (x / sum).max(N::constant(1e-37)).ln();
        let overlap = pair.sum(|a, b| -(part(a, a + b) + part(b, a + b)));
        let disjoint = any_entries(pair.statistics()) * N::constant(LN_2);
        (disjoint - overlap * N::constant(0.5)).max(N::zero()).sqrt()
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        probabilities(row)
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        counted(row)
    }

    fn bound<N: Number>(&self, _: &impl Row<N>) -> Option<N> {
        Some(N::constant(2.0 * LN_2))
    }
}

impl Estimate for JensenShannonEstimate {
    /// The gain is `a + b` times the binary entropy of `t = a / (a + b)`, and that entropy is at most
    /// `2 ln 2 sqrt(t (1 - t))`.
    fn hints(&self) -> Hints {
        let screen =
            Screen::level(|query, cost| [2.0 * (query.summary[0].min(1.0) * LN_2 - square(cost)), 0.0]);
        Hints { roundings: 8.0, lift: Some(Lift::Root(2.0 * LN_2)), screen, ..Hints::ANGLE }
    }
}

/// A probability can be as small as 2^-2129, yet its logarithm counts. Its square root times this
/// factor is always a normal `f64`.
const ROOT_FACTOR: f64 = (1u128 << 64) as f64;

/// The pair sees the square root of each probability, times [`ROOT_FACTOR`].
pub(crate) struct KlDivergence;

impl Formula for KlDivergence {
    const NONNEGATIVE: bool = true;

    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let infinity = N::constant(f64::INFINITY);
        let half = pair.sum(|a, b| {
            let probability = square(a * N::constant(1.0 / ROOT_FACTOR));
            let logarithm = N::select((a / b).less_than(infinity), (a / b).ln(), a.ln() - b.ln());
            let term = N::select(probability.is_zero(), N::zero(), probability * logarithm);
            N::select(b.is_zero(), infinity, term)
        });
        N::select(one_is_empty(pair.statistics()), infinity, (half + half).max(N::zero()))
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        let (scale, rest) = sum_factors(row);
        let factor = ratio(N::constant(ROOT_FACTOR) / scale.sqrt(), rest.sqrt());
        move |value: N| value.sqrt() * factor
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        counted(row)
    }
}

/// The divergence is infinite unless the row has every column of the query. Few sparse rows do.
///
/// Long rows do, but spread thin. With `m` columns in the query, the divergence is at least `-ln(m q)` for the row's
/// largest probability `q`, since the query's entropy is at most `ln m`.
pub(crate) struct KlSparseEstimate;

impl Formula for KlSparseEstimate {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let statistics @ ([query_count, _], [_, row_largest]) = pair.statistics();
        let infinite = pair.sum(|_, _| N::one()).less_than(query_count) | one_is_empty(statistics);
        // The factor covers the rounding of the statistic and of the logarithm.
        let most_mass = (query_count * row_largest * N::constant(1.001)).max(N::constant(1e-30));
        let least = N::select(query_count.is_zero(), N::zero(), -most_mass.min(N::one()).ln());
        N::select(infinite, N::constant(f64::INFINITY), unknown::<N>().max(least))
    }

    /// The count, and the largest probability.
    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        [row.count(), probabilities(row)(row.max(N::abs).max(N::zero()))]
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        Some(query.count())
    }
}

impl Estimate for KlSparseEstimate {
    fn hints(&self) -> Hints {
        Hints { counts: true, unit_terms: true, scale_free: true, is_symmetric: false, ..Hints::OVERLAP }
    }
}

/// A lower bound of the divergence, for rows that mostly do have every column of the query.
///
/// With `m` and `n` the counts of the query and of the row, the pair sees `a = m p` and `b = n q`.
/// These lie around 1, so that their logarithms are small, and the divergence is
/// `sum p ln p + ln n - sum (a ln b) / m`. Where the row lacks a column it is infinite, and any
/// bound holds. Where the row is *whole*, with every column and none below the floor, the bound is
/// the divergence itself.
pub(crate) struct KlDenseEstimate;

impl KlDenseEstimate {
    /// Raising `b` to 2^-31 only lowers the bound. As no count passes 2^31, `|ln b|` is then at most
    /// `31 ln 2`.
    const FLOOR: f64 = 1.0 / (1u64 << 31) as f64;
    const LIFT: Lift = Lift::Logarithm(Self::FLOOR);
    const LARGEST_LOGARITHM: f64 = 31.0 * LN_2;
}

impl Formula for KlDenseEstimate {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let statistics @ ([query_count, query_entropy], [row_count, row_entropy]) = pair.statistics();
        let cross = pair.sum(|a, b| a * Self::LIFT.apply(Side::Corpus, b)) / query_count.max(N::one());
        let least = N::one() - query_entropy.abs() + row_count.max(N::one()).ln() - cross;
        let finite = N::select(N::zero().less_than(row_entropy), least, unknown::<N>().max(least));
        // The half keeps equal counts apart once they are widened by their rounding.
        let infinite = (row_count + N::constant(0.5)).less_than(query_count) | one_is_empty(statistics);
        N::select(infinite, N::constant(f64::INFINITY), finite.max(N::zero()))
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        let probability = probabilities(row);
        let count = row.count();
        move |value| probability(value) * count
    }

    /// The count; then 1 plus the entropy, negated unless the row is whole.
    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        let probability = probabilities(row);
        let term = |p: N| p * p.max(N::constant(f64::MIN_POSITIVE)).ln();
        let entropy = N::one() - row.sum(|value| term(probability(value)));
        let count = row.count();
        let smallest = probability(-row.max(|value| -value)) * count;
        let whole = count.equals(row.columns()) & N::constant(2.0 * Self::FLOOR).less_than(smallest);
        [count, N::select(whole, entropy, -entropy)]
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        Some(query.count() * N::constant(Self::LARGEST_LOGARITHM))
    }
}

impl Estimate for KlDenseEstimate {
    /// Each of the three parts of the divergence is at most [`Self::LARGEST_LOGARITHM`], and is off by
    /// about four roundings of that. The sum's error stands for them all.
    fn hints(&self) -> Hints {
        // A row with a finite divergence has `ln n >= ln m`.
        let screen = Screen::level(|query, cost| {
            let [count, entropy, ..] = query.summary;
            [count * (1.0 - entropy.abs() + count.max(1.0).ln() - cost), 0.0]
        });
        Hints {
            screen,
            tolerance: Tolerance::Absolute,
            roundings: 16.0,
            lift: Some(Self::LIFT),
            scale_free: true,
            may_be_infinite: true,
            is_symmetric: false,
            ..Hints::OVERLAP
        }
    }
}

//! Metrics on the differences of values: the Minkowski family, Canberra and Bray-Curtis.

use super::angles::{SCALED_DOT_BOUND, near_unit, near_unit_scale};
use super::{indicator, scale_of, square, unknown};
use crate::algebra::formula::{Columns, Formula, Pair, Row};
use crate::algebra::hints::{Estimate, Hints, Lift, Screen};
use crate::algebra::number::Number;
use crate::algebra::summary::{OWN, Query};

/// A shared column changes `|a - b|` or `|a + b|` from `|a| + |b|` by at most `2 |a|`.
#[inline]
fn twice_the_magnitudes<N: Number>(query: &impl Row<N>) -> Option<N> {
    Some(N::constant(2.0) * query.sum(N::abs))
}

#[inline]
fn largest_difference<N: Number>(pair: &impl Pair<N>) -> N {
    pair.max(|a, b| (a - b).abs()).max(N::zero())
}

pub(crate) struct Manhattan;

impl Formula for Manhattan {
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        pair.sum(|a, b| (a - b).abs())
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        twice_the_magnitudes(query)
    }
}

impl Estimate for Manhattan {
    /// The gain is `2 min(|a|, |b|)` or 0, and the smaller of two magnitudes is at most their geometric mean.
    fn hints(&self) -> Hints {
        let line = |query: &Query<f64>, cost| [query.summary[OWN] - cost, 1.0];
        let screen = Some(Screen { scale: None, offset: Some(OWN), line });
        Hints { lift: Some(Lift::Root(2.0)), screen, shift_free: true, ..Hints::DIFFERENCE }
    }
}

pub(crate) struct Euclidean<const SQUARED: bool>;

impl<const SQUARED: bool> Formula for Euclidean<SQUARED> {
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        if SQUARED {
            return pair.sum(|a, b| square(a - b));
        }
        let scale = scale_of(largest_difference(pair));
        scale * pair.sum(|a, b| square((a - b) / scale)).sqrt()
    }
}

/// `|a|^2 + |b|^2 - 2 a.b`, with each row scaled on its own.
pub(crate) struct EuclideanEstimate<const SQUARED: bool>;

impl<const SQUARED: bool> Formula for EuclideanEstimate<SQUARED> {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let ([a_squared, a_scale], [b_squared, b_scale]) = pair.statistics();
        let dot = pair.sum(|a, b| a * b) * a_scale * b_scale;
        let squared = (a_squared + b_squared - (dot + dot)).max(N::zero());
        if SQUARED { squared } else { squared.sqrt() }
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        near_unit(row)
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        [row.sum(square), near_unit_scale(row)]
    }

    fn bound<N: Number>(&self, _: &impl Row<N>) -> Option<N> {
        Some(N::constant(SCALED_DOT_BOUND))
    }
}

impl<const SQUARED: bool> Estimate for EuclideanEstimate<SQUARED> {
    fn hints(&self) -> Hints {
        let line = |query: &Query<f64>, cost: f64| {
            let [squared_norm, scale, ..] = query.summary;
            let squared = if SQUARED { cost } else { square(cost) };
            [0.5 * (squared_norm - squared) / scale, 0.5 / scale]
        };
        let screen = Some(Screen { scale: Some(1), offset: Some(0), line });
        Hints { lift: Some(Lift::Identity), screen, shift_free: true, ..Hints::OVERLAP }
    }
}

/// Each power is taken as a fraction of the largest, so that their sum neither overflows nor vanishes.
pub(crate) struct Minkowski(pub(crate) f64);

impl Minkowski {
    /// From this `p` on, the result is Chebyshev's: it is at most `2^(31 / p)` times that, which rounds to 1.
    pub(crate) const CHEBYSHEV_FROM: f64 = (1u64 << 60) as f64;
}

impl Formula for Minkowski {
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let p = N::parameter(self.0);
        let largest = largest_difference(pair);
        // Below p = 1, a fraction that underflows could still count, so the power comes first.
        let power_first = p.less_than(N::one());
        let before = N::select(power_first, N::one(), largest);
        let after = N::select(power_first, largest.powf(p), N::one());
        let sum = pair.sum(|a, b| ((a - b).abs() / before).powf(p)) / after;
        // For a small p the root alone could overflow, so it is applied in two halves.
        let half_root = sum.powf(N::constant(0.5) / p);
        let settled = largest.is_zero() | largest.equals(N::constant(f64::INFINITY));
        N::select(settled, largest, largest * half_root * half_root)
    }
}

pub(crate) struct MinkowskiEstimate(pub(crate) f64);

impl Formula for MinkowskiEstimate {
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let sum = pair.sum(|a, b| (a - b).abs().rough_powf(N::parameter(self.0)));
        sum.max(N::zero()).rough_powf(N::parameter(1.0 / self.0))
    }
}

impl Estimate for MinkowskiEstimate {
    /// A power multiplies the rounding of its base by `p`, and `rough_powf` adds `4 + 3 p` more.
    fn hints(&self) -> Hints {
        Hints { roundings: 8.0 + 4.0 * self.0, shift_free: true, ..Hints::DIFFERENCE }
    }
}

pub(crate) struct Chebyshev;

impl Formula for Chebyshev {
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        largest_difference(pair)
    }
}

/// A row's *peaks* are the columns that hold its largest magnitude. Chebyshev is at least that
/// magnitude if the other row lacks a peak, and at most the larger of the two unless signs differ.
/// So the index counts, for each row, the shared columns that are its peaks or could differ by more.
/// Pairs that this leaves open are recomputed.
pub(crate) struct ChebyshevEstimate;

impl Formula for ChebyshevEstimate {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let ([a_largest, a_peaks], [b_largest, b_peaks]) = pair.statistics();
        // Each value is a fraction of its own row's largest. The margin covers their rounding.
        let spoils = |own: N, other: N| {
            indicator(N::one().at_most(own.abs()) | N::constant(1.0 - 1e-4).at_most((own - other).abs()))
        };
        // If either row has a negative value, one such column may be the largest difference.
        let unsigned = a_peaks.min(b_peaks).min(N::one());
        let unless_spoiled = |count: N, peaks: N, largest| {
            N::select(count.less_than((peaks * unsigned).max(N::one())), largest, N::zero())
        };
        let sure = unless_spoiled(pair.sum(spoils), a_peaks, a_largest).max(unless_spoiled(
            pair.sum(|a, b| spoils(b, a)),
            b_peaks,
            b_largest,
        ));
        let open = unknown::<N>().max(sure).max((a_largest - b_largest).abs());
        N::select(a_largest.max(b_largest).at_most(sure), sure, open)
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        let largest = row.max(N::abs);
        move |value| value / largest
    }

    /// The largest magnitude; then the number of peaks, or 0 for a row with a negative value.
    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        let largest = row.max(N::abs).max(N::zero());
        let disqualified = N::constant(f64::NEG_INFINITY);
        let peaks = row.sum(|value| {
            N::select(value.less_than(N::zero()), disqualified, indicator(value.equals(largest)))
        });
        [largest, peaks.max(N::zero())]
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        Some(query.count())
    }
}

impl Estimate for ChebyshevEstimate {
    fn hints(&self) -> Hints {
        Hints {
            counts: true,
            unit_terms: true,
            shift_free: true,
            at_least_each_difference: true,
            ..Hints::OVERLAP
        }
    }
}

pub(crate) struct Canberra;

impl Formula for Canberra {
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let term = |a: N, b: N| {
            let fits = (a.abs() + b.abs()).less_than(N::constant(f64::INFINITY));
            let shrink = N::select(fits, N::one(), N::constant(0.5));
            let x = a * shrink;
            let y = b * shrink;
            N::select(a.is_zero() | b.is_zero(), N::one(), (x - y).abs() / (x.abs() + y.abs()))
        };
        pair.sum(term).max(N::zero())
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        Some(N::constant(2.0) * query.count())
    }
}

impl Estimate for Canberra {
    fn hints(&self) -> Hints {
        Hints::DIFFERENCE
    }
}

/// The definition shrinks huge rows so that no sum overflows. That takes both rows, so it does not
/// split; the estimate needs no such care, as the index leaves huge rows to the definition.
pub(crate) struct BrayCurtis<const ESTIMATE: bool>;

impl<const ESTIMATE: bool> Formula for BrayCurtis<ESTIMATE> {
    const SPLITS: bool = ESTIMATE;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let ([a_largest, _], [b_largest, _]) = pair.statistics();
        let huge = N::constant(1e290).less_than(a_largest.max(b_largest));
        let shrink = if ESTIMATE { N::one() } else { N::select(huge, N::constant(2f64.powi(-40)), N::one()) };
        let apart = pair.sum(|a, b| (a * shrink - b * shrink).abs());
        let together = pair.sum(|a, b| (a * shrink + b * shrink).abs());
        N::select(together.is_zero(), indicator(!apart.is_zero()), apart / together)
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        [row.max(N::abs).max(N::zero()), N::zero()]
    }

    fn bound<N: Number>(&self, query: &impl Row<N>) -> Option<N> {
        twice_the_magnitudes(query)
    }
}

impl Estimate for BrayCurtis<true> {
    fn hints(&self) -> Hints {
        Hints::DISTANCE
    }
}

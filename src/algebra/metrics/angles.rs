//! Metrics on the inner product: itself, cosine and correlation. Under the last two, a row with no direction
//! is at distance 1 from every row.

use super::{counted, norm_factors, ratio, scale_of, square};
use crate::algebra::formula::{Columns, Formula, Pair, Row};
use crate::algebra::hints::{AsProduct, Estimate, Hints, Lift, RowForm, Screen, Tolerance};
use crate::algebra::number::Number;
use crate::algebra::summary::Query;

/// [`near_unit`] rows have norms from 0.8 to 1.6. The range keeps clear of 1, where rounding would
/// give rows of unit norm two different scales.
const SMALLEST_SCALED_NORM: f64 = 0.8;

/// The least product of the norms of two [`near_unit`] rows, and the most.
const SCALED_DOT_FLOOR: f64 = SMALLEST_SCALED_NORM * SMALLEST_SCALED_NORM;
pub(super) const SCALED_DOT_BOUND: f64 = 4.0 * SCALED_DOT_FLOOR;

/// The power of two that [`near_unit`] divides by; 0 for an empty row.
pub(super) fn near_unit_scale<N: Number>(row: &impl Row<N>) -> N {
    let (scale, rest) = norm_factors(row);
    N::select(rest.is_zero(), N::zero(), scale_of(scale * rest / N::constant(SMALLEST_SCALED_NORM)))
}

/// Brings a row's norm near 1 without rounding, so that small whole numbers stay exact.
pub(super) fn near_unit<N: Number>(row: &impl Row<N>) -> impl Fn(N) -> N {
    let scale = near_unit_scale(row);
    move |value| ratio(value, scale)
}

fn unit<N: Number>(row: &impl Row<N>) -> impl Fn(N) -> N {
    let (scale, rest) = norm_factors(row);
    move |value| ratio(value / scale, rest)
}

pub(crate) struct InnerProduct;

impl Formula for InnerProduct {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;
    const SIMILARITY: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let ([a_scale, _], [b_scale, _]) = pair.statistics();
        // The smaller scale goes first, so that only a result that is too large overflows.
        pair.sum(|a, b| a * b) * a_scale.min(b_scale) * a_scale.max(b_scale)
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        near_unit(row)
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        [near_unit_scale(row), N::zero()]
    }

    fn bound<N: Number>(&self, _: &impl Row<N>) -> Option<N> {
        Some(N::constant(SCALED_DOT_BOUND))
    }
}

impl Estimate for InnerProduct {
    fn hints(&self) -> Hints {
        Hints {
            lift: Some(Lift::Identity),
            screen: Some(Screen {
                scale: Some(0),
                offset: None,
                line: |query, cost| [-cost / query.summary[0], 0.0],
            }),
            tolerance: Tolerance::Scaled(SCALED_DOT_FLOOR),
            zero_if_equal: false,
            nearest_to_itself: false,
            as_product: Some(AsProduct { form: RowForm::Unchanged, least: |product| product }),
            ..Hints::OVERLAP
        }
    }
}

/// Half the squared distance of the unit rows, which does not cancel as `1 - a.b` does.
pub(crate) struct Cosine;

impl Formula for Cosine {
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let ([a_count, _], [b_count, _]) = pair.statistics();
        N::select(a_count.min(b_count).is_zero(), N::one(), pair.sum(|a, b| square(a - b)) * N::constant(0.5))
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        unit(row)
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        counted(row)
    }
}

pub(crate) struct CosineEstimate;

impl Formula for CosineEstimate {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        (N::one() - pair.sum(|a, b| a * b)).max(N::zero())
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        unit(row)
    }

    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        counted(row)
    }

    fn bound<N: Number>(&self, _: &impl Row<N>) -> Option<N> {
        Some(N::one())
    }
}

impl Estimate for CosineEstimate {
    fn hints(&self) -> Hints {
        let screen = Screen::level(|_, cost| [1.0 - cost, 0.0]);
        let as_product = Some(AsProduct { form: RowForm::Direction, least: |distance| 1.0 - distance });
        Hints { screen, as_product, needs_direction: true, ..Hints::ANGLE }
    }
}

/// A row's mean and its norm about the mean, in units of `scale`.
struct Centred<N> {
    scale: N,
    /// Taken off before anything is summed: the values of a full row may be almost equal.
    shift: N,
    mean: N,
    norm: N,
}

impl<N: Number> Centred<N> {
    fn new(row: &impl Row<N>) -> Self {
        let scale = scale_of(row.max(N::abs));
        let absent = row.columns() - row.count();
        let shift =
            N::select(absent.is_zero() & !row.count().is_zero(), row.max(|value| value) / scale, N::zero());
        let mean = ratio(row.sum(|value| value / scale - shift), row.columns());
        let norm = (row.sum(|value| square(value / scale - shift - mean)) + absent * square(mean)).sqrt();
        Self { scale, shift, mean, norm }
    }

    fn standardize(&self, value: N) -> N {
        ratio(value / self.scale - self.shift - self.mean, self.norm)
    }
}

/// Cosine of the centred rows. Centring moves the absent values too, so they are counted in.
pub(crate) struct Correlation;

impl Formula for Correlation {
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let ([a_norm, a_rest], [b_norm, b_rest]) = pair.statistics();
        let absent = pair.columns() - pair.sum(|_, _| N::one());
        let apart = pair.sum(|a, b| square(a - b)) + absent * square(a_rest - b_rest);
        N::select(a_norm.min(b_norm).is_zero(), N::one(), apart * N::constant(0.5))
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        let centred = Centred::new(row);
        move |value| centred.standardize(value)
    }

    /// The centred norm; then what an absent value becomes.
    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        let centred = Centred::new(row);
        [centred.norm, centred.standardize(N::zero())]
    }
}

/// `1 - (a.b - d mean(a) mean(b)) / (centred norms)`, from the inner product of the unit rows.
pub(crate) struct CorrelationEstimate;

impl Formula for CorrelationEstimate {
    const COLUMNS: Columns = Columns::Shared;
    const SPLITS: bool = true;

    #[inline(always)]
    fn distance<N: Number>(&self, pair: &impl Pair<N>) -> N {
        let ([a_mean, a_norm], [b_mean, b_norm]) = pair.statistics();
        let correlation = pair.sum(|a, b| a * b) * a_norm * b_norm - a_mean * b_mean;
        (N::one() - correlation).max(N::zero())
    }

    fn transform<N: Number>(&self, row: &impl Row<N>) -> impl Fn(N) -> N {
        unit(row)
    }

    /// The norm of the constant part, signed, and the whole norm, both over the centred norm. They
    /// are infinite for a constant row, which the index then leaves to the definition.
    fn statistics<N: Number>(&self, row: &impl Row<N>) -> [N; 2] {
        let centred = Centred::new(row);
        let empty = row.count().is_zero();
        let mean = (centred.shift + centred.mean) * row.columns().sqrt() / centred.norm;
        [mean, (N::one() + square(mean)).sqrt()].map(|statistic| N::select(empty, N::zero(), statistic))
    }

    fn bound<N: Number>(&self, _: &impl Row<N>) -> Option<N> {
        Some(N::one())
    }
}

impl Estimate for CorrelationEstimate {
    fn hints(&self) -> Hints {
        let line = |query: &Query<f64>, cost: f64| {
            let [mean, norm, ..] = query.summary;
            [(1.0 - cost) / norm, mean / norm]
        };
        let screen = Some(Screen { scale: Some(1), offset: Some(0), line });
        Hints { screen, needs_direction: true, depends_on_width: true, ..Hints::ANGLE }
    }
}

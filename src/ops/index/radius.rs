//! Keeping the rows that are exactly at a radius.
//!
//! Rounding could lose them in two ways. The radius itself may be a hair short, as `1 - 0.8` is of 0.2, so it
//! is moved outward by some last digits of an `f64`. And an engine's distances are only within the accuracy of
//! `docs/metrics.md`, so engines search that much further, and what they find there is computed again.

use crate::algebra::hints::Tolerance;
use crate::algebra::mapping::Mapping;
use crate::algebra::measure::Measure;
use crate::algebra::number::{Number, Real};
use crate::backend::lists::Slack;

/// The error of a radius and of a directly computed distance: of its size, and in a metric that is 1 less a
/// similarity.
const RELATIVE_ROUNDING: f64 = 64.0 * f64::EPSILON;
const ABSOLUTE_ROUNDING: f64 = 4.0 * f64::EPSILON;

/// How far an engine's distance may lie from the direct one.
pub(super) fn engine_slack<T: Real>(measure: &Measure) -> Slack {
    let hints = measure.for_full_rows.as_deref().unwrap_or(measure).hints;
    let (relative, absolute) = Tolerance::sizes(size_of::<T>() == size_of::<f32>());
    match hints.tolerance {
        _ if hints.counts => Slack::NONE,
        Tolerance::Absolute => outward(measure, relative, absolute),
        Tolerance::Relative | Tolerance::Scaled(_) => outward(measure, relative, 0.0),
    }
}

/// The radius that a user means by this number.
pub(super) fn inclusive<T: Real>(radius: f64, measure: &Measure) -> T {
    let absolute = if measure.hints.scale_free { ABSOLUTE_ROUNDING } else { 0.0 };
    T::constant(loosened(radius, outward(measure, RELATIVE_ROUNDING, absolute)))
}

/// A radius, moved outward. It is not taken up to 1, where many metrics have all the rows that share no column
/// with the query.
pub(super) fn loosened<T: Real>(radius: T, slack: Slack) -> T {
    let loose = slack.loosen(radius);
    if radius < T::one() && loose >= T::one() { radius } else { loose }
}

fn outward(measure: &Measure, relative: f64, absolute: f64) -> Slack {
    let sign = if measure.similarity { -1.0 } else { 1.0 };
    Slack { relative: sign * relative, absolute: sign * absolute }
}

/// 1 for a distance that lies beyond a radius, and else 0.
pub(super) struct Beyond {
    pub(super) radius: f64,
    pub(super) similarity: bool,
}

impl Mapping for Beyond {
    fn apply<N: Number>(&self, distance: N) -> N {
        let sign = N::parameter(if self.similarity { -1.0 } else { 1.0 });
        N::select((sign * N::parameter(self.radius)).less_than(sign * distance), N::one(), N::zero())
    }
}

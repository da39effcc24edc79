//! Rules out groups and rows by a metric's [`Screen`], with a slack that covers all rounding.
//! `docs/engines-cpu.md` derives it. Every test is written so that a NaN passes.

use multiversion::multiversion;

use super::head::CosineScale;
use super::summaries::Ranges;
use super::sums::{larger, smaller};
use super::tuning::GROUP;
use crate::algebra::hints::Screen;
use crate::algebra::interval::Interval;
use crate::algebra::summary::{LENGTH, Query};

/// The slack for each rounding that can reach a gain: eight times the error of one.
const SLACK_PER_ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The roundings in a term, a row's statistics and the finish, beside one for each addition.
const ROUNDINGS: f64 = 64.0;

/// A bit for each row of a group.
pub(super) type Rows = u32;

/// The extremes of a group that its best case depends on.
#[derive(Clone, Copy)]
pub(super) struct Envelope {
    /// The largest norm of a head, or NaN if a row cannot be trusted.
    pub(super) norm: f64,
    scale: f64,
    offset: Interval<f64>,
}

impl Envelope {
    pub(super) fn new(screen: Screen, ranges: &Ranges, norms: Option<&[f64; GROUP]>) -> Self {
        let norm = norms.into_iter().flatten().copied().fold(0.0, f64::max);
        Self {
            norm: if ranges.is_trusted() { norm } else { f64::NAN },
            scale: screen.scale.map_or(1.0, |field| ranges.fields[field].high),
            offset: screen.offset.map_or(Interval::point(0.0), |field| ranges.fields[field]),
        }
    }
}

/// What a row must reach to rank: `(gain + margin) x scale - slope x offset >= base`.
#[derive(Clone, Copy)]
pub(super) struct Bar {
    base: f64,
    slope: f64,
    pub(super) margin: f64,
}

impl Bar {
    /// The bar for results of at most this cost, in `f32` if they are `narrow`. A query that cannot
    /// be trusted has an infinite length, and so rules out nothing.
    pub(super) fn new(screen: Screen, query: &Query<f64>, cost: f64, narrow: bool) -> Self {
        let slack = (query.summary[LENGTH] + ROUNDINGS) * SLACK_PER_ROUNDING;
        let (epsilon, smallest) = match narrow {
            true => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            false => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        let widened = cost + cost.abs() * (epsilon + 4.0 * slack) + smallest;
        let [base, slope] = (screen.line)(query, widened);
        let base = if slack.is_finite() { base - base.abs() * slack } else { f64::NAN };
        Self { base, slope: slope * (1.0 - slack), margin: 2.0 * slack * query.bound }
    }

    /// Whether a group may reach the bar, if no row's gain is above this one, which is not negative.
    #[inline(always)]
    pub(super) fn admits(&self, gain: f64, group: &Envelope) -> bool {
        let toll = smaller(self.slope * group.offset.low, self.slope * group.offset.high);
        let falls_short = (gain + self.margin) * group.scale - toll < self.base;
        !falls_short
    }
}

/// What bounds the head's gain for each row of a group.
pub(super) struct HeadBound<'a> {
    pub(super) products: &'a [f32; GROUP],
    pub(super) norms: &'a [f64; GROUP],
    /// The scale of the cosines, times the norm of the query's head.
    pub(super) scale: CosineScale,
}

/// What the screen knows of each row of a group.
pub(super) struct GroupView<'a> {
    pub(super) tail_gains: &'a [f64; GROUP],
    pub(super) head: Option<HeadBound<'a>>,
    pub(super) scales: &'a [f64; GROUP],
    pub(super) offsets: &'a [f64; GROUP],
}

impl GroupView<'_> {
    /// The most that a row's gain can be, but for the bar's margin.
    #[inline(always)]
    fn most_gain(&self, row: usize) -> f64 {
        let head_gain = |head: &HeadBound| {
            (f64::from(head.products[row]) * head.scale.unit + head.scale.error) * head.norms[row]
        };
        self.head.as_ref().map_or(self.tail_gains[row], |head| self.tail_gains[row] + head_gain(head))
    }

    /// The most that the gain of any of these rows can be, but for the bar's margin.
    pub(super) fn most_gain_among(&self, rows: Rows) -> f64 {
        each_bit(rows).map(|row| self.most_gain(row)).fold(f64::NEG_INFINITY, larger)
    }
}

/// The rows of a group that may reach the bar.
#[multiversion(targets = "simd")]
pub(super) fn admitted_rows(bar: &Bar, group: &GroupView) -> Rows {
    let mut short = 0;
    for row in 0..GROUP {
        let reach = (group.most_gain(row) + bar.margin) * group.scales[row] - bar.slope * group.offsets[row];
        short |= Rows::from(reach < bar.base) << row;
    }
    !short
}

/// The rows of a group whose gain is not 0.
#[multiversion(targets = "simd")]
pub(super) fn touched_rows(gains: &[f64; GROUP]) -> Rows {
    let mut touched = 0;
    for (row, &gain) in gains.iter().enumerate() {
        touched |= Rows::from(gain != 0.0) << row;
    }
    touched
}

/// The places of the bits that are set, rising.
#[inline(always)]
pub(super) fn each_bit(bits: impl Into<u128>) -> impl Iterator<Item = usize> {
    let mut bits: u128 = bits.into();
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

//! Rules out groups and rows by a metric's [`Screen`], with a slack that covers all rounding.
//! `docs/engines-cpu.md` derives it. Every test is written so that a NaN passes.

use multiversion::multiversion;

use super::cells::Conversion;
use super::groups::{BAND, GroupSet, MOST_GROUPS, RowBits, each_bit};
use super::head::HeadIndex;
use super::summaries::{Ranges, Summaries};
use super::sums::{larger, smaller};
use super::tuning::GROUP;
use crate::algebra::hints::Screen;
use crate::algebra::summary::{LENGTH, Query};

/// The slack for each rounding that can reach a gain: eight times the error of one.
const SLACK_PER_ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The roundings in a term, a row's statistics and the finish, beside one for each addition.
const ROUNDINGS: f64 = 64.0;

/// The extremes that the best case of each group of a band depends on.
pub(super) struct Envelopes {
    /// The largest norm of a head, or NaN if a row cannot be trusted.
    norms: [f64; BAND],
    largest_scales: [f64; BAND],
    least_offsets: [f64; BAND],
    largest_offsets: [f64; BAND],
}

impl Envelopes {
    pub(super) fn new(screen: Screen, summaries: &Summaries, head: Option<&HeadIndex>, band: usize) -> Self {
        let each = |value: &dyn Fn(usize) -> f64| {
            std::array::from_fn(|group| value((band * BAND + group).min(summaries.groups.len() - 1)))
        };
        let range =
            |group: usize, field: Option<usize>| field.map(|field| summaries.groups[group].fields[field]);
        let norm = |group| {
            head.map_or(0.0, |head| head.norms(group).iter().map(|&norm| norm.into()).fold(0.0, larger))
        };
        Self {
            norms: each(&|group| if summaries.groups[group].is_trusted() { norm(group) } else { f64::NAN }),
            largest_scales: each(&|group| range(group, screen.scale).map_or(1.0, |range| range.high)),
            least_offsets: each(&|group| range(group, screen.offset).map_or(0.0, |range| range.low)),
            largest_offsets: each(&|group| range(group, screen.offset).map_or(0.0, |range| range.high)),
        }
    }

    /// From the largest gain of a group's tails, and of its heads if they had norm 1.
    #[inline(always)]
    fn reach(&self, needed: &GainThreshold, at: usize, tail_gain: f64, head_gain: f64) -> f64 {
        let toll = smaller(needed.slope * self.least_offsets[at], needed.slope * self.largest_offsets[at]);
        (tail_gain + head_gain * self.norms[at] + needed.margin) * self.largest_scales[at] - toll
    }
}

/// What the screen knows of each group of a tile.
pub(super) struct TileView<'a> {
    /// The largest gain of the tail, and the largest product of the head. Neither is negative.
    pub(super) tops: &'a [f64; MOST_GROUPS],
    pub(super) peaks: &'a [f32],
    pub(super) conversion: Conversion,
    /// Those from the tile's first on.
    pub(super) envelopes: &'a [Envelopes],
}

impl TileView<'_> {
    /// The left side of the threshold's test, for the best case of a group.
    #[inline(always)]
    pub(super) fn reach(&self, needed: &GainThreshold, group: usize) -> f64 {
        self.envelopes[group / BAND].reach(
            needed,
            group % BAND,
            self.tops[group],
            self.conversion.apply(self.peaks[group]),
        )
    }

    pub(super) fn is_trusted(&self, group: usize) -> bool {
        !self.envelopes[group / BAND].norms[group % BAND].is_nan()
    }
}

/// Keeps those of a tile's groups that may reach the threshold.
#[multiversion(targets = "simd")]
pub(super) fn admitted_groups(needed: &GainThreshold, tile: &TileView, groups: &mut GroupSet) {
    let inputs =
        tile.tops.as_chunks::<BAND>().0.iter().zip(tile.peaks.as_chunks::<BAND>().0).zip(tile.envelopes);
    for (bits, ((tops, peaks), envelopes)) in
        groups.bands.iter_mut().zip(inputs).filter(|(bits, _)| **bits != 0)
    {
        let mut short = 0;
        for at in 0..BAND {
            let reach = envelopes.reach(needed, at, tops[at], tile.conversion.apply(peaks[at]));
            short |= u32::from(needed.rules_out(reach)) << at;
        }
        *bits &= !short;
    }
}

/// What a row must reach to rank: `(gain + margin) x scale - slope x offset >= base`.
#[derive(Clone, Copy)]
pub(super) struct GainThreshold {
    base: f64,
    slope: f64,
    pub(super) margin: f64,
}

impl GainThreshold {
    /// The threshold for results of at most this cost, in `f32` if they are `narrow`. A query that cannot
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

    #[inline(always)]
    pub(super) fn rules_out(&self, reach: f64) -> bool {
        reach < self.base
    }

    #[inline(always)]
    pub(super) fn rules_out_row(&self, most_gain: f64, scale: f64, offset: f64) -> bool {
        self.rules_out((most_gain + self.margin) * scale - self.slope * offset)
    }

    /// Whether it rules out every row in these ranges that has a gain of 0.
    pub(super) fn rules_out_untouched(&self, screen: Screen, rows: &Ranges) -> bool {
        let scale = screen.scale.map_or(1.0, |field| rows.fields[field].high);
        let offsets =
            screen.offset.map_or([0.0; 2], |field| [rows.fields[field].low, rows.fields[field].high]);
        rows.is_trusted() && offsets.into_iter().all(|offset| self.rules_out_row(0.0, scale, offset))
    }
}

/// What bounds the head's gain for each row of a group.
pub(super) struct HeadBound<'a> {
    pub(super) products: &'a [f32; GROUP],
    pub(super) norms: &'a [f32; GROUP],
    pub(super) conversion: Conversion,
}

/// What the screen knows of each row of a group.
pub(super) struct GroupView<'a> {
    pub(super) tail_gains: &'a [f64; GROUP],
    pub(super) head: Option<HeadBound<'a>>,
    pub(super) scales: &'a [f64; GROUP],
    pub(super) offsets: &'a [f64; GROUP],
}

impl GroupView<'_> {
    /// The most that a row's gain can be, but for the threshold's margin.
    #[inline(always)]
    fn most_gain(&self, row: usize) -> f64 {
        let head_gain =
            |head: &HeadBound| head.conversion.apply(head.products[row]) * f64::from(head.norms[row]);
        self.head.as_ref().map_or(self.tail_gains[row], |head| self.tail_gains[row] + head_gain(head))
    }

    /// The most that the gain of any of these rows can be, but for the threshold's margin.
    pub(super) fn most_gain_among(&self, rows: RowBits) -> f64 {
        each_bit(rows).map(|row| self.most_gain(row)).fold(f64::NEG_INFINITY, larger)
    }
}

/// The rows of a group that may reach the threshold.
#[multiversion(targets = "simd")]
pub(super) fn admitted_rows(needed: &GainThreshold, group: &GroupView) -> RowBits {
    let mut short = 0;
    for row in 0..GROUP {
        let is_short = needed.rules_out_row(group.most_gain(row), group.scales[row], group.offsets[row]);
        short |= RowBits::from(is_short) << row;
    }
    !short
}

/// The rows of a group whose gain is not 0.
#[multiversion(targets = "simd")]
pub(super) fn touched_rows(gains: &[f64; GROUP]) -> RowBits {
    let mut touched = 0;
    for (row, &gain) in gains.iter().enumerate() {
        touched |= RowBits::from(gain != 0.0) << row;
    }
    touched
}

//! Sets of groups and of rows, as bits.

use std::ops::Range;

use super::tuning::{GROUP, LONG_TILE, SHORT_TILE};

/// A bit for each row of a group.
pub(super) type RowBits = u32;

/// Groups are tested in *bands* of this many, as the bits of a `u32`.
pub(super) const BAND: usize = u32::BITS as usize;

/// The most groups that a tile has.
pub(super) const MOST_GROUPS: usize = LONG_TILE / GROUP;

/// An odd number, so that a sample starts at every group in turn, and large, so that a few tiles spread well.
const SHIFT_PER_TILE: usize = 7;

/// Some groups of one tile, counted from its first.
#[derive(Clone, Copy)]
pub(super) struct GroupSet {
    pub(super) bands: [u32; MOST_GROUPS / BAND],
}

impl GroupSet {
    pub(super) const NONE: Self = Self { bands: [0; MOST_GROUPS / BAND] };

    pub(super) fn first(count: usize) -> Self {
        let band = |band: usize| ((1u64 << count.saturating_sub(band * BAND).min(BAND)) - 1) as u32;
        Self { bands: std::array::from_fn(band) }
    }

    /// Every `step`-th of a tile's groups, for a step that divides a band. Rows are sorted within each
    /// short tile, so each of those starts at another group.
    pub(super) fn sample(groups: Range<usize>, step: usize) -> Self {
        let bits = (0..BAND).step_by(step).fold(0u32, |bits, group| bits | 1 << group);
        let mut sample = Self::first(groups.len());
        for (band, first) in sample.bands.iter_mut().zip(groups.step_by(BAND)) {
            *band &= bits << (first * GROUP / SHORT_TILE * SHIFT_PER_TILE % step);
        }
        sample
    }

    /// Whether it has any of `count` groups that lie in one band.
    #[inline(always)]
    pub(super) fn has_any(&self, first: usize, count: usize) -> bool {
        self.bands[first / BAND] >> (first % BAND) & ((1 << count) - 1) != 0
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, group: usize) {
        self.bands[group / BAND] |= 1 << (group % BAND);
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, group: usize) {
        self.bands[group / BAND] &= !(1 << (group % BAND));
    }

    #[inline(always)]
    pub(super) fn keep(&mut self, others: &Self) {
        self.bands.iter_mut().zip(others.bands).for_each(|(own, other)| *own &= other);
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.bands == Self::NONE.bands
    }

    #[inline(always)]
    pub(super) fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (band, &bits) in self.bands.iter().enumerate() {
            each_bit(bits).for_each(|at| visit(band * BAND + at));
        }
    }
}

/// The places of the bits that are set, rising.
#[inline(always)]
pub(super) fn each_bit(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

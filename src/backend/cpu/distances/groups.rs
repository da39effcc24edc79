//! Sets of groups and of rows, as bits.

use super::tuning::{GROUP, LONG_TILE};

/// A bit for each row of a group.
pub(super) type Rows = u32;

/// Groups are tested in *bands* of this many, as the bits of a `u32`.
pub(super) const BAND: usize = u32::BITS as usize;

/// The most groups that a tile has.
pub(super) const MOST_GROUPS: usize = LONG_TILE / GROUP;

/// Some groups of one tile, counted from its first.
#[derive(Clone, Copy)]
pub(super) struct Groups {
    pub(super) bands: [u32; MOST_GROUPS / BAND],
}

impl Groups {
    pub(super) const NONE: Self = Self { bands: [0; MOST_GROUPS / BAND] };

    pub(super) fn first(count: usize) -> Self {
        let band = |band: usize| ((1u64 << count.saturating_sub(band * BAND).min(BAND)) - 1) as u32;
        Self { bands: std::array::from_fn(band) }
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

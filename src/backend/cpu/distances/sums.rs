//! The sums of one query with the rows of one tile, accumulated from the postings. A row's *slot* is
//! its place in the tile.
//!
//! Columns are added in the query's order, so a pair's sums do not depend on the batch or the thread.

use std::ops::Range;

use bytemuck::Zeroable;
use multiversion::multiversion;

use super::groups::{GroupSet, each_bit};
use super::postings::{Cursor, Postings, Run};
use super::tuning::{GROUP, LONG_TILE};
use crate::algebra::estimator::{Estimator, PerSum};
use crate::algebra::interval::Interval;
use crate::algebra::probes::MAX_SUMS;
use crate::backend::cpu::scratch;

/// With at most one posting for this many rows, visiting their slots is quicker than a pass over the tile.
const ROWS_PER_VISIT: usize = 6;
const MOST_VISITS: usize = (LONG_TILE / ROWS_PER_VISIT).next_power_of_two();

/// A formula computes the gains of this many postings at a time.
pub(super) const PIECE: usize = 256;

/// How a column's gains are computed.
#[derive(Clone, Copy)]
pub(super) enum Gains<'a> {
    /// Values are stored lifted, and a gain is their product. An absent value is 0.
    Products,
    /// Values are stored transformed, for a formula with this many sums. An absent value is `ABSENT`.
    Formula(&'a dyn Estimator, usize),
}

/// All sums are 0 between tiles. An index is taken modulo its array's length to spare a bounds check.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub(super) struct Sums {
    planes: PerSum<[f64; LONG_TILE]>,
    /// The gains of a piece of postings, on their way to their rows. They are 0 between pieces.
    piece: PerSum<[f64; PIECE]>,
    /// The slots that were added to, while they are few.
    visits: [u16; MOST_VISITS],
    postings: usize,
    /// The rows of the tile, rounded up to whole groups.
    slots: usize,
}

impl Sums {
    /// Adds the postings at a tile's positions. Tiles come in rising order.
    pub(super) fn accumulate(
        &mut self,
        postings: &Postings,
        cursors: &mut [Cursor],
        tile: &Range<usize>,
        gains: Gains,
    ) {
        self.slots = tile.len().next_multiple_of(GROUP);
        let end = tile.end as u32;
        for cursors in cursors.chunks_mut(u32::BITS as usize) {
            // A column's first postings are seldom in the cache, so several columns wait for theirs at once.
            let present =
                cursors.iter().rev().fold(0, |bits, cursor| bits << 1 | u32::from(cursor.next < end));
            each_bit(present).for_each(|at| postings.prefetch(&cursors[at]));
            for at in each_bit(present) {
                if postings.reaches(&mut cursors[at], tile) {
                    self.add_run(postings, &mut cursors[at], tile, gains);
                }
            }
        }
    }

    #[inline(always)]
    fn add_run(&mut self, postings: &Postings, cursor: &mut Cursor, tile: &Range<usize>, gains: Gains) {
        let a = cursor.value;
        match (postings.run(cursor, tile), gains) {
            (Run::Dense(values), Gains::Products) => {
                add_multiples(a, values, &mut self.planes[0]);
                self.postings += LONG_TILE;
            }
            (Run::Dense(values), Gains::Formula(estimator, _)) => {
                let [first, second] = &mut self.planes;
                estimator.add_gains(a, values, [first, second]);
                self.postings += LONG_TILE;
            }
            (Run::Sparse(positions, values), Gains::Products) => {
                postings.advance(cursor, self.add_products(a, positions, values, tile));
            }
            (Run::Sparse(positions, values), Gains::Formula(estimator, sums)) => {
                let count = positions.iter().take_while(|&&position| (position as usize) < tile.end).count();
                for (positions, values) in positions[..count].chunks(PIECE).zip(values[..count].chunks(PIECE))
                {
                    let [first, second] = &mut self.piece;
                    estimator.add_gains(a, values, [first, second]);
                    self.add_piece(positions, tile.start, sums);
                }
                postings.advance(cursor, count);
            }
        }
    }

    /// Adds the postings that lie in the tile, and returns their number.
    #[inline(never)]
    fn add_products(&mut self, a: f64, positions: &[u32], values: &[f64], tile: &Range<usize>) -> usize {
        let Range { start, end } = *tile;
        let mut total = self.postings;
        for (&position, &b) in
            positions.iter().zip(values).take_while(|&(&position, _)| (position as usize) < end)
        {
            let slot = (position as usize - start) % LONG_TILE;
            self.planes[0][slot] += a * b;
            self.visits[total % MOST_VISITS] = slot as u16;
            total += 1;
        }
        total - std::mem::replace(&mut self.postings, total)
    }

    #[inline(always)]
    fn add_piece(&mut self, positions: &[u32], first: usize, sums: usize) {
        let slots = || positions.iter().map(|&position| (position as usize - first) % LONG_TILE);
        for (plane, gains) in self.planes.iter_mut().zip(&mut self.piece).take(sums) {
            slots().zip(gains).for_each(|(slot, gain)| plane[slot] += std::mem::take(gain));
        }
        let free = self.visits.get_mut(self.postings..).unwrap_or_default();
        free.iter_mut().zip(slots()).for_each(|(visit, slot)| *visit = slot as u16);
        self.postings += positions.len();
    }

    /// Adds to the first sum of every row.
    pub(super) fn add_to_each(&mut self, gains: impl Iterator<Item = f64>) {
        self.planes[0].iter_mut().zip(gains).for_each(|(sum, gain)| *sum += gain);
        self.postings += LONG_TILE;
    }

    /// The number of slots that were added to, repeats included, if they are few.
    #[inline(always)]
    fn few_visits(&self) -> Option<usize> {
        (self.postings * ROWS_PER_VISIT <= self.slots).then_some(self.postings)
    }

    #[inline]
    pub(super) fn of_row(&self, slot: usize) -> PerSum<f64> {
        [self.planes[0][slot], self.planes[1][slot]]
    }

    /// The first sums of a group of the tile.
    #[inline]
    pub(super) fn of_group(&self, group: usize) -> &[f64; GROUP] {
        &self.planes[0].as_chunks().0[group]
    }

    /// The groups that may have a sum other than 0.
    pub(super) fn touched_groups(&self) -> GroupSet {
        let Some(count) = self.few_visits() else { return GroupSet::first(self.slots / GROUP) };
        let mut groups = GroupSet::NONE;
        self.visits[..count].iter().for_each(|&slot| groups.insert(usize::from(slot) % LONG_TILE / GROUP));
        groups
    }

    /// For each group, the largest of its first sums, or 0 if that is larger.
    pub(super) fn tops(&self, tops: &mut [f64; LONG_TILE / GROUP]) {
        let Some(count) = self.few_visits() else { return tops_of(&self.planes[0][..self.slots], tops) };
        tops[..self.slots / GROUP].fill(0.0);
        for slot in self.visits[..count].iter().map(|&slot| usize::from(slot) % LONG_TILE) {
            tops[slot / GROUP] = larger(tops[slot / GROUP], self.planes[0][slot]);
        }
    }

    /// The range of each of the first `sums` sums over a group. NaN is left out.
    #[inline]
    pub(super) fn ranges(&self, group: usize, sums: usize) -> PerSum<Interval<f64>> {
        let mut ranges = [Interval::point(0.0); MAX_SUMS];
        for (range, plane) in ranges.iter_mut().zip(&self.planes).take(sums) {
            *range = range_of(&plane.as_chunks().0[group]);
        }
        ranges
    }

    pub(super) fn clear(&mut self, sums: usize) {
        let visits = self.few_visits();
        for plane in &mut self.planes[..sums] {
            match visits {
                Some(count) => {
                    self.visits[..count].iter().for_each(|&slot| plane[usize::from(slot) % LONG_TILE] = 0.0)
                }
                None => plane[..self.slots].fill(0.0),
            }
        }
        self.postings = 0;
    }
}

/// The larger number, or `known` if `new` is NaN. Unlike `f64::max`, it is one instruction.
#[inline(always)]
pub(super) fn larger(known: f64, new: f64) -> f64 {
    if new > known { new } else { known }
}

#[inline(always)]
pub(super) fn smaller(known: f64, new: f64) -> f64 {
    if new < known { new } else { known }
}

/// Reduces a group in several lanes at once, which compiles to vector code.
#[inline(always)]
fn reduce(sums: &[f64; GROUP], start: f64, combine: impl Fn(f64, f64) -> f64) -> f64 {
    let mut lanes = [start; 8];
    for part in sums.as_chunks::<8>().0 {
        for (lane, &sum) in lanes.iter_mut().zip(part) {
            *lane = combine(*lane, sum);
        }
    }
    let four: [f64; 4] = std::array::from_fn(|lane| combine(lanes[lane], lanes[lane + 4]));
    combine(combine(four[0], four[2]), combine(four[1], four[3]))
}

#[multiversion(targets = "simd")]
fn add_multiples(a: f64, values: &[f64], sums: &mut [f64]) {
    for (sum, b) in sums.iter_mut().zip(values) {
        *sum += a * b;
    }
}

#[multiversion(targets = "simd")]
fn tops_of(sums: &[f64], tops: &mut [f64]) {
    for (top, group) in tops.iter_mut().zip(sums.as_chunks().0) {
        *top = reduce(scratch::one_at_a_time(group), 0.0, larger);
    }
}

#[multiversion(targets = "simd")]
fn range_of(sums: &[f64; GROUP]) -> Interval<f64> {
    Interval { low: reduce(sums, f64::INFINITY, smaller), high: reduce(sums, f64::NEG_INFINITY, larger) }
}

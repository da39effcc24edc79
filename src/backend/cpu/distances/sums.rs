//! The sums of one query with the rows of one tile, accumulated from the postings.
//!
//! Columns are added in the query's order, so a pair's sums do not depend on the batch or the thread.

use bytemuck::Zeroable;
use multiversion::multiversion;

use super::postings::{Cursor, Postings, Run};
use super::tuning::{GROUP, GROUPS_PER_TILE, TILE};
use crate::algebra::estimator::{Estimator, PerSum};
use crate::algebra::interval::Interval;
use crate::algebra::probes::MAX_SUMS;

/// With up to this many postings in a tile, visiting their rows is quicker than a pass over all rows.
const FEW_POSTINGS: usize = TILE / 8;

/// A formula computes the gains of this many postings at a time.
const PIECE: usize = 256;

/// A bit for each group of a tile.
pub(super) type Groups = u128;

/// How a column's gains are computed.
#[derive(Clone, Copy)]
pub(super) enum Gains<'a> {
    /// Values are stored lifted, and a gain is their product. An absent value is 0.
    Products,
    /// Values are stored transformed, for a formula with this many sums. An absent value is NaN.
    Formula(&'a dyn Estimator, usize),
}

/// All sums are 0 between tiles.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub(super) struct Sums {
    planes: PerSum<[f64; TILE]>,
    /// The gains of a piece of postings, on their way to their rows. They are 0 between pieces.
    piece: PerSum<[f64; PIECE]>,
    /// The rows that were added to, while they are few.
    touched: [u16; FEW_POSTINGS],
    postings: usize,
}

impl Sums {
    /// Adds the postings in a tile. Tiles come in rising order.
    pub(super) fn accumulate(
        &mut self,
        postings: &Postings,
        cursors: &mut [Cursor],
        tile: usize,
        gains: Gains,
    ) {
        let end = ((tile + 1) * TILE) as u32;
        for cursor in cursors {
            if cursor.next >= end || !postings.reaches(cursor, tile) {
                continue;
            }
            match postings.run(cursor, tile) {
                Run::Dense(values) => {
                    let [first, second] = &mut self.planes;
                    match gains {
                        Gains::Products => add_multiples(cursor.value, values, first),
                        Gains::Formula(estimator, _) => {
                            estimator.add_gains(cursor.value, values, [first, second])
                        }
                    }
                    self.postings += TILE;
                }
                Run::Sparse(positions, values) => {
                    let count = match gains {
                        Gains::Products => self.add_products(cursor.value, positions, values, end),
                        Gains::Formula(estimator, sums) => {
                            let count = positions.iter().take_while(|&&position| position < end).count();
                            self.add_by_formula(estimator, sums, cursor.value, &positions[..count], values);
                            count
                        }
                    };
                    postings.advance(cursor, count);
                }
            }
        }
    }

    /// Adds the postings before the position `end`, and returns their number.
    #[inline(always)]
    fn add_products(&mut self, a: f64, positions: &[u32], values: &[f64], end: u32) -> usize {
        let mut total = self.postings;
        for (&position, &b) in positions.iter().zip(values).take_while(|&(&position, _)| position < end) {
            let slot = position as usize % TILE;
            self.planes[0][slot] += a * b;
            self.touched[total % FEW_POSTINGS] = slot as u16;
            total += 1;
        }
        total - std::mem::replace(&mut self.postings, total)
    }

    #[inline(always)]
    fn add_by_formula(
        &mut self,
        estimator: &dyn Estimator,
        sums: usize,
        a: f64,
        positions: &[u32],
        values: &[f64],
    ) {
        for (positions, values) in positions.chunks(PIECE).zip(values.chunks(PIECE)) {
            let [first, second] = &mut self.piece;
            estimator.add_gains(a, &values[..positions.len()], [first, second]);
            for (plane, gains) in self.planes.iter_mut().zip(&mut self.piece).take(sums) {
                for (&position, gain) in positions.iter().zip(gains) {
                    plane[position as usize % TILE] += std::mem::take(gain);
                }
            }
            let free = self.touched.iter_mut().skip(self.postings);
            free.zip(positions).for_each(|(slot, &position)| *slot = (position as usize % TILE) as u16);
            self.postings += positions.len();
        }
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
    pub(super) fn touched_groups(&self) -> Groups {
        let Some(slots) = self.touched.get(..self.postings) else { return Groups::MAX };
        slots.iter().fold(0, |groups, &slot| groups | 1 << (usize::from(slot) / GROUP % GROUPS_PER_TILE))
    }

    /// For each group, the largest of its first sums, or 0 if that is larger.
    #[inline]
    pub(super) fn tops(&self, tops: &mut [f64; GROUPS_PER_TILE]) {
        let Some(slots) = self.touched.get(..self.postings) else { return tops_of(&self.planes[0], tops) };
        tops.fill(0.0);
        for slot in slots.iter().map(|&slot| usize::from(slot) % TILE) {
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
        for plane in &mut self.planes[..sums] {
            match self.touched.get(..self.postings) {
                Some(slots) => slots.iter().for_each(|&slot| plane[usize::from(slot) % TILE] = 0.0),
                None => plane.fill(0.0),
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
fn tops_of(sums: &[f64; TILE], tops: &mut [f64; GROUPS_PER_TILE]) {
    for (top, group) in tops.iter_mut().zip(sums.as_chunks().0) {
        *top = reduce(group, 0.0, larger);
    }
}

#[multiversion(targets = "simd")]
fn range_of(sums: &[f64; GROUP]) -> Interval<f64> {
    Interval { low: reduce(sums, f64::INFINITY, smaller), high: reduce(sums, f64::NEG_INFINITY, larger) }
}

//! Gustavson's sparse accumulator: the sums of one query with only the rows that it *touches*, those that
//! share a column with it. Its work follows the query's postings, however many rows there are.
//!
//! Positions are taken in *windows*, each from the lowest that is left, so that the sums stay in the cache.
//! Columns are added in the query's order, which gives the bits of a tile's [sums](super::sums).

use super::postings::{Cursor, Postings};
use super::sums::{Gains, PIECE};
use super::tuning::WINDOW;
use crate::algebra::estimator::PerSum;
use crate::backend::cpu::scratch;
use crate::error::Result;

/// The first sum of a row that is not touched. No sum is -0 once anything but -0 was added to it.
const UNTOUCHED: f64 = -0.0;

/// One thread's scratch. A position's sums lie at its remainder by the length of their arrays.
#[derive(Default)]
pub(super) struct SparseAccumulator {
    sums: PerSum<Vec<f64>>,
    /// The first `count` are the window's touched positions.
    touched: Vec<u32>,
    count: usize,
    /// A formula's gains for a piece of postings. They are 0 between pieces.
    piece: PerSum<Vec<f64>>,
}

impl SparseAccumulator {
    /// Adds the next window's postings, and says whether there were any. No column may be dense.
    #[inline]
    pub(super) fn add_window(
        &mut self,
        postings: &Postings,
        cursors: &mut [Cursor],
        gains: Gains,
    ) -> Result<bool> {
        let first = cursors.iter().fold(u32::MAX, |first, cursor| first.min(cursor.next));
        if first == u32::MAX {
            return Ok(false);
        }
        if self.touched.is_empty() {
            self.allocate(postings.rows().min(WINDOW).next_power_of_two(), gains)?;
        }
        let end = first + WINDOW as u32;
        for cursor in cursors.iter_mut().filter(|cursor| cursor.next < end) {
            let count = self.add_run(cursor.value, postings.ahead(cursor), end, gains);
            postings.advance(cursor, count);
        }
        Ok(true)
    }

    #[cold]
    fn allocate(&mut self, slots: usize, gains: Gains) -> Result<()> {
        let used = if let Gains::Formula(_, sums) = gains { sums } else { 1 };
        self.sums[..used].iter_mut().try_for_each(|sums| scratch::resize(sums, slots))?;
        self.sums[0].fill(UNTOUCHED);
        self.piece.iter_mut().try_for_each(|gains| scratch::resize(gains, PIECE))?;
        scratch::resize(&mut self.touched, slots + 1)
    }

    /// Adds a column's postings below `end`, and returns their number.
    #[inline(always)]
    fn add_run(&mut self, a: f64, (positions, values): (&[u32], &[f64]), end: u32, gains: Gains) -> usize {
        let Self { sums: [first_sums, second_sums], touched, count, piece: [first, second] } = self;
        let Gains::Formula(estimator, sums) = gains else {
            return add_first(first_sums, touched, count, positions, end, values.iter().map(|b| a * b));
        };
        let run = positions.iter().take_while(|&&position| position < end).count();
        for (positions, values) in positions[..run].chunks(PIECE).zip(values[..run].chunks(PIECE)) {
            estimator.add_gains(a, values, [first, second]);
            add_first(first_sums, touched, count, positions, end, first.iter_mut().map(std::mem::take));
            if sums > 1 {
                let mask = second_sums.len() - 1;
                for (&position, gain) in positions.iter().zip(&mut *second) {
                    second_sums[position as usize & mask] += std::mem::take(gain);
                }
            }
        }
        run
    }

    /// Takes out the window's touched positions and their sums. All must be taken before the next window.
    #[inline(always)]
    pub(super) fn drain(&mut self) -> impl Iterator<Item = (u32, PerSum<f64>)> {
        let [first, second] = self.sums.each_mut().map(Vec::as_mut_slice);
        let mask = first.len() - 1;
        self.touched[..std::mem::take(&mut self.count)].iter().map(move |&position| {
            let slot = position as usize & mask;
            let first = std::mem::replace(&mut first[slot], UNTOUCHED);
            (position, [first, second.get_mut(slot).map_or(0.0, std::mem::take)])
        })
    }
}

/// Adds to the first sums of the positions below `end`, and returns their number. It lists the newly touched
/// ones without a branch.
#[inline(always)]
fn add_first(
    sums: &mut [f64],
    touched: &mut [u32],
    count: &mut usize,
    positions: &[u32],
    end: u32,
    gains: impl Iterator<Item = f64>,
) -> usize {
    let mask = sums.len() - 1;
    let mut listed = *count;
    let mut added = 0;
    for (&position, gain) in positions.iter().zip(gains).take_while(|&(&position, _)| position < end) {
        let sum = &mut sums[position as usize & mask];
        touched[listed] = position;
        listed += usize::from(sum.to_bits() == UNTOUCHED.to_bits());
        // Adding zero turns -0 into 0.
        *sum += gain + 0.0;
        added += 1;
    }
    *count = listed;
    added
}

//! Compresses triplets that are in range, in O(rows + entries x log(longest row)).
//!
//! Each entry moves once, straight to its row. On a CPU that takes a fraction of the time and memory
//! of sorting by column and then by row.

use std::mem;

use rayon::prelude::*;

use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

/// Each band reads all the row indices, so more bands than this gain nothing.
const MAX_BANDS: usize = 8;

pub(crate) fn assemble<T: Scalar>(
    shape: (usize, usize),
    rows: &[u32],
    cols: &[u32],
    values: &[T],
) -> Result<Compressed<T>> {
    let mut offsets = count_rows(rows, shape.0)?;
    let mut indices = host::for_overwrite(rows.len())?;
    let mut placed = host::for_overwrite(rows.len())?;

    let whole = Band { first_row: 0, offsets: &offsets, indices: &mut indices, values: &mut placed };
    let bands = whole.split(rayon::current_num_threads().min(MAX_BANDS));
    let repeats = bands.into_par_iter().map(|mut band| {
        band.fill(rows, cols, values)?;
        Ok(band.sort_rows())
    });
    if repeats.collect::<Result<Vec<bool>>>()?.contains(&true) {
        sum_duplicates(&mut offsets, &mut indices, &mut placed);
    }
    let pattern = Pattern::from_canonical(shape.1, offsets.into(), indices.into());
    Ok(Compressed::new(pattern, Buffer::from(placed)))
}

fn count_rows(rows: &[u32], height: usize) -> Result<Vec<u32>> {
    let mut offsets: Vec<u32> = host::zeros(height + 1)?;
    for run in rows.chunk_by(u32::eq) {
        offsets[run[0] as usize + 1] += run.len() as u32;
    }
    for row in 0..height {
        offsets[row + 1] += offsets[row];
    }
    Ok(offsets)
}

/// Merges equal columns of sorted rows, and closes the gaps.
fn sum_duplicates<T: Scalar>(offsets: &mut [u32], indices: &mut Vec<u32>, values: &mut Vec<T>) {
    let mut start = 0;
    let mut kept = 0;
    for end in &mut offsets[1..] {
        for entry in start..*end as usize {
            let col = indices[entry];
            let value = values[entry];
            if entry > start && indices[kept - 1] == col {
                values[kept - 1] += value;
            } else {
                (indices[kept], values[kept]) = (col, value);
                kept += 1;
            }
        }
        start = mem::replace(end, kept as u32) as usize;
    }
    indices.truncate(kept);
    values.truncate(kept);
}

/// Consecutive rows of the result, which one thread fills.
struct Band<'a, T> {
    first_row: usize,
    /// Positions in the whole matrix; one more than the band has rows.
    offsets: &'a [u32],
    indices: &'a mut [u32],
    values: &'a mut [T],
}

impl<T: Scalar> Band<'_, T> {
    /// Cuts it into bands of about as many entries each.
    fn split(mut self, count: usize) -> Vec<Self> {
        let mut bands = Vec::new();
        for left in (2..=count).rev() {
            let start = self.offsets[0];
            let share = self.indices.len() / left;
            let rows = self.offsets.partition_point(|&offset| ((offset - start) as usize) < share);
            let entries = (self.offsets[rows] - start) as usize;
            let (indices, values);
            (indices, self.indices) = mem::take(&mut self.indices).split_at_mut(entries);
            (values, self.values) = mem::take(&mut self.values).split_at_mut(entries);
            bands.push(Self { first_row: self.first_row, offsets: &self.offsets[..=rows], indices, values });
            (self.first_row, self.offsets) = (self.first_row + rows, &self.offsets[rows..]);
        }
        bands.push(self);
        bands
    }

    /// Moves in the entries of its own rows, in the order given.
    fn fill(&mut self, rows: &[u32], cols: &[u32], values: &[T]) -> Result<()> {
        let mut next = host::tabulate(self.offsets.len() - 1, |row| self.offsets[row] - self.offsets[0])?;
        // Listing the band's entries without a branch keeps rows in random order from stalling this.
        let mut own = [0; 1024];
        for (block, start) in rows.chunks(own.len()).zip((0..).step_by(own.len())) {
            let mut count = 0;
            for (entry, &row) in (start..).zip(block) {
                own[count] = entry;
                count += usize::from((row as usize).wrapping_sub(self.first_row) < next.len());
            }
            for &entry in &own[..count] {
                let place = &mut next[rows[entry] as usize - self.first_row];
                self.indices[*place as usize] = cols[entry];
                self.values[*place as usize] = values[entry];
                *place += 1;
            }
        }
        Ok(())
    }

    /// Sorts each row by column, and tells whether any has a column twice.
    fn sort_rows(&mut self) -> bool {
        let mut order = Vec::new();
        let mut unsorted = Vec::new();
        let mut repeats = false;
        for ends in self.offsets.windows(2) {
            let row = (ends[0] - self.offsets[0]) as usize..(ends[1] - self.offsets[0]) as usize;
            let indices = &mut self.indices[row.clone()];
            let values = &mut self.values[row];
            if indices.is_sorted_by(|a, b| a < b) {
                continue;
            }
            // The position in the low half keeps duplicates in the order that they are summed in.
            order.clear();
            order.extend(indices.iter().zip(0..).map(|(&col, position)| u64::from(col) << 32 | position));
            order.sort_unstable();
            values.clone_into(&mut unsorted);
            for ((index, value), &key) in indices.iter_mut().zip(values).zip(&order) {
                (*index, *value) = ((key >> 32) as u32, unsorted[key as u32 as usize]);
            }
            repeats |= !indices.is_sorted_by(|a, b| a < b);
        }
        repeats
    }
}

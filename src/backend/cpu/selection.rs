//! The primitives of [`Selection`]. Each takes time linear in its input and output.

use std::ops::RangeInclusive;

use super::Cpu;
use super::views::PatternView;
use crate::backend::selection::Selection;
use crate::backend::structure::Indices;
use crate::data::pattern::Pattern;
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

impl Selection for Cpu {
    fn find_nonzeros<T: Scalar>(&self, values: &Buffer<T>) -> Result<Indices> {
        let values = values.host();
        positions_where(values.len(), |at| values[at] != T::default())
    }

    fn find_band(&self, rows: &Indices, cols: &Indices, band: RangeInclusive<i32>) -> Result<Indices> {
        let (rows, cols) = (rows.host(), cols.host());
        positions_where(rows.len(), |at| band.contains(&(cols[at] as i32 - rows[at] as i32)))
    }

    fn find_rows(&self, pattern: &Pattern, chosen: &Indices) -> Result<(Indices, Indices)> {
        let rows = || chosen.host().iter().map(|&row| PatternView::new(pattern).entries(row as usize));
        let offsets = offsets_of(rows().map(|entries| entries.len()))?;
        let mut positions = host::with_capacity(offsets[chosen.len()] as usize)?;
        positions.extend(rows().flatten().map(|at| at as u32));
        Ok((offsets.into(), positions.into()))
    }
}

fn positions_where(len: usize, holds: impl Fn(usize) -> bool) -> Result<Indices> {
    let found = || (0..len).filter(|&at| holds(at)).map(|at| at as u32);
    let mut positions = host::with_capacity(found().count())?;
    positions.extend(found());
    Ok(positions.into())
}

/// The offsets of rows of these lengths. Refuses more entries than a matrix may have.
pub(super) fn offsets_of(lengths: impl ExactSizeIterator<Item = usize>) -> Result<Vec<u32>> {
    let (mut offsets, mut total) = (host::with_capacity(lengths.len() + 1)?, 0);
    offsets.push(0);
    for length in lengths {
        total += length;
        offsets.push(total as u32);
    }
    check_size("the number of entries", total).map(|()| offsets)
}

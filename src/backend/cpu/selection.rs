//! The primitives of [`Selection`]. Each takes time linear in its input and output, and
//! `find_among` and `find_cells` a binary search for each key.

use std::ops::RangeInclusive;

use super::Cpu;
use super::views::PatternView;
use crate::backend::multiplication::PatternMask;
use crate::backend::selection::{Found, Selection};
use crate::backend::structure::{Indices, check_entries, offsets_of};
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

impl Selection for Cpu {
    fn find_nonzeros<T: Scalar>(&self, values: &Buffer<T>) -> Result<Indices> {
        let values = values.host();
        positions_where(values.len(), |at| values[at] != T::default())
    }

    fn find_band(&self, rows: &Indices, cols: &Indices, band: RangeInclusive<i32>) -> Result<Indices> {
        let rows = rows.host();
        let cols = cols.host();
        positions_where(rows.len(), |at| band.contains(&(cols[at] as i32 - rows[at] as i32)))
    }

    fn find_among(&self, keys: &Indices, list: &Indices) -> Result<Found> {
        let search = |at: usize| list.host().binary_search(&keys.host()[at]).ok().map(|place| place as u32);
        let searched = host::tabulate(keys.len(), search)?;
        let positions = positions_where(keys.len(), |at| searched[at].is_some())?;
        let mut places = host::with_capacity(positions.len())?;
        places.extend(searched.into_iter().flatten());
        Ok(Found { positions, places: places.into() })
    }

    fn find_cells(&self, rows: &Indices, cols: &Indices, mask: PatternMask) -> Result<Found> {
        let (rows, cols, cells) = (rows.host(), cols.host(), PatternView::new(mask.cells));
        let search = |at: usize| {
            let row = rows[at] as usize;
            cells
                .row(row)
                .binary_search(&cols[at])
                .ok()
                .map(|place| (cells.entries(row).start + place) as u32)
        };
        let searched = host::tabulate(rows.len(), search)?;
        let positions = positions_where(rows.len(), |at| searched[at].is_some() != mask.complement)?;
        let places =
            host::tabulate(positions.len(), |at| searched[positions.host()[at] as usize].unwrap_or(0))?;
        Ok(Found { positions, places: places.into() })
    }

    fn find_rows(&self, pattern: &Pattern, chosen: &Indices) -> Result<(Indices, Indices)> {
        let rows = || chosen.host().iter().map(|&row| PatternView::new(pattern).entries(row as usize));
        let offsets = offsets_of(rows().map(|entries| entries.len()), check_entries)?;
        let mut positions = host::with_capacity(offsets[chosen.len()] as usize)?;
        positions.extend(rows().flatten().map(|at| at as u32));
        Ok((offsets.into(), positions.into()))
    }
}

pub(super) fn positions_where(len: usize, holds: impl Fn(usize) -> bool) -> Result<Indices> {
    let found = || (0..len).filter(|&at| holds(at)).map(|at| at as u32);
    let mut positions = host::with_capacity(found().count())?;
    positions.extend(found());
    Ok(positions.into())
}

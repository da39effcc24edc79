//! The primitives of [`Selection`], and the check of indices that other code made: `kernels/selection.cu`.

use std::ops::RangeInclusive;

use super::Cuda;
use super::primitives::exclusive_sum;
use super::structure::marked_positions;
use super::values;
use crate::backend::multiplication::PatternMask;
use crate::backend::selection::{Found, Selection};
use crate::backend::structure::check_entries;
use crate::backend::structure::{Indices, Structure};
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::selection::SelectionCu;
use crate::runtime::cuda::{GpuBuffer, Session, Source, kernels};
use crate::scalar::{Index, Scalar};

pub(super) fn source() -> Source<SelectionCu> {
    Source::new("")
}

/// At most 2^31 indices in 32 bits, if all lie in `0..bound`. The bound is at most 2^31.
pub(crate) fn narrow_indices<I: Index>(
    session: &Session,
    given: &GpuBuffer<I>,
    bound: usize,
) -> Result<Option<Indices>> {
    let count = given.len();
    let mut bad = session.zeros::<u32>(1)?;
    let mut narrow = session.alloc::<u32>(count)?;
    let arguments = (given, size_of::<I>() as u32, count as u32, bound as u32, &mut narrow, &mut bad);
    // SAFETY: both arrays have that length, and an index has 4 or 8 bytes.
    unsafe { session.for_each(&source(), kernels::selection::NARROW, count, arguments)? };
    Ok((session.item(&bad, 0)? == 0).then(|| narrow.into()))
}

/// The offsets in 32 bits, if they rise from 0 to `entries`.
pub(crate) fn narrow_offsets<I: Index>(
    session: &Session,
    given: &GpuBuffer<I>,
    entries: usize,
) -> Result<Option<Indices>> {
    let Some(offsets) = narrow_indices(session, given, entries + 1)? else { return Ok(None) };
    let mut bad = session.zeros::<u32>(1)?;
    let arguments = (offsets.gpu(), offsets.len() as u32, entries as u32, &mut bad);
    // SAFETY: the count is the array's own.
    unsafe { session.for_each(&source(), kernels::selection::CHECK_OFFSETS, offsets.len(), arguments)? };
    Ok((session.item(&bad, 0)? == 0).then_some(offsets))
}

/// The length of each chosen row and then a 0, and the sum of them all. The rows are in range.
pub(super) fn measure_rows(
    session: &Session,
    pattern: &Pattern,
    chosen: &Indices,
) -> Result<(GpuBuffer<u32>, usize)> {
    let count = chosen.len();
    let mut lengths = session.alloc::<u32>(count + 1)?;
    let mut total = session.zeros::<u64>(1)?;
    let arguments = (pattern, chosen.gpu(), count as u32, &mut lengths, &mut total);
    // SAFETY: the rows are in range, and there is a length for each, and one more.
    unsafe { session.for_each(&source(), kernels::selection::MEASURE_ROWS, count + 1, arguments)? };
    Ok((lengths, session.item(&total, 0)? as usize))
}

impl Selection for Cuda {
    fn find_nonzeros<T: Scalar>(&self, values: &Buffer<T>) -> Result<Indices> {
        let mut marks = self.alloc::<u32>(values.len() + 1)?;
        let arguments = (values.gpu(), values.len() as u32, &mut marks);
        // SAFETY: there is a mark for each value, and one more.
        unsafe {
            self.for_each(
                &values::source::<T>(),
                kernels::elementwise::MARK_NONZEROS,
                values.len() + 1,
                arguments,
            )?
        };
        marked_positions(self, marks)
    }

    fn find_band(&self, rows: &Indices, cols: &Indices, band: RangeInclusive<i32>) -> Result<Indices> {
        let mut marks = self.alloc::<u32>(rows.len() + 1)?;
        let (lowest, highest) = band.into_inner();
        let arguments = (rows.gpu(), cols.gpu(), rows.len() as u32, lowest, highest, &mut marks);
        // SAFETY: there is a row, a column and a mark for each entry, and one more mark.
        unsafe { self.for_each(&source(), kernels::selection::MARK_BAND, rows.len() + 1, arguments)? };
        marked_positions(self, marks)
    }

    fn find_among(&self, keys: &Indices, list: &Indices) -> Result<Found> {
        let count = keys.len();
        let mut places = self.alloc::<u32>(count)?;
        let mut marks = self.alloc::<u32>(count + 1)?;
        let arguments = (keys.gpu(), count as u32, list.gpu(), list.len() as u32, &mut places, &mut marks);
        // SAFETY: the counts are the arrays' own, and there is a place and a mark for each key, and one more mark.
        unsafe { self.for_each(&source(), kernels::selection::MARK_FOUND, count + 1, arguments)? };
        let positions = marked_positions(self, marks)?;
        Ok(Found { places: self.gather_indices(&places.into(), &positions)?, positions })
    }

    fn find_cells(&self, rows: &Indices, cols: &Indices, mask: PatternMask) -> Result<Found> {
        let count = rows.len();
        let (mut places, mut marks) = (self.alloc::<u32>(count)?, self.alloc::<u32>(count + 1)?);
        let arguments = (
            rows.gpu(),
            cols.gpu(),
            count as u32,
            mask.cells,
            u32::from(mask.complement),
            &mut places,
            &mut marks,
        );
        // SAFETY: the cells are in the mask's range. Each has a place and a mark, and there is one more mark.
        unsafe { self.for_each(&source(), kernels::selection::MARK_CELLS, count + 1, arguments)? };
        let positions = marked_positions(self, marks)?;
        Ok(Found { places: self.gather_indices(&places.into(), &positions)?, positions })
    }

    fn find_rows(&self, pattern: &Pattern, chosen: &Indices) -> Result<(Indices, Indices)> {
        let (mut offsets, entries) = measure_rows(self, pattern, chosen)?;
        check_entries(entries)?;
        exclusive_sum(self, &mut offsets)?;

        let mut positions = self.alloc::<u32>(entries)?;
        let arguments =
            (pattern, chosen.gpu(), chosen.len() as u32, &offsets, entries as u32, &mut positions);
        // SAFETY: the offsets rise from 0 to `entries`, the length of `positions`.
        unsafe { self.for_each(&source(), kernels::selection::LOCATE_ROWS, entries, arguments)? };
        Ok((offsets.into(), positions.into()))
    }
}

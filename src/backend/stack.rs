//! Joining matrices end to end, written once on the primitives of [`Structure`].
//!
//! There is at least one block, all are on one device, and the whole is within the limits of size.

use bytemuck::Pod;

use super::selection::Selection;
use super::structure::{Sorted, Structure};
use crate::data::compressed::Compressed;
use crate::data::coo::Triplets;
use crate::data::operand::Storage;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

pub(crate) fn concatenated<I: Pod + Send + Sync>(parts: &[&Buffer<I>]) -> Result<Buffer<I>> {
    if let Some(slices) = parts.iter().map(|part| part.as_slice()).collect::<Option<Vec<_>>>() {
        return host::concat(slices).map(Buffer::from);
    }
    let mut whole = Buffer::for_overwrite(&parts[0].device(), parts.iter().map(|part| part.len()).sum())?;
    let mut at = 0;
    for part in parts {
        whole.write(at, part)?;
        at += part.len();
    }
    Ok(whole)
}

/// The rows of each block after those of the one before. All have the same columns.
pub(crate) fn rows<T: Scalar>(backend: &impl Structure, blocks: &[&Compressed<T>]) -> Result<Compressed<T>> {
    if let [alone] = blocks {
        return Ok((*alone).clone());
    }
    let device = blocks[0].device();
    let rows: usize = blocks.iter().map(|block| block.pattern.rows()).sum();
    let mut offsets = Buffer::for_overwrite(&device, rows + 1)?;
    let mut row = 0;
    let mut entries = 0;
    for block in blocks {
        offsets.write(row, &backend.shift_up(block.pattern.offsets().to_device(&device)?, entries)?)?;
        row += block.pattern.rows();
        entries += block.pattern.nnz();
    }
    let indices = concatenated(&blocks.iter().map(|block| block.pattern.indices()).collect::<Vec<_>>())?;
    let values = concatenated(&blocks.iter().map(|block| &*block.values).collect::<Vec<_>>())?;
    Ok(Compressed::new(Pattern::from_canonical(blocks[0].pattern.cols(), offsets, indices), values))
}

/// The entries of some blocks, in canonical order. Each block comes with the row and the column of its
/// first cell in a matrix of this shape.
pub(crate) fn entries<T: Scalar>(
    backend: &impl Selection,
    shape: (usize, usize),
    blocks: &[(Storage<T>, (usize, usize))],
) -> Result<Triplets<T>> {
    let values = concatenated(&blocks.iter().map(|(block, _)| block.values()).collect::<Vec<_>>())?;
    let device = values.device();
    let mut rows = Buffer::for_overwrite(&device, values.len())?;
    let mut cols = Buffer::for_overwrite(&device, values.len())?;
    let mut at = 0;
    for &(block, (top, left)) in blocks {
        rows.write(at, &backend.shift_up(backend.with_rows(block, |rows| rows.to_device(&device))?, top)?)?;
        cols.write(at, &backend.shift_up(block.cols().to_device(&device)?, left)?)?;
        at += block.values().len();
    }
    // Blocks come from left to right, so a stable sort by row leaves each row's columns rising.
    let Sorted { keys, order } = backend.sort(&rows, shape.0)?;
    Ok(Triplets {
        rows: keys,
        cols: backend.gather_indices(&cols, &order)?,
        values: backend.gather(&values, &order)?,
    })
}

//! Which cells of a matrix are stored.

use std::ops::Range;
use std::sync::Arc;

use super::debug_summary;
use super::host::HostPattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::host;

/// A set of cells, held by rows: a [`Csr`] without its values. It serves as a mask, a filter or a
/// list of pairs. It never changes, so clones share its arrays.
///
/// ```text
/// . x . x      offsets  0 2 2 3
/// . . . .      indices  1 3 0
/// x . . .
/// ```
///
/// The offsets rise from 0 to the number of entries. Within a row, the indices are in range and
/// strictly rise. Each dimension, and the number of entries, is at most 2^31 - 1.
///
/// [`Csr`]: super::compressed::Csr
#[derive(Clone)]
pub struct Pattern {
    cols: usize,
    arrays: Arc<[Buffer<u32>; 2]>,
}

debug_summary!([] Pattern: shape, nnz, device);

impl Pattern {
    /// The arrays are on one device, and keep the invariants of the type.
    pub(crate) fn from_canonical(cols: usize, offsets: Buffer<u32>, indices: Buffer<u32>) -> Self {
        Self { cols, arrays: Arc::new([offsets, indices]) }
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows(), self.cols)
    }

    /// The number of cells in the set.
    pub fn nnz(&self) -> usize {
        self.indices().len()
    }

    /// Where the arrays live.
    pub fn device(&self) -> Device {
        self.offsets().device()
    }

    /// The same pattern on a device.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if self.device() == *device {
            return Ok(self.clone());
        }
        Ok(Self::from_canonical(
            self.cols,
            self.offsets().to_device(device)?,
            self.indices().to_device(device)?,
        ))
    }

    /// Reads the arrays back.
    pub fn to_host(&self) -> Result<HostPattern> {
        let narrow = self.offsets().to_vec()?;
        let offsets = host::tabulate(narrow.len(), |row| narrow[row] as usize)?;
        Ok(HostPattern { offsets, indices: self.indices().to_vec()? })
    }

    /// The same cells in a pattern of this many columns, which must hold them all.
    pub(crate) fn with_cols(self, cols: usize) -> Self {
        Self { cols, ..self }
    }

    pub(crate) fn rows(&self) -> usize {
        self.offsets().len() - 1
    }

    pub(crate) fn cols(&self) -> usize {
        self.cols
    }

    pub(crate) fn offsets(&self) -> &Buffer<u32> {
        &self.arrays[0]
    }

    pub(crate) fn indices(&self) -> &Buffer<u32> {
        &self.arrays[1]
    }

    /// The row and the column of an entry, for a message. On a GPU, this reads all offsets back.
    pub(crate) fn cell_of(&self, entry: usize) -> Result<(usize, usize)> {
        let row = self.offsets().to_vec()?.partition_point(|&start| start as usize <= entry) - 1;
        Ok((row, self.indices().item(entry)? as usize))
    }

    /// The positions of the entries of some rows. On a GPU, this reads two offsets back.
    pub(crate) fn entries_of(&self, rows: Range<usize>) -> Result<Range<usize>> {
        if rows == (0..self.rows()) {
            return Ok(0..self.nnz());
        }
        Ok(self.offsets().item(rows.start)? as usize..self.offsets().item(rows.end)? as usize)
    }
}

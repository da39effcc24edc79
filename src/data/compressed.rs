//! CSR and CSC: two readings of one storage.

use std::ops::Range;
use std::sync::Arc;

use super::debug_summary;
use super::host::HostCompressed;
use super::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::plans::Plans;
use crate::scalar::Scalar;

/// A matrix held by rows, with one value for each entry of the pattern. A [`Csc`] holds its transpose.
#[derive(Clone)]
pub(crate) struct Compressed<T> {
    pub(crate) pattern: Pattern,
    pub(crate) values: Arc<Buffer<T>>,
    pub(crate) plans: Plans,
}

impl<T: Scalar> Compressed<T> {
    pub(crate) fn new(pattern: Pattern, values: impl Into<Arc<Buffer<T>>>) -> Self {
        let values = values.into();
        assert_eq!(values.len(), pattern.nnz(), "each entry has one value");
        Self { pattern, values, plans: Plans::default() }
    }

    /// A matrix without entries.
    pub(crate) fn empty(device: &Device, (rows, cols): (usize, usize)) -> Result<Self> {
        let pattern =
            Pattern::from_canonical(cols, Buffer::zeros(device, rows + 1)?, Buffer::zeros(device, 0)?);
        Ok(Self::new(pattern, Buffer::zeros(device, 0)?))
    }

    pub(crate) fn device(&self) -> Device {
        self.pattern.device()
    }

    /// The same entries in a matrix of this many columns, which must hold them all. It shares the arrays.
    pub(crate) fn with_cols(self, cols: usize) -> Self {
        if cols == self.pattern.cols() { self } else { Self::new(self.pattern.with_cols(cols), self.values) }
    }

    pub(crate) fn to_device(&self, device: &Device) -> Result<Self> {
        if self.device() == *device {
            return Ok(self.clone());
        }
        Ok(Self::new(self.pattern.to_device(device)?, self.values.to_device(device)?))
    }

    /// Reads back some rows that are in range.
    pub(crate) fn read_rows(&self, rows: Range<usize>) -> Result<HostCompressed<T>> {
        let ends = self.pattern.offsets().read(rows.start..rows.end + 1)?;
        let entries = ends[0] as usize..ends[rows.len()] as usize;
        Ok(HostCompressed {
            offsets: ends.iter().map(|&end| end as usize - entries.start).collect(),
            indices: self.pattern.indices().read(entries.clone())?,
            values: self.values.read(entries)?,
        })
    }

    pub(crate) fn to_host(&self) -> Result<HostCompressed<T>> {
        let (offsets, indices) = self.pattern.to_host()?.into_parts();
        Ok(HostCompressed { offsets, indices, values: self.values.to_vec()? })
    }
}

/// A sparse matrix in compressed rows: the format for distances and search.
///
/// ```text
/// . 5 . 6      offsets  0 2 2 3
/// . . . .      indices  1 3 0
/// 7 . . .      values   5 6 7
/// ```
///
/// Within a row, the column indices are in range and strictly rise. Each dimension, and the number
/// of stored entries, is at most 2^31 - 1. A matrix never changes, so clones share its arrays.
///
/// ```
/// use sparring::{Csr, Device};
///
/// let on_cpu = Csr::from_triplets(&Device::cpu(), (3, 4), &[0, 0, 2], &[1, 3, 0], &[5.0f32, 6.0, 7.0])?;
/// let matrix = on_cpu.to_device(&Device::auto())?;
/// assert_eq!(matrix.transpose().shape(), (4, 3));
/// assert_eq!(matrix.to_host()?.offsets(), [0, 2, 2, 3]);
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone)]
pub struct Csr<T>(pub(crate) Compressed<T>);

/// A sparse matrix in compressed columns: the quickest format for `gemv` with a sparse vector.
///
/// It holds the arrays of the [`Csr`] of its transpose, under the same rules.
#[derive(Clone)]
pub struct Csc<T>(pub(crate) Compressed<T>);

macro_rules! shared_methods {
    ($format:ident, transpose: $other:ident) => {
        debug_summary!([T: Scalar] $format<T>: shape, nnz, device);

        impl<T: Scalar> $format<T> {
            /// The number of stored entries, zeros included.
            pub fn nnz(&self) -> usize {
                self.0.pattern.nnz()
            }

            /// Where the arrays live.
            pub fn device(&self) -> Device {
                self.0.device()
            }

            /// The transpose. It shares this matrix's arrays, so it costs nothing.
            pub fn transpose(&self) -> $other<T> {
                $other(self.0.clone())
            }

            /// The same matrix on a device.
            pub fn to_device(&self, device: &Device) -> Result<Self> {
                self.0.to_device(device).map(Self)
            }

            /// Reads the arrays back.
            pub fn to_host(&self) -> Result<HostCompressed<T>> {
                self.0.to_host()
            }
        }
    };
}

shared_methods!(Csr, transpose: Csc);
shared_methods!(Csc, transpose: Csr);

impl<T: Scalar> Csr<T> {
    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.0.pattern.shape()
    }

    /// Which cells are stored.
    pub fn pattern(&self) -> &Pattern {
        &self.0.pattern
    }
}

impl<T: Scalar> Csc<T> {
    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.0.pattern.cols(), self.0.pattern.rows())
    }
}

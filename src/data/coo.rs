//! A matrix as a list of coordinates and values.

use std::sync::Arc;

use super::debug_summary;
use super::host::HostCoo;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::plans::Plans;
use crate::scalar::Scalar;

/// A sparse matrix as triplets. Its memory does not grow with either dimension.
///
/// ```text
/// . 5 . 6      rows    0 0 2
/// . . . .      cols    1 3 0
/// 7 . . .      values  5 6 7
/// ```
///
/// The coordinates are in range, distinct, and sorted by row and then by column. Each dimension,
/// and the number of stored entries, is at most 2^31 - 1. A matrix never changes, so clones share
/// its arrays.
#[derive(Clone)]
pub struct Coo<T> {
    shape: (usize, usize),
    pub(crate) entries: Arc<Triplets<T>>,
    pub(crate) plans: Plans,
}

/// Three arrays of one length on one device, in no particular order.
pub(crate) struct Triplets<T> {
    pub(crate) rows: Buffer<u32>,
    pub(crate) cols: Buffer<u32>,
    pub(crate) values: Buffer<T>,
}

impl<T: Scalar> Triplets<T> {
    /// A copy on any device.
    pub(crate) fn to_device(&self, device: &Device) -> Result<Self> {
        let Self { rows, cols, values } = self;
        Ok(Self {
            rows: rows.to_device(device)?,
            cols: cols.to_device(device)?,
            values: values.to_device(device)?,
        })
    }
}

debug_summary!([T: Scalar] Coo<T>: shape, nnz, device);

impl<T: Scalar> Coo<T> {
    /// The entries keep the invariants of the type.
    pub(crate) fn from_canonical(shape: (usize, usize), entries: Triplets<T>) -> Self {
        Self { shape, entries: Arc::new(entries), plans: Plans::default() }
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The number of stored entries, zeros included.
    pub fn nnz(&self) -> usize {
        self.entries.values.len()
    }

    /// Where the arrays live.
    pub fn device(&self) -> Device {
        self.entries.values.device()
    }

    /// The same matrix on a device.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if self.device() == *device {
            return Ok(self.clone());
        }
        Ok(Self::from_canonical(self.shape, self.entries.to_device(device)?))
    }

    /// Reads the arrays back.
    pub fn to_host(&self) -> Result<HostCoo<T>> {
        let Triplets { rows, cols, values } = &*self.entries;
        Ok(HostCoo { rows: rows.to_vec()?, cols: cols.to_vec()?, values: values.to_vec()? })
    }
}

//! Sparse and dense vectors.

use std::sync::Arc;

use super::debug_summary;
use super::host::HostSparseVector;
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// A vector that stores only some of its entries.
///
/// ```text
/// . 5 . 6      indices  1 3
///              values   5 6
/// ```
///
/// The indices are in range and strictly rise. The length is at most 2^31 - 1. A sparse vector
/// never changes, so clones share its arrays.
#[derive(Clone)]
pub struct SparseVector<T> {
    len: usize,
    pub(crate) indices: Arc<Buffer<u32>>,
    pub(crate) values: Arc<Buffer<T>>,
}

debug_summary!([T: Scalar] SparseVector<T>: len, nnz, device);

impl<T: Scalar> SparseVector<T> {
    /// The arrays are on one device, and keep the invariants of the type.
    pub(crate) fn from_canonical(
        len: usize,
        indices: impl Into<Arc<Buffer<u32>>>,
        values: Buffer<T>,
    ) -> Self {
        let indices = indices.into();
        assert_eq!(indices.len(), values.len(), "each entry has one value");
        Self { len, indices, values: Arc::new(values) }
    }

    /// The length, counting entries that are not stored.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the length is 0. To ask whether anything is stored, use [`nnz`](Self::nnz).
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of stored entries, zeros included.
    pub fn nnz(&self) -> usize {
        self.indices.len()
    }

    /// Where the arrays live.
    pub fn device(&self) -> Device {
        self.indices.device()
    }

    /// The same vector on a device.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if self.device() == *device {
            return Ok(self.clone());
        }
        Ok(Self::from_canonical(self.len, self.indices.to_device(device)?, self.values.to_device(device)?))
    }

    /// Reads the arrays back.
    pub fn to_host(&self) -> Result<HostSparseVector<T>> {
        Ok(HostSparseVector { indices: self.indices.to_vec()?, values: self.values.to_vec()? })
    }
}

/// A vector that stores all of its entries: at most 2^31 - 1.
///
/// ```
/// use sparring::{DenseVector, Device};
///
/// let x = DenseVector::new(&Device::auto(), &[1.0f32, 2.0])?;
/// assert_eq!(x.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
#[repr(transparent)]
pub struct DenseVector<T> {
    pub(crate) values: Buffer<T>,
}

impl<T> DenseVector<T> {
    /// The items are at most 2^31 - 1.
    pub(crate) fn from_buffer(values: &Buffer<T>) -> &Self {
        // SAFETY: the type is a transparent wrapper.
        unsafe { &*std::ptr::from_ref(values).cast() }
    }

    pub(crate) fn from_buffer_mut(values: &mut Buffer<T>) -> &mut Self {
        // SAFETY: the type is a transparent wrapper.
        unsafe { &mut *std::ptr::from_mut(values).cast() }
    }
}

debug_summary!([T: Scalar] DenseVector<T>: len, device);

impl<T: Scalar> DenseVector<T> {
    /// Copies values to a device.
    pub fn new(device: &Device, values: &[T]) -> Result<Self> {
        check_size("the length of a vector", values.len())?;
        Ok(Self { values: Buffer::from_slice(device, values)? })
    }

    /// A vector of zeros.
    pub fn zeros(device: &Device, len: usize) -> Result<Self> {
        check_size("the length of a vector", len)?;
        Ok(Self { values: Buffer::zeros(device, len)? })
    }

    /// A vector of arbitrary content. The length is within the limit.
    pub(crate) fn for_overwrite(device: &Device, len: usize) -> Result<Self> {
        Ok(Self { values: Buffer::for_overwrite(device, len)? })
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether the length is 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where the values live.
    pub fn device(&self) -> Device {
        self.values.device()
    }

    /// A copy on a device, which may be this vector's own.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Ok(Self { values: self.values.to_device(device)? })
    }

    /// Reads the values back.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.values.to_vec()
    }
}

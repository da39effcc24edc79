//! Dense operands in memory that other code owns, which spares a copy.

use std::ptr::NonNull;

use crate::data::dense::DenseMatrix;
use crate::data::vector::DenseVector;
use crate::error::{Result, check_dimensions, check_size, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// cuSPARSE and our kernels load this many bytes at a time.
const GPU_ALIGNMENT: usize = 16;

impl<T: Scalar> DenseVector<T> {
    /// A vector whose values stay in their owner's memory, and are read and written there. On a GPU they must start at a
    /// multiple of 16 bytes, and dropping the vector waits for all work on it.
    ///
    /// ```
    /// use sparring::{DenseVector, Device};
    ///
    /// let mut values = [1.0f32, 2.0];
    /// // SAFETY: the array has two values, and is left alone until the vector is dropped.
    /// unsafe { DenseVector::from_raw_parts(&Device::cpu(), 2, values.as_mut_ptr())? }.scale(3.0)?;
    /// assert_eq!(values, [3.0, 6.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The device's memory holds `len` values there. Until the vector is dropped they stay allocated, and no other code
    /// writes them, nor reads them if the vector is written. On a GPU, the owner's work on them must have run, or be
    /// ordered before [the library's stream](crate::raw::RawAccess::stream).
    pub unsafe fn from_raw_parts(device: &Device, len: usize, values: *mut T) -> Result<Self> {
        check_size("the length of a vector", len)?;
        // SAFETY: as the caller promises.
        Ok(Self { values: unsafe { lent(device, values, len)? } })
    }
}

impl<T: Scalar> DenseMatrix<T> {
    /// As [`DenseVector::from_raw_parts`], for cells that lie row after row.
    ///
    /// # Safety
    ///
    /// As for that, with a value for each cell.
    pub unsafe fn from_raw_parts(device: &Device, shape: (usize, usize), cells: *mut T) -> Result<Self> {
        check_dimensions(shape)?;
        // SAFETY: as the caller promises.
        Ok(Self::from_rows(shape, unsafe { lent(device, cells, shape.0 * shape.1)? }))
    }
}

/// # Safety
/// As for [`DenseVector::from_raw_parts`].
unsafe fn lent<T: Scalar>(device: &Device, items: *mut T, len: usize) -> Result<Buffer<T>> {
    let Some(items) = NonNull::new(items).filter(|_| len > 0) else {
        ensure!(len == 0, "an array of {len} items was given as a null pointer");
        return Buffer::zeros(device, 0);
    };
    let alignment = if device.is_cuda() { GPU_ALIGNMENT } else { align_of::<T>() };
    ensure!(
        items.addr().get() % alignment == 0,
        "the values on {device} must start at a multiple of {alignment} bytes"
    );
    // SAFETY: as the caller promises.
    unsafe { Buffer::lent(device, items, len) }
}

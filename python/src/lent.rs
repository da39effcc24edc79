//! Arrays that Python lends for one call.

use std::{ptr, slice};

use bytemuck::Pod;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sparring::raw::RawAccess;
use sparring::{Device, Result};

use crate::dlpack::{self, GpuArray, GpuStream};
use crate::errors;

/// An index or a value.
pub trait ArrayItem: Element + Pod + Send + Sync {
    const DLPACK_CODE: u8;
}

impl ArrayItem for i32 {
    const DLPACK_CODE: u8 = dlpack::INTEGER;
}

impl ArrayItem for i64 {
    const DLPACK_CODE: u8 = dlpack::INTEGER;
}

impl ArrayItem for f32 {
    const DLPACK_CODE: u8 = dlpack::FLOAT;
}

impl ArrayItem for f64 {
    const DLPACK_CODE: u8 = dlpack::FLOAT;
}

/// Where the arrays of a call lie.
#[derive(Clone, Copy)]
pub enum ArrayPlace {
    Host,
    /// Our stream must wait for their owner's work.
    Gpu(GpuStream),
}

impl ArrayPlace {
    pub fn new(device: &Device, on_gpu: bool) -> PyResult<Self> {
        if !on_gpu {
            return Ok(Self::Host);
        }
        let address = device.raw_access().map_err(errors::to_python)?.stream() as usize;
        let ordinal = device.to_string().trim_start_matches("cuda:").parse()?;
        Ok(Self::Gpu(GpuStream { ordinal, address }))
    }
}

/// The items of a contiguous array.
pub enum LentArray<X> {
    /// An empty array is not asked for its memory, which it may lack.
    Empty,
    Host(PyBuffer<X>),
    Gpu(GpuArray),
}

// SAFETY: the owner keeps the memory alive for every thread.
unsafe impl<X> Sync for LentArray<X> {}

impl<X: ArrayItem> LentArray<X> {
    pub fn new(array: &Bound<PyAny>, place: ArrayPlace) -> PyResult<Self> {
        if array.getattr("shape")?.contains(0)? {
            return Ok(Self::Empty);
        }
        if let ArrayPlace::Gpu(stream) = place {
            return GpuArray::borrow(array, stream, X::DLPACK_CODE, size_of::<X>()).map(Self::Gpu);
        }
        let buffer = PyBuffer::get(array)?;
        if !buffer.is_c_contiguous() {
            return Err(PyValueError::new_err("expected a contiguous array"));
        }
        Ok(Self::Host(buffer))
    }

    pub fn all(arrays: &[Bound<PyAny>], place: ArrayPlace) -> PyResult<Vec<Self>> {
        arrays.iter().map(|array| Self::new(array, place)).collect()
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::Host(buffer) => buffer.item_count(),
            Self::Gpu(array) => array.len,
        }
    }

    /// The items on the host. An array on a GPU has none.
    pub fn host(&self) -> &[X] {
        let Self::Host(buffer) = self else { return &[] };
        // SAFETY: the buffer is aligned and contiguous. As with NumPy's own functions, the caller must
        // not change an array from another thread during a call.
        unsafe { slice::from_raw_parts(buffer.buf_ptr().cast(), buffer.item_count()) }
    }

    /// The first item on the GPU, or else null.
    pub fn gpu(&self) -> *mut X {
        if let Self::Gpu(array) = self { array.start.cast() } else { ptr::null_mut() }
    }

    /// The first item, wherever that lies. That of an empty array is null.
    pub fn start(&self) -> *mut X {
        if let Self::Host(buffer) = self { buffer.buf_ptr().cast() } else { self.gpu() }
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::Host(buffer) if buffer.readonly())
    }

    /// Overwrites an array on the host.
    pub fn fill(&self, py: Python, items: &[X]) -> PyResult<()> {
        match self {
            Self::Host(buffer) => buffer.copy_from_slice(py, items),
            _ if items.is_empty() => Ok(()),
            _ => Err(PyValueError::new_err("expected an array on the host")),
        }
    }

    /// Overwrites the array, wherever it lies. On the GPU, the copy is only enqueued.
    ///
    /// # Safety
    /// The GPU has as many items at `from`, and both sides outlive the copy. No other code uses the array meanwhile.
    pub unsafe fn fill_from_gpu(&self, raw: &RawAccess, from: *const X) -> Result<()> {
        if self.is_read_only() {
            return Err(errors::invalid("expected an array that can be written"));
        }
        // SAFETY: as the caller promises. DLPack has ordered the stream after the owner's work.
        unsafe {
            match self {
                Self::Host(_) => raw.download(from, slice::from_raw_parts_mut(self.start(), self.len())),
                _ => raw.copy(from, self.gpu(), self.len()),
            }
        }
    }
}

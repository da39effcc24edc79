//! Borrows a GPU array from another library, by the DLPack protocol.

use std::ffi::c_void;
use std::slice;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule};

/// `kDLCUDA` and `kDLCUDAManaged`.
const GPU_MEMORY: [i32; 2] = [2, 13];

/// `kDLInt` and `kDLFloat`.
pub const INTEGER: u8 = 0;
pub const FLOAT: u8 = 2;

/// `DLTensor` of `dlpack.h`, with its inner structs written out. It starts a `DLManagedTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    dimensions: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// They count items. Null means row after row, without gaps.
    strides: *const i64,
    byte_offset: u64,
}

/// A contiguous array on a GPU.
pub struct GpuArray {
    /// The capsule is never marked as used, so dropping it gives the array back.
    _capsule: Py<PyCapsule>,
    pub start: *mut c_void,
    pub len: usize,
}

impl GpuArray {
    /// The owner makes `stream` wait for its own work on the array.
    pub fn borrow(array: &Bound<PyAny>, stream: usize, type_code: u8, item_bytes: usize) -> PyResult<Self> {
        let arguments = [("stream", stream)].into_py_dict(array.py())?;
        let capsule = array.call_method("__dlpack__", (), Some(&arguments))?.cast_into::<PyCapsule>()?;
        // SAFETY: by the protocol, a capsule of this name points to a `DLManagedTensor` while it lives.
        let tensor = unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast::<Tensor>().as_ref() };

        let has_type =
            (tensor.type_code, usize::from(tensor.bits), tensor.lanes) == (type_code, 8 * item_bytes, 1);
        let is_usable = has_type && GPU_MEMORY.contains(&tensor.device_type);
        let Some(len) = tensor.contiguous_len().filter(|_| is_usable) else {
            return Err(PyValueError::new_err("expected a contiguous GPU array of another type"));
        };
        let start = tensor.data.wrapping_byte_add(tensor.byte_offset as usize);
        Ok(Self { _capsule: capsule.unbind(), start, len })
    }
}

impl Tensor {
    /// The number of items, if they lie row after row without gaps.
    fn contiguous_len(&self) -> Option<usize> {
        let per_dimension = |numbers: *const i64| {
            // SAFETY: by the protocol, the shape and any strides have an item for each dimension.
            (!numbers.is_null()).then(|| unsafe { slice::from_raw_parts(numbers, self.dimensions as usize) })
        };
        let strides = per_dimension(self.strides);
        let mut len: i64 = 1;
        for (axis, &size) in per_dimension(self.shape)?.iter().enumerate().rev() {
            if size > 1 && strides.is_some_and(|strides| strides[axis] != len) {
                return None;
            }
            len = len.checked_mul(size)?;
        }
        len.try_into().ok()
    }
}

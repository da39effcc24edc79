//! Borrows a GPU array from another library, by the DLPack protocol.

use std::ffi::c_void;
use std::slice;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule};

/// `kDLCUDA` and `kDLCUDAManaged`.
const GPU_MEMORY: i32 = 2;
const MANAGED_MEMORY: i32 = 13;

/// The version of the protocol that we read. Others with this major number have the same layout.
const VERSION: (u32, u32) = (1, 0);

/// `kDLInt` and `kDLFloat`.
pub const INTEGER: u8 = 0;
pub const FLOAT: u8 = 2;

/// `DLTensor` of `dlpack.h`, with its inner structs written out. It starts the unversioned `DLManagedTensor`.
#[repr(C)]
struct DlTensor {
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

/// `DLManagedTensorVersioned` of `dlpack.h`.
#[repr(C)]
struct VersionedDlTensor {
    major: u32,
    minor: u32,
    manager: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: DlTensor,
}

/// A GPU's number, and the address of our stream on it.
#[derive(Clone, Copy)]
pub struct GpuStream {
    pub ordinal: i32,
    pub address: usize,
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
    pub fn borrow(
        array: &Bound<PyAny>,
        stream: GpuStream,
        type_code: u8,
        item_bytes: usize,
    ) -> PyResult<Self> {
        let capsule = export(array, stream.address)?;
        let tensor = tensor_in(&capsule)?;
        let is_within_reach = match tensor.device_type {
            GPU_MEMORY => tensor.device_id == stream.ordinal,
            other => other == MANAGED_MEMORY,
        };
        if !is_within_reach {
            let message = format!("the arrays of one operand must all lie on cuda:{}", stream.ordinal);
            return Err(PyValueError::new_err(message));
        }
        let has_type =
            (tensor.type_code, usize::from(tensor.bits), tensor.lanes) == (type_code, 8 * item_bytes, 1);
        let Some(len) = tensor.contiguous_len().filter(|_| has_type) else {
            return Err(PyValueError::new_err("expected a contiguous GPU array of another type"));
        };
        let start = tensor.data.wrapping_byte_add(tensor.byte_offset as usize);
        Ok(Self { _capsule: capsule.unbind(), start, len })
    }
}

/// As the protocol says, an owner that does not know `max_version` is asked again without it.
fn export<'py>(array: &Bound<'py, PyAny>, stream: usize) -> PyResult<Bound<'py, PyCapsule>> {
    let arguments = [("stream", stream)].into_py_dict(array.py())?;
    arguments.set_item("max_version", VERSION)?;
    let capsule = match array.call_method("__dlpack__", (), Some(&arguments)) {
        Err(error) if error.is_instance_of::<PyTypeError>(array.py()) => {
            arguments.del_item("max_version")?;
            array.call_method("__dlpack__", (), Some(&arguments))
        }
        outcome => outcome,
    };
    Ok(capsule?.cast_into()?)
}

fn tensor_in<'a>(capsule: &'a Bound<PyCapsule>) -> PyResult<&'a DlTensor> {
    if capsule.is_valid_checked(Some(c"dltensor")) {
        // SAFETY: by the protocol, a capsule of this name points to a `DLManagedTensor` while it lives.
        return Ok(unsafe { capsule.pointer_checked(Some(c"dltensor"))?.cast().as_ref() });
    }
    let versioned = capsule.pointer_checked(Some(c"dltensor_versioned"))?;
    // SAFETY: by the protocol, what a capsule of this name points to starts with its major version.
    let major = unsafe { versioned.cast::<u32>().read() };
    if major != VERSION.0 {
        return Err(PyValueError::new_err(format!("cannot read an array of DLPack {major}")));
    }
    // SAFETY: that version has this layout, and the tensor lives as long as the capsule.
    Ok(unsafe { &versioned.cast::<VersionedDlTensor>().as_ref().tensor })
}

impl DlTensor {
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

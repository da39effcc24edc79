//! cuSPARSE: checked calls, and a handle for each stream.

use std::ffi::CStr;
use std::sync::Mutex;

use sparring_sys::cusparse::{
    self as sys, Cusparse, cudaDataType, cusparseContext, cusparseHandle_t, cusparseStatus_t,
};

use super::library::Owned;
use super::session::Session;
use crate::error::{Error, Result};
use crate::runtime::host::lock;
use crate::scalar::{Scalar, ScalarType};

/// Calls a function of cuSPARSE, and turns its status into a `Result`. Needs an `unsafe` block.
macro_rules! cusparse {
    ($($call:tt)*) => { $crate::runtime::cuda::library::checked_call!(cusparse, $($call)*) };
}
pub(crate) use cusparse;

pub(crate) fn library() -> Result<&'static Cusparse> {
    sys::library().map_err(|error| Error::Unavailable(error.to_string()))
}

pub(crate) fn check(library: &Cusparse, call: &'static str, status: cusparseStatus_t) -> Result<()> {
    if status == cusparseStatus_t::CUSPARSE_STATUS_SUCCESS {
        return Ok(());
    }
    // SAFETY: cuSPARSE returns a static C string for any status.
    let message = unsafe { CStr::from_ptr(library.cusparseGetErrorString(status)) };
    Err(Error::Cuda { call, status: status.0.into(), message: message.to_string_lossy().into_owned() })
}

pub(crate) fn data_type<T: Scalar>() -> cudaDataType {
    match T::TYPE {
        ScalarType::F32 => cudaDataType::CUDA_R_32F,
        ScalarType::F64 => cudaDataType::CUDA_R_64F,
        ScalarType::Complex32 => cudaDataType::CUDA_C_32F,
        ScalarType::Complex64 => cudaDataType::CUDA_C_64F,
    }
}

/// Lends `job` a handle that enqueues on the session's stream, and reads scalars on the host.
pub(crate) fn with_cusparse<O>(
    session: &Session,
    job: impl FnOnce(cusparseHandle_t) -> Result<O>,
) -> Result<O> {
    session.borrow(|| new_cusparse(session), |handle| job(handle.raw()))
}

pub(crate) fn new_cusparse(session: &Session) -> Result<Owned<cusparseContext>> {
    // Before CUDA 13.1, threads race when cuSPARSE first looks up the driver's functions.
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = lock(&STARTING);
    // SAFETY: the session made its context current, and its stream lives for ever.
    unsafe {
        let handle =
            Owned::new(session, |out| cusparse!(cusparseCreate(out)), |raw| cusparse!(cusparseDestroy(raw)))?;
        cusparse!(cusparseSetStream(handle.raw(), session.stream().cast())).map(|()| handle)
    }
}

//! cuBLAS: checked calls, and a handle for each stream.

use std::ffi::CStr;

use sparring_sys::cublas::{self as sys, Cublas, cublasContext, cublasHandle_t, cublasStatus_t};

use super::library::Owned;
use super::session::Session;
use crate::error::{Error, Result};

/// Calls a function of cuBLAS, and turns its status into a `Result`. Needs an `unsafe` block.
macro_rules! cublas {
    ($($call:tt)*) => { $crate::runtime::cuda::library::checked_call!(cublas, $($call)*) };
}
pub(crate) use cublas;

pub(crate) fn library() -> Result<&'static Cublas> {
    sys::library().map_err(|error| Error::Unavailable(error.to_string()))
}

pub(crate) fn check(library: &Cublas, call: &'static str, status: cublasStatus_t) -> Result<()> {
    if status == cublasStatus_t::CUBLAS_STATUS_SUCCESS {
        return Ok(());
    }
    // SAFETY: cuBLAS returns a static C string for any status.
    let message = unsafe { CStr::from_ptr(library.cublasGetStatusString(status)) };
    Err(Error::Cuda { call, status: status.0.into(), message: message.to_string_lossy().into_owned() })
}

/// Lends `job` a handle that enqueues on the session's stream, with its scalars on the host.
pub(crate) fn with_cublas<O>(session: &Session, job: impl FnOnce(cublasHandle_t) -> Result<O>) -> Result<O> {
    session.borrow(|| new_cublas(session), |handle| job(handle.raw()))
}

pub(crate) fn new_cublas(session: &Session) -> Result<Owned<cublasContext>> {
    // SAFETY: the session made its context current, and its stream lives for ever.
    unsafe {
        let handle =
            Owned::new(session, |out| cublas!(cublasCreate_v2(out)), |raw| cublas!(cublasDestroy_v2(raw)))?;
        cublas!(cublasSetStream_v2(handle.raw(), session.stream().cast())).map(|()| handle)
    }
}

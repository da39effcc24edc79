//! The crate's errors as Python's.

use std::any::Any;

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use sparring::Error;

pub fn to_python(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Unavailable(_) | Error::Cuda { .. } => PyOSError::new_err(message),
        // Given an error number, Python picks the subclass, such as `FileNotFoundError`.
        Error::Io { path, cause, .. } => match cause.raw_os_error() {
            Some(number) => PyOSError::new_err((number, cause.to_string(), path.into_os_string())),
            None => std::io::Error::new(cause.kind(), message).into(),
        },
        _ => PyValueError::new_err(message),
    }
}

/// PyO3's own exception for a panic would pass by `except Exception`.
pub fn from_panic(panic: Box<dyn Any + Send>) -> PyErr {
    let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    PyRuntimeError::new_err(format!("this is a bug in sparring: {}", cause.unwrap_or("a panic")))
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::InvalidInput(message.into())
}

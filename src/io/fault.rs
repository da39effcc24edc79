//! What a reader or writer can tell of a failure before the file's name is added.

use std::collections::TryReserveError;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::error::{Error, MAX_SIZE};

#[derive(Debug)]
pub(crate) enum Fault {
    Io(io::Error),
    Malformed { line: Option<u64>, cause: String },
}

/// Returns [`Fault::Malformed`] with a formatted cause.
macro_rules! refuse {
    ($($cause:tt)+) => {
        return Err($crate::io::fault::Fault::new(format!($($cause)+)))
    };
}
pub(crate) use refuse;

impl Fault {
    #[cold]
    pub fn new(cause: String) -> Self {
        Self::Malformed { line: None, cause }
    }

    pub fn on_line(self, line: u64) -> Self {
        match self {
            Self::Malformed { cause, .. } => Self::Malformed { line: Some(line), cause },
            io => io,
        }
    }

    /// Names the part of the file that the fault is in.
    pub fn within(self, part: &str) -> Self {
        match self {
            Self::Malformed { line, cause } => Self::Malformed { line, cause: format!("{part}: {cause}") },
            io => io,
        }
    }

    pub fn in_file(self, path: &Path) -> Error {
        let path = path.to_owned();
        match self {
            Self::Io(cause) => Error::Io { path, cause },
            Self::Malformed { line, cause } => Error::Malformed { path, line, cause },
        }
    }
}

impl From<io::Error> for Fault {
    /// Decoders report damage as I/O errors, which unlike the system's have no error number. A seek that a
    /// damaged offset asks for is invalid input.
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::UnexpectedEof => Self::new("the data ends early".into()),
            ErrorKind::OutOfMemory => Self::Io(error),
            kind if kind != ErrorKind::InvalidInput && error.raw_os_error().is_some() => Self::Io(error),
            _ => Self::new(error.to_string()),
        }
    }
}

impl From<TryReserveError> for Fault {
    fn from(error: TryReserveError) -> Self {
        Self::Io(error.into())
    }
}

/// Refuses a count of rows, columns or entries that no matrix can have.
pub(super) fn within_limit(what: &str, count: u64) -> Result<usize, Fault> {
    at_most(MAX_SIZE, what, count)
}

pub(super) fn at_most(limit: usize, what: &str, count: u64) -> Result<usize, Fault> {
    if count > limit as u64 {
        refuse!("the number of {what} is {count}, past the limit of {limit}");
    }
    Ok(count as usize)
}

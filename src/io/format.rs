//! Tells a file's format from its name.

use std::path::Path;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    MatrixMarket { gzip: bool },
    Libsvm { gzip: bool },
    Npz,
    Npy,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let stem = name.strip_suffix(".gz");
        let gzip = stem.is_some();
        match stem.unwrap_or(&name).rsplit_once('.') {
            Some((_, "mtx")) => Ok(Self::MatrixMarket { gzip }),
            Some((_, "svm" | "libsvm")) => Ok(Self::Libsvm { gzip }),
            Some((_, "npz")) if !gzip => Ok(Self::Npz),
            Some((_, "npy")) if !gzip => Ok(Self::Npy),
            _ => Err(Error::InvalidInput(format!(
                "{}: the name must end in .mtx, .svm or .libsvm (each also with .gz), .npz or .npy",
                path.display()
            ))),
        }
    }
}

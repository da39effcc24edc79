//! Tells a file's format and compression from its name.

use std::path::Path;

use crate::error::{Error, Result};

/// A file format. [`Options::format`](super::Options::format) has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Matrix Market: `.mtx` or `.mm`.
    MatrixMarket,
    /// LIBSVM: `.svm`, `.libsvm` or `.svmlight`.
    Libsvm,
    /// SciPy's sparse matrices: `.npz`.
    Npz,
    /// NumPy's dense arrays: `.npy`.
    Npy,
}

impl Format {
    /// The format that a file's name states, in any letter case and before any `.gz` or `.bz2`.
    ///
    /// ```
    /// use sparring::io::Format;
    ///
    /// assert_eq!(Format::of("counts.mtx.gz"), Some(Format::MatrixMarket));
    /// assert_eq!(Format::of("train.txt"), None);
    /// ```
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        match plain_extension(path.as_ref())?.as_str() {
            "mtx" | "mm" => Some(Self::MatrixMarket),
            "svm" | "libsvm" | "svmlight" => Some(Self::Libsvm),
            "npz" => Some(Self::Npz),
            "npy" => Some(Self::Npy),
            _ => None,
        }
    }

    /// The format that the name states, or else the `fallback`.
    pub(super) fn choose(path: &Path, fallback: Option<Self>) -> Result<Self> {
        let cause = match Self::of(path).or(fallback) {
            None => {
                "the name must end in .mtx, .mm, .svm, .libsvm or .svmlight (each also with .gz or .bz2), .npz or .npy"
            }
            Some(Self::Npz | Self::Npy) if Compression::of(path).is_some() => {
                "only text formats may have .gz or .bz2"
            }
            Some(format) => return Ok(format),
        };
        Err(Error::InvalidInput(format!("{}: {cause}", path.display())))
    }
}

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Bzip2,
}

impl Compression {
    pub fn of(path: &Path) -> Option<Self> {
        match extension(path)?.as_str() {
            "gz" => Some(Self::Gzip),
            "bz2" => Some(Self::Bzip2),
            _ => None,
        }
    }
}

/// The extension before any `.gz` or `.bz2`, in lower case.
pub(crate) fn plain_extension(path: &Path) -> Option<String> {
    extension(if Compression::of(path).is_some() { Path::new(path.file_stem()?) } else { path })
}

/// What follows the name's last dot, in lower case.
fn extension(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_string_lossy().rsplit_once('.')?.1.to_lowercase())
}

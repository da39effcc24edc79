//! Reading and writing matrices.
//!
//! A file's extension gives its format:
//!
//! | extension | format |
//! |---|---|
//! | `.mtx`, `.mm` | Matrix Market, of every field and symmetry |
//! | `.npz` | SciPy's sparse matrices: CSR, CSC and COO |
//! | `.npy` | NumPy's dense arrays |
//! | `.svm`, `.libsvm`, `.svmlight` | LIBSVM |
//!
//! A text format may be compressed, with `.gz` or `.bz2` after its extension. To read a file with any
//! other name, set [`Options::format`]. A folder is read as 10x Genomics' [cells by genes](TenX).
//!
//! ```
//! use sparring::{Csr, Device, io};
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("counts.npz");
//!
//! let device = Device::auto();
//! let matrix = Csr::from_triplets(&device, (2, 3), &[0, 1], &[2, 0], &[5.0f32, 7.0])?;
//! io::write(&path, &matrix)?;
//!
//! let again: Csr<f32> = io::read(&path)?.to_csr(&device)?;
//! assert_eq!(again.to_host()?, matrix.to_host()?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A damaged file is an [`Error::Malformed`](crate::Error::Malformed) with its line and cause.
//! Reading takes memory for what a file holds, never for what its header claims. A file is written
//! whole or not at all.

mod blocks;
mod contents;
mod encoder;
pub(crate) mod fault;
mod file;
pub(crate) mod format;
mod index;
mod libsvm;
mod memory;
mod mtx;
mod numpy;
mod options;
mod output;
mod output_file;
mod reader;
pub(crate) mod scanner;
mod sink;
mod ten_x;
pub(crate) mod text;
mod triplets;
mod writer;

use std::path::Path;

pub use contents::ValueType;
pub use file::MatrixFile;
pub use format::Format;
pub use index::IndexInfo;
pub use libsvm::IndexBase;
pub use numpy::neighbors::NeighborArrays;
pub use options::Options;
pub use output_file::OutputFile;
pub use ten_x::TenX;
pub use writer::{Writable, Writer};

use crate::error::Result;

/// Reads and checks a file. Text is parsed in parallel.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("edges.mtx");
/// std::fs::write(&path, "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n")?;
/// let edges = sparring::io::read(&path)?.to_csr::<f32>(&sparring::Device::auto())?;
/// assert_eq!(edges.to_dense()?.to_vec()?, [0.0, 1.0, 1.0, 0.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read(path: impl AsRef<Path>) -> Result<MatrixFile> {
    Options::new().read(path)
}

/// Writes a matrix, replacing any file of that name once all of it is written. A read-only
/// file is not replaced, but is an error.
///
/// ```
/// # use sparring::{DenseMatrix, Device};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("cells.svm");
/// sparring::io::write(&path, &DenseMatrix::new(&Device::auto(), (1, 3), &[0.5, 0.0, 2.0])?)?;
/// assert_eq!(std::fs::read_to_string(&path)?, "0 1:0.5 3:2.0\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write(path: impl AsRef<Path>, matrix: &impl Writable) -> Result<()> {
    Options::new().write(path, matrix)
}

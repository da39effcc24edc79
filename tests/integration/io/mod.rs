//! Files: what each format means, what is refused, and that writing and reading are inverses.

mod index;
mod libsvm;
mod matrix_market;
mod numpy;
mod properties;
mod writing;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use sparring::io::{self, MatrixFile};
use sparring::{Device, Scalar};
use tempfile::TempDir;

const EXTENSIONS: [&str; 7] = ["mtx", "mtx.gz", "mm.bz2", "npz", "npy", "svmlight", "libsvm.gz"];

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    fn count(&self) -> usize {
        fs::read_dir(&self.0).unwrap().count()
    }
}

fn read(name: &str, content: impl AsRef<[u8]>) -> sparring::Result<MatrixFile> {
    io::read(Folder::new().file(name, content))
}

/// The rows with every cell written out, which must be the same by way of every format.
#[track_caller]
fn rows<T: Scalar>(file: &MatrixFile) -> Vec<Vec<T>> {
    let cpu = Device::cpu();
    let cells = file.to_dense::<T>(&cpu).unwrap().to_vec().unwrap();
    for sparse in [
        file.to_csr::<T>(&cpu).unwrap().to_dense(),
        file.to_csc(&cpu).unwrap().to_dense(),
        file.to_coo(&cpu).unwrap().to_dense(),
    ] {
        assert_eq!(sparse.unwrap().to_vec().unwrap(), cells);
    }
    let (height, width) = file.shape();
    (0..height).map(|row| cells[row * width..][..width].to_vec()).collect()
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

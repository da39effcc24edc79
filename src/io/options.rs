//! Reading and writing with choices that a file cannot make for itself.

use std::fs::File;
use std::path::Path;

use super::contents::Contents;
use super::fault::Fault;
use super::file::MatrixFile;
use super::format::Format;
use super::libsvm::{self, IndexBase};
use super::mtx;
use super::numpy::{npy, npz};
use super::text::Text;
use super::writer::{Writable, Writer};
use crate::error::Result;
use crate::scalar::Scalar;

/// Options for reading and writing. [`read`](super::read) and [`write`](super::write) use the defaults.
///
/// ```
/// use sparring::io::{IndexBase, Options};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("train.svm");
///
/// std::fs::write(&path, "1 2:0.5\n")?;
/// assert_eq!(Options::new().read(&path)?.shape(), (1, 2));
/// assert_eq!(Options::new().index_base(IndexBase::Zero).read(&path)?.shape(), (1, 3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(super) index_base: Option<IndexBase>,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the index of a LIBSVM file's first column.
    ///
    /// By default, files are written one-based, and read so unless they use index 0.
    #[must_use]
    pub fn index_base(mut self, base: IndexBase) -> Self {
        self.index_base = Some(base);
        self
    }

    /// Like [`read`](super::read), with these options.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<MatrixFile> {
        Ok(self.read_all(&[path])?.remove(0))
    }

    /// Reads files whose columns mean the same: if one LIBSVM file uses index 0, all are zero-based.
    ///
    /// ```
    /// # use sparring::io::Options;
    /// # let folder = tempfile::tempdir()?;
    /// # let (train, test) = (folder.path().join("train.svm"), folder.path().join("test.svm"));
    /// std::fs::write(&train, "1 0:1 2:1\n")?;
    /// std::fs::write(&test, "1 2:1\n")?;
    /// let files = Options::new().read_all(&[train, test])?;
    /// assert_eq!((files[0].shape(), files[1].shape()), ((1, 3), (1, 3)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read_all(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<MatrixFile>> {
        let paths = paths.iter().map(AsRef::as_ref);
        let parse = |path| self.parse(path, Format::of(path)?).map_err(|fault| fault.in_file(path));
        let parsed: Vec<Parsed> = paths.clone().map(parse).collect::<Result<_>>()?;

        let uses_zero = |file: &Parsed| matches!(file, Parsed::Libsvm(rows) if rows.uses_index_zero());
        let found = if parsed.iter().any(uses_zero) { IndexBase::Zero } else { IndexBase::One };
        let base = self.index_base.unwrap_or(found);
        paths.zip(parsed).map(|(path, file)| file.finish(path, base)).collect()
    }

    /// Like [`write`](super::write), with these options.
    ///
    /// ```
    /// # use sparring::{DenseMatrix, Device, io::{IndexBase, Options}};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("cells.svm");
    /// let matrix = DenseMatrix::new(&Device::auto(), (1, 1), &[0.5])?;
    /// Options::new().index_base(IndexBase::Zero).write(&path, &matrix)?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "0 0:0.5\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write(&self, path: impl AsRef<Path>, matrix: &impl Writable) -> Result<()> {
        matrix.write_to(path.as_ref(), self)
    }

    /// Starts a file of this shape, to be written in blocks of rows. [`Writer`] has an example.
    pub fn writer<T: Scalar>(&self, path: impl AsRef<Path>, shape: (usize, usize)) -> Result<Writer<T>> {
        Writer::create(path.as_ref(), shape, self)
    }

    fn parse(&self, path: &Path, format: Format) -> Result<Parsed, Fault> {
        Ok(match format {
            Format::MatrixMarket { gzip } => Parsed::Complete(mtx::read(Text::open(path, gzip)?)?),
            Format::Npz => Parsed::Complete(npz::read(File::open(path)?)?),
            Format::Npy => Parsed::Complete(npy::read(File::open(path)?)?),
            Format::Libsvm { gzip } => {
                Parsed::Libsvm(libsvm::Rows::read(Text::open(path, gzip)?, self.index_base)?)
            }
        })
    }
}

enum Parsed {
    Complete(Contents),
    /// Its index base may depend on the other files.
    Libsvm(libsvm::Rows),
}

impl Parsed {
    fn finish(self, path: &Path, base: IndexBase) -> Result<MatrixFile> {
        Ok(match self {
            Self::Complete(contents) => MatrixFile { path: path.to_owned(), contents, labels: None },
            Self::Libsvm(rows) => {
                let (contents, labels) = rows.into_contents(base).map_err(|fault| fault.in_file(path))?;
                MatrixFile { path: path.to_owned(), contents, labels: Some(labels) }
            }
        })
    }
}

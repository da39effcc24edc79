//! Hands each file to its format's reader, and settles what files that are read together share.

use std::fs::File;
use std::path::Path;

use super::contents::Contents;
use super::fault::Fault;
use super::file::MatrixFile;
use super::format::Format;
use super::libsvm::{self, IndexBase};
use super::mtx;
use super::numpy::{npy, npz};
use super::options::Options;
use super::ten_x::TenX;
use super::text::Text;
use crate::error::Result;

impl Options {
    /// Like [`read`](super::read), with these options.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<MatrixFile> {
        Ok(self.read_all(&[path])?.remove(0))
    }

    /// Reads files whose columns mean the same: if one LIBSVM file is zero-based, so are the
    /// others, unless they state otherwise.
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
        let parsed: Vec<Parsed> = paths.clone().map(|path| self.parse_any(path)).collect::<Result<_>>()?;

        let is_zero_based = |file: &Parsed| matches!(file, Parsed::Libsvm(rows) if rows.is_zero_based());
        let base = if parsed.iter().any(is_zero_based) {
            IndexBase::Zero
        } else {
            self.usual_base.unwrap_or(IndexBase::One)
        };
        paths.zip(parsed).map(|(path, file)| file.finish(path, base)).collect()
    }

    fn parse_any(&self, path: &Path) -> Result<Parsed> {
        if !path.is_dir() {
            return self.parse(path, Format::choose(path, self.format)?).map_err(|fault| fault.in_file(path));
        }
        let matrix = TenX::find(path)?.matrix;
        let read = Text::open(&matrix).and_then(|text| mtx::read(text, self.most_entries()));
        let genes = read.map_err(|fault| fault.in_file(&matrix))?;
        Ok(Parsed::Complete(Contents { transposed: !genes.transposed, ..genes }))
    }

    fn parse(&self, path: &Path, format: Format) -> Result<Parsed, Fault> {
        let most = self.most_entries();
        Ok(match format {
            Format::MatrixMarket => Parsed::Complete(mtx::read(Text::open(path)?, most)?),
            Format::Npz => Parsed::Complete(npz::read(File::open(path)?, most)?),
            Format::Npy => Parsed::Complete(npy::read(File::open(path)?)?),
            Format::Libsvm => Parsed::Libsvm(libsvm::Unbased::read(path, self.index_base, most)?),
        })
    }
}

enum Parsed {
    Complete(Contents),
    /// Its index base may depend on the other files.
    Libsvm(libsvm::Unbased),
}

impl Parsed {
    fn finish(self, path: &Path, base: IndexBase) -> Result<MatrixFile> {
        Ok(match self {
            Self::Complete(contents) => {
                MatrixFile { path: path.to_owned(), contents, libsvm: None, first_row: 0 }
            }
            Self::Libsvm(rows) => {
                let (contents, annotations) =
                    rows.into_contents(base).map_err(|fault| fault.in_file(path))?;
                MatrixFile { path: path.to_owned(), contents, libsvm: Some(annotations), first_row: 0 }
            }
        })
    }
}

//! Where a result goes.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sparring::io::{Format, OutputFile};
use sparring::{Coo, DenseMatrix};

use crate::args::Common;
use crate::tsv::{Cell, Tsv};

const BUFFER_BYTES: usize = 256 << 10;

pub enum Output<'a> {
    /// Standard output, or a .tsv file.
    Table(Tsv<'a>),
    /// A file for `sparring::io` to write.
    Matrix(&'a Path),
}

impl Output<'_> {
    pub fn dense<T: Cell>(self, matrix: &DenseMatrix<T>, common: &Common) -> Result<()> {
        match self {
            Self::Table(mut table) => table.dense(matrix),
            Self::Matrix(path) => Ok(common.file_options().write(path, matrix)?),
        }
    }

    pub fn sparse<T: Cell>(self, matrix: &Coo<T>, common: &Common) -> Result<()> {
        match self {
            Self::Table(mut table) => table.sparse(matrix),
            Self::Matrix(path) => Ok(common.file_options().write(path, matrix)?),
        }
    }
}

/// Lets `produce` write to the file of `-o`, or else to standard output.
pub fn write(path: Option<&Path>, produce: impl FnOnce(Output) -> Result<()>) -> Result<()> {
    let Some(path) = path else {
        return write_table(io::stdout().lock(), produce);
    };
    let is_table = has_extension(path, "tsv");
    ensure!(
        is_table || Format::of(path).is_some(),
        "{}: the name must end in .mtx, .mm, .svm, .libsvm or .svmlight (each also with .gz or .bz2), .npz, .npy or .tsv",
        path.display()
    );
    let cannot_write = || format!("cannot write {}", path.display());
    // The library starts a matrix's file itself. This one shows before any work that it can.
    let mut file = OutputFile::create(path).with_context(cannot_write)?;
    if !is_table {
        return produce(Output::Matrix(path));
    }
    match write_table(&mut file, produce) {
        Ok(()) => file.commit().with_context(cannot_write),
        Err(error) if error.is::<io::Error>() => Err(error.context(cannot_write())),
        Err(error) => Err(error),
    }
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn write_table(sink: impl Write, produce: impl FnOnce(Output) -> Result<()>) -> Result<()> {
    let mut sink = BufWriter::with_capacity(BUFFER_BYTES, sink);
    match produce(Output::Table(Tsv::new(&mut sink))) {
        Ok(()) => Ok(sink.flush()?),
        Err(error) => {
            // A header should not be printed for a result that never came.
            drop(sink.into_parts());
            Err(error)
        }
    }
}

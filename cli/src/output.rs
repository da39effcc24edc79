//! Where a result goes.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sparring::io::{Format, Options, OutputFile};
use sparring::{Coo, DenseMatrix};

use crate::table::{Cell, Table};

const BUFFER_BYTES: usize = 256 << 10;

pub enum Output<'a> {
    /// Standard output, or a .tsv or .csv file.
    Table(Table<'a>),
    /// A file for `sparring::io` to write.
    Matrix(&'a Path),
}

impl Output<'_> {
    pub fn dense<T: Cell>(self, matrix: &DenseMatrix<T>, options: &Options) -> Result<()> {
        match self {
            Self::Table(mut table) => table.dense(matrix),
            Self::Matrix(path) => Ok(options.write(path, matrix)?),
        }
    }

    pub fn sparse<T: Cell>(self, matrix: &Coo<T>, options: &Options) -> Result<()> {
        match self {
            Self::Table(mut table) => table.sparse(matrix),
            Self::Matrix(path) => Ok(options.write(path, matrix)?),
        }
    }
}

/// Lets `produce` write to the file of `-o`, or else to standard output.
pub fn write(path: Option<&Path>, produce: impl FnOnce(Output) -> Result<()>) -> Result<()> {
    let Some(path) = path.filter(|path| separator_of(path).is_none()) else {
        return write_table(path, b'\t', |table| produce(Output::Table(table)));
    };
    ensure!(
        Format::of(path).is_some(),
        "{}: the name must end in .mtx, .mm, .svm, .libsvm or .svmlight (each also with .gz or .bz2), .npz, .npy, .tsv or .csv",
        path.display()
    );
    check_writable(path)?;
    produce(Output::Matrix(path))
}

/// Lets `produce` write a table to a file or to standard output. It has the `usual` separator, unless the
/// file's name gives one.
pub fn write_table(path: Option<&Path>, usual: u8, produce: impl FnOnce(Table) -> Result<()>) -> Result<()> {
    let Some(path) = path else {
        return write_buffered(io::stdout().lock(), usual, produce);
    };
    let mut file = OutputFile::create(path).with_context(|| cannot_write(path))?;
    match write_buffered(&mut file, separator_of(path).unwrap_or(usual), produce) {
        Ok(()) => file.commit().with_context(|| cannot_write(path)),
        Err(error) if error.is::<io::Error>() => Err(error.context(cannot_write(path))),
        Err(error) => Err(error),
    }
}

/// As [`write_table`], for a result that cannot be a matrix. `what` names it in an error.
pub fn write_plain_table(
    path: Option<&Path>,
    what: &str,
    produce: impl FnOnce(Table) -> Result<()>,
) -> Result<()> {
    if let Some(path) = path {
        let is_other =
            Format::of(path).is_some() || ["gz", "bz2", "xlsx"].iter().any(|end| has_extension(path, end));
        ensure!(
            !is_other,
            "{}: {what} are written as a plain table; end the name in .csv or .tsv",
            path.display()
        );
    }
    write_table(path, b',', produce)
}

/// Shows before any work that the library will be able to start a file.
pub fn check_writable(path: &Path) -> Result<()> {
    OutputFile::create(path).map(drop).with_context(|| cannot_write(path))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn separator_of(path: &Path) -> Option<u8> {
    [("tsv", b'\t'), ("csv", b',')]
        .into_iter()
        .find(|(name, _)| has_extension(path, name))
        .map(|(_, separator)| separator)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn write_buffered(sink: impl Write, separator: u8, produce: impl FnOnce(Table) -> Result<()>) -> Result<()> {
    let mut sink = BufWriter::with_capacity(BUFFER_BYTES, sink);
    match produce(Table::new(&mut sink, separator)) {
        Ok(()) => Ok(sink.flush()?),
        Err(error) => {
            // A header should not be printed for a result that never came.
            drop(sink.into_parts());
            Err(error)
        }
    }
}

/// Starts a table with a byte order mark if it goes to a `.csv` file, which is what Excel opens.
pub fn mark_for_excel(table: &mut Table, path: Option<&Path>) {
    if path.is_some_and(|path| has_extension(path, "csv")) {
        table.byte_order_mark();
    }
}

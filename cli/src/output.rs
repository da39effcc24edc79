//! Where a result goes.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use sparring::{Coo, DenseMatrix};

use crate::args::Common;
use crate::staging::stage;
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
    match path {
        None => write_table(io::stdout().lock(), produce),
        Some(path) if has_extension(path, "tsv") => stage(path, |staged| {
            let file = File::create(staged)?;
            write_table(&file, produce).and_then(|()| Ok(file.sync_data()?)).map_err(|error| {
                if error.is::<io::Error>() { error.context(path.display().to_string()) } else { error }
            })
        }),
        Some(path) => stage(path, |staged| produce(Output::Matrix(staged))),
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

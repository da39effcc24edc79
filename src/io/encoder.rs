//! What every format's writer does: take entries in order, then complete the file.

use std::io;

use num_complex::Complex64;

use super::contents::ValueType;
use super::format::Compression;
use super::output_file::OutputFile;

/// What is known of a file before its first entry.
pub(super) struct Destination {
    pub target: OutputFile,
    pub compression: Option<Compression>,
    pub shape: (usize, usize),
    pub value_type: ValueType,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub row: usize,
    pub col: usize,
    /// This type holds a value of any [`ValueType`].
    pub value: Complex64,
}

pub(super) trait Encoder: Send + Sync {
    /// Says, before any entry, that a stored zero will be an edge.
    fn begin_graph(&mut self) -> io::Result<()> {
        Ok(())
    }

    /// Takes the next stored entry, in order of row. For LIBSVM and `.npy`, a row's are in order of column.
    fn push(&mut self, entry: Entry) -> io::Result<()>;

    /// Completes the file and gives it its name.
    fn finish(self: Box<Self>) -> io::Result<()>;
}

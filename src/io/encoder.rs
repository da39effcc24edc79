//! What every format's writer does: take entries in order, then complete the file.

use std::io;

use num_complex::Complex64;

use super::contents::ValueType;
use super::format::Compression;
use super::output_file::OutputFile;

/// What is known of a file before its first entry.
pub(super) struct Plan {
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
    /// Takes the next stored entry, in order of row and then column.
    fn push(&mut self, entry: Entry) -> io::Result<()>;

    /// Completes the file and gives it its name.
    fn finish(self: Box<Self>) -> io::Result<()>;
}

//! Writes each row with its label, or with 0.
//!
//! The format states neither its width nor its index base, so a reader takes both from the indices in use. If the
//! last column is empty, or the first of a zero-based file, the last row therefore stores a zero there. In a graph
//! that zero would be an edge, so a graph has comments instead.

use std::io::{self, Write};
use std::sync::Arc;

use super::preamble::{IndexBase, WIDTH_COMMENT};
use super::rows::Labels;
use crate::io::contents::ValueType;
use crate::io::encoder::{Destination, Encoder, Entry};
use crate::io::output_file::OutputFile;
use crate::io::sink::TextSink;

pub struct LibsvmEncoder {
    text: TextSink<OutputFile>,
    shape: (usize, usize),
    value_type: ValueType,
    base: IndexBase,
    /// Without them, each row gets 0.
    labels: Option<Arc<Labels>>,
    label_bytes_written: usize,
    rows_begun: usize,
    /// Whether the last row begun has neither a label nor an entry so far.
    is_blank: bool,
    /// Whether a reader could not yet tell the base, or the width.
    hides_base: bool,
    hides_width: bool,
}

impl LibsvmEncoder {
    pub fn new(destination: Destination, base: IndexBase, labels: Option<Arc<Labels>>) -> Self {
        let has_cells = destination.shape.0 > 0 && destination.shape.1 > 0;
        Self {
            text: TextSink::new(destination.target, destination.compression),
            shape: destination.shape,
            value_type: destination.value_type,
            base,
            labels,
            label_bytes_written: 0,
            rows_begun: 0,
            is_blank: false,
            hides_base: has_cells && base == IndexBase::Zero,
            hides_width: has_cells,
        }
    }

    fn begin_rows(&mut self, count: usize) -> io::Result<()> {
        while self.rows_begun < count {
            self.end_row()?;
            let rest = self.labels.as_ref().map_or(&b"0"[..], |labels| &labels.0[self.label_bytes_written..]);
            let label = rest.split(|&byte| byte == b'\n').next().unwrap_or(rest);
            self.text.write_all(label)?;
            self.is_blank = label.is_empty();
            self.label_bytes_written += label.len() + 1;
            self.rows_begun += 1;
        }
        Ok(())
    }

    /// A blank line would not be read back as a row, so such a row gets the label 0.
    fn end_row(&mut self) -> io::Result<()> {
        match self.rows_begun {
            0 => Ok(()),
            _ if self.is_blank => self.text.write_all(b"0\n"),
            _ => self.text.write_all(b"\n"),
        }
    }

    fn write_pair(&mut self, col: usize, value: f64) -> io::Result<()> {
        self.is_blank = false;
        self.hides_base &= col > 0;
        self.hides_width &= col + 1 < self.shape.1;
        self.text.write_all(b" ")?;
        self.text.integer((col + self.base.first_index()) as i64)?;
        self.text.write_all(b":")?;
        self.text.number(value, self.value_type)
    }
}

impl Encoder for LibsvmEncoder {
    fn begin_graph(&mut self) -> io::Result<()> {
        (self.hides_base, self.hides_width) = (false, false);
        let base = if self.base == IndexBase::Zero { "zero" } else { "one" };
        writeln!(self.text, "# Column indices are {base}-based\n{WIDTH_COMMENT}{}", self.shape.1)
    }

    fn push(&mut self, entry: Entry) -> io::Result<()> {
        self.begin_rows(entry.row + 1)?;
        if self.hides_base && entry.col > 0 && self.rows_begun == self.shape.0 {
            self.write_pair(0, 0.0)?;
        }
        self.write_pair(entry.col, entry.value.re)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        let (rows, cols) = self.shape;
        self.begin_rows(rows)?;
        if self.hides_base {
            self.write_pair(0, 0.0)?;
        }
        if self.hides_width {
            self.write_pair(cols - 1, 0.0)?;
        }
        self.end_row()?;
        self.text.finish()?.commit()
    }
}

//! Writes each row with its label, or with 0.

use std::io::{self, Write};

use super::preamble::IndexBase;
use super::rows::Labels;
use crate::io::contents::ValueType;
use crate::io::encoder::{Encoder, Entry, Plan};
use crate::io::output_file::OutputFile;
use crate::io::sink::TextSink;

pub struct LibsvmEncoder {
    text: TextSink<OutputFile>,
    shape: (usize, usize),
    value_type: ValueType,
    first_index: usize,
    /// What is left of the labels. Rows without one get 0.
    labels: std::vec::IntoIter<u8>,
    rows_begun: usize,
    /// Whether the last row begun has neither a label nor an entry so far.
    is_blank: bool,
    columns_used: usize,
}

impl LibsvmEncoder {
    pub fn new(plan: Plan, base: IndexBase, labels: Labels) -> Self {
        Self {
            text: TextSink::new(plan.target, plan.compression),
            shape: plan.shape,
            value_type: plan.value_type,
            first_index: usize::from(base == IndexBase::One),
            labels: labels.0.into_iter(),
            rows_begun: 0,
            is_blank: false,
            columns_used: 0,
        }
    }

    fn begin_rows(&mut self, count: usize) -> io::Result<()> {
        while self.rows_begun < count {
            self.end_row()?;
            self.is_blank = self.labels.as_slice().starts_with(b"\n");
            if self.labels.as_slice().is_empty() {
                self.text.write_all(b"0")?;
            }
            for byte in self.labels.by_ref().take_while(|&byte| byte != b'\n') {
                self.text.write_all(&[byte])?;
            }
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
}

impl Encoder for LibsvmEncoder {
    fn push(&mut self, entry: Entry) -> io::Result<()> {
        self.begin_rows(entry.row + 1)?;
        self.is_blank = false;
        self.columns_used = self.columns_used.max(entry.col + 1);
        self.text.write_all(b" ")?;
        self.text.integer((entry.col + self.first_index) as i64)?;
        self.text.write_all(b":")?;
        self.text.number(entry.value.re, self.value_type)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        let (rows, cols) = self.shape;
        self.begin_rows(rows)?;
        self.end_row()?;
        if self.columns_used < cols {
            let used = self.columns_used;
            log::warn!("LIBSVM stores no width: the file will read as {used} columns, not {cols}");
        }
        self.text.finish()?.commit()
    }
}

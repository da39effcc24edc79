//! Tab- or comma-separated text, with numbers in their shortest exact form.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use sparring::{Complex32, Complex64, Coo, DenseMatrix, Scalar};

/// Stops a large sparse matrix from filling the disk with zeros.
const MAX_CELLS: u64 = 1 << 40;

/// A row of a very wide matrix is written in pieces of about this many bytes.
const LONGEST_PIECE: usize = 1 << 16;

/// A spreadsheet would take a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// A row is put together in memory and written at once, as a call to the sink for each cell would be slow.
pub struct Table<'a> {
    sink: &'a mut dyn Write,
    separator: u8,
    /// Each cell so far, and a separator after it.
    row: Vec<u8>,
}

impl<'a> Table<'a> {
    pub fn new(sink: &'a mut dyn Write, separator: u8) -> Self {
        Self { sink, separator, row: Vec::new() }
    }

    /// Starts a file with the mark by which Excel knows UTF-8. It comes before the header, and is not for a pipe.
    pub fn byte_order_mark(&mut self) {
        self.row.extend_from_slice("\u{feff}".as_bytes());
    }

    pub fn header(&mut self, names: &[&str]) -> io::Result<()> {
        names.iter().for_each(|name| self.text(name));
        self.end_row()
    }

    /// Adds a cell that stays text, whatever it holds.
    pub fn text(&mut self, text: &str) {
        // A spreadsheet may split CSV at semicolons or tabs too, which would let a formula start inside a name.
        let is_special = |byte| matches!(byte, b'"' | b'\n' | b'\r' | b'\t' | b';') || byte == self.separator;
        let quote = text.bytes().any(is_special).then_some(b'"');
        self.row.extend(quote);
        self.row.extend(text.starts_with(FORMULA_STARTS).then_some(b'\''));
        for piece in text.split_inclusive('"') {
            self.row.extend_from_slice(piece.as_bytes());
            self.row.extend(piece.ends_with('"').then_some(b'"'));
        }
        self.row.extend(quote);
        self.row.push(self.separator);
    }

    pub fn integer(&mut self, number: usize) {
        self.row.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        self.row.push(self.separator);
    }

    pub fn value(&mut self, value: impl Cell) {
        value.write(&mut self.row);
        self.row.push(self.separator);
    }

    /// Takes the cells so far out of the row, to be pasted into any number of rows.
    pub fn cut(&mut self) -> Box<[u8]> {
        self.row.drain(..).collect()
    }

    pub fn paste(&mut self, cells: &[u8]) {
        self.row.extend_from_slice(cells);
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        self.row.pop();
        self.row.push(b'\n');
        self.write_out()
    }

    fn write_out(&mut self) -> io::Result<()> {
        let written = self.sink.write_all(&self.row);
        self.row.clear();
        written
    }

    pub fn dense<T: Cell>(&mut self, matrix: &DenseMatrix<T>) -> Result<()> {
        let cells = matrix.to_vec()?;
        let width = matrix.shape().1;
        Ok(self.grid(matrix.shape(), |row, col| cells[row * width + col])?)
    }

    /// Writes every cell, zeros included.
    pub fn sparse<T: Cell>(&mut self, matrix: &Coo<T>) -> Result<()> {
        let cells = matrix.shape().0 as u64 * matrix.shape().1 as u64;
        ensure!(
            cells <= MAX_CELLS,
            "a table would have {cells} cells, past the limit of {MAX_CELLS}; use .mtx"
        );
        let (rows, cols, values) = matrix.to_host()?.into_parts();
        let mut entries = rows.into_iter().zip(cols).zip(values).peekable();
        Ok(self.grid(matrix.shape(), |row, col| {
            let stored = entries.next_if(|&(cell, _)| cell == (row as u32, col as u32));
            stored.map_or_else(T::default, |(_, value)| value)
        })?)
    }

    /// Asks for the cells in order of row and then column.
    fn grid<T: Cell>(
        &mut self,
        (rows, cols): (usize, usize),
        mut cell: impl FnMut(usize, usize) -> T,
    ) -> io::Result<()> {
        for row in 0..rows {
            for col in 0..cols {
                if self.row.len() > LONGEST_PIECE {
                    self.write_out()?;
                }
                self.value(cell(row, col));
            }
            self.end_row()?;
        }
        Ok(())
    }
}

/// A value that the command can compute with and print.
pub trait Cell: Scalar {
    /// The nearest value to a real number.
    fn nearest(number: f64) -> Self;

    fn write(self, row: &mut Vec<u8>);
}

impl Cell for f32 {
    fn nearest(number: f64) -> Self {
        number as f32
    }

    fn write(self, row: &mut Vec<u8>) {
        row.extend_from_slice(zmij::Buffer::new().format(self).as_bytes());
    }
}

impl Cell for f64 {
    fn nearest(number: f64) -> Self {
        number
    }

    fn write(self, row: &mut Vec<u8>) {
        row.extend_from_slice(zmij::Buffer::new().format(self).as_bytes());
    }
}

impl Cell for Complex32 {
    fn nearest(number: f64) -> Self {
        f32::nearest(number).into()
    }

    fn write(self, row: &mut Vec<u8>) {
        write_complex(self.re, self.im.is_sign_negative(), self.im.abs(), row);
    }
}

impl Cell for Complex64 {
    fn nearest(number: f64) -> Self {
        f64::nearest(number).into()
    }

    fn write(self, row: &mut Vec<u8>) {
        write_complex(self.re, self.im.is_sign_negative(), self.im.abs(), row);
    }
}

/// Writes a number as `1.5-2.0j`, which Python reads.
fn write_complex<T: Cell>(real: T, is_minus: bool, imaginary: T, row: &mut Vec<u8>) {
    real.write(row);
    row.push(if is_minus { b'-' } else { b'+' });
    imaginary.write(row);
    row.push(b'j');
}

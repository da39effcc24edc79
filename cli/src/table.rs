//! Tab- or comma-separated text, with numbers in their shortest exact form.

use std::io::{self, Write};
use std::mem;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use sparring::{Complex32, Complex64, Coo, DenseMatrix, Scalar};

/// Stops a large sparse matrix from filling the disk with zeros.
const MAX_CELLS: u64 = 1 << 40;

/// A row of a very wide matrix is written in pieces of about this many bytes.
const LONGEST_PIECE: usize = 1 << 16;

/// A spreadsheet would take a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// A thread formats this many rows at a time.
const ROWS_PER_TASK: usize = 1 << 11;

/// Rows are put together in memory, as a call to the sink for each cell would be slow.
pub struct Table<'a> {
    sink: &'a mut dyn Write,
    /// What is still to be written.
    pub cells: Cells,
}

/// Some rows as text. The last may be unfinished, and then has a separator after each cell.
pub struct Cells {
    separator: u8,
    bytes: Vec<u8>,
}

impl Cells {
    /// Adds a cell that stays text, whatever it holds.
    pub fn text(&mut self, text: &str) {
        // A spreadsheet may split CSV at semicolons or tabs too, which would let a formula start inside a name.
        let is_special = |byte| matches!(byte, b'"' | b'\n' | b'\r' | b'\t' | b';') || byte == self.separator;
        if !text.bytes().fold(text.starts_with(FORMULA_STARTS), |any, byte| any | is_special(byte)) {
            self.bytes.extend_from_slice(text.as_bytes());
            return self.bytes.push(self.separator);
        }
        let quote = text.bytes().any(is_special).then_some(b'"');
        self.bytes.extend(quote);
        self.bytes.extend(text.starts_with(FORMULA_STARTS).then_some(b'\''));
        for piece in text.split_inclusive('"') {
            self.bytes.extend_from_slice(piece.as_bytes());
            self.bytes.extend(piece.ends_with('"').then_some(b'"'));
        }
        self.bytes.extend(quote);
        self.bytes.push(self.separator);
    }

    pub fn integer(&mut self, number: usize) {
        self.bytes.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        self.bytes.push(self.separator);
    }

    pub fn value(&mut self, value: impl Cell) {
        value.write(&mut self.bytes);
        self.bytes.push(self.separator);
    }

    pub fn end_row(&mut self) {
        self.bytes.pop();
        self.bytes.push(b'\n');
    }
}

impl<'a> Table<'a> {
    pub fn new(sink: &'a mut dyn Write, separator: u8) -> Self {
        Self { sink, cells: Cells { separator, bytes: Vec::new() } }
    }

    /// Starts a file with the mark by which Excel knows UTF-8. It comes before the header, and is not for a pipe.
    pub fn byte_order_mark(&mut self) {
        self.cells.bytes.extend_from_slice("\u{feff}".as_bytes());
    }

    pub fn header(&mut self, names: &[&str]) -> io::Result<()> {
        names.iter().for_each(|name| self.cells.text(name));
        self.cells.end_row();
        self.write_out()
    }

    /// Writes so many rows, which threads format side by side. `row` adds the cells of one.
    pub fn rows(&mut self, count: usize, row: impl Fn(&mut Cells, usize) + Sync) -> io::Result<()> {
        self.in_parallel(count, ROWS_PER_TASK, |cells, at| {
            row(cells, at);
            cells.end_row();
        })
    }

    /// Writes what `format` adds for each of some items. One round of tasks is written while the next is formatted.
    pub fn in_parallel(
        &mut self,
        count: usize,
        items_per_task: usize,
        format: impl Fn(&mut Cells, usize) + Sync,
    ) -> io::Result<()> {
        let separator = self.cells.separator;
        let task = |first: usize| {
            let mut cells = Cells { separator, bytes: Vec::new() };
            (first..count.min(first + items_per_task)).for_each(|at| format(&mut cells, at));
            cells.bytes
        };
        let round = items_per_task * 4 * rayon::current_num_threads();
        let mut ready: Vec<Vec<u8>> = Vec::new();
        for first in (0..count + round).step_by(round) {
            let texts = mem::take(&mut ready);
            rayon::in_place_scope(|scope| {
                let firsts = (first..count.min(first + round)).into_par_iter().step_by(items_per_task);
                scope.spawn(|_| ready = firsts.map(task).collect());
                texts.iter().try_for_each(|text| self.sink.write_all(text))
            })?;
        }
        Ok(())
    }

    fn write_out(&mut self) -> io::Result<()> {
        let written = self.sink.write_all(&self.cells.bytes);
        self.cells.bytes.clear();
        written
    }

    pub fn dense<T: Cell>(&mut self, matrix: &DenseMatrix<T>) -> Result<()> {
        let cells = matrix.to_vec()?;
        let (rows, width) = matrix.shape();
        if width == 0 {
            return Ok(self.grid((rows, 0), |_, _| T::default())?);
        }
        Ok(self.in_parallel(cells.len(), 8 * ROWS_PER_TASK, |text, at| {
            text.value(cells[at]);
            if (at + 1) % width == 0 {
                text.end_row();
            }
        })?)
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
                if self.cells.bytes.len() > LONGEST_PIECE {
                    self.write_out()?;
                }
                self.cells.value(cell(row, col));
            }
            self.cells.end_row();
            self.write_out()?;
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

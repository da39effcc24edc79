//! Tab- or comma-separated text, with numbers in their shortest exact form.

use std::io::{self, Write};
use std::mem;

use anyhow::{Result, ensure};
use sparring::{Complex32, Complex64, Coo, DenseMatrix, Scalar};

/// Stops a large sparse matrix from filling the disk with zeros.
const MAX_CELLS: u64 = 1 << 40;

/// A spreadsheet would take a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// These end a cell or a row in some reader. A spreadsheet may split CSV at semicolons or tabs too, which
/// would let a formula start in the middle of a name.
const NEED_QUOTES: [u8; 5] = *b"\"\n\r\t;";

pub struct Table<'a> {
    sink: &'a mut dyn Write,
    separator: u8,
    row_has_a_cell: bool,
}

impl<'a> Table<'a> {
    pub fn new(sink: &'a mut dyn Write, separator: u8) -> Self {
        Self { sink, separator, row_has_a_cell: false }
    }

    pub fn header(&mut self, names: &[&str]) -> io::Result<()> {
        names.iter().try_for_each(|name| self.text(name))?;
        self.end_row()
    }

    /// Writes a cell that stays text, whatever it holds.
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        self.start_cell()?;
        let guard = if text.starts_with(FORMULA_STARTS) { "'" } else { "" };
        if text.bytes().any(|byte| byte == self.separator || NEED_QUOTES.contains(&byte)) {
            return write!(self.sink, "\"{guard}{}\"", text.replace('"', "\"\""));
        }
        self.sink.write_all(guard.as_bytes())?;
        self.sink.write_all(text.as_bytes())
    }

    pub fn integer(&mut self, number: usize) -> io::Result<()> {
        self.start_cell()?;
        self.sink.write_all(itoa::Buffer::new().format(number).as_bytes())
    }

    pub fn value(&mut self, value: impl Cell) -> io::Result<()> {
        self.start_cell()?;
        value.write(self.sink)
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        self.row_has_a_cell = false;
        self.sink.write_all(b"\n")
    }

    fn start_cell(&mut self) -> io::Result<()> {
        match mem::replace(&mut self.row_has_a_cell, true) {
            true => self.sink.write_all(&[self.separator]),
            false => Ok(()),
        }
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
            (0..cols).try_for_each(|col| self.value(cell(row, col)))?;
            self.end_row()?;
        }
        Ok(())
    }
}

/// A value that the command can compute with and print.
pub trait Cell: Scalar {
    /// The nearest value to a real number.
    fn nearest(number: f64) -> Self;

    fn write(self, sink: &mut dyn Write) -> io::Result<()>;
}

impl Cell for f32 {
    fn nearest(number: f64) -> Self {
        number as f32
    }

    fn write(self, sink: &mut dyn Write) -> io::Result<()> {
        sink.write_all(zmij::Buffer::new().format(self).as_bytes())
    }
}

impl Cell for f64 {
    fn nearest(number: f64) -> Self {
        number
    }

    fn write(self, sink: &mut dyn Write) -> io::Result<()> {
        sink.write_all(zmij::Buffer::new().format(self).as_bytes())
    }
}

impl Cell for Complex32 {
    fn nearest(number: f64) -> Self {
        f32::nearest(number).into()
    }

    fn write(self, sink: &mut dyn Write) -> io::Result<()> {
        write_complex(self.re, self.im.is_sign_negative(), self.im.abs(), sink)
    }
}

impl Cell for Complex64 {
    fn nearest(number: f64) -> Self {
        f64::nearest(number).into()
    }

    fn write(self, sink: &mut dyn Write) -> io::Result<()> {
        write_complex(self.re, self.im.is_sign_negative(), self.im.abs(), sink)
    }
}

/// Writes a number as `1.5-2.0j`, which Python reads.
fn write_complex<T: Cell>(real: T, is_minus: bool, imaginary: T, sink: &mut dyn Write) -> io::Result<()> {
    real.write(sink)?;
    sink.write_all(if is_minus { b"-" } else { b"+" })?;
    imaginary.write(sink)?;
    sink.write_all(b"j")
}

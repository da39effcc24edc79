//! Tab-separated text, with numbers in their shortest exact form.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use sparring::{Complex32, Complex64, Coo, DenseMatrix, Scalar};

/// Stops a large sparse matrix from filling the disk with zeros.
const MAX_CELLS: u64 = 1 << 40;

pub struct Tsv<'a>(&'a mut dyn Write);

impl<'a> Tsv<'a> {
    pub fn new(sink: &'a mut dyn Write) -> Self {
        Self(sink)
    }

    pub fn neighbor_header(&mut self) -> io::Result<()> {
        self.0.write_all(b"query\tneighbor\tdistance\n")
    }

    pub fn neighbor(&mut self, query: usize, neighbor: u32, distance: impl Cell) -> io::Result<()> {
        for row in [query, neighbor as usize] {
            self.0.write_all(itoa::Buffer::new().format(row).as_bytes())?;
            self.0.write_all(b"\t")?;
        }
        distance.write(self.0)?;
        self.0.write_all(b"\n")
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
                if col > 0 {
                    self.0.write_all(b"\t")?;
                }
                cell(row, col).write(self.0)?;
            }
            self.0.write_all(b"\n")?;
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

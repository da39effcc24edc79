//! `.npy`: a dense matrix.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use super::array::NpyReader;
use super::header::write_header;
use crate::io::contents::{Contents, FileLayout, ValueType};
use crate::io::encoder::{Destination, Encoder, Entry};
use crate::io::fault::{Fault, refuse};
use crate::io::output_file::OutputFile;
use crate::io::sink::{buffered, unbuffered};

/// Stops a large sparse matrix from filling the disk with zeros.
pub const MAX_CELLS: u64 = 1 << 40;

pub fn read(file: File) -> Result<Contents, Fault> {
    let array = NpyReader::open(file)?;
    let (rows, cols) = match *array.shape() {
        [rows, cols] => (rows as usize, cols as usize),
        [length] => (1, length as usize),
        _ => refuse!("the array is a single value, not a matrix"),
    };
    let transposed = array.is_column_major();
    let shape = if transposed { (cols, rows) } else { (rows, cols) };
    Ok(Contents { shape, layout: FileLayout::Dense, values: array.values()?, transposed })
}

pub struct NpyEncoder {
    output: BufWriter<OutputFile>,
    value_type: ValueType,
    shape: (u64, u64),
    cells_written: u64,
}

impl NpyEncoder {
    pub fn new(destination: Destination, is_vector: bool) -> io::Result<Self> {
        let Destination { target, shape, value_type, .. } = destination;
        let shape = (shape.0 as u64, shape.1 as u64);
        let mut output = buffered(target);
        write_header(
            &mut output,
            value_type.element().0,
            &[shape.0, shape.1][..if is_vector { 1 } else { 2 }],
        )?;
        Ok(Self { output, value_type, shape, cells_written: 0 })
    }

    fn write_zeros_until(&mut self, cell: u64) -> io::Result<()> {
        let mut bytes = (cell - self.cells_written) * self.value_type.element().1;
        while bytes > 0 {
            let zeros = &[0; 4096][..bytes.min(4096) as usize];
            self.output.write_all(zeros)?;
            bytes -= zeros.len() as u64;
        }
        self.cells_written = cell;
        Ok(())
    }
}

impl Encoder for NpyEncoder {
    fn push(&mut self, entry: Entry) -> io::Result<()> {
        self.write_zeros_until(entry.row as u64 * self.shape.1 + entry.col as u64)?;
        self.cells_written += 1;
        self.value_type.write(&mut self.output, entry.value)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.write_zeros_until(self.shape.0 * self.shape.1)?;
        unbuffered(self.output)?.commit()
    }
}

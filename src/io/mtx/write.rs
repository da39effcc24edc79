//! Writes general coordinate files and arrays.

use std::io::{self, Write};

use num_complex::Complex64;

use crate::io::contents::ValueType;
use crate::io::encoder::{Destination, Encoder, Entry};
use crate::io::sink::{Spool, TextSink};

/// The header counts the entries, so they wait in a spool until the last is known.
pub struct MtxEncoder {
    destination: Destination,
    body: TextSink<Spool>,
    entries: u64,
}

impl MtxEncoder {
    pub fn new(destination: Destination) -> io::Result<Self> {
        let body = TextSink::new(Spool::beside(&destination.target)?, destination.compression);
        Ok(Self { destination, body, entries: 0 })
    }
}

impl Encoder for MtxEncoder {
    fn push(&mut self, entry: Entry) -> io::Result<()> {
        for index in [entry.row, entry.col] {
            self.body.integer(index as i64 + 1)?;
            self.body.write_all(b" ")?;
        }
        self.entries += 1;
        write_value(&mut self.body, entry.value, self.destination.value_type)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        let Destination { target, compression, shape: (rows, cols), value_type } = self.destination;
        // Compressed, the header and the body are two streams in one file, which both formats allow.
        let mut head = TextSink::new(target, compression);
        write_banner(&mut head, "coordinate", value_type)?;
        writeln!(head, "{rows} {cols} {}", self.entries)?;
        let mut target = head.finish()?;
        self.body.finish()?.copy_to(target.file())?;
        target.commit()
    }
}

/// Writes a dense matrix that is at hand as a whole, given how to look up a cell.
pub fn write_array(destination: Destination, cell: impl Fn(usize, usize) -> Complex64) -> io::Result<()> {
    let Destination { target, compression, shape: (rows, cols), value_type } = destination;
    let mut text = TextSink::new(target, compression);
    write_banner(&mut text, "array", value_type)?;
    writeln!(text, "{rows} {cols}")?;
    for position in 0..rows * cols {
        write_value(&mut text, cell(position % rows, position / rows), value_type)?;
    }
    text.finish()?.commit()
}

fn write_banner(text: &mut impl Write, storage: &str, value_type: ValueType) -> io::Result<()> {
    let field = match value_type {
        ValueType::Integer => "integer",
        ValueType::F32 | ValueType::F64 => "real",
        ValueType::Complex32 | ValueType::Complex64 => "complex",
    };
    writeln!(text, "%%MatrixMarket matrix {storage} {field} general")
}

fn write_value<W: Write>(text: &mut TextSink<W>, value: Complex64, value_type: ValueType) -> io::Result<()> {
    text.number(value.re, value_type)?;
    if value_type.is_complex() {
        text.write_all(b" ")?;
        text.number(value.im, value_type)?;
    }
    text.write_all(b"\n")
}

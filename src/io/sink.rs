//! What written bytes pass through: buffers, scratch files and compression.

use std::fs::File;
use std::io::{self, BufWriter, IntoInnerError, Seek, Write};

use bzip2::write::BzEncoder;
use flate2::write::GzEncoder;

use super::contents::ValueType;
use super::format::Compression;
use super::output_file::OutputFile;

const BUFFER_BYTES: usize = 256 << 10;

/// A nameless file that holds output until what must come before it is known.
pub(super) struct Spool(BufWriter<File>);

impl Spool {
    pub fn beside(target: &OutputFile) -> io::Result<Self> {
        Ok(Self(buffered(target.scratch()?)))
    }

    pub fn copy_to(self, output: &mut impl Write) -> io::Result<()> {
        let mut file = unbuffered(self.0)?;
        file.rewind()?;
        io::copy(&mut io::BufReader::with_capacity(BUFFER_BYTES, file), output).map(drop)
    }
}

impl Write for Spool {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Buffered text, perhaps compressed.
pub(super) struct TextSink<W: Write>(BufWriter<Compressor<W>>);

impl<W: Write> TextSink<W> {
    pub fn new(output: W, compression: Option<Compression>) -> Self {
        Self(buffered(match compression {
            None => Compressor::Plain(output),
            Some(Compression::Gzip) => Compressor::Gzip(GzEncoder::new(output, Default::default()).into()),
            Some(Compression::Bzip2) => Compressor::Bzip2(BzEncoder::new(output, Default::default()).into()),
        }))
    }

    pub fn integer(&mut self, integer: i64) -> io::Result<()> {
        self.write_all(itoa::Buffer::new().format(integer).as_bytes())
    }

    /// Writes the shortest text that gives the same `f64`. That is what readers of text parse to,
    /// so an `f32` needs those digits too.
    pub fn number(&mut self, number: f64, value_type: ValueType) -> io::Result<()> {
        match value_type {
            ValueType::Integer => self.integer(number as i64),
            _ => self.write_all(zmij::Buffer::new().format(number).as_bytes()),
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match unbuffered(self.0)? {
            Compressor::Plain(output) => Ok(output),
            Compressor::Gzip(encoder) => encoder.finish(),
            Compressor::Bzip2(encoder) => encoder.finish(),
        }
    }
}

impl<W: Write> Write for TextSink<W> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

enum Compressor<W: Write> {
    Plain(W),
    Gzip(Box<GzEncoder<W>>),
    Bzip2(Box<BzEncoder<W>>),
}

impl<W: Write> Compressor<W> {
    fn input(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(output) => output,
            Self::Gzip(encoder) => encoder,
            Self::Bzip2(encoder) => encoder,
        }
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.input().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.input().flush()
    }
}

pub(super) fn buffered<W: Write>(output: W) -> BufWriter<W> {
    BufWriter::with_capacity(BUFFER_BYTES, output)
}

pub(super) fn unbuffered<W: Write>(output: BufWriter<W>) -> io::Result<W> {
    output.into_inner().map_err(IntoInnerError::into_error)
}

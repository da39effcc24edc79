//! Writes NumPy arrays into a zip archive.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::header::write_header;
use crate::io::sink::buffered;

pub struct ArchiveWriter<'a> {
    zip: ZipWriter<FailOnce<BufWriter<&'a mut File>>>,
    options: SimpleFileOptions,
}

impl<'a> ArchiveWriter<'a> {
    pub fn new(file: &'a mut File, options: SimpleFileOptions) -> Self {
        let output = FailOnce { output: Some(buffered(file)), position: 0, end: 0 };
        Self { zip: ZipWriter::new(output), options: options.large_file(true) }
    }

    /// Starts a member, and gives the place for its content.
    pub fn member(&mut self, name: &str) -> io::Result<&mut impl Write> {
        self.zip.start_file(name, self.options)?;
        Ok(&mut self.zip)
    }

    /// Starts the member `NAME.npy`, and gives the place for its items.
    pub fn array(&mut self, name: &str, element: &str, shape: &[u64]) -> io::Result<&mut impl Write> {
        self.zip.start_file(format!("{name}.npy"), self.options)?;
        write_header(&mut self.zip, element, shape)?;
        Ok(&mut self.zip)
    }

    pub fn finish(self) -> io::Result<()> {
        self.zip.finish()?.flush()
    }
}

/// Reports its output's first failure, and then discards what it is given. A [`ZipWriter`] that is dropped after
/// an error tries to finish, and would print a second failure to standard error.
struct FailOnce<W> {
    output: Option<W>,
    position: u64,
    end: u64,
}

impl<W> FailOnce<W> {
    fn attempt(&mut self, action: impl FnOnce(&mut W) -> io::Result<()>) -> io::Result<()> {
        self.output.as_mut().map_or(Ok(()), action).inspect_err(|_| self.output = None)
    }
}

impl<W: Write> Write for FailOnce<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|output| output.write_all(bytes))?;
        self.position += bytes.len() as u64;
        self.end = self.end.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(W::flush)
    }
}

impl<W: Seek> Seek for FailOnce<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => self.end.saturating_add_signed(step),
        };
        self.attempt(|output| output.seek(SeekFrom::Start(position)).map(drop))?;
        self.position = position;
        Ok(position)
    }
}

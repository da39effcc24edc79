//! Reads a text file in chunks of whole lines, and parses the chunks in parallel.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::mem;
use std::path::Path;

use bzip2::bufread::MultiBzDecoder;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;

use super::fault::Fault;
use super::format::Compression;
use super::memory::extend;
use super::scanner::{Scanner, count_lines};

/// A chunk is small enough to stay in a core's cache between being read and being parsed.
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_PER_THREAD: usize = 4;
const MAX_LINE_BYTES: usize = 128 << 20;

type Bytes = Box<dyn Read + Send>;

/// A file's bytes, decompressed if its name says so, and its size on disk.
pub(crate) fn unpacked(path: &Path) -> io::Result<(Bytes, u64)> {
    let file = File::open(path)?;
    let bytes_on_disk = file.metadata()?.len();
    let bytes: Bytes = match Compression::of(path) {
        None => Box::new(file),
        Some(Compression::Gzip) => Box::new(MultiGzDecoder::new(BufReader::new(file))),
        Some(Compression::Bzip2) => Box::new(MultiBzDecoder::new(BufReader::new(file))),
    };
    Ok((bytes, bytes_on_disk))
}

pub(super) struct Text {
    bytes: DecodeReaderBytes<Bytes, Vec<u8>>,
    compression: Option<Compression>,
    bytes_on_disk: usize,
    /// These bytes were read, but are in no chunk yet.
    pending: Vec<u8>,
    /// The number of the line that `pending` starts in.
    line: u64,
}

/// Whole lines of a file.
pub(super) struct Chunk {
    bytes: Vec<u8>,
    first_line: u64,
}

impl Chunk {
    /// Runs `parse` on the lines, and gives a fault the line that it stopped in.
    pub fn scan<T>(&self, parse: impl FnOnce(&mut Scanner) -> Result<T, Fault>) -> Result<T, Fault> {
        let mut scanner = Scanner::new(&self.bytes);
        parse(&mut scanner).map_err(|fault| fault.on_line(self.line_of(&scanner)))
    }

    fn line_of(&self, scanner: &Scanner) -> u64 {
        self.first_line + count_lines(&self.bytes[..self.bytes.len() - scanner.rest().len()])
    }
}

impl Text {
    pub fn open(path: &Path) -> Result<Self, Fault> {
        let (bytes, bytes_on_disk) = unpacked(path)?;
        let bytes_on_disk = bytes_on_disk.try_into().unwrap_or(usize::MAX);
        let compression = Compression::of(path);
        let mut decoder = DecodeReaderBytesBuilder::new();
        let bytes = decoder.utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self { bytes, compression, bytes_on_disk, pending: Vec::new(), line: 1 })
    }

    pub fn bytes_on_disk(&self) -> usize {
        self.bytes_on_disk
    }

    /// The number of the last line read.
    pub fn last_line(&self) -> u64 {
        self.line - 1
    }

    /// Parses the next line that is neither blank nor starts with `comment`, if there is one.
    pub fn parse_line<T>(
        &mut self,
        comment: Option<u8>,
        parse: impl Fn(&mut Scanner) -> Result<T, Fault>,
    ) -> Result<Option<T>, Fault> {
        while let Some(chunk) = self.next_chunk()? {
            let mut scanner = Scanner::new(&chunk.bytes);
            if scanner.next_line(comment) {
                let line = chunk.line_of(&scanner);
                let parsed = parse(&mut scanner).map_err(|fault| fault.on_line(line))?;
                self.put_back(scanner.rest(), line)?;
                return Ok(Some(parsed));
            }
        }
        Ok(None)
    }

    /// Lets `parse` take what it wants from the start of the next chunk. The rest stays to be read.
    pub fn parse_start<T>(&mut self, parse: impl FnOnce(&mut Scanner) -> T) -> Result<T, Fault> {
        let chunk = self.next_chunk()?.unwrap_or(Chunk { bytes: Vec::new(), first_line: self.line });
        let mut scanner = Scanner::new(&chunk.bytes);
        let parsed = parse(&mut scanner);
        self.put_back(scanner.rest(), chunk.line_of(&scanner))?;
        Ok(parsed)
    }

    /// Makes the end of the last chunk, which starts in this line, the next to be read.
    fn put_back(&mut self, unread: &[u8], line: u64) -> Result<(), Fault> {
        let later = mem::take(&mut self.pending);
        extend(&mut self.pending, unread)?;
        extend(&mut self.pending, &later)?;
        self.line = line;
        Ok(())
    }

    /// Parses all remaining chunks in parallel, and hands the results to `collect` in file order.
    ///
    /// While one batch of chunks is parsed, the one before is collected and the next is read.
    pub fn parse_rest<P: Send>(
        &mut self,
        parse: impl Fn(&mut Scanner) -> Result<P, Fault> + Sync,
        mut collect: impl FnMut(P, &Chunk) -> Result<(), Fault> + Send,
    ) -> Result<(), Fault> {
        let mut batch = self.next_batch()?;
        let mut parsed: Vec<(Result<P, Fault>, Chunk)> = Vec::new();
        while !(batch.is_empty() && parsed.is_empty()) {
            let (next, newly_parsed) = rayon::join(
                || {
                    parsed.into_iter().try_for_each(|(part, chunk)| collect(part?, &chunk))?;
                    self.next_batch()
                },
                || batch.into_par_iter().map(|chunk| (chunk.scan(&parse), chunk)).collect(),
            );
            batch = next?;
            parsed = newly_parsed;
        }
        Ok(())
    }

    fn next_batch(&mut self) -> Result<Vec<Chunk>, Fault> {
        (0..CHUNKS_PER_THREAD * rayon::current_num_threads())
            .map_while(|_| self.next_chunk().transpose())
            .collect()
    }

    fn next_chunk(&mut self) -> Result<Option<Chunk>, Fault> {
        let mut bytes = mem::take(&mut self.pending);
        loop {
            let searched = bytes.len().saturating_sub(1);
            if self.read_more(&mut bytes).map_err(|error| self.explain(error))? == 0 {
                break;
            }
            if let Some(length) = whole_lines(&bytes[searched..]) {
                extend(&mut self.pending, &bytes[searched + length..])?;
                bytes.truncate(searched + length);
                break;
            }
            if bytes.len() >= MAX_LINE_BYTES {
                let cause = format!("the line is past the limit of {} MiB", MAX_LINE_BYTES >> 20);
                return Err(Fault::new(cause).on_line(self.line));
            }
        }
        let Some(last) = bytes.last() else {
            return Ok(None);
        };
        let first_line = self.line;
        self.line += count_lines(&bytes) + u64::from(!b"\r\n".contains(last));
        Ok(Some(Chunk { bytes, first_line }))
    }

    fn read_more(&mut self, bytes: &mut Vec<u8>) -> io::Result<usize> {
        bytes.try_reserve(CHUNK_BYTES)?;
        (&mut self.bytes).take(CHUNK_BYTES as u64).read_to_end(bytes)
    }

    fn explain(&self, error: io::Error) -> Fault {
        let fault = Fault::from(error);
        match self.compression {
            None => fault,
            Some(Compression::Gzip) => fault.within("damaged gzip stream"),
            Some(Compression::Bzip2) => fault.within("damaged bzip2 stream"),
        }
    }
}

/// The length up to the last line end. A final CR does not count: an LF may belong to it.
fn whole_lines(bytes: &[u8]) -> Option<usize> {
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    memchr::memrchr2(b'\n', b'\r', bytes).map(|end| end + 1)
}

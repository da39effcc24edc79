//! Where written bytes go: a file that appears whole or not at all, scratch files, and text.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, IntoInnerError, Seek, Write};
use std::path::{self, Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use super::contents::ValueType;

const BUFFER_BYTES: usize = 256 << 10;

/// A temporary file beside the destination. It takes that name on `commit`, or is deleted on drop.
pub(super) struct Target {
    temporary: NamedTempFile,
    destination: PathBuf,
}

impl Target {
    pub fn create(path: &Path) -> io::Result<Self> {
        // Following links keeps them intact.
        let destination = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        let folder = destination.parent().ok_or(ErrorKind::IsADirectory)?;
        let mut builder = tempfile::Builder::new();
        let temporary = builder.prefix(".sparring-").make_in(folder, |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(&destination) {
            if !old.is_file() {
                return Err(io::Error::other("exists, and is not a regular file"));
            }
            temporary.as_file().set_permissions(old.permissions())?;
        }
        Ok(Self { temporary, destination })
    }

    pub fn file(&mut self) -> &mut File {
        self.temporary.as_file_mut()
    }

    /// A scratch file on the destination's disk, since the system's may be memory.
    pub fn spool(&self) -> io::Result<Spool> {
        let folder = self.destination.parent().ok_or(ErrorKind::IsADirectory)?;
        Ok(Spool(buffered(tempfile::tempfile_in(folder)?)))
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.file().sync_data()?;
        self.temporary.persist(&self.destination)?;
        Ok(())
    }
}

impl Write for Target {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

/// A nameless file that holds output until what must come before it is known.
pub(super) struct Spool(BufWriter<File>);

impl Spool {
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
pub(super) enum TextSink<W: Write> {
    Plain(BufWriter<W>),
    Gzip(Box<BufWriter<GzEncoder<W>>>),
}

impl<W: Write> TextSink<W> {
    pub fn new(output: W, gzip: bool) -> Self {
        match gzip {
            true => Self::Gzip(buffered(GzEncoder::new(output, Compression::default())).into()),
            false => Self::Plain(buffered(output)),
        }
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
        match self {
            Self::Plain(text) => unbuffered(text),
            Self::Gzip(text) => unbuffered(*text)?.finish(),
        }
    }
}

impl<W: Write> Write for TextSink<W> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(text) => text.write(bytes),
            Self::Gzip(text) => text.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(text) => text.flush(),
            Self::Gzip(text) => text.flush(),
        }
    }
}

pub(super) fn buffered<W: Write>(output: W) -> BufWriter<W> {
    BufWriter::with_capacity(BUFFER_BYTES, output)
}

pub(super) fn unbuffered<W: Write>(output: BufWriter<W>) -> io::Result<W> {
    output.into_inner().map_err(IntoInnerError::into_error)
}

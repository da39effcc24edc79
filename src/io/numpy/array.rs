//! One array in NumPy's format, whether a file or a member of an archive.

use std::io::{self, Read, Write};

use bytemuck::Pod;
use half::f16;
use num_complex::{Complex32, Complex64};

use super::header::NpyHeader;
use crate::error::MAX_SIZE;
use crate::io::contents::{FileValues, ValueType};
use crate::io::fault::{Fault, refuse};

/// Elements are read in blocks of this size, which that of every element divides.
const BLOCK_BYTES: u64 = 64 << 10;

/// The names of SciPy's layouts are far shorter than this.
const MAX_WORD_LENGTH: u64 = 16;

/// An array whose header has been read.
pub struct NpyReader<R> {
    header: NpyHeader,
    reader: R,
    /// The elements after this many are checked to be there, but not kept.
    wanted: u64,
}

impl<R: Read> NpyReader<R> {
    pub fn open(reader: R) -> Result<Self, Fault> {
        Self::open_up_to(MAX_SIZE, reader)
    }

    /// An array of one dimension may have up to `longest` elements.
    pub fn open_up_to(longest: usize, mut reader: R) -> Result<Self, Fault> {
        Ok(Self { header: NpyHeader::read(&mut reader, longest)?, reader, wanted: u64::MAX })
    }

    pub fn shape(&self) -> &[u64] {
        &self.header.shape
    }

    /// The number of elements that the header declares.
    pub fn len(&self) -> u64 {
        self.shape().iter().product()
    }

    pub fn is_column_major(&self) -> bool {
        self.header.is_column_major
    }

    /// Keeps only the first elements.
    pub fn first(self, count: usize) -> Self {
        Self { wanted: count as u64, ..self }
    }

    pub fn values(self) -> Result<FileValues, Fault> {
        Ok(match self.element() {
            "f2" => FileValues::F32(self.collect(|bits| Ok(f16::from_bits(bits).to_f32()))?),
            "f4" => FileValues::F32(self.collect(Ok)?),
            "f8" => FileValues::F64(self.collect(Ok)?),
            "c8" => FileValues::Complex32(self.collect(Ok)?),
            "c16" => FileValues::Complex64(self.collect(Ok)?),
            "b1" => FileValues::Boolean(self.collect(|byte: u8| Ok((byte != 0).into()))?),
            _ => FileValues::Integer(self.integers(|integer| Ok(integer as f64))?),
        })
    }

    /// Reads integers of any width and sign.
    pub fn integers<T>(self, convert: impl Fn(i128) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        match self.element() {
            "i1" => self.collect(|n: i8| convert(n.into())),
            "i2" => self.collect(|n: i16| convert(n.into())),
            "i4" => self.collect(|n: i32| convert(n.into())),
            "i8" => self.collect(|n: i64| convert(n.into())),
            "u1" => self.collect(|n: u8| convert(n.into())),
            "u2" => self.collect(|n: u16| convert(n.into())),
            "u4" => self.collect(|n: u32| convert(n.into())),
            "u8" => self.collect(|n: u64| convert(n.into())),
            _ => refuse!("the type '{}' is not supported", self.header.element.escape_debug()),
        }
    }

    /// Reads a short string of bytes or characters, as an array of its letters.
    pub fn word(mut self) -> Result<String, Fault> {
        let (kind, length) = self.element().split_at_checked(1).unwrap_or_default();
        let is_unicode = kind == "U";
        match length.parse() {
            Ok(length @ 1..=MAX_WORD_LENGTH) if self.len() == 1 && (is_unicode || kind == "S") => {
                self.header.shape = vec![length];
            }
            _ => refuse!("expected a short string, found the type {:?}", self.header.element),
        }
        let letters = match is_unicode {
            true => self.collect(|code| Ok(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)))?,
            false => self.collect(|byte: u8| Ok(char::from(byte)))?,
        };
        Ok(letters.into_iter().take_while(|&letter| letter != '\0').collect())
    }

    /// The type's kind and size, without its byte order.
    pub fn element(&self) -> &str {
        self.header.element.trim_start_matches(['<', '>', '|', '='])
    }

    /// The vector grows with the elements read, not with the shape declared.
    pub fn collect<S: Pod, T>(mut self, convert: impl Fn(S) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        let size = size_of::<S>();
        let declared = self.len();
        let wanted = self.wanted.min(declared) as usize;
        let mut collected = Vec::new();
        let mut block = Vec::new();
        let mut found = 0;
        while found < declared {
            let count = (declared - found).min(BLOCK_BYTES / size as u64);
            block.clear();
            let length = (&mut self.reader).take(count * size as u64).read_to_end(&mut block)?;
            found += (length / size) as u64;
            if ((length / size) as u64) < count {
                refuse!("after {found} of {declared} values: the data ends early");
            }
            self.make_native(&mut block, size);

            let left = wanted - collected.len();
            if collected.capacity() - collected.len() < left.min(count as usize) {
                collected.try_reserve_exact(left.min(found as usize))?;
            }
            for bytes in block.chunks_exact(size).take(left) {
                collected.push(convert(bytemuck::pod_read_unaligned(bytes))?);
            }
        }
        // Reaching the end also makes an archive verify its checksum.
        if self.reader.read(&mut [0])? > 0 {
            refuse!("more data than the {declared} values declared");
        }
        Ok(collected)
    }

    /// Puts elements of this size into the machine's byte order. A complex one is two numbers.
    fn make_native(&self, bytes: &mut [u8], size: usize) {
        let foreign_order = if cfg!(target_endian = "little") { '>' } else { '<' };
        if self.header.element.starts_with(foreign_order) {
            let number_size = if self.element().starts_with('c') { size / 2 } else { size };
            bytes.chunks_exact_mut(number_size).for_each(<[u8]>::reverse);
        }
    }
}

impl ValueType {
    /// NumPy's name for the type, and its size in bytes.
    pub(super) fn element(self) -> (&'static str, u64) {
        match self {
            Self::Integer => ("<i8", 8),
            Self::F32 => ("<f4", 4),
            Self::F64 => ("<f8", 8),
            Self::Complex32 => ("<c8", 8),
            Self::Complex64 => ("<c16", 16),
        }
    }

    #[inline]
    pub(super) fn write(self, output: &mut impl Write, value: Complex64) -> io::Result<()> {
        let Complex32 { re, im } = Complex32::new(value.re as f32, value.im as f32);
        match self {
            Self::Integer => output.write_all(&(value.re as i64).to_le_bytes()),
            Self::F32 => output.write_all(&re.to_le_bytes()),
            Self::F64 => output.write_all(&value.re.to_le_bytes()),
            Self::Complex32 => output.write_all([re, im].map(f32::to_le_bytes).as_flattened()),
            Self::Complex64 => output.write_all([value.re, value.im].map(f64::to_le_bytes).as_flattened()),
        }
    }
}

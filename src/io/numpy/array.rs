//! One array in NumPy's format, whether a file or a member of an archive.

use std::io::{self, BufReader, Chain, Cursor, Read, Write};

use npyz::half::f16;
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder};
use num_complex::{Complex32, Complex64};

use crate::io::contents::{ValueType, Values};
use crate::io::fault::{Fault, refuse, within_limit};

/// NumPy's own limit.
const MAX_HEADER_BYTES: u64 = 10_000;

/// An array whose header has been read.
pub(super) struct Array<R: Read>(NpyFile<BufReader<Chain<Cursor<Vec<u8>>, R>>>);

impl<R: Read> Array<R> {
    pub fn open(mut reader: R) -> Result<Self, Fault> {
        let mut start = Vec::new();
        (&mut reader).take(MAX_HEADER_BYTES + 12).read_to_end(&mut start)?;
        screen_header(&start)?;
        let reader = BufReader::with_capacity(64 << 10, Cursor::new(start).chain(reader));
        Ok(Self(NpyFile::new(reader).map_err(|error| Fault::from(error).within("bad header"))?))
    }

    pub fn shape(&self) -> &[u64] {
        self.0.shape()
    }

    pub fn is_column_major(&self) -> bool {
        self.0.order() == Order::Fortran
    }

    pub fn values(self) -> Result<Values, Fault> {
        Ok(match self.element() {
            (TypeChar::Float, 2) => Values::F32(self.collect(|half: f16| Ok(half.to_f32()))?),
            (TypeChar::Float, 4) => Values::F32(self.collect(Ok)?),
            (TypeChar::Float, 8) => Values::F64(self.collect(Ok)?),
            (TypeChar::Complex, 8) => Values::Complex32(self.collect(Ok)?),
            (TypeChar::Complex, 16) => Values::Complex64(self.collect(Ok)?),
            (TypeChar::Bool, _) => Values::Integer(self.collect(|set: bool| Ok(set.into()))?),
            _ => Values::Integer(self.integers(|integer| Ok(integer as f64))?),
        })
    }

    /// Reads integers of any width and sign.
    pub fn integers<T>(self, convert: impl Fn(i128) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        match self.element() {
            (TypeChar::Int, 1) => self.collect(|n: i8| convert(n.into())),
            (TypeChar::Int, 2) => self.collect(|n: i16| convert(n.into())),
            (TypeChar::Int, 4) => self.collect(|n: i32| convert(n.into())),
            (TypeChar::Int, 8) => self.collect(|n: i64| convert(n.into())),
            (TypeChar::Uint, 1) => self.collect(|n: u8| convert(n.into())),
            (TypeChar::Uint, 2) => self.collect(|n: u16| convert(n.into())),
            (TypeChar::Uint, 4) => self.collect(|n: u32| convert(n.into())),
            (TypeChar::Uint, 8) => self.collect(|n: u64| convert(n.into())),
            _ => refuse!("the type {} is not supported", self.0.dtype().descr()),
        }
    }

    /// Reads a short string of bytes or characters.
    pub fn word(self) -> Result<String, Fault> {
        match self.element() {
            (TypeChar::ByteStr | TypeChar::UnicodeStr, 1..=16) if self.0.len() == 1 => {
                Ok(self.collect::<String, _>(Ok)?.concat())
            }
            _ => refuse!("expected a short string, found the type {}", self.0.dtype().descr()),
        }
    }

    fn element(&self) -> (TypeChar, u64) {
        match self.0.dtype() {
            DType::Plain(element) => (element.type_char(), element.size_field()),
            _ => (TypeChar::RawData, 0),
        }
    }

    /// The vector grows with the elements read, not with the shape declared.
    fn collect<S: Deserialize, T>(self, convert: impl Fn(S) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        let declared = self.0.len();
        let header = self.0.header().clone();
        let mut reader = self.0.into_inner();
        let elements = NpyFile::with_header(header, &mut reader).data();
        let mut collected = Vec::new();
        for element in elements.map_err(|error| Fault::new(error.to_string()))? {
            let element = element.map_err(|error| {
                Fault::from(error).within(&format!("after {} of {declared} values", collected.len()))
            })?;
            collected.try_reserve(1)?;
            collected.push(convert(element)?);
        }
        // Reaching the end also makes an archive verify its checksum.
        if reader.read(&mut [0])? > 0 {
            refuse!("more data than the {declared} values declared");
        }
        Ok(collected)
    }
}

/// npyz trusts a header: it allocates the declared length, backtracks through nested brackets and
/// multiplies the shape unchecked. This refuses the headers on which that goes wrong.
fn screen_header(start: &[u8]) -> Result<(), Fault> {
    let (length, rest) = match start.strip_prefix(b"\x93NUMPY") {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([_, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => refuse!("not a NumPy array: it does not start with NUMPY"),
    };
    if u64::from(length) > MAX_HEADER_BYTES {
        refuse!("the header has {length} bytes, past the limit of {MAX_HEADER_BYTES}");
    }
    let text = String::from_utf8_lossy(&rest[..rest.len().min(length as usize)]);
    if text.matches(['(', '[', '{']).count() > 2 {
        refuse!("arrays of records are not supported");
    }
    let shape = text.split(['(', '[', ')', ']']).nth(1).unwrap_or_default();
    let sizes: Vec<&str> = shape.split(',').map(str::trim).filter(|size| !size.is_empty()).collect();
    if sizes.len() > 2 {
        refuse!("the array has {} dimensions; a matrix has 2", sizes.len());
    }
    for size in sizes {
        let Ok(size) = size.parse() else {
            refuse!("bad header: {size:?} is not a size");
        };
        within_limit("rows or columns", size)?;
    }
    Ok(())
}

/// Writes the header of a row-major array with elements such as `<f4`.
pub(super) fn write_header(output: impl Write, element: &str, shape: &[u64]) -> io::Result<()> {
    let dtype = DType::Plain(element.parse().map_err(io::Error::other)?);
    let options = WriteOptions::new_header_only().dtype(dtype).shape(shape);
    options.writer(output).write_header_only().map(drop)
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

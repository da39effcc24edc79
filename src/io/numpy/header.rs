//! The header of an array: a signature, a length, and a Python dictionary such as
//! `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.

use std::io::{self, Read, Write};

use crate::error::MAX_SIZE;
use crate::io::fault::{Fault, at_most, refuse};

const SIGNATURE: &[u8] = b"\x93NUMPY";

/// NumPy refuses longer headers too.
const MAX_HEADER_BYTES: u32 = 10_000;

/// NumPy pads a header so that the data starts at a multiple of this.
const ALIGNMENT: usize = 64;

pub(super) struct NpyHeader {
    /// NumPy's name for the elements' type: a byte order, a kind and a size, such as `<f4`.
    pub element: String,
    pub is_column_major: bool,
    /// There are at most two sizes, and each is below 2^31 unless it is the only one.
    pub shape: Vec<u64>,
}

impl NpyHeader {
    /// An array of one dimension may have up to `longest` elements.
    pub fn read(reader: &mut impl Read, longest: usize) -> Result<Self, Fault> {
        let text = read_dictionary(reader)?.replace('"', "'").replace(char::is_whitespace, "");
        // The dictionary and the shape open a bracket each. Only a record's fields open more.
        if text.matches(['(', '[', '{']).count() > 2 {
            refuse!("arrays of records are not supported");
        }
        let element = field(&text, "descr", &['\''], &['\''])?.to_owned();
        if element.trim_start_matches('|').starts_with('O') {
            refuse!(
                "the type '|O' is not supported: it is a pickled Python object; \
                 save a sparse matrix with scipy.sparse.save_npz"
            );
        }
        let is_column_major = text.contains("'fortran_order':True");
        if !is_column_major && !text.contains("'fortran_order':False") {
            refuse!("bad header: it has no valid 'fortran_order'");
        }
        let sizes = field(&text, "shape", &['(', '['], &[')', ']'])?.split_terminator(',');
        let limit = if sizes.clone().count() == 1 { longest } else { MAX_SIZE };
        let shape: Vec<u64> = sizes.map(|size| parse_size(size, limit)).collect::<Result<_, _>>()?;
        if shape.len() > 2 {
            refuse!("the array has {} dimensions; a matrix has 2", shape.len());
        }
        Ok(Self { element, is_column_major, shape })
    }
}

fn read_dictionary(reader: &mut impl Read) -> Result<String, Fault> {
    let mut start = Vec::new();
    reader.take(SIGNATURE.len() as u64 + 2).read_to_end(&mut start)?;
    let length_bytes = match start.strip_prefix(SIGNATURE) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => refuse!("version {major}.{minor} of NumPy's format is not supported"),
        _ => refuse!("not a NumPy array: it does not start with NUMPY"),
    };
    let mut length = [0; 4];
    reader.read_exact(&mut length[..length_bytes])?;
    let length = u32::from_le_bytes(length);
    if length > MAX_HEADER_BYTES {
        refuse!("the header has {length} bytes, past the limit of {MAX_HEADER_BYTES}");
    }
    let mut text = vec![0; length as usize];
    reader.read_exact(&mut text)?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The value of a key, without the marks that open and close it.
fn field<'a>(text: &'a str, key: &str, opening: &[char], closing: &[char]) -> Result<&'a str, Fault> {
    let after_key = text.split_once(&format!("'{key}':")).map(|(_, rest)| rest);
    match after_key.and_then(|rest| rest.strip_prefix(opening)?.split_once(closing)) {
        Some((value, _)) => Ok(value),
        None => refuse!("bad header: it has no valid '{key}'"),
    }
}

/// Python 2 wrote an `L` after a long integer.
fn parse_size(text: &str, limit: usize) -> Result<u64, Fault> {
    let Ok(size) = text.trim_end_matches('L').parse() else {
        refuse!("bad header: {text:?} is not a size");
    };
    at_most(limit, "rows or columns", size)?;
    Ok(size)
}

/// Writes the header of a row-major array with elements such as `<f4`.
pub fn write_header(mut output: impl Write, element: &str, shape: &[u64]) -> io::Result<()> {
    let sizes: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let dictionary = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': ({sizes}), }}");
    let start = [SIGNATURE, &[1, 0]].concat();
    let before = start.len() + size_of::<u16>();
    let length = (before + dictionary.len() + 1).next_multiple_of(ALIGNMENT) - before;
    output.write_all(&start)?;
    output.write_all(&(length as u16).to_le_bytes())?;
    writeln!(output, "{dictionary:0$}", length - 1)
}

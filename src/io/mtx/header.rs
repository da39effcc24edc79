//! The banner and the size line.

use num_complex::Complex64;

use crate::io::fault::{Fault, at_most, refuse, within_limit};
use crate::io::scanner::{Scanner, quoted};
use crate::io::text::Text;

pub(super) const COMMENT: Option<u8> = Some(b'%');

/// A diagonal value may miss its symmetry by this share of its size, or of 1 if it is smaller.
/// Computing a hermitian or skew-symmetric matrix leaves such rounding errors.
const DIAGONAL_TOLERANCE: f64 = f32::EPSILON as f64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MtxFormat {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Real,
    Integer,
    Complex,
    Pattern,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

const STORAGES: &[(&str, MtxFormat)] = &[("coordinate", MtxFormat::Coordinate), ("array", MtxFormat::Array)];

const FIELDS: &[(&str, Field)] = &[
    ("real", Field::Real),
    ("double", Field::Real),
    ("float", Field::Real),
    ("integer", Field::Integer),
    ("unsigned-integer", Field::Integer),
    ("complex", Field::Complex),
    ("pattern", Field::Pattern),
];

const SYMMETRIES: &[(&str, Symmetry)] = &[
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::Skew),
    ("hermitian", Symmetry::Hermitian),
];

impl Symmetry {
    /// The value at (column, row), given the one at (row, column).
    pub fn mirror(self, value: Complex64) -> Complex64 {
        match self {
            Self::General | Self::Symmetric => value,
            Self::Skew => -value,
            Self::Hermitian => value.conj(),
        }
    }

    /// Refuses a value that cannot be its own mirror image.
    pub fn check_diagonal(self, value: Complex64) -> Result<(), Fault> {
        let is_negligible =
            |part: f64| part.abs() <= DIAGONAL_TOLERANCE * value.re.abs().clamp(1.0, f64::MAX);
        match self {
            Self::Skew if !is_negligible(value.norm()) => {
                refuse!("a skew-symmetric matrix cannot have a nonzero on its diagonal")
            }
            Self::Hermitian if !is_negligible(value.im) => {
                refuse!("a hermitian matrix must be real on its diagonal, but has {value}")
            }
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub storage: MtxFormat,
    pub field: Field,
    pub symmetry: Symmetry,
    pub shape: (usize, usize),
    /// The number of lines of data that must follow.
    pub entries: usize,
}

impl Header {
    pub fn read(text: &mut Text, most_entries: usize) -> Result<Self, Fault> {
        let Some(banner) = text.parse_line(None, Self::parse_banner)? else {
            refuse!("the file is empty: it has no %%MatrixMarket banner");
        };
        match text.parse_line(COMMENT, |line| banner.parse_sizes(line, most_entries))? {
            Some(header) => Ok(header),
            None => Err(Fault::new("the file ends before its size line".into()).on_line(text.last_line())),
        }
    }

    fn parse_banner(line: &mut Scanner) -> Result<Self, Fault> {
        let first = line.word();
        let mut name = &first[first.iter().take_while(|&&byte| byte == b'%').count()..];
        if name.is_empty() {
            name = line.word();
        }
        if !name.eq_ignore_ascii_case(b"MatrixMarket") {
            refuse!("the %%MatrixMarket banner is missing: the file starts with {}", quoted(first));
        }
        keyword(line, "object", &[("matrix", ())])?;
        let storage = keyword(line, "format", STORAGES)?;
        let field = keyword(line, "field", FIELDS)?;
        let symmetry = keyword(line, "symmetry", SYMMETRIES)?;
        if (storage, field) == (MtxFormat::Array, Field::Pattern) {
            refuse!("an array cannot be a pattern");
        }
        line.end_line("the banner")?;
        Ok(Self { storage, field, symmetry, shape: (0, 0), entries: 0 })
    }

    fn parse_sizes(self, line: &mut Scanner, most_entries: usize) -> Result<Self, Fault> {
        let rows = within_limit("rows", line.count("number of rows")?)?;
        let cols = within_limit("columns", line.count("number of columns")?)?;
        if self.symmetry != Symmetry::General && rows != cols {
            refuse!("a symmetric, skew or hermitian matrix must be square, not {rows} x {cols}");
        }
        let entries = match self.storage {
            MtxFormat::Coordinate => at_most(most_entries, "entries", line.count("number of entries")?)?,
            MtxFormat::Array => {
                let cells = within_limit("cells", rows as u64 * cols as u64)?;
                match self.symmetry {
                    Symmetry::General => cells,
                    Symmetry::Symmetric | Symmetry::Hermitian => (cells + rows) / 2,
                    Symmetry::Skew => (cells - rows) / 2,
                }
            }
        };
        line.end_line("the sizes")?;
        Ok(Self { shape: (rows, cols), entries, ..self })
    }
}

fn keyword<T: Copy>(line: &mut Scanner, what: &str, choices: &[(&str, T)]) -> Result<T, Fault> {
    let word = line.word();
    match choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes())) {
        Some(&(_, choice)) => Ok(choice),
        None => {
            let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
            refuse!("the banner's {what} is {}; expected {}", quoted(word), names.join(", "))
        }
    }
}

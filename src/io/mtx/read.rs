//! The entries after the header. The size of the file bounds the memory taken, whatever it declares.

use num_complex::Complex64;
use rayon::prelude::*;

use super::header::{COMMENT, Field, Header, MtxFormat, Symmetry};
use crate::io::contents::{Contents, FileLayout, FileValues};
use crate::io::fault::{Fault, at_most, refuse};
use crate::io::memory::{collect, extend, push, with_room};
use crate::io::scanner::{Scanner, quoted};
use crate::io::text::{Chunk, Text};
use crate::scalar::Scalar;

/// The lengths of a short and a typical line of data decide only how much room the arrays start with.
const SHORT_LINE_BYTES: usize = 6;
const TYPICAL_LINE_BYTES: usize = 12;

pub fn read(mut text: Text, most_entries: usize) -> Result<Contents, Fault> {
    let header = Header::read(&mut text, most_entries)?;
    match header.field {
        Field::Real => read_body(text, &header, most_entries, FileValues::F64),
        Field::Integer | Field::Pattern => read_body(text, &header, most_entries, FileValues::Integer),
        Field::Complex => read_body(text, &header, most_entries, FileValues::Complex64),
    }
}

/// Lines of data. An array leaves `rows` and `cols` empty.
struct Entries<T> {
    rows: Vec<u32>,
    cols: Vec<u32>,
    values: Vec<T>,
}

fn read_body<T: Scalar>(
    mut text: Text,
    header: &Header,
    most_entries: usize,
    wrap: fn(Vec<T>) -> FileValues,
) -> Result<Contents, Fault> {
    let declared = header.entries;
    let believable = declared <= text.bytes_on_disk() / SHORT_LINE_BYTES;
    let mut all = Entries::with_room(header, if believable { declared } else { 0 });
    text.parse_rest(
        |lines| parse_entries(lines, header),
        |part, chunk| {
            let room = declared - all.values.len();
            if part.values.len() > room {
                return refuse_surplus(chunk, room, declared);
            }
            extend(&mut all.rows, &part.rows)?;
            extend(&mut all.cols, &part.cols)?;
            Ok(extend(&mut all.values, &part.values)?)
        },
    )?;
    let found = all.values.len();
    if found < declared {
        let cause = format!("the file ends early: {declared} entries declared, {found} found");
        return Err(Fault::new(cause).on_line(text.last_line()));
    }

    let (rows, cols) = header.shape;
    Ok(match header.storage {
        MtxFormat::Coordinate => {
            all.add_mirror_images(header.symmetry, most_entries)?;
            let layout = FileLayout::Triplets { rows: all.rows, cols: all.cols };
            Contents { shape: (rows, cols), layout, values: wrap(all.values), transposed: false }
        }
        MtxFormat::Array => {
            let values = wrap(fill_columns(all.values, header)?);
            Contents { shape: (cols, rows), layout: FileLayout::Dense, values, transposed: true }
        }
    })
}

fn parse_entries<T: Scalar>(lines: &mut Scanner, header: &Header) -> Result<Entries<T>, Fault> {
    let mut entries = Entries::with_room(header, lines.rest().len() / TYPICAL_LINE_BYTES);
    while lines.next_line(COMMENT) {
        let mut on_diagonal = false;
        if header.storage == MtxFormat::Coordinate {
            let row = parse_index(lines, "row", header.shape.0)?;
            let col = parse_index(lines, "column", header.shape.1)?;
            push(&mut entries.rows, row)?;
            push(&mut entries.cols, col)?;
            on_diagonal = row == col;
        }
        let value = parse_value(lines, header.field)?;
        if on_diagonal {
            header.symmetry.check_diagonal(value)?;
        }
        push(&mut entries.values, T::from_complex(value))?;
        lines.end_line("the entry")?;
    }
    Ok(entries)
}

#[inline(always)]
fn parse_index(line: &mut Scanner, axis: &str, size: usize) -> Result<u32, Fault> {
    match line.count(axis)? {
        0 => refuse!("{axis} 0 does not exist: indices start at 1"),
        index if index > size as u64 => refuse!("{axis} {index} is outside 1..{size}"),
        index => Ok(index as u32 - 1),
    }
}

#[inline(always)]
fn parse_value(line: &mut Scanner, field: Field) -> Result<Complex64, Fault> {
    if field == Field::Pattern {
        if line.has_word() {
            skip_one(line)?;
        }
        return Ok(Complex64::ONE);
    }
    let value = line.number("value")?;
    match field {
        Field::Complex => Ok(Complex64::new(value, line.number("imaginary part")?)),
        // The cast settles the usual case without the library call that `fract` may be.
        Field::Integer if value as i64 as f64 != value && value.fract() != 0.0 => {
            refuse!("{value} is not an integer, but the banner says integer")
        }
        _ => Ok(value.into()),
    }
}

/// Some programs write a pattern with a column of ones. Any other value there would be lost.
fn skip_one(line: &mut Scanner) -> Result<(), Fault> {
    let word = line.peek();
    if !line.number("value").is_ok_and(|value| value == 1.0) {
        refuse!("the banner says pattern, but the entry has the value {}", quoted(word));
    }
    Ok(())
}

/// Names the line of the first entry after the `room` that the chunk was allowed.
fn refuse_surplus(chunk: &Chunk, room: usize, declared: usize) -> Result<(), Fault> {
    chunk.scan(|lines| {
        for _ in 0..room {
            lines.next_line(COMMENT);
            lines.skip_line();
        }
        lines.next_line(COMMENT);
        refuse!("more entries than the {declared} declared")
    })
}

impl<T: Scalar> Entries<T> {
    fn with_room(header: &Header, entries: usize) -> Self {
        let indices = if header.storage == MtxFormat::Coordinate { entries } else { 0 };
        Self { rows: with_room(indices), cols: with_room(indices), values: with_room(entries) }
    }

    fn add_mirror_images(&mut self, symmetry: Symmetry, most_entries: usize) -> Result<(), Fault> {
        if symmetry == Symmetry::General {
            return Ok(());
        }
        if let Some((row, col)) = self.cell_given_with_its_mirror()? {
            let (row, col) = (row + 1, col + 1);
            refuse!(
                "entries ({row}, {col}) and ({col}, {row}) are both given, but the banner says \
                 that one mirrors the other; keep one triangle, or declare the matrix general"
            );
        }
        let given = self.values.len();
        let added = self.cells().filter(|(row, col)| row != col).count();
        at_most(most_entries, "entries", (given + added) as u64)?;
        self.rows.try_reserve_exact(added)?;
        self.cols.try_reserve_exact(added)?;
        self.values.try_reserve_exact(added)?;
        for entry in 0..given {
            let (row, col, value) = (self.rows[entry], self.cols[entry], self.values[entry]);
            if row != col {
                self.rows.push(col);
                self.cols.push(row);
                self.values.push(T::from_complex(symmetry.mirror(value.to_complex())));
            }
        }
        Ok(())
    }

    /// A cell whose mirror image is given too, so that mirroring would double both.
    fn cell_given_with_its_mirror(&self) -> Result<Option<(u32, u32)>, Fault> {
        if !self.cells().any(|(row, col)| row > col) {
            return Ok(None);
        }
        let mut upper = collect(self.cells().filter(|(row, col)| row < col))?;
        upper.par_sort_unstable();
        Ok(self.cells().find(|&(row, col)| row > col && upper.binary_search(&(col, row)).is_ok()))
    }

    fn cells(&self) -> impl Iterator<Item = (u32, u32)> {
        self.rows.iter().copied().zip(self.cols.iter().copied())
    }
}

/// Every cell of an array, column by column. With a symmetry, `given` is the lower triangle.
fn fill_columns<T: Scalar>(given: Vec<T>, header: &Header) -> Result<Vec<T>, Fault> {
    let Header { symmetry, shape: (size, _), .. } = *header;
    if symmetry == Symmetry::General {
        return Ok(given);
    }
    let mut cells = Vec::new();
    cells.try_reserve_exact(size * size)?;
    cells.resize(size * size, T::default());

    let below = usize::from(symmetry == Symmetry::Skew);
    let triangle = (0..size).flat_map(|col| (col + below..size).map(move |row| (row, col)));
    for ((row, col), value) in triangle.zip(given) {
        if row == col {
            let checked = symmetry.check_diagonal(value.to_complex());
            checked.map_err(|fault| fault.within(&format!("row {}", row + 1)))?;
        }
        cells[row * size + col] = T::from_complex(symmetry.mirror(value.to_complex()));
        cells[col * size + row] = value;
    }
    Ok(cells)
}

//! Each cell as tokens, and the distinct records that those make. Copies of a record are compared only once.

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::Sides;
use super::numbers::{NumberCounts, push_quantity, value_of};
use crate::error::Result;
use crate::runtime::host;
use crate::text::fold::Folder;
use crate::text::texts::{Texts, reserve};

/// In a cell's tokens, it follows those that are cut into trigrams. The rest count only as words.
pub(super) const WORDS_ONLY: char = '\t';

pub(super) struct ComparedTable<'a> {
    pub(super) columns: Vec<&'a Texts>,
    pub(super) ids: Option<&'a Texts>,
}

/// The records that are not blank throughout. They are numbered table by table, in the order of a hash of their tokens. So no
/// number depends on the order of the rows, and the first records of a table are a random sample of it.
pub(super) struct DistinctRecords {
    /// The rows of record `n` are `rows[offsets[n]..offsets[n + 1]]`, by any id and then rising.
    offsets: Vec<u32>,
    rows: Vec<u32>,
    /// For each table, its rows, and the end of its records.
    tables: Vec<(usize, u32)>,
}

impl DistinctRecords {
    /// This also gives the tokens of each record's cells in turn.
    pub(super) fn new(tables: &[ComparedTable]) -> Result<(Self, Texts)> {
        let width = tables[0].columns.len();
        let are_quantities = Vec::from_iter((0..width).map(|column| {
            let cells = tables
                .par_iter()
                .map(|table| table.columns[column])
                .flat_map(|cells| (0..cells.len()).into_par_iter().map(|row| &cells[row]));
            cells
                .fold(NumberCounts::default, NumberCounts::add)
                .reduce(NumberCounts::default, NumberCounts::join)
                .are_quantities()
        }));
        let (mut records, mut parts) =
            (Self { offsets: vec![0], rows: Vec::new(), tables: Vec::new() }, Vec::new());
        for table in tables {
            let tokens =
                Texts::tabulate(table.columns[0].len() * width, |cutter: &mut CellCutter, at, tokens| {
                    let column = at % width;
                    tokens.push(
                        cutter.cut(
                            &table.columns[column][at / width],
                            are_quantities[column].then_some(column),
                        )?,
                    )
                })?;
            let first_rows = records.add(&tokens, width, table.ids)?;
            let cell = |at: usize| &tokens[first_rows[at / width] as usize * width + at % width];
            parts.push(Texts::tabulate(first_rows.len() * width, |(), at, kept| kept.push(cell(at)))?);
        }
        Ok((records, Texts::concat(parts)?))
    }

    /// Adds the records of a table, and gives a row of each.
    fn add(&mut self, tokens: &Texts, width: usize, ids: Option<&Texts>) -> Result<Vec<u32>> {
        let size = tokens.len() / width;
        let cells = |row: u32| (0..width).map(move |column| &tokens[row as usize * width + column]);
        let hash = |row| {
            cells(row).fold(0, |hash, cell| xxh3_128_with_seed(cell.as_bytes(), hash as u64) ^ hash >> 64)
        };
        let mut keyed = host::tabulate(size, |row| (hash(row as u32), row as u32))?;
        keyed.retain(|&(_, row)| cells(row).any(|cell| !cell.is_empty()));
        let id = |row: u32| ids.map(|ids| &ids[row as usize]);
        keyed.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| (id(a.1), a.1).cmp(&(id(b.1), b.1))));

        let mut first_rows = host::with_capacity(keyed.len())?;
        host::reserve(&mut self.rows, keyed.len())?;
        host::reserve(&mut self.offsets, keyed.len())?;
        for copies in keyed.chunk_by(|a, b| a.0 == b.0 && cells(a.1).eq(cells(b.1))) {
            first_rows.push(copies[0].1);
            self.rows.extend(copies.iter().map(|copy| copy.1));
            self.offsets.push(self.rows.len() as u32);
        }
        self.tables.push((size, self.len() as u32));
        Ok(first_rows)
    }

    pub(super) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) fn sides(&self) -> Sides {
        let left = 0..self.tables[0].1;
        [left.clone(), self.tables.get(1).map_or(left.clone(), |right| left.end..right.1)]
    }

    /// The number of rows of the first table, blank ones included.
    pub(super) fn left_rows(&self) -> usize {
        self.tables[0].0
    }

    /// The rows of a record, within its table.
    pub(super) fn rows_of(&self, record: u32) -> &[u32] {
        &self.rows[self.offsets[record as usize] as usize..self.offsets[record as usize + 1] as usize]
    }
}

/// It keeps its buffers from one cell to the next.
#[derive(Default)]
struct CellCutter {
    folder: Folder,
    tokens: String,
    pieces: String,
}

impl CellCutter {
    /// A token is what stands between spaces, folded and without its signs, so `PS-LX350H` is `pslx350h`. Its pieces count as
    /// words too. A cell of digits and signs is one token. A cell with no token gives an empty text.
    fn cut(&mut self, cell: &str, quantity_column: Option<usize>) -> Result<&str> {
        let Self { folder, tokens, pieces } = self;
        tokens.clear();
        pieces.clear();
        let value = value_of(cell);
        if let Some((value, column)) = value.zip(quantity_column) {
            push_quantity(pieces, value, column);
        } else if let Some(whole) = value.filter(|value| value.fract() == 0.0) {
            // A spreadsheet may have made a real number of a code.
            *tokens += &whole.abs().to_string();
        } else if cell.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic()) {
            tokens.extend(cell.chars().filter(char::is_ascii_digit));
        } else {
            for token in cell.split_whitespace() {
                let (folded, start) = (folder.fold(token)?, tokens.len());
                let parts = || folded.split(|sign: char| sign.is_ascii() && !sign.is_ascii_alphanumeric());
                reserve(tokens, folded.len() + 1)?;
                tokens.extend((start > 0 && !folded.is_empty()).then_some(" ").into_iter().chain(parts()));
                if parts().nth(1).is_some() {
                    reserve(pieces, folded.len() + 1)?;
                    pieces.extend(parts().flat_map(|part| [" ", part]));
                }
            }
        }
        if !pieces.is_empty() {
            reserve(tokens, pieces.len() + 1)?;
            tokens.push(WORDS_ONLY);
            tokens.push_str(pieces);
        }
        Ok(tokens)
    }
}

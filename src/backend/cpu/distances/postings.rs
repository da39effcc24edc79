//! The inverted index proper: for each column, the positions of the rows that have it, rising, and
//! their values. It is built by a counting sort, in which each thread takes a range of the rows.

use std::ops::Range;

use rayon::prelude::*;

use crate::backend::cpu::scratch;
use crate::backend::cpu::transpose::{SharedSlice, into_places};
use crate::error::Result;
use crate::runtime::host::{self, GRAIN};

/// A column that this many sixteenths of the rows have gets a value for every row. Adding it is then
/// vector code, and it still takes under three times the bytes of its `f32` entries.
const DENSE_SIXTEENTHS: usize = 7;

/// Marks a thread's next place for a dense column. The other bits number the column among those.
const DENSE: u32 = 1 << 31;

pub(super) struct Postings {
    /// Where the postings of each column start, and then their count.
    starts: Vec<u32>,
    positions: Vec<u32>,
    values: Vec<f64>,
    /// The dense columns, rising, and a value of each for every position.
    dense_columns: Vec<u32>,
    dense_values: Vec<f64>,
    rows: usize,
}

/// A query entry's way through its column, as the tiles go by.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    /// The entry's value.
    pub(super) value: f64,
    /// No posting that is still to come has a lower position.
    pub(super) next: u32,
    /// The postings still to come. For a dense column, `start` is its number and `end` is [`DENSE`].
    start: u32,
    end: u32,
}

/// A column's part of one tile.
pub(super) enum Run<'a> {
    /// A value for each row.
    Dense(&'a [f64]),
    /// The positions and the values of the postings from this tile on.
    Sparse(&'a [u32], &'a [f64]),
}

impl Postings {
    /// The start of a column, if it has postings.
    #[inline(always)]
    pub(super) fn cursor(&self, column: usize, value: f64) -> Option<Cursor> {
        let cursor = Cursor { value, next: 0, start: self.starts[column], end: self.starts[column + 1] };
        if cursor.start < cursor.end {
            return Some(Cursor { next: self.positions[cursor.start as usize], ..cursor });
        }
        let number = self.dense_columns.binary_search(&(column as u32)).ok()?;
        Some(Cursor { start: number as u32, end: DENSE, ..cursor })
    }

    /// Moves a cursor up to a tile, and says whether its column may have postings there.
    #[inline(always)]
    pub(super) fn reaches(&self, cursor: &mut Cursor, tile: &Range<usize>) -> bool {
        let first = tile.start;
        if (cursor.next as usize) < first && cursor.end != DENSE {
            let positions = &self.positions[cursor.start as usize..cursor.end as usize];
            self.advance(cursor, positions.partition_point(|&position| (position as usize) < first));
        }
        (cursor.next as usize) < tile.end
    }

    /// What lies ahead of a cursor that [reaches](Self::reaches) a tile.
    #[inline(always)]
    pub(super) fn run(&self, cursor: &Cursor, tile: &Range<usize>) -> Run<'_> {
        if cursor.end == DENSE {
            let column = &self.dense_values[cursor.start as usize * self.rows..][..self.rows];
            return Run::Dense(&column[tile.clone()]);
        }
        let (positions, values) = self.ahead(cursor);
        Run::Sparse(positions, values)
    }

    /// The positions and the values that lie ahead of the cursor of a sparse column.
    #[inline(always)]
    pub(super) fn ahead(&self, cursor: &Cursor) -> (&[u32], &[f64]) {
        let ahead = cursor.start as usize..cursor.end as usize;
        (&self.positions[ahead.clone()], &self.values[ahead])
    }

    /// Asks for the next postings of a cursor ahead of their use.
    #[inline(always)]
    pub(super) fn prefetch(&self, cursor: &Cursor) {
        if cursor.end != DENSE {
            let ahead = cursor.start as usize..cursor.end as usize;
            scratch::prefetch_start(&self.positions[ahead.clone()], 2);
            scratch::prefetch_start(&self.values[ahead], 4);
        }
    }

    /// Asks for the first postings of a column ahead of their use.
    #[inline(always)]
    pub(super) fn prefetch_column(&self, column: usize) {
        let start = self.starts[column] as usize;
        scratch::prefetch_start(&self.positions[start..], 1);
        scratch::prefetch_start(&self.values[start..], 2);
    }

    /// Moves the cursor of a sparse column past some postings.
    #[inline(always)]
    pub(super) fn advance(&self, cursor: &mut Cursor, postings: usize) {
        cursor.start += postings as u32;
        cursor.next =
            if cursor.start < cursor.end { self.positions[cursor.start as usize] } else { u32::MAX };
    }

    /// The postings that lie ahead of some cursors. A dense column has one for every row.
    pub(super) fn remaining(&self, cursors: &[Cursor]) -> usize {
        let of = |cursor: &Cursor| {
            if cursor.end == DENSE { self.rows } else { (cursor.end - cursor.start) as usize }
        };
        cursors.iter().map(of).sum()
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn has_dense_columns(&self) -> bool {
        !self.dense_columns.is_empty()
    }

    pub(super) fn bytes(&self) -> usize {
        let words = self.starts.len() + self.positions.len() + self.dense_columns.len();
        words * size_of::<u32>() + (self.values.len() + self.dense_values.len()) * size_of::<f64>()
    }

    /// Makes room for the postings. `counts` says how many each thread's rows have in each column,
    /// and becomes the place of the first of them. With a value for `absent`, full columns are dense.
    pub(super) fn allocate(counts: &mut [Vec<u32>], rows: usize, absent: Option<f64>) -> Result<Self> {
        let columns = counts[0].len();
        let total = |column| counts.iter().filter_map(|counts| counts.get(column)).sum::<u32>();
        let mut starts = host::tabulate(columns + 1, total)?;
        let mut dense_columns = Vec::new();
        let mut next = 0;
        for (column, start) in (0..).zip(&mut starts) {
            let count = std::mem::replace(start, next);
            if absent.is_some() && count as usize * 16 >= rows * DENSE_SIXTEENTHS {
                scratch::push(&mut dense_columns, column)?;
            } else {
                next += count;
            }
        }

        into_places(counts, &starts)?;
        for places in counts {
            (DENSE..).zip(&dense_columns).for_each(|(mark, &column)| places[column as usize] = mark);
        }
        let mut dense_values = host::for_overwrite(dense_columns.len() * rows)?;
        dense_values.par_chunks_mut(GRAIN).for_each(|values| values.fill(absent.unwrap_or_default()));
        let positions = host::for_overwrite(next as usize)?;
        let values = host::for_overwrite(next as usize)?;
        Ok(Self { starts, positions, values, dense_columns, dense_values, rows })
    }

    pub(super) fn writer(&mut self) -> PostingsWriter<'_> {
        PostingsWriter {
            positions: SharedSlice::new(&mut self.positions),
            values: SharedSlice::new(&mut self.values),
            dense_values: SharedSlice::new(&mut self.dense_values),
            rows: self.rows,
        }
    }
}

/// Lets threads fill the postings side by side.
pub(super) struct PostingsWriter<'a> {
    positions: SharedSlice<'a, u32>,
    values: SharedSlice<'a, f64>,
    dense_values: SharedSlice<'a, f64>,
    rows: usize,
}

impl PostingsWriter<'_> {
    /// Adds a posting at the thread's next place for its column, and moves that place on.
    ///
    /// # Safety
    ///
    /// The place comes from [`Postings::allocate`], the thread adds no more postings to a column than
    /// it counted, and no other thread has this position.
    #[inline(always)]
    pub(super) unsafe fn add(&self, place: &mut u32, position: usize, value: f64) {
        // SAFETY: by the caller's promise, the place or the position is this thread's alone.
        unsafe {
            if *place & DENSE != 0 {
                self.dense_values.write((*place - DENSE) as usize * self.rows + position, value);
            } else {
                self.positions.write(*place as usize, position as u32);
                self.values.write(*place as usize, value);
                *place += 1;
            }
        }
    }
}

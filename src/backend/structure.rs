//! Sorting entries and changing formats: a few primitives, and the algorithms written once on them.

use std::ops::Range;

use crate::data::compressed::Compressed;
use crate::data::coo::Triplets;
use crate::data::operand::{Operand, Storage};
use crate::data::pattern::Pattern;
use crate::data::view::{DenseView, DenseViewMut};
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Scalar;

pub(crate) type Indices = Buffer<u32>;

/// Keys in rising order, and the position that each came from.
pub(crate) struct Sorted {
    pub(crate) keys: Indices,
    pub(crate) order: Indices,
}

/// Coordinates in canonical order, and how values that went with the given ones follow them.
pub(crate) struct Canonical {
    pub(crate) rows: Indices,
    pub(crate) cols: Indices,
    /// The position that each entry came from, then where each run of duplicates starts.
    pub(crate) moves: Option<(Indices, Indices)>,
}

pub(crate) trait Structure {
    /// The numbers from 0 up to `count`, which is at most 2^31.
    fn sequence(&self, count: usize) -> Result<Indices>;

    /// The row of each entry. The offsets rise from 0 to `entries`.
    fn expand(&self, offsets: &Indices, entries: usize) -> Result<Indices>;

    /// The offsets of `count` rows, from the sorted row of each entry.
    fn compress(&self, rows: &Indices, count: usize) -> Result<Indices>;

    /// The same offsets, less `amount` each, modulo 2^32.
    fn shift_down(&self, offsets: Indices, amount: usize) -> Result<Indices>;

    /// A stable sort of keys that are below `bound`.
    fn sort(&self, keys: &Indices, bound: usize) -> Result<Sorted>;

    /// Whether the coordinates strictly rise.
    fn is_canonical(&self, rows: &Indices, cols: &Indices) -> Result<bool>;

    /// Where each run of equal coordinates starts, and then their count.
    fn find_runs(&self, rows: &Indices, cols: &Indices) -> Result<Indices>;

    /// The items at positions that are in range.
    fn gather_indices(&self, items: &Indices, positions: &Indices) -> Result<Indices>;

    /// The values at positions that are in range.
    fn gather<T: Scalar>(&self, values: &Buffer<T>, positions: &Indices) -> Result<Buffer<T>>;

    /// The sum of each run, from left to right.
    fn sum_runs<T: Scalar>(&self, values: &Buffer<T>, starts: &Indices) -> Result<Buffer<T>>;

    /// Writes values to distinct cells that are in range.
    fn scatter<T: Scalar>(
        &self,
        rows: &Indices,
        cols: &Indices,
        values: &Buffer<T>,
        to: DenseViewMut<T>,
    ) -> Result<()>;

    /// Copies between views of one shape.
    fn copy_matrix<T: Scalar>(&self, from: DenseView<T>, to: DenseViewMut<T>) -> Result<()>;

    /// The pattern of a Kronecker product that is within the limits of size, and for each of its entries that of `a`
    /// and that of `b`.
    fn kronecker(&self, a: &Pattern, b: &Pattern) -> Result<(Pattern, [Indices; 2])>;

    /// The same indices, plus `amount` each.
    fn shift_up(&self, indices: Indices, amount: usize) -> Result<Indices> {
        self.shift_down(indices, amount.wrapping_neg())
    }

    /// The entries at positions that are in range.
    fn gather_entries<T: Scalar>(
        &self,
        rows: &Indices,
        cols: &Indices,
        values: &Buffer<T>,
        positions: &Indices,
    ) -> Result<Triplets<T>> {
        Ok(Triplets {
            rows: self.gather_indices(rows, positions)?,
            cols: self.gather_indices(cols, positions)?,
            values: self.gather(values, positions)?,
        })
    }

    /// Sorts coordinates that are in range, and keeps one of each.
    fn canonical_coordinates(
        &self,
        shape: (usize, usize),
        rows: Indices,
        cols: Indices,
    ) -> Result<Canonical> {
        if self.is_canonical(&rows, &cols)? {
            return Ok(Canonical { rows, cols, moves: None });
        }
        let by_col = self.sort(&cols, shape.1)?;
        let by_row = self.sort(&self.gather_indices(&rows, &by_col.order)?, shape.0)?;
        let order = self.gather_indices(&by_col.order, &by_row.order)?;
        let mut rows = by_row.keys;
        let mut cols = self.gather_indices(&by_col.keys, &by_row.order)?;

        let starts = self.find_runs(&rows, &cols)?;
        if starts.len() <= order.len() {
            let firsts = starts.slice(0..starts.len() - 1)?;
            (rows, cols) = (self.gather_indices(&rows, &firsts)?, self.gather_indices(&cols, &firsts)?);
        }
        Ok(Canonical { rows, cols, moves: Some((order, starts)) })
    }

    /// Sorts entries that are in range, and sums duplicates in the order given.
    fn canonical_triplets<T: Scalar>(
        &self,
        shape: (usize, usize),
        given: Triplets<T>,
    ) -> Result<Triplets<T>> {
        let Canonical { rows, cols, moves } = self.canonical_coordinates(shape, given.rows, given.cols)?;
        let mut values = given.values;
        if let Some((order, starts)) = moves {
            values = self.gather(&values, &order)?;
            if rows.len() < values.len() {
                values = self.sum_runs(&values, &starts)?;
            }
        }
        Ok(Triplets { rows, cols, values })
    }

    /// The entries of the transpose, from entries in canonical order and their column count.
    fn transpose_entries<T: Scalar>(
        &self,
        rows: &Indices,
        cols: &Indices,
        values: &Buffer<T>,
        width: usize,
    ) -> Result<Triplets<T>> {
        let Sorted { keys, order } = self.sort(cols, width)?;
        Ok(Triplets {
            rows: keys,
            cols: self.gather_indices(rows, &order)?,
            values: self.gather(values, &order)?,
        })
    }

    /// Compresses entries that are in canonical order.
    fn compress_entries<T: Scalar>(
        &self,
        shape: (usize, usize),
        entries: Triplets<T>,
    ) -> Result<Compressed<T>> {
        let offsets = self.compress(&entries.rows, shape.0)?;
        Ok(Compressed::new(Pattern::from_canonical(shape.1, offsets, entries.cols), entries.values))
    }

    /// Compresses entries that are in range, in any order, and sums duplicates in the order given.
    fn compress_triplets<T: Scalar>(
        &self,
        shape: (usize, usize),
        given: Triplets<T>,
    ) -> Result<Compressed<T>> {
        self.compress_entries(shape, self.canonical_triplets(shape, given)?)
    }

    /// As [`compress_triplets`](Self::compress_triplets), for entries that come row by row, from these offsets.
    fn sort_rows<T: Scalar>(
        &self,
        shape: (usize, usize),
        (offsets, cols, values): (Indices, Indices, Buffer<T>),
    ) -> Result<Compressed<T>> {
        self.compress_triplets(shape, Triplets { rows: self.expand(&offsets, cols.len())?, cols, values })
    }

    /// The set of some coordinates that are in range, and for each of them its entry in that set.
    /// There is no list if they were canonical already.
    fn pattern_of(
        &self,
        shape: (usize, usize),
        rows: Indices,
        cols: Indices,
    ) -> Result<(Pattern, Option<Indices>)> {
        let Canonical { rows, cols, moves } = self.canonical_coordinates(shape, rows, cols)?;
        let entries = moves.map(|(order, starts)| {
            self.gather_indices(&self.expand(&starts, order.len())?, &self.sort(&order, order.len())?.order)
        });
        Ok((Pattern::from_canonical(shape.1, self.compress(&rows, shape.0)?, cols), entries.transpose()?))
    }

    /// The row of each entry of a pattern.
    fn rows_of(&self, pattern: &Pattern) -> Result<Indices> {
        self.expand(pattern.offsets(), pattern.nnz())
    }

    /// A copy of some rows that are in range, and the positions that their entries had.
    fn slice_pattern(&self, pattern: &Pattern, rows: Range<usize>) -> Result<(Pattern, Range<usize>)> {
        let entries = pattern.entries_of(rows.clone())?;
        let offsets = self.shift_down(pattern.offsets().slice(rows.start..rows.end + 1)?, entries.start)?;
        Ok((
            Pattern::from_canonical(pattern.cols(), offsets, pattern.indices().slice(entries.clone())?),
            entries,
        ))
    }

    /// A copy of some rows that are in range.
    fn slice_rows<T: Scalar>(&self, matrix: &Compressed<T>, rows: Range<usize>) -> Result<Compressed<T>> {
        let (pattern, entries) = self.slice_pattern(&matrix.pattern, rows)?;
        Ok(Compressed::new(pattern, matrix.values.slice(entries)?))
    }

    /// The storage of the transpose.
    fn transpose<T: Scalar>(&self, matrix: &Compressed<T>) -> Result<Compressed<T>> {
        let pattern = &matrix.pattern;
        let (rows, cols) = matrix.pattern.shape();
        let entries =
            self.transpose_entries(&self.rows_of(pattern)?, pattern.indices(), &matrix.values, cols)?;
        self.compress_entries((cols, rows), entries)
    }

    /// The operand held by rows, but not conjugated. It shares the arrays if they are that already.
    fn by_rows<T: Scalar>(&self, operand: Operand<T>) -> Result<Compressed<T>> {
        let entries = match (operand.storage, operand.transposed) {
            (Storage::Compressed(matrix), false) => return Ok(matrix.clone()),
            (Storage::Compressed(matrix), true) => return self.transpose(matrix),
            (Storage::Coo(matrix), false) => matrix.entries.to_device(&matrix.device())?,
            (Storage::Coo(matrix), true) => {
                let Triplets { rows, cols, values } = &*matrix.entries;
                self.transpose_entries(rows, cols, values, matrix.shape().1)?
            }
        };
        self.compress_entries(operand.shape(), entries)
    }
}

/// How many bits the keys below `bound` have.
pub(super) fn key_bits(bound: usize) -> u32 {
    usize::BITS - bound.saturating_sub(1).leading_zeros()
}

/// The offsets of rows of these lengths. `check` gets their sum, and must refuse one past 32 bits.
pub(crate) fn offsets_of(
    lengths: impl ExactSizeIterator<Item = usize>,
    check: impl FnOnce(usize) -> Result<()>,
) -> Result<Vec<u32>> {
    let mut offsets = host::with_capacity(lengths.len() + 1)?;
    let mut total = 0;
    offsets.push(0);
    for length in lengths {
        total += length;
        offsets.push(total as u32);
    }
    check(total).map(|()| offsets)
}

/// Refuses more entries than a matrix may have.
pub(crate) fn check_entries(count: usize) -> Result<()> {
    check_size("the number of entries", count)
}

//! Choosing some of the entries of a matrix or a vector. Each primitive returns their positions.

use std::ops::RangeInclusive;

use super::multiplication::PatternMask;
use super::structure::{Indices, Structure};
use crate::data::compressed::Compressed;
use crate::data::coo::Triplets;
use crate::data::operand::Storage;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::scalar::Scalar;

/// Which entries to keep.
pub(crate) enum EntryFilter<'a> {
    Nonzeros,
    /// Those whose column less their row is in this range.
    Band(RangeInclusive<i32>),
    /// Those that a mask of the matrix's shape allows.
    Masked(PatternMask<'a>),
    /// Those at these positions, which are in range and strictly rise.
    At(&'a Indices),
}

/// The keys that a sorted list holds.
pub(crate) struct Found {
    /// The position of each among the keys, rising.
    pub(crate) positions: Indices,
    /// The position of each in the list.
    pub(crate) places: Indices,
}

pub(crate) trait Selection: Structure {
    /// Of at most 2^31 - 1 values, those that are not 0.
    fn find_nonzeros<T: Scalar>(&self, values: &Buffer<T>) -> Result<Indices>;

    /// The entries whose column less their row is in the band.
    fn find_band(&self, rows: &Indices, cols: &Indices, band: RangeInclusive<i32>) -> Result<Indices>;

    /// Looks each key up in a list that strictly rises.
    fn find_among(&self, keys: &Indices, list: &Indices) -> Result<Found>;

    /// The cells that a mask allows, which are all in its range, and their entries in it. With a complement, those
    /// entries mean nothing.
    fn find_cells(&self, rows: &Indices, cols: &Indices, mask: PatternMask) -> Result<Found>;

    /// The offsets of a matrix of the chosen rows, which are in range, and then their entries.
    /// Refuses more entries than a matrix may have.
    fn find_rows(&self, pattern: &Pattern, chosen: &Indices) -> Result<(Indices, Indices)>;

    /// A matrix of the chosen rows, which are in range.
    fn select_rows<T: Scalar>(&self, matrix: &Compressed<T>, chosen: &Indices) -> Result<Compressed<T>> {
        let (offsets, positions) = self.find_rows(&matrix.pattern, chosen)?;
        let indices = self.gather_indices(matrix.pattern.indices(), &positions)?;
        let pattern = Pattern::from_canonical(matrix.pattern.cols(), offsets, indices);
        Ok(Compressed::new(pattern, self.gather(&matrix.values, &positions)?))
    }

    /// Lends `job` the row of each entry.
    fn with_rows<T: Scalar, O>(
        &self,
        storage: Storage<T>,
        job: impl FnOnce(&Indices) -> Result<O>,
    ) -> Result<O> {
        match storage {
            Storage::Compressed(matrix) => job(&self.rows_of(&matrix.pattern)?),
            Storage::Coo(matrix) => job(&matrix.entries.rows),
        }
    }

    /// The entries that are kept, still in canonical order.
    fn filter<T: Scalar>(&self, storage: Storage<T>, keep: EntryFilter) -> Result<Triplets<T>> {
        self.with_rows(storage, |rows| {
            let take = |kept: &Indices| self.gather_entries(rows, storage.cols(), storage.values(), kept);
            match keep {
                EntryFilter::Nonzeros => take(&self.find_nonzeros(storage.values())?),
                EntryFilter::Band(band) => take(&self.find_band(rows, storage.cols(), band)?),
                EntryFilter::Masked(mask) => take(&self.find_cells(rows, storage.cols(), mask)?.positions),
                EntryFilter::At(kept) => take(kept),
            }
        })
    }
}

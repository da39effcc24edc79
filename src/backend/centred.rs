//! Takes a large common value, such as a year or a date, off the columns that hold one.
//!
//! Beside such a value, the rest of a row is lost in the rounding of an index's sums, and every pair
//! would have to be recomputed. For a metric that a shift leaves alone, any engine can work on the
//! centred rows instead.
//!
//! A column is centred only if every row has a value within a quarter of the centre, so the corpus's
//! subtraction is exact (Sterbenz's lemma). So is a query's, unless it is over half the centre away; it
//! then differs from every row by at least half of what is left, and one rounding changes little.

use std::sync::Arc;

use super::dispatch;
use super::distances::{Corpus, Distances, Request};
use super::engine::Engine;
use super::selection::{Found, Selection};
use super::structure::Structure;
use super::values::{Elementwise, Map};
use crate::algebra::number::Real;
use crate::data::compressed::Compressed;
use crate::data::coo::Triplets;
use crate::data::host::HostCompressed;
use crate::data::neighbors::Neighbors;
use crate::data::vector::SparseVector;
use crate::error::{Result, check_size};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;

/// A corpus with fewer rows is quick even if every pair is recomputed.
const FEWEST_ROWS: usize = 256;

/// Columns are picked from this many rows in the middle of the corpus, if they have no more entries
/// than [`SAMPLED_ENTRIES`].
const SAMPLED_ROWS: usize = 16;
const SAMPLED_ENTRIES: usize = 1 << 20;

/// No value of the corpus is further from its centre than this share of it. The sample must keep
/// within half of that.
const SPREAD: f64 = 0.25;

/// Centring is worth a copy of the values if it divides the squared norms by this.
const SHRINKAGE: f64 = 16.0;

/// Taking a larger centre from a query's value could overflow `f32`, and so could a smaller one's inverse.
const LARGEST_CENTRE: f64 = 1e30;

/// Some columns, rising, and what to add to each: the negative of its centre.
pub(crate) struct Shift<T> {
    columns: Vec<u32>,
    amounts: Vec<T>,
}

impl<T: Real> Shift<T> {
    /// A shift that helps the corpus, if there is one, and the corpus once shifted.
    pub(crate) fn find(corpus: &Corpus<T>) -> Result<Option<(Self, Corpus<T>)>> {
        let matrix = &corpus.rows;
        let rows = matrix.pattern.rows();
        let allowed =
            corpus.measure.estimator.as_ref().is_some_and(|estimator| estimator.layout().shift_free);
        let affordable = matrix.pattern.nnz() / rows.max(1) * SAMPLED_ROWS <= SAMPLED_ENTRIES;
        if !allowed || !affordable || rows < FEWEST_ROWS || matrix.pattern.nnz() < rows {
            return Ok(None);
        }
        let Some(shift) = Self::suggested_by(&matrix.read_rows(rows / 2..rows / 2 + SAMPLED_ROWS)?)? else {
            return Ok(None);
        };
        dispatch!(matrix.device(), |backend| {
            let found = shift.entries(backend, matrix)?;
            if !shift.has_every_cell(matrix, &found) {
                return Ok(None);
            }
            let rows = shift.add_to_values(backend, matrix, &found)?;
            if !shift.stays_near(backend, &rows, &found)? {
                return Ok(None);
            }
            log::debug!("{} columns are centred, as they hold a large common value", shift.columns.len());
            Ok(Some((shift, Corpus { rows, measure: corpus.measure.clone() })))
        })
    }

    /// The centres are values of the sample's first row.
    fn suggested_by(sample: &HostCompressed<T>) -> Result<Option<Self>> {
        let entries = |row: usize| sample.offsets[row]..sample.offsets[row + 1];
        let value_at = |row: usize, column: u32| -> f64 {
            let found = sample.indices[entries(row)].binary_search(&column);
            found.map_or(0.0, |at| sample.values[entries(row).start + at].into())
        };
        let length = entries(0).len();
        let mut shift = Self { columns: host::with_capacity(length)?, amounts: host::with_capacity(length)? };
        for (&column, &stored) in sample.indices.iter().zip(&sample.values).take(length) {
            let centre: f64 = stored.into();
            let is_near = |row| (value_at(row, column) - centre).abs() <= centre.abs() * SPREAD / 2.0;
            if (1.0 / LARGEST_CENTRE..=LARGEST_CENTRE).contains(&centre.abs())
                && (1..SAMPLED_ROWS).all(is_near)
            {
                shift.columns.push(column);
                shift.amounts.push(-stored);
            }
        }
        let amount = |column| shift.columns.binary_search(column).map_or(0.0, |at| shift.amounts[at].into());
        let before: f64 = sample.values.iter().map(|&value| value.into().powi(2)).sum();
        let shifted =
            sample.indices.iter().zip(&sample.values).map(|(column, &value)| value.into() + amount(column));
        let after: f64 = shifted.map(|value| value.powi(2)).sum();
        Ok((!shift.columns.is_empty() && before > SHRINKAGE * after).then_some(shift))
    }

    /// The entries of a matrix that lie in the shifted columns.
    fn entries(&self, backend: &impl Selection, matrix: &Compressed<T>) -> Result<Found> {
        backend.find_among(matrix.pattern.indices(), &Buffer::from_slice(&matrix.device(), &self.columns)?)
    }

    fn has_every_cell(&self, matrix: &Compressed<T>, found: &Found) -> bool {
        found.positions.len() == matrix.pattern.rows() * self.columns.len()
    }

    /// Shifts a matrix that stores every cell of the columns. The result shares its pattern.
    fn add_to_values(
        &self,
        backend: &(impl Selection + Elementwise),
        matrix: &Compressed<T>,
        found: &Found,
    ) -> Result<Compressed<T>> {
        let device = matrix.device();
        let amounts = backend.gather(&Buffer::from_slice(&device, &self.amounts)?, &found.places)?;
        let change =
            SparseVector::from_canonical(matrix.values.len(), found.positions.to_device(&device)?, amounts);
        let mut values = matrix.values.to_device(&device)?;
        backend.scatter_vector(Some(T::one()), &change, &mut values)?;
        Ok(Compressed::new(matrix.pattern.clone(), Arc::new(values)))
    }

    /// Shifts any matrix, by giving each row one more entry for each column and summing duplicates.
    fn add_entries(&self, backend: &impl Structure, matrix: &Compressed<T>) -> Result<Compressed<T>> {
        let width = self.columns.len();
        let added = matrix.pattern.rows() * width;
        check_size("the number of entries of the centred queries", matrix.pattern.nnz() + added)?;
        let entries = Triplets {
            rows: extended(&backend.rows_of(&matrix.pattern)?, added, |at| (at / width) as u32)?,
            cols: extended(matrix.pattern.indices(), added, |at| self.columns[at % width])?,
            values: extended(&matrix.values, added, |at| self.amounts[at % width])?,
        };
        backend.compress_triplets(matrix.pattern.shape(), entries)
    }

    /// Whether what is left of each shifted entry is within [`SPREAD`] of its centre.
    fn stays_near(
        &self,
        backend: &(impl Selection + Elementwise + Distances),
        shifted: &Compressed<T>,
        found: &Found,
    ) -> Result<bool> {
        let left = backend.gather(&shifted.values, &found.positions)?;
        for sign in [T::one(), -T::one()] {
            let inverses = host::tabulate(self.amounts.len(), |at| sign / self.amounts[at])?;
            let factors = Buffer::from_vec(&shifted.device(), inverses)?;
            let shares = backend.map(&left, Map::ScaleBy { factors: &factors, indices: &found.places })?;
            if backend.first_invalid(&shares, -SPREAD)?.is_some() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn apply(&self, queries: &Compressed<T>) -> Result<Compressed<T>> {
        dispatch!(queries.device(), |backend| {
            let found = self.entries(backend, queries)?;
            match self.has_every_cell(queries, &found) {
                true => self.add_to_values(backend, queries, &found),
                false => self.add_entries(backend, queries),
            }
        })
    }
}

/// An array, and then `item(0), item(1), ...`.
fn extended<I: bytemuck::Pod + Send>(
    items: &Buffer<I>,
    more: usize,
    item: impl Fn(usize) -> I + Sync + Send,
) -> Result<Buffer<I>> {
    let device = items.device();
    let mut whole = Buffer::for_overwrite(&device, items.len() + more)?;
    whole.write(0, items)?;
    whole.write(items.len(), &Buffer::from_vec(&device, host::tabulate(more, item)?)?)?;
    Ok(whole)
}

/// An engine of a shifted corpus, which shifts its queries alike.
pub(crate) struct CentredEngine<T> {
    pub(crate) shift: Shift<T>,
    pub(crate) engine: Box<dyn Engine<T>>,
    /// The entries of the corpus, whose shifted values the engine keeps.
    pub(crate) entries: usize,
}

impl<T: Real> Engine<T> for CentredEngine<T> {
    fn bytes(&self) -> usize {
        self.engine.bytes() + self.entries * size_of::<T>()
    }

    fn bytes_to_come(&self) -> usize {
        self.engine.bytes_to_come()
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let mut request = *request;
        if let Some(overlap) = &mut request.filter.overlap {
            overlap.is_shifted = true;
        }
        self.engine.search(&self.shift.apply(queries)?, &request)
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        self.engine.distances(&self.shift.apply(queries)?)
    }
}

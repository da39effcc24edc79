//! Distances between the rows of two matrices: all pairs, or chosen ones.

use std::sync::Arc;

use super::construct::checked_coordinates;
use super::precompiled::precompiled;
use crate::algebra::measure::Measure;
use crate::algebra::metric::IntoMetric;
use crate::algebra::number::Real;
use crate::backend::centred::{CentredEngine, Shift};
use crate::backend::dispatch;
use crate::backend::distances::{Corpus, Distances, Purpose};
use crate::backend::engine::{Choice, Engine, Engines};
use crate::backend::selection::Selection;
use crate::backend::structure::Structure;
use crate::backend::values::Elementwise;
use crate::data::compressed::{Compressed, Csr};
use crate::data::dense::DenseMatrix;
use crate::data::pattern::Pattern;
use crate::data::vector::{DenseVector, SparseVector};
use crate::data::view::DenseViewMut;
use crate::error::{Error, Result, check_shapes};
use crate::runtime::buffer::Buffer;
use crate::runtime::host;
use crate::scalar::Index;

/// An index costs about as much to build as this many queries cost without one.
const QUERIES_THAT_REPAY_AN_INDEX: usize = 3;

/// The rows of a sample are the bits of a `u64`.
const SAMPLED_ROWS: usize = u64::BITS as usize;

/// If a share `s` of the pairs have a finite divergence, counting columns leaves `s` of the rows to
/// recompute, and a bound from the terms about `100 / s` rows. They meet here for 100,000 rows.
const PAIRS_PER_COVERED_PAIR: usize = 32;

impl<T: Real> Csr<T> {
    /// The distance from each row of this matrix, the queries, to each row of `corpus`.
    ///
    /// A NaN or an infinity in either is an error. If both are the same matrix, each row is at distance 0 from
    /// itself, even one with no direction under `cosine` or `correlation`. To take a large result in blocks of
    /// rows, use [`NeighborIndex::distance_blocks`](crate::NeighborIndex::distance_blocks).
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric};
    ///
    /// // 3 .
    /// // . 4
    /// let rows = Csr::from_triplets(&Device::auto(), (2, 2), &[0, 1], &[0, 1], &[3.0f32, 4.0])?;
    /// assert_eq!(rows.distances(&rows, Metric::Euclidean)?.to_vec()?, [0.0, 5.0, 5.0, 0.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn distances(&self, corpus: &Self, metric: impl IntoMetric) -> Result<DenseMatrix<T>> {
        let corpus = Corpus::for_queries("distances", self, corpus, metric)?;
        let choice =
            if self.shape().0 >= QUERIES_THAT_REPAY_AN_INDEX { Choice::Auto } else { Choice::Direct };
        let shape = (self.shape().0, corpus.rows.pattern.rows());
        if shape.0 == 0 || shape.1 == 0 {
            return DenseMatrix::zeros(&self.device(), shape);
        }
        let cells = corpus.engine(Purpose::AllDistances, choice)?.distances(&self.0)?;
        let mut distances = DenseMatrix::from_rows(shape, cells);
        if corpus.needs_zero_diagonal(&self.0) {
            zero_diagonal(distances.view_mut())?;
        }
        Ok(distances)
    }

    /// The distances of chosen pairs only: cell `(i, j)` of `pairs` asks for that from row `i` of
    /// this matrix to row `j` of `corpus`. The result shares the pattern, and keeps zero distances.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, Pattern};
    ///
    /// let device = Device::auto();
    /// let rows = Csr::from_triplets(&device, (2, 2), &[0, 1], &[0, 1], &[3.0f32, 4.0])?;
    /// let pairs = Pattern::from_coordinates(&device, (2, 2), &[0, 1], &[1, 1])?;
    /// assert_eq!(rows.distances_at(&rows, &pairs, Metric::Manhattan)?.to_host()?.values(), [7.0, 0.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn distances_at(&self, corpus: &Self, pairs: &Pattern, metric: impl IntoMetric) -> Result<Self> {
        let device = self.device();
        let all = (self.shape().0, corpus.shape().0);
        device.check_same("distances_at", &pairs.device())?;
        let rule = "the pattern needs a row for each query and a column for each row of the corpus";
        check_shapes("distances_at", pairs.shape(), all, pairs.shape() == all, rule)?;
        let corpus = Corpus::for_queries("distances_at", self, corpus, metric)?;
        Ok(Self(Compressed::new(pairs.clone(), corpus.chosen_distances(&self.0, pairs)?)))
    }

    /// The distances of a list of pairs, in its order: item `n` is that from row `rows[n]` of this
    /// matrix to row `corpus_rows[n]` of `corpus`. A pair may come more than once.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric};
    ///
    /// let rows = Csr::from_triplets(&Device::auto(), (2, 2), &[0, 1], &[0, 1], &[3.0f32, 4.0])?;
    /// let found = rows.pair_distances(&rows, &[1, 0], &[0, 0], Metric::Chebyshev)?;
    /// assert_eq!(found.to_vec()?, [4.0, 0.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn pair_distances<I: Index>(
        &self,
        corpus: &Self,
        rows: &[I],
        corpus_rows: &[I],
        metric: impl IntoMetric,
    ) -> Result<DenseVector<T>> {
        let device = self.device();
        let all = (self.shape().0, corpus.shape().0);
        let corpus = Corpus::for_queries("pair_distances", self, corpus, metric)?;
        let (rows, partners) = checked_coordinates(&device, all, rows, corpus_rows)?;
        dispatch!(device, |backend| {
            let (pairs, entries) = backend.pattern_of(all, rows, partners)?;
            let distances = corpus.chosen_distances(&self.0, &pairs)?;
            let values = match entries {
                Some(entries) => backend.gather(&distances, &entries)?,
                None => distances,
            };
            Ok(DenseVector { values })
        })
    }
}

impl<T: Real> Corpus<T> {
    /// Checks the rows against the metric.
    pub(crate) fn new(rows: &Csr<T>, metric: impl IntoMetric) -> Result<Self> {
        let measure = metric.into_measure(size_of::<T>() == size_of::<f32>())?;
        check_values(rows, &measure, "the corpus", 0)?;
        Ok(Self { rows: rows.0.clone(), measure })
    }

    fn for_queries(
        operation: &'static str,
        queries: &Csr<T>,
        rows: &Csr<T>,
        metric: impl IntoMetric,
    ) -> Result<Self> {
        let corpus = Self::new(rows, metric)?;
        queries.device().check_same(operation, &rows.device())?;
        check_columns(operation, queries.shape(), rows.shape())?;
        if !Arc::ptr_eq(&queries.0.values, &rows.0.values) {
            check_values(queries, &corpus.measure, "the queries", 0)?;
        }
        Ok(corpus)
    }

    pub(crate) fn engine(&self, purpose: Purpose, choice: Choice) -> Result<Box<dyn Engine<T>>> {
        precompiled!(build_engine: fn(&Corpus<T>, Purpose, Choice) -> Result<Box<dyn Engine<T>>>)(
            self, purpose, choice,
        )
    }

    /// As [`Distances::pair_distances`].
    pub(super) fn pair_distances(&self, queries: &Compressed<T>, pairs: &Pattern) -> Result<Buffer<T>> {
        precompiled!(compute_pairs: fn(&Corpus<T>, &Compressed<T>, &Pattern) -> Result<Buffer<T>>)(
            self, queries, pairs,
        )
    }

    /// The distances of some pairs, of which a row and itself may be one.
    fn chosen_distances(&self, queries: &Compressed<T>, pairs: &Pattern) -> Result<Buffer<T>> {
        let mut distances = self.pair_distances(queries, pairs)?;
        if self.needs_zero_diagonal(queries) {
            dispatch!(pairs.device(), |backend| {
                let own = backend.find_band(&backend.rows_of(pairs)?, pairs.indices(), 0..=0)?;
                let zeros = Buffer::zeros(&pairs.device(), own.len())?;
                backend.scatter_vector(
                    None,
                    &SparseVector::from_canonical(pairs.nnz(), own, zeros),
                    &mut distances,
                )
            })?;
        }
        Ok(distances)
    }

    /// Whether the queries are these very rows, and the metric's formula may put one at a distance from itself.
    fn needs_zero_diagonal(&self, queries: &Compressed<T>) -> bool {
        self.measure.hints.needs_direction && Arc::ptr_eq(&queries.values, &self.rows.values)
    }

    /// Whether the corpus is over half dense, and in a sample one row often has all columns of another.
    fn has_full_rows(&self) -> Result<bool> {
        let (rows, columns) = self.rows.pattern.shape();
        if self.rows.pattern.nnz() <= rows * columns / 2 {
            return Ok(false);
        }
        let count = rows.min(SAMPLED_ROWS);
        let first = (rows - count) / 2;
        let sample = self.rows.read_rows(first..first + count)?;
        let mut holders = host::zeros::<u64>(columns)?;
        let nonzero_columns = |row: usize| {
            let entries = sample.offsets()[row]..sample.offsets()[row + 1];
            entries.filter(|&at| !sample.values()[at].is_zero()).map(|at| sample.indices()[at] as usize)
        };
        for row in 0..count {
            nonzero_columns(row).for_each(|column| holders[column] |= 1 << row);
        }
        let covering = |row: usize| {
            let others = (u64::MAX >> (SAMPLED_ROWS - count)) & !(1 << row);
            nonzero_columns(row).fold(others, |rows, column| rows & holders[column]).count_ones() as usize
        };
        Ok((0..count).map(covering).sum::<usize>() * PAIRS_PER_COVERED_PAIR >= count * (count - 1))
    }
}

fn build_engine<T: Real>(given: &Corpus<T>, purpose: Purpose, choice: Choice) -> Result<Box<dyn Engine<T>>> {
    let choice = if given.rows.pattern.rows() == 0 { Choice::Direct } else { choice };
    let mut corpus = given.clone();
    if let Some(measure) = &given.measure.for_full_rows
        && given.has_full_rows()?
    {
        log::debug!("{} is bounded from its terms, as rows often have each other's columns", measure.name);
        corpus.measure = measure.clone();
    }
    let build = |corpus: &Corpus<T>| {
        dispatch!(given.rows.device(), |backend| backend.engine(corpus, purpose, choice))
    };
    if choice == Choice::Auto
        && let Some((shift, shifted)) = Shift::find(&corpus)?
    {
        return Ok(Box::new(CentredEngine {
            shift,
            engine: build(&shifted)?,
            entries: given.rows.pattern.nnz(),
        }));
    }
    build(&corpus)
}

fn compute_pairs<T: Real>(corpus: &Corpus<T>, queries: &Compressed<T>, pairs: &Pattern) -> Result<Buffer<T>> {
    dispatch!(pairs.device(), |backend| backend.pair_distances(queries, corpus, pairs))
}

pub(super) fn zero_diagonal<T: Real>(square: DenseViewMut<T>) -> Result<()> {
    let (device, count) = (square.device(), square.shape().0);
    dispatch!(device, |backend| {
        let diagonal = backend.sequence(count)?;
        backend.scatter(&diagonal, &diagonal, &Buffer::zeros(&device, count)?, square)
    })
}

pub(super) fn check_columns(
    operation: &'static str,
    queries: (usize, usize),
    corpus: (usize, usize),
) -> Result<()> {
    let rule = "the queries and the corpus need the same number of columns";
    check_shapes(operation, queries, corpus, queries.1 == corpus.1, rule)
}

/// Refuses the first value that the measure cannot take. Messages give the first row `first_row`.
pub(super) fn check_values<T: Real>(
    matrix: &Csr<T>,
    measure: &Measure,
    operand: &'static str,
    first_row: usize,
) -> Result<()> {
    check_range(matrix, &measure.name, measure.nonnegative, operand, first_row)
}

/// Refuses, in the name of a metric or a weighting, the first value that is not finite or not `nonnegative`.
pub(super) fn check_range<T: Real>(
    matrix: &Csr<T>,
    name: &str,
    nonnegative: bool,
    operand: &'static str,
    first_row: usize,
) -> Result<()> {
    let values = &matrix.0.values;
    let floor = if nonnegative { 0.0 } else { f64::NEG_INFINITY };
    let Some(entry) = dispatch!(matrix.device(), |backend| backend.first_invalid(values, floor))? else {
        return Ok(());
    };
    let (row, column) = matrix.pattern().cell_of(entry)?;
    Err(Error::InvalidValue {
        metric: name.into(),
        operand,
        row: first_row.saturating_add(row),
        column,
        value: values.item(entry)?.into(),
    })
}

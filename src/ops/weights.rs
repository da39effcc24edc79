//! Fitting a weighting on a corpus, and applying it to any rows.
//!
//! All work on entries runs on the device, through the operations of `entries.rs`. The host keeps only what
//! was learned: a count for each column in use, and two totals. Those add up over blocks of rows.

use std::sync::{Arc, OnceLock};

use super::distances::check_range;
use crate::algebra::number::Real;
use crate::algebra::weighting::{Brevity, Log1p, Presence, Saturation, Weighting};
use crate::backend::compaction::is_mostly_empty;
use crate::backend::dispatch;
use crate::backend::selection::Selection;
use crate::backend::structure::Structure;
use crate::backend::values::{Elementwise, Map, Norm};
use crate::data::compressed::Csr;
use crate::data::debug_summary;
use crate::data::vector::{DenseVector, SparseVector};
use crate::error::{Result, check_shapes, check_size, ensure};
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::runtime::host;

/// A [`Weighting`] that was fitted on a corpus.
///
/// To search, hand it to [`IndexOptions::weights`](crate::IndexOptions::weights), which weighs the corpus and the
/// queries each as they should be. By hand, that is:
///
/// ```
/// use sparring::{Csr, Device, NeighborIndex, Search, Weighting};
///
/// // Every document has the first word, so that one says little.
/// let device = Device::auto();
/// let (rows, cols) = ([0, 1, 1, 2, 3], [0, 0, 1, 0, 0]);
/// let counts = Csr::from_triplets(&device, (4, 2), &rows, &cols, &[1.0f32, 1.0, 3.0, 1.0, 1.0])?;
/// let query = Csr::from_triplets(&device, (1, 2), &[0, 0], &[0, 1], &[3.0, 2.0])?;
///
/// for weighting in [Weighting::TfIdf, Weighting::BM25] {
///     let weights = weighting.fit(&counts)?;
///     let index = NeighborIndex::new(&weights.apply(&counts)?, weighting.metric())?;
///     let found = index.search(&weights.apply_to_queries(&query)?, &Search::nearest(1))?;
///     assert_eq!(found.to_host()?.ids(0), [1]);
/// }
/// # Ok::<(), sparring::Error>(())
/// ```
///
/// Its memory follows the columns that the corpus uses, however many it has. Clones share it.
#[derive(Clone)]
pub struct Weights<T> {
    pub(crate) fit: Arc<Fit>,
    idf: Arc<Idf<T>>,
}

/// What a weighting has learned from a corpus.
#[derive(Debug)]
pub(crate) struct Fit {
    pub(crate) weighting: Weighting,
    /// The corpus's rows and, if the weighting learns, its columns.
    shape: (usize, usize),
    total: f64,
    /// Each column in use, rising, and how many rows are not 0 there.
    used: Vec<(usize, u64)>,
    /// The same for all columns, once they were asked for.
    frequencies: OnceLock<Vec<u64>>,
}

/// The factors of the columns, on the device.
enum Idf<T> {
    OfAll(DenseVector<T>),
    /// For a corpus that uses few of a great many columns.
    OfUsed(SparseVector<T>),
}

debug_summary!([T: Real] Weights<T>: weighting, rows, device);

impl Weighting {
    /// Learns from a corpus what this weighting needs. The result is on the corpus's device.
    /// [`Weights`] has an example.
    ///
    /// A NaN or an infinity is an error that names its place, and so is a negative count for BM25 or log1p.
    pub fn fit<T: Real>(self, corpus: &Csr<T>) -> Result<Weights<T>> {
        Weights::of(&corpus.device(), Fit::new(self, (0, corpus.shape().1), 0.0, Vec::new())?.after(corpus)?)
    }
}

impl Fit {
    fn new(
        weighting: Weighting,
        (rows, columns): (usize, usize),
        total: f64,
        used: Vec<(usize, u64)>,
    ) -> Result<Arc<Self>> {
        weighting.check()?;
        check_size("the number of columns", columns)?;
        let shape = (rows, if weighting.learns() { columns } else { 0 });
        ensure!(total.is_finite() && total >= 0.0, "{weighting}: the counts of the corpus add up to {total}");
        let most = used.iter().map(|&(_, frequency)| frequency).max().unwrap_or(0);
        ensure!(most <= rows as u64, "{weighting}: a column is in {most} rows, but the corpus has {rows}");
        ensure!(
            used.is_sorted_by(|a, b| a.0 < b.0) && used.last().is_none_or(|last| last.0 < shape.1),
            "{weighting}: the columns in use must strictly rise, and stay below {}",
            shape.1
        );
        Ok(Arc::new(Self { weighting, shape, total, used, frequencies: OnceLock::new() }))
    }

    /// What would have been learned if the corpus had had `more` rows.
    fn after<T: Real>(&self, more: &Csr<T>) -> Result<Arc<Self>> {
        self.check(more, "the corpus", self.shape.0)?;
        let new = if self.weighting.learns() { count_columns(more)? } else { Vec::new() };
        let mut used = host::with_capacity(self.used.len() + new.len())?;
        used.extend(self.used.iter().copied().chain(new));
        used.sort_by_key(|&(column, _)| column);
        used.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            earlier.1 = earlier.1.saturating_add(if is_same { later.1 } else { 0 });
            is_same
        });
        let mut total = self.total;
        if let Weighting::Bm25 { .. } = self.weighting {
            total += more.row_sums()?.to_vec()?.into_iter().map(Into::<f64>::into).sum::<f64>();
        }
        Self::new(self.weighting, (self.shape.0.saturating_add(more.shape().0), self.shape.1), total, used)
    }

    /// Messages give the first row of the counts the number `first_row`.
    fn check<T: Real>(&self, counts: &Csr<T>, operand: &'static str, first_row: usize) -> Result<()> {
        self.check_columns(counts.shape())?;
        check_range(
            counts,
            &self.weighting.to_string(),
            self.weighting.refuses_negatives(),
            operand,
            first_row,
        )
    }

    fn check_columns(&self, shape: (usize, usize)) -> Result<()> {
        let rule = "the rows need as many columns as the corpus that the weights were fitted on";
        check_shapes("weights", shape, self.shape, !self.weighting.learns() || shape.1 == self.shape.1, rule)
    }

    fn idf<T: Real>(&self, frequency: u64) -> T {
        T::constant(self.weighting.idf(self.shape.0 as f64, frequency as f64))
    }
}

impl<T: Real> Weights<T> {
    /// Weights from what others have learned: their [`rows`](Self::rows), [`total`](Self::total) and
    /// [`frequencies`](Self::frequencies). Store those to keep weights, or add them up to join the weights of
    /// several shards.
    ///
    /// ```
    /// # use sparring::{Csr, Device, Weighting, Weights};
    /// # let device = Device::auto();
    /// let counts = Csr::from_triplets(&device, (2, 3), &[0, 1, 1], &[0, 0, 2], &[1.0f32, 4.0, 2.0])?;
    /// let fitted = Weighting::BM25.fit(&counts)?;
    /// assert_eq!((fitted.rows(), fitted.total(), fitted.frequencies()), (2, 7.0, &[2, 0, 1][..]));
    ///
    /// let again = Weights::from_statistics(&device, Weighting::BM25, 2, 7.0, vec![2, 0, 1])?;
    /// assert_eq!(again.apply(&counts)?.to_host()?, fitted.apply(&counts)?.to_host()?);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn from_statistics(
        device: &Device,
        weighting: Weighting,
        rows: usize,
        total: f64,
        frequencies: Vec<u64>,
    ) -> Result<Self> {
        let mut used = host::with_capacity(frequencies.len())?;
        used.extend(frequencies.iter().copied().enumerate().filter(|&(_, frequency)| frequency > 0));
        Self::from_used_columns(device, weighting, (rows, frequencies.len()), total, used)
    }

    /// As [`from_statistics`](Self::from_statistics), from the corpus's rows and columns and its
    /// [`used_columns`](Self::used_columns).
    pub fn from_used_columns(
        device: &Device,
        weighting: Weighting,
        shape: (usize, usize),
        total: f64,
        used: Vec<(usize, u64)>,
    ) -> Result<Self> {
        Self::of(device, Fit::new(weighting, shape, total, used)?)
    }

    pub(crate) fn of(device: &Device, fit: Arc<Fit>) -> Result<Self> {
        let (columns, used) = (fit.shape.1, &fit.used);
        let idf = if is_mostly_empty(columns, used.len()) {
            let indices = Buffer::from_vec(device, host::tabulate(used.len(), |at| used[at].0 as u32)?)?;
            let factors = Buffer::from_vec(device, host::tabulate(used.len(), |at| fit.idf(used[at].1))?)?;
            Idf::OfUsed(SparseVector::from_canonical(columns, indices, factors))
        } else {
            let unused = fit.idf(0);
            let mut factors = host::tabulate(columns, |_| unused)?;
            used.iter().for_each(|&(column, frequency)| factors[column] = fit.idf(frequency));
            Idf::OfAll(DenseVector { values: Buffer::from_vec(device, factors)? })
        };
        Ok(Self { fit, idf: Arc::new(idf) })
    }

    /// Learns from more rows, on any device, as if they had been in the corpus. That is how to fit a corpus
    /// in blocks. Rows that were weighed before keep their old weights.
    ///
    /// ```
    /// # use sparring::{Csr, Device, Weighting};
    /// let block = Csr::from_triplets(&Device::auto(), (2, 3), &[0, 1], &[0, 2], &[1.0f32, 4.0])?;
    /// let mut weights = Weighting::TfIdf.fit(&block)?;
    /// weights.update(&block)?;
    /// assert_eq!((weights.rows(), weights.frequencies()), (4, &[2, 0, 2][..]));
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn update(&mut self, more: &Csr<T>) -> Result<()> {
        *self = Self::of(&self.device(), self.fit.after(more)?)?;
        Ok(())
    }

    /// The weights of some counts as rows of the corpus, in the same cells: a stored zero stays one.
    /// [`Weights`] has an example.
    pub fn apply(&self, counts: &Csr<T>) -> Result<Csr<T>> {
        self.weigh(counts, "the rows to weigh", 0)
    }

    /// The weights of some counts as queries. Under BM25 those are the counts themselves, as the corpus's
    /// weights already hold each column's factor. Otherwise they are as by [`apply`](Self::apply).
    pub fn apply_to_queries(&self, counts: &Csr<T>) -> Result<Csr<T>> {
        self.weigh_queries(counts, 0)
    }

    pub(crate) fn weigh_queries(&self, counts: &Csr<T>, first_row: usize) -> Result<Csr<T>> {
        if self.weighting().weighs_queries() {
            return self.weigh(counts, "the queries", first_row);
        }
        self.fit.check(counts, "the queries", first_row).map(|()| counts.clone())
    }

    pub(crate) fn weigh(&self, counts: &Csr<T>, operand: &'static str, first_row: usize) -> Result<Csr<T>> {
        self.device().check_same("weights", &counts.device())?;
        self.fit.check(counts, operand, first_row)?;
        match self.weighting() {
            Weighting::TfIdf => self.scaled_by_idf(counts)?.normalized_rows(Norm::L2),
            Weighting::Bm25 { k1, b } => {
                let brevity = Brevity { b, mean: self.total() / self.rows().max(1) as f64 };
                let lengths = counts.row_sums()?.values;
                let values = dispatch!(self.device(), |backend| backend.map_by(&lengths, &brevity))?;
                self.scaled_by_idf(&counts.scaled_rows(&DenseVector { values })?.map(Saturation { k1 })?)
            }
            Weighting::Log1p => counts.map(Log1p),
            Weighting::Binary => counts.map(Presence),
        }
    }

    fn scaled_by_idf(&self, rows: &Csr<T>) -> Result<Csr<T>> {
        let idf = match &*self.idf {
            Idf::OfAll(idf) => return rows.scaled_columns(idf),
            Idf::OfUsed(idf) => idf,
        };
        dispatch!(self.device(), |backend| {
            let found = backend.find_among(rows.pattern().indices(), &idf.indices)?;
            let known = backend.gather(&idf.values, &found.places)?;
            let mut factors = backend.filled(rows.nnz(), self.fit.idf(0))?;
            backend.scatter_vector(
                None,
                &SparseVector::from_canonical(rows.nnz(), found.positions, known),
                &mut factors,
            )?;
            rows.0.map(Map::Times(&factors)).map(Csr)
        })
    }

    /// The weighting that was fitted.
    pub fn weighting(&self) -> Weighting {
        self.fit.weighting
    }

    /// The number of rows of the corpus.
    pub fn rows(&self) -> usize {
        self.fit.shape.0
    }

    /// The number of columns of the corpus. It is 0 for log1p and binary, which take rows of any width.
    pub fn columns(&self) -> usize {
        self.fit.shape.1
    }

    /// For BM25, the sum of all counts of the corpus. The others do not need it, and have 0.
    pub fn total(&self) -> f64 {
        self.fit.total
    }

    /// Each column that the corpus uses, rising, and how many of its rows are not 0 there.
    pub fn used_columns(&self) -> &[(usize, u64)] {
        &self.fit.used
    }

    /// For each of the [columns](Self::columns), how many rows of the corpus are not 0 there. The first call takes
    /// 8 bytes for each, so among a great many prefer [`used_columns`](Self::used_columns).
    pub fn frequencies(&self) -> &[u64] {
        self.fit.frequencies.get_or_init(|| {
            let mut frequencies = vec![0; self.columns()];
            self.fit.used.iter().for_each(|&(column, frequency)| frequencies[column] = frequency);
            frequencies
        })
    }

    /// Where rows are weighed.
    pub fn device(&self) -> Device {
        match &*self.idf {
            Idf::OfAll(idf) => idf.device(),
            Idf::OfUsed(idf) => idf.device(),
        }
    }

    /// The same weights on a device.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if self.device() == *device { Ok(self.clone()) } else { Self::of(device, self.fit.clone()) }
    }

    /// The same weights, unless they cannot weigh rows of this many columns.
    pub(crate) fn for_columns(self, columns: usize) -> Result<Self> {
        self.fit.check_columns((0, columns)).map(|()| self)
    }

    /// The weights of a corpus that has more columns, all empty.
    pub(crate) fn widened(&self, columns: usize) -> Result<Self> {
        if columns == self.columns() {
            return Ok(self.clone());
        }
        let used = host::copy(self.used_columns())?;
        Self::from_used_columns(&self.device(), self.weighting(), (self.rows(), columns), self.total(), used)
    }
}

/// Each column that has a nonzero, rising, and their number. Unlike a sum of ones in `f32`, it is exact.
fn count_columns<T: Real>(counts: &Csr<T>) -> Result<Vec<(usize, u64)>> {
    let nonzeros = counts.without_zeros()?;
    dispatch!(counts.device(), |backend| {
        let sorted = backend.sort(nonzeros.pattern().indices(), counts.shape().1)?.keys;
        let mut firsts = backend.find_runs(&sorted, &sorted)?;
        let ends = firsts.to_vec()?;
        firsts.truncate(ends.len() - 1);
        let columns = backend.gather_indices(&sorted, &firsts)?.to_vec()?;
        host::tabulate(columns.len(), |at| (columns[at] as usize, (ends[at + 1] - ends[at]).into()))
    })
}

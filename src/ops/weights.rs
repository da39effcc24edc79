//! Fitting a weighting on a corpus, and applying it to any rows.
//!
//! All work on entries runs on the device, through the operations of `entries.rs`. The host keeps only what
//! was learned: a count for each column, and two totals. Those add up over blocks of rows.

use std::sync::Arc;

use super::distances::check_range;
use crate::algebra::number::Real;
use crate::algebra::weighting::{Brevity, Log1p, Presence, Saturation, Weighting};
use crate::backend::dispatch;
use crate::backend::structure::Structure;
use crate::backend::values::{Elementwise, Norm};
use crate::data::compressed::Csr;
use crate::data::debug_summary;
use crate::data::vector::DenseVector;
use crate::error::{Result, check_shapes, check_size, ensure};
use crate::runtime::device::Device;
use crate::runtime::host;

/// A [`Weighting`] that was fitted on a corpus. It weighs that corpus and any queries alike.
///
/// ```
/// use sparring::{Csr, Device, Metric, NeighborIndex, Search, Weighting};
///
/// // Every document has the first word, so that one says little.
/// let device = Device::auto();
/// let (rows, cols) = ([0, 1, 1, 2, 3], [0, 0, 1, 0, 0]);
/// let counts = Csr::from_triplets(&device, (4, 2), &rows, &cols, &[1.0f32, 1.0, 3.0, 1.0, 1.0])?;
/// let query = Csr::from_triplets(&device, (1, 2), &[0, 0], &[0, 1], &[3.0, 2.0])?;
///
/// let weights = Weighting::TfIdf.fit(&counts)?;
/// let index = NeighborIndex::new(&weights.apply(&counts)?, Metric::Cosine)?;
/// let found = index.search(&weights.apply(&query)?, &Search::nearest(1))?;
/// assert_eq!(found.to_host()?.ids(0), [1]);
/// # Ok::<(), sparring::Error>(())
/// ```
///
/// TF-IDF and BM25 take 8 bytes of host memory and one value on the device for each column, which clones share.
#[derive(Clone)]
pub struct Weights<T> {
    weighting: Weighting,
    rows: usize,
    total: f64,
    frequencies: Arc<Vec<u64>>,
    /// The factor of each column.
    idf: Arc<DenseVector<T>>,
}

debug_summary!([T: Real] Weights<T>: weighting, rows, device);

impl Weighting {
    /// Learns from a corpus what this weighting needs. The result is on the corpus's device.
    /// [`Weights`] has an example.
    ///
    /// A NaN or an infinity is an error that names its place, and so is a negative count for BM25 or log1p.
    pub fn fit<T: Real>(self, corpus: &Csr<T>) -> Result<Weights<T>> {
        self.check()?;
        let frequencies = host::zeros(if self.learns() { corpus.shape().1 } else { 0 })?;
        Weights::after(self, &corpus.device(), (0, 0.0, frequencies), corpus)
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
        weighting.check()?;
        check_size("the number of columns", frequencies.len())?;
        ensure!(total.is_finite() && total >= 0.0, "{weighting}: the counts of the corpus add up to {total}");
        let most = frequencies.iter().copied().max().unwrap_or(0);
        ensure!(most <= rows as u64, "{weighting}: a column is in {most} rows, but the corpus has {rows}");
        let idf = |column: usize| T::constant(weighting.idf(rows as f64, frequencies[column] as f64));
        let idf = Arc::new(DenseVector::new(device, &host::tabulate(frequencies.len(), idf)?)?);
        Ok(Self { weighting, rows, total, frequencies: Arc::new(frequencies), idf })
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
        self.check_columns(more)?;
        let learned = (self.rows, self.total, host::copy(&self.frequencies)?);
        *self = Self::after(self.weighting, &self.device(), learned, more)?;
        Ok(())
    }

    /// The weights of some counts, in the same cells: a stored zero stays one. [`Weights`] has an example.
    pub fn apply(&self, counts: &Csr<T>) -> Result<Csr<T>> {
        self.device().check_same("weights", &counts.device())?;
        self.check_columns(counts)?;
        check_counts(self.weighting, counts, "the rows to weigh", 0)?;
        match self.weighting {
            Weighting::TfIdf => counts.scaled_columns(&self.idf)?.normalized_rows(Norm::L2),
            Weighting::Bm25 { k1, b } => {
                let brevity = Brevity { b, mean: self.total / self.rows.max(1) as f64 };
                let lengths = counts.row_sums()?.values;
                let values = dispatch!(self.device(), |backend| backend.map_by(&lengths, &brevity))?;
                counts.scaled_rows(&DenseVector { values })?.map(Saturation { k1 })?.scaled_columns(&self.idf)
            }
            Weighting::Log1p => counts.map(Log1p),
            Weighting::Binary => counts.map(Presence),
        }
    }

    /// The weighting that was fitted.
    pub fn weighting(&self) -> Weighting {
        self.weighting
    }

    /// The number of rows of the corpus.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// For BM25, the sum of all counts of the corpus. The others do not need it, and have 0.
    pub fn total(&self) -> f64 {
        self.total
    }

    /// For each column, how many rows of the corpus are not 0 there. It is empty for log1p and binary, which
    /// take rows of any width.
    pub fn frequencies(&self) -> &[u64] {
        &self.frequencies
    }

    /// Where rows are weighed.
    pub fn device(&self) -> Device {
        self.idf.device()
    }

    /// The same weights on a device.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if self.device() == *device {
            return Ok(self.clone());
        }
        Ok(Self { idf: Arc::new(self.idf.to_device(device)?), ..self.clone() })
    }

    /// The weights of a corpus that has these statistics, once it has `more` rows.
    fn after(
        weighting: Weighting,
        device: &Device,
        (rows, mut total, mut frequencies): (usize, f64, Vec<u64>),
        more: &Csr<T>,
    ) -> Result<Self> {
        check_counts(weighting, more, "the corpus", rows)?;
        if weighting.learns() {
            for (frequency, ends) in frequencies.iter_mut().zip(column_offsets(more)?.windows(2)) {
                *frequency = frequency.saturating_add((ends[1] - ends[0]).into());
            }
        }
        if let Weighting::Bm25 { .. } = weighting {
            total += more.row_sums()?.to_vec()?.into_iter().map(Into::<f64>::into).sum::<f64>();
        }
        Self::from_statistics(device, weighting, rows.saturating_add(more.shape().0), total, frequencies)
    }

    fn check_columns(&self, counts: &Csr<T>) -> Result<()> {
        let corpus = (self.rows, self.frequencies.len());
        let fit = !self.weighting.learns() || counts.shape().1 == corpus.1;
        let rule = "the rows need as many columns as the corpus that the weights were fitted on";
        check_shapes("weights", counts.shape(), corpus, fit, rule)
    }
}

fn check_counts<T: Real>(
    weighting: Weighting,
    counts: &Csr<T>,
    operand: &'static str,
    first_row: usize,
) -> Result<()> {
    check_range(counts, &weighting.to_string(), weighting.refuses_negatives(), operand, first_row)
}

/// The offsets that the nonzeros would have by columns. Unlike a sum of ones in `f32`, they count exactly.
fn column_offsets<T: Real>(counts: &Csr<T>) -> Result<Vec<u32>> {
    let columns = counts.shape().1;
    let nonzeros = counts.without_zeros()?;
    dispatch!(counts.device(), |backend| {
        backend.compress(&backend.sort(nonzeros.pattern().indices(), columns)?.keys, columns)
    })?
    .to_vec()
}

//! Where an index lives, how much memory it may take there, and how it weighs its rows.

use std::sync::Arc;

use super::neighbor_index::NeighborIndex;
use super::placement::Budget;
use super::segment::Setup;
use crate::algebra::metric::IntoMetric;
use crate::algebra::number::Real;
use crate::algebra::weighting::Weighting;
use crate::backend::engine::Choice;
use crate::data::compressed::Csr;
use crate::error::{Result, check_size, ensure};
use crate::ops::precompiled::precompiled;
use crate::ops::weights::{Fit, Weights};
use crate::runtime::device::Device;

/// A smaller limit is surely a mistake of units, and would make a segment of every few rows.
const SMALLEST_LIMIT: usize = 1 << 20;

/// Makes a [`NeighborIndex`] that starts empty, takes its rows from the CPU, has a memory limit, or has weights.
///
/// ```
/// use sparring::{Csr, Device, IndexOptions, Metric};
///
/// let mut index = IndexOptions::new(&Device::auto()).memory_limit(2 << 30).empty(3, Metric::Cosine)?;
/// for column in [0, 2] {
///     index.add(&Csr::from_triplets(&Device::cpu(), (1, 3), &[0], &[column], &[1.0f32])?)?;
/// }
/// assert_eq!(index.shape(), (2, 3));
/// # Ok::<(), sparring::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct IndexOptions {
    device: Device,
    memory_limit: Option<usize>,
    is_lazy: bool,
    pub(crate) fit: Option<Arc<Fit>>,
}

impl IndexOptions {
    /// For an index on this device.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), memory_limit: None, is_lazy: false, fit: None }
    }

    /// The most bytes of the device's memory that the index's rows and postings may take, from 1 MiB up. Rows
    /// that do not fit wait in host memory without postings, and each search loads them a segment at a time.
    /// Queries, results and the scratch of a search or an update are not counted.
    ///
    /// On a GPU, the default is three quarters of what it has free whenever the index changes. On the CPU there
    /// is no default, and a limit saves only the memory of the postings.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Builds the postings only when a search first needs them. That saves their time and memory in an index that
    /// is only saved or [joined](NeighborIndex::pairs), since a join builds lists of its own.
    pub fn lazy(self) -> Self {
        Self { is_lazy: true, ..self }
    }

    /// Has the index take counts, and weigh them itself: its rows [as a corpus](Weights::apply), and its queries
    /// [as queries](Weights::apply_to_queries). The weights are saved with it, and learn nothing from rows that
    /// are added. [`NeighborIndex::weighted`] is the short way.
    pub fn weights<T: Real>(self, weights: &Weights<T>) -> Self {
        Self { fit: Some(weights.fit.clone()), ..self }
    }

    /// An index of these rows, which are on the index's device or on the CPU.
    pub fn build<T: Real>(&self, corpus: &Csr<T>, metric: impl IntoMetric) -> Result<NeighborIndex<T>> {
        let mut index = self.empty(corpus.shape().1, metric)?;
        index.add(corpus).map(|_| index)
    }

    /// An index without rows, to [`add`](NeighborIndex::add) blocks of them to.
    pub fn empty<T: Real>(&self, columns: usize, metric: impl IntoMetric) -> Result<NeighborIndex<T>> {
        check_size("the number of columns", columns)?;
        if let Some(limit) = self.memory_limit {
            ensure!(limit >= SMALLEST_LIMIT, "the memory limit is {limit} bytes, but must be at least 1 MiB");
        }
        let built_in = metric.built_in();
        let measure = metric.into_measure(size_of::<T>() == size_of::<f32>())?;
        Ok(NeighborIndex {
            setup: Setup {
                device: self.device.clone(),
                measure,
                choice: Choice::Auto,
                is_lazy: self.is_lazy,
                forced_join: None,
                width: columns,
            },
            budget: Budget::new(&self.device, self.memory_limit),
            metric: built_in,
            weights: precompiled!(weights_of: fn(&IndexOptions, usize) -> Result<Option<Weights<T>>>)(
                self, columns,
            )?,
            #[cfg(feature = "io")]
            is_zero_based: None,
            shape: (0, columns),
            segments: Vec::new(),
            removed: None,
        })
    }
}

fn weights_of<T: Real>(options: &IndexOptions, columns: usize) -> Result<Option<Weights<T>>> {
    options.fit.clone().map(|fit| Weights::of(&options.device, fit)?.for_columns(columns)).transpose()
}

impl<T: Real> NeighborIndex<T> {
    /// Builds the index on the corpus's device. It shares the corpus's arrays. [`IndexOptions`] has other
    /// ways to make one.
    pub fn new(corpus: &Csr<T>, metric: impl IntoMetric) -> Result<Self> {
        IndexOptions::new(&corpus.device()).build(corpus, metric)
    }

    /// An index of counts that fits a weighting on them, and ranks by that weighting's
    /// [metric](Weighting::metric). Give it counts as queries too.
    ///
    /// ```
    /// use sparring::{Csr, Device, NeighborIndex, Search, Weighting};
    ///
    /// // Every document has the first word, so that one says little.
    /// let device = Device::auto();
    /// let counts = Csr::from_triplets(&device, (3, 2), &[0, 1, 1, 2], &[0, 0, 1, 0], &[4.0f32, 1.0, 1.0, 1.0])?;
    /// let query = Csr::from_triplets(&device, (1, 2), &[0, 0], &[0, 1], &[1.0, 1.0])?;
    ///
    /// let index = NeighborIndex::weighted(&counts, Weighting::BM25)?;
    /// assert_eq!(index.search(&query, &Search::nearest(2))?.to_host()?.ids(0), [1, 0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn weighted(counts: &Csr<T>, weighting: Weighting) -> Result<Self> {
        IndexOptions::new(&counts.device()).weights(&weighting.fit(counts)?).build(counts, weighting.metric())
    }

    #[cfg(test)]
    pub(crate) fn with_engine(corpus: &Csr<T>, metric: impl IntoMetric, choice: Choice) -> Result<Self> {
        let mut index = IndexOptions::new(&corpus.device()).empty(corpus.shape().1, metric)?;
        index.setup.choice = choice;
        index.add(corpus).map(|_| index)
    }
}

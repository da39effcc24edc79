//! Where an index lives, and how much memory it may take there.

use super::neighbor_index::NeighborIndex;
use super::placement::Budget;
use super::segment::Setup;
use crate::algebra::metric::IntoMetric;
use crate::algebra::number::Real;
use crate::backend::engine::Choice;
use crate::data::compressed::Csr;
use crate::error::{Result, check_size, ensure};
use crate::runtime::device::Device;

/// A smaller limit is surely a mistake of units, and would make a segment of every few rows.
const SMALLEST_LIMIT: usize = 1 << 20;

/// Makes a [`NeighborIndex`] that starts empty, takes its rows from the CPU, or has a memory limit.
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
}

impl IndexOptions {
    /// For an index on this device.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), memory_limit: None }
    }

    /// The most bytes of a GPU's memory that the index's rows and postings may take, from 1 MiB up.
    /// What does not fit waits in host memory, and is searched in turns. Queries, results and the
    /// scratch of a search or an update are not counted.
    ///
    /// The default is three quarters of what the GPU has free whenever the index changes. On the CPU,
    /// the limit has no effect.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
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
            setup: Setup { device: self.device.clone(), measure, choice: Choice::Auto, width: columns },
            budget: Budget::new(&self.device, self.memory_limit),
            metric: built_in,
            shape: (0, columns),
            segments: Vec::new(),
            removed: None,
        })
    }
}

impl<T: Real> NeighborIndex<T> {
    /// Builds the index on the corpus's device. It shares the corpus's arrays. [`IndexOptions`] has other
    /// ways to make one.
    pub fn new(corpus: &Csr<T>, metric: impl IntoMetric) -> Result<Self> {
        IndexOptions::new(&corpus.device()).build(corpus, metric)
    }

    #[cfg(test)]
    pub(crate) fn with_engine(corpus: &Csr<T>, metric: impl IntoMetric, choice: Choice) -> Result<Self> {
        let mut index = IndexOptions::new(&corpus.device()).empty(corpus.shape().1, metric)?;
        index.setup.choice = choice;
        index.add(corpus).map(|_| index)
    }
}

//! The index, and what it says of itself. `update.rs` changes it, and `query.rs` searches it.

use super::placement::Budget;
use super::segment::{Segment, Setup};
use crate::algebra::metric::Metric;
use crate::algebra::number::Real;
use crate::data::debug_summary;
use crate::data::row_numbers::Bitmap;
use crate::ops::weights::Weights;
use crate::runtime::device::Device;

/// The rows of a matrix, ready to be searched under one metric. Build it once, and search it many
/// times, from any thread.
///
/// Search is exact: rows that share no column with a query compete too. No queries x corpus matrix
/// is ever stored.
///
/// ```
/// use sparring::{Csr, Device, Metric, NeighborIndex, Search};
///
/// // Three points on a line: 1, 2 and 5.
/// let points = Csr::from_triplets(&Device::auto(), (3, 1), &[0, 1, 2], &[0; 3], &[1.0f32, 2.0, 5.0])?;
/// let index = NeighborIndex::new(&points, Metric::Manhattan)?;
///
/// let found = index.search(&points, &Search::nearest(2).exclude_self())?.to_host()?;
/// assert_eq!((found.ids(2), found.distances(2)), (&[1, 0][..], &[3.0, 4.0][..]));
///
/// let graph = index.search(&points, &Search::within(1.0))?.to_csr()?;
/// assert_eq!(graph.to_host()?.values(), [0.0, 1.0, 1.0, 0.0, 0.0]);
///
/// let last_row = index.distances(&points.slice_rows(2..3)?)?;
/// assert_eq!(last_row.to_vec()?, [4.0, 3.0, 0.0]);
/// # Ok::<(), sparring::Error>(())
/// ```
///
/// Rows can be [added](Self::add) and [removed](Self::remove). A row's number never changes and is never
/// used again. An index can issue 2^31 - 1 numbers, and hold any number of entries.
///
/// A clone is cheap, and is a snapshot: it shares the rows, and later changes to either index leave the
/// other alone. So threads can search clones while another thread updates.
#[derive(Clone)]
pub struct NeighborIndex<T> {
    pub(super) setup: Setup,
    pub(super) budget: Budget,
    pub(super) metric: Option<Metric>,
    /// On the index's device, and as wide as the index. The segments hold weighed rows.
    pub(super) weights: Option<Weights<T>>,
    /// Whether the LIBSVM files that the rows came from count their columns from 0. It is only kept, to be saved.
    #[cfg(feature = "io")]
    pub(crate) is_zero_based: Option<bool>,
    pub(super) shape: (usize, usize),
    /// In the order of their rows' numbers. Each has a row that was not removed.
    pub(super) segments: Vec<Segment<T>>,
    /// It holds each removed row that a segment still has. Absent if there is none.
    pub(super) removed: Option<Bitmap>,
}

debug_summary!([T: Real] NeighborIndex<T>: shape, live_rows, device, memory_bytes);

impl<T: Real> NeighborIndex<T> {
    /// Rows and columns of the corpus. The rows count every number that was issued, removed ones too.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The number of rows that were added and not removed.
    pub fn live_rows(&self) -> usize {
        self.segments.iter().map(Segment::live).sum()
    }

    /// Whether the row with this number was added and not removed.
    pub fn contains(&self, row: usize) -> bool {
        u32::try_from(row).is_ok_and(|number| self.segment_of(number).is_some())
    }

    /// The metric, unless it is a [`Formula`](crate::Formula) of your own.
    pub fn metric(&self) -> Option<Metric> {
        self.metric
    }

    /// The weights that it applies to new rows and to queries, if it was [given any](crate::IndexOptions::weights).
    pub fn weights(&self) -> Option<&Weights<T>> {
        self.weights.as_ref()
    }

    /// The distance that ranks last: infinity or, under a similarity, its negative.
    pub fn worst_distance(&self) -> T {
        T::constant(if self.setup.measure.similarity { f64::NEG_INFINITY } else { f64::INFINITY })
    }

    /// Where the index is searched.
    pub fn device(&self) -> Device {
        self.setup.device.clone()
    }

    /// The memory that the index takes on its device, beside the rows themselves.
    pub fn memory_bytes(&self) -> usize {
        let of_segment = |segment: &Segment<T>| {
            segment.engine().map_or(0, |engine| engine.bytes()) + segment.numbering().bytes()
        };
        let of_removals = self.removed.as_ref().map_or(0, |removed| removed.words().len() * size_of::<u32>());
        self.segments.iter().map(of_segment).sum::<usize>() + of_removals
    }

    /// The size of the rows that wait in host memory, as they are past the
    /// [memory limit](crate::IndexOptions::memory_limit). Each search loads them again.
    pub fn waiting_bytes(&self) -> usize {
        self.segments.iter().filter(|segment| segment.engine().is_none()).map(Segment::rows_bytes).sum()
    }

    /// Whether a row, given as a query, becomes what the index holds for it.
    pub(super) fn weighs_both_alike(&self) -> bool {
        self.weights.as_ref().is_none_or(|weights| weights.weighting().weighs_queries())
    }

    /// The position of the segment that has a row, unless the row was removed.
    pub(super) fn segment_of(&self, number: u32) -> Option<usize> {
        let at = self.segments.partition_point(|segment| segment.numbering().last() < number);
        let is_held = self.segments.get(at)?.numbering().find(number).is_some();
        let is_removed = self.removed.as_ref().is_some_and(|removed| removed.contains(number));
        (is_held && !is_removed).then_some(at)
    }
}

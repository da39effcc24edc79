//! The result of a search.

use std::iter;

use super::debug_summary;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::device::Device;
use crate::scalar::Scalar;

/// The row number that fills up a short list. As an `i32` it is -1.
pub(crate) const PADDING: u32 = u32::MAX;

/// A list, filled up to `k` items.
pub(crate) fn padded<I: Clone>(
    list: impl Iterator<Item = I>,
    k: usize,
    filler: I,
) -> impl Iterator<Item = I> {
    list.chain(iter::repeat(filler)).take(k)
}

/// For each query, its neighbors among the corpus's rows: nearest first, and equal distances by row
/// number. It stays on the device until [`to_host`](Self::to_host).
pub struct Neighbors<T> {
    /// Every id is below it.
    pub(crate) corpus_rows: usize,
    /// Query `q` has the items `offsets[q]..offsets[q + 1]`.
    pub(crate) offsets: Buffer<u32>,
    pub(crate) ids: Buffer<u32>,
    pub(crate) distances: Buffer<T>,
}

debug_summary!([T: Scalar] Neighbors<T>: len, total, device);

impl<T: Scalar> Neighbors<T> {
    /// An empty list for each of some queries, among some rows.
    pub(crate) fn none(device: &Device, (queries, corpus_rows): (usize, usize)) -> Result<Self> {
        let offsets = Buffer::zeros(device, queries + 1)?;
        Ok(Self {
            corpus_rows,
            offsets,
            ids: Buffer::zeros(device, 0)?,
            distances: Buffer::zeros(device, 0)?,
        })
    }

    /// Lists that may hold [`PADDING`].
    pub(crate) fn with_padding(offsets: Buffer<u32>, ids: Buffer<u32>, distances: Buffer<T>) -> Self {
        Self { corpus_rows: usize::MAX, offsets, ids, distances }
    }

    pub(crate) fn has_padding(&self) -> bool {
        self.corpus_rows == usize::MAX
    }

    /// The number of queries.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there were no queries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of neighbors of all queries together.
    pub fn total(&self) -> usize {
        self.ids.len()
    }

    /// Where the lists live.
    pub fn device(&self) -> Device {
        self.offsets.device()
    }

    /// Reads the lists back.
    pub fn to_host(&self) -> Result<HostNeighbors<T>> {
        Ok(HostNeighbors {
            offsets: self.offsets.to_vec()?,
            ids: self.ids.to_vec()?,
            distances: self.distances.to_vec()?,
        })
    }
}

/// [`Neighbors`] that were read back.
#[derive(Clone, Debug, PartialEq)]
pub struct HostNeighbors<T> {
    offsets: Vec<u32>,
    ids: Vec<u32>,
    distances: Vec<T>,
}

impl<T> HostNeighbors<T> {
    /// The number of queries.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Whether there were no queries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The row numbers of a query's neighbors. Like indexing, it panics past the last query.
    pub fn ids(&self, query: usize) -> &[u32] {
        &self.ids[self.offsets[query] as usize..self.offsets[query + 1] as usize]
    }

    /// The distances of a query's neighbors. Like indexing, it panics past the last query.
    pub fn distances(&self, query: usize) -> &[T] {
        &self.distances[self.offsets[query] as usize..self.offsets[query + 1] as usize]
    }

    /// The arrays: `(offsets, ids, distances)`. Query `q` has the items `offsets[q]..offsets[q + 1]`.
    pub fn into_parts(self) -> (Vec<usize>, Vec<u32>, Vec<T>) {
        (self.offsets.into_iter().map(|offset| offset as usize).collect(), self.ids, self.distances)
    }

    /// Each query's row numbers and distances.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u32], &[T])> {
        (0..self.len()).map(|query| (self.ids(query), self.distances(query)))
    }
}

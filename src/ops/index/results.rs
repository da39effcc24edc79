//! The lists of a search in other forms: as a graph, as arrays of one width, in part, or joined.

use crate::algebra::number::Real;
use crate::backend::dispatch;
use crate::backend::lists::Lists;
use crate::backend::stack;
use crate::backend::structure::{Indices, Structure};
use crate::data::compressed::{Compressed, Csr};
use crate::data::coo::Triplets;
use crate::data::neighbors::Neighbors;
use crate::data::pattern::Pattern;
use crate::error::{Result, check_size, ensure};

impl<T: Real> Neighbors<T> {
    /// The graph with a row for each query, a column for each row of the corpus, and an entry for
    /// each neighbor. Zero distances are stored. [`NeighborIndex`](crate::NeighborIndex) has an example.
    ///
    /// As in every [`Csr`], a row's entries are in order of column, not of distance.
    pub fn to_csr(&self) -> Result<Csr<T>> {
        ensure!(!self.has_padding(), "padded lists cannot be a graph");
        let device = self.device();
        let rows = dispatch!(device, |backend| backend.expand(&self.offsets, self.total()))?;
        let cols = self.ids.to_device(&device)?;
        let values = self.distances.to_device(&device)?;
        Compressed::from_entries((self.len(), self.corpus_rows), Triplets { rows, cols, values }).map(Csr)
    }

    /// The lists of a search for at most `k` rows, as arrays of queries by `k`. A short list is filled up with
    /// the row number `u32::MAX`, which is -1 as an `i32`, at the `worst` distance. If all lists are full, this
    /// costs nothing.
    ///
    /// ```
    /// use sparring::{Csr, Device, Metric, NeighborIndex, Search};
    ///
    /// let points = Csr::from_triplets(&Device::auto(), (2, 1), &[0, 1], &[0, 0], &[1.0f32, 5.0])?;
    /// let index = NeighborIndex::new(&points, Metric::Manhattan)?;
    /// let found = index.search(&points, &Search::nearest(2).radius(1.0))?;
    /// let table = found.padded(2, index.worst_distance())?.to_host()?;
    /// assert_eq!((table.ids(1), table.distances(1)), (&[1, u32::MAX][..], &[0.0, f32::INFINITY][..]));
    /// # Ok::<(), sparring::Error>(())
    /// ```
    pub fn padded(self, k: usize, worst: T) -> Result<Self> {
        let total = self.len().saturating_mul(k);
        check_size("the number of cells of padded lists", total)?;
        ensure!(k > 0 && self.total() <= total, "the lists are longer than k = {k}");
        if self.total() == total {
            Ok(self)
        } else {
            dispatch!(self.device(), |backend| backend.pad(&self, k, worst))
        }
    }

    /// The same lists with only the items at these rising positions.
    pub(super) fn items(&self, positions: &Indices) -> Result<Self> {
        dispatch!(self.device(), |backend| {
            let queries = backend.gather_indices(&backend.expand(&self.offsets, self.total())?, positions)?;
            Ok(Self {
                corpus_rows: self.corpus_rows,
                offsets: backend.compress(&queries, self.len())?,
                ids: backend.gather_indices(&self.ids, positions)?,
                distances: backend.gather(&self.distances, positions)?,
            })
        })
    }

    /// The lists of some blocks, one after another. There is a block, and they are within the limit of size.
    pub(super) fn joined(blocks: Vec<Self>) -> Result<Self> {
        let (device, corpus_rows) = (blocks[0].device(), blocks[0].corpus_rows);
        let as_matrix = |block: Self| {
            Compressed::new(Pattern::from_canonical(corpus_rows, block.offsets, block.ids), block.distances)
        };
        let blocks: Vec<_> = blocks.into_iter().map(as_matrix).collect();
        let all = dispatch!(device, |backend| stack::rows(backend, &blocks.iter().collect::<Vec<_>>()))?;
        drop(blocks);
        Ok(Self {
            corpus_rows,
            offsets: all.pattern.offsets().to_device(&device)?,
            ids: all.pattern.indices().to_device(&device)?,
            distances: all.values.to_device(&device)?,
        })
    }
}

//! The postings engine adds every product of a query with the corpus, through an inverted index.
//! Its kernels are `kernels/postings_*.cu`.

mod directory;
mod index;
mod jobs;
mod shape;

use std::ops::Range;
use std::sync::Arc;

use self::index::Index;
use self::jobs::Jobs;
pub(super) use self::shape::Shape;
use super::batch::{Batch, batches};
use super::search::search;
use super::sink::Sink;
use super::sorted_rows::SortedRows;
use super::tuning::{BATCH_QUERIES, GROUP_BYTES, POOL_BYTES, SHARES_PER_MULTIPROCESSOR};
use crate::algebra::number::Real;
use crate::backend::cuda::Cuda;
use crate::backend::distances::Request;
use crate::backend::engine::Engine;
use crate::data::compressed::Compressed;
use crate::data::neighbors::Neighbors;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::postings_distances::DISTANCES;
use crate::runtime::cuda::kernels::postings_search::{MERGE_PARTS, SEARCH};
use crate::runtime::cuda::launch::{Argument, Grid};
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::session::Session;

pub(super) struct Postings<T> {
    rows: Arc<SortedRows<T>>,
    shape: Shape,
    index: Index,
}

impl<T: Real> Postings<T> {
    pub(super) fn build(session: &Cuda, rows: Arc<SortedRows<T>>) -> Result<Self> {
        let shape = Shape::of_corpus(&session.gpu.limits, &rows.design, rows.pattern(), rows.purpose());
        Ok(Self { index: Index::build(session, &rows, shape)?, rows, shape })
    }

    /// The memory that it takes beside the sorted rows.
    pub(super) fn own_bytes(&self) -> usize {
        self.index.bytes()
    }

    /// Finds the neighbors of a range of queries. If `wanted` is given, it has an item for each of them,
    /// and those that are 0 are passed over.
    pub(super) fn scan(
        &self,
        session: &Session,
        queries: &Compressed<T>,
        range: Range<usize>,
        wanted: Option<&GpuBuffer<u32>>,
        request: &Request<T>,
        sink: &mut Sink<T>,
    ) -> Result<()> {
        let program = self.rows.design.program::<_, T>(session, self.shape.search_source(sink.list()))?;
        let threads = self.shape.threads;
        let shared_list = sink.shared_bytes(threads);
        // A launch has a block for each query and each share, and a share leaves up to two lists.
        let most_queries = (sink.most_blocks() / 2).min(BATCH_QUERIES);
        let shares = session.gpu.limits.multiprocessors * SHARES_PER_MULTIPROCESSOR;
        let shares = shares.min(most_queries).min(POOL_BYTES / (2 * sink.list_bytes()).max(1));

        for part in batches(&queries.pattern, range.clone(), most_queries)? {
            let wanted = match wanted {
                Some(wanted) => session.read(wanted)?.skip(part.rows.start - range.start),
                None => Ptr::NULL,
            };
            let batch = Batch::new(session, &self.rows, queries, part)?;
            let jobs = self.plan(session, &batch, shares, wanted)?;
            let mut parts = session.alloc::<u8>(jobs.most_slots * sink.list_bytes())?;
            let splits = if sink.list_bytes() > 0 { jobs.most_splits() } else { 0 };
            let sink = sink.bind(session, jobs.most_jobs())?;
            let request = request.lower(session)?;
            // SAFETY: the batch and the jobs are prepared for this index, the sink has room for their
            // queries and blocks, each slot has a list, and each block has the shared memory of one.
            unsafe {
                let arguments = (&batch, &self.index, &jobs, request, sink, &mut parts);
                session.launch(program, SEARCH, self.grid(jobs.most_jobs(), shared_list), arguments)?;
                session.launch(
                    program,
                    MERGE_PARTS,
                    Grid::new(splits, threads).shared(shared_list),
                    (&jobs, sink, &parts),
                )?;
            }
        }
        Ok(())
    }

    fn plan(&self, session: &Session, batch: &Batch<T>, shares: usize, wanted: Ptr<u32>) -> Result<Jobs> {
        let program = self.rows.design.program::<_, T>(session, self.shape.prepare_source())?;
        Jobs::plan(session, program, &self.index, batch, shares, wanted)
    }

    /// Each block has the sums of a tile, and some more shared memory.
    fn grid(&self, blocks: usize, more_shared_bytes: usize) -> Grid {
        let threads = self.shape.threads;
        Grid::new(blocks, threads).shared(threads * GROUP_BYTES + more_shared_bytes)
    }
}

impl<T: Real> Engine<T> for Postings<T> {
    fn bytes(&self) -> usize {
        self.rows.bytes() + self.own_bytes()
    }

    fn search(&self, queries: &Compressed<T>, request: &Request<T>) -> Result<Neighbors<T>> {
        let session = &Cuda::new(self.rows.gpu)?;
        search(session, &self.rows.corpus, queries.pattern.rows(), request, |range, sink| {
            self.scan(session, queries, range, None, request, sink)
        })
    }

    fn distances(&self, queries: &Compressed<T>) -> Result<Buffer<T>> {
        let session = &Cuda::new(self.rows.gpu)?;
        let count = queries.pattern.rows();
        let mut out = session.alloc::<T>(count * self.rows.count())?;
        let program = self.rows.design.program::<_, T>(session, self.shape.distances_source())?;
        for part in batches(&queries.pattern, 0..count, BATCH_QUERIES)? {
            let batch = Batch::new(session, &self.rows, queries, part)?;
            let jobs = self.plan(session, &batch, 1, Ptr::NULL)?;
            let grid = self.grid(batch.count() * self.index.tiles(), 0);
            // SAFETY: the batch is prepared for this index, its one share of work makes a job of each query,
            // and `out` has a cell for each pair.
            unsafe { session.launch(program, DISTANCES, grid, (&batch, &self.index, &jobs, &mut out))? };
        }
        Ok(out.into())
    }
}

/// The structs that only this engine's kernels take.
#[cfg(test)]
pub(super) fn twins() -> [crate::runtime::cuda::layout::Listed; 2] {
    use crate::runtime::cuda::layout::listed;
    [listed::<index::RawIndex>(), listed::<jobs::RawJobs>()]
}

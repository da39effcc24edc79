//! The postings engine adds every product of a query with the corpus, through an inverted index.
//! Its kernels are `kernels/postings_*.cu`.

mod directory;
mod index;
mod jobs;
mod sources;

pub(super) use self::index::PostingsIndex;
use self::jobs::Jobs;
pub(super) use self::sources::sources;
use self::sources::{distances_source, search_source};
#[cfg(test)]
pub(super) use self::{index::RawPostingsIndex, jobs::RawJobs};
use super::batch::Batch;
use super::sink::Sink;
use super::tuning::{GROUP_BYTES, POOL_BYTES, SHARES_PER_MULTIPROCESSOR};
use crate::algebra::number::Real;
use crate::backend::distances::Request;
use crate::error::Result;
use crate::runtime::cuda::kernels::postings_distances::DISTANCES;
use crate::runtime::cuda::kernels::postings_search::{MERGE_PARTS, SEARCH};
use crate::runtime::cuda::{Argument, GpuBuffer, Grid, Session};

impl PostingsIndex {
    /// Finds the neighbors of a batch, which has at most [`Sink::most_queries`]. If `wanted` is given, it
    /// has an item for each query, and those that are 0 are passed over.
    pub(super) fn search<T: Real>(
        &self,
        session: &Session,
        batch: &Batch<T>,
        wanted: Option<&GpuBuffer<u32>>,
        request: &Request<T>,
        sink: &mut Sink<T>,
    ) -> Result<()> {
        let program = batch.rows.kernels.program(session, search_source(self.shape, sink.list()))?;
        let threads = self.shape.threads;
        let shared_list = sink.shared_bytes(threads);
        // A launch has a block for each query and each share, and a share leaves up to two lists.
        let shares = session.gpu.limits.multiprocessors * SHARES_PER_MULTIPROCESSOR;
        let shares = shares.min(sink.most_queries()).min(POOL_BYTES / (2 * sink.list_bytes()).max(1));
        let jobs = Jobs::plan(session, self, batch, shares, wanted)?;

        let mut parts = session.alloc::<u8>(jobs.most_slots * sink.list_bytes())?;
        let splits = if sink.list_bytes() > 0 { jobs.most_splits() } else { 0 };
        let sink = sink.bind(session, jobs.most_jobs())?;
        let arguments = (batch, self, &jobs, request.lower(session)?, sink, &mut parts);
        // SAFETY: the batch and the jobs are prepared for this index, the sink has room for their queries
        // and blocks, each slot has a list, and each block has the shared memory of one.
        unsafe {
            session.launch(program, SEARCH, self.grid(jobs.most_jobs(), shared_list), arguments)?;
            let grid = Grid::new(splits, threads).shared(shared_list);
            session.launch(program, MERGE_PARTS, grid, (&jobs, sink, &parts))
        }
    }

    /// Writes the distances of a batch.
    ///
    /// # Safety
    /// `out` has a cell for each pair of a row of the batch's matrix with one of the corpus.
    pub(super) unsafe fn distances<T: Real>(
        &self,
        session: &Session,
        batch: &Batch<T>,
        out: &mut GpuBuffer<T>,
    ) -> Result<()> {
        let program = batch.rows.kernels.program(session, distances_source(self.shape))?;
        let jobs = Jobs::plan(session, self, batch, 0, None)?;
        let grid = self.grid(batch.count() * self.tiles(), 0);
        // SAFETY: as the caller promises; the batch is prepared for this index.
        unsafe { session.launch(program, DISTANCES, grid, (batch, self, &jobs, out)) }
    }

    /// Each block has the sums of a tile, and some more shared memory.
    fn grid(&self, blocks: usize, more_shared_bytes: usize) -> Grid {
        let threads = self.shape.threads;
        Grid::new(blocks, threads).shared(threads * GROUP_BYTES + more_shared_bytes)
    }
}

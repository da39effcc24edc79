//! Queries made ready for the index, in batches that keep the scratch bounded.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::index::{GpuIndex, Kernels, QUERY_FIELDS, RawIndex, team_width};
use crate::algebra::number::Real;
use crate::algebra::symbolic::Parameters;
use crate::backend::cuda::tuning::{self, BATCH_ENTRIES, BATCH_QUERIES, GROUP_BYTES, ROWS_PER_PRODUCT};
use crate::backend::cuda::views::RawCompressed;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::cuda::kernels;
use crate::runtime::cuda::launch::{Argument, Grid};
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::twin::twin;

/// Cuts the rows into ranges of at most [`BATCH_QUERIES`] rows and [`BATCH_ENTRIES`] entries. A
/// longer row is a range by itself.
pub(super) fn batches(queries: &Pattern) -> Result<Vec<Range<usize>>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    while start < queries.rows() {
        let mut count = BATCH_QUERIES.min(queries.rows() - start);
        loop {
            let entries = queries.entries_of(start..start + count)?.len();
            if count == 1 || entries <= BATCH_ENTRIES {
                break;
            }
            count = (count / entries.div_ceil(BATCH_ENTRIES)).max(1);
        }
        ranges.push(start..start + count);
        start += count;
    }
    Ok(ranges)
}

twin! {
    /// `Runs` of `index.cuh`.
    #[derive(Pod, Zeroable)]
    struct Runs {
        begin: u32,
        end: u32,
    }
}

twin! {
    /// `Job` of `index.cuh`.
    #[derive(Pod, Zeroable)]
    pub(super) struct Job as Job {
        query: u32,
        part: u32,
        parts: u32,
        slot: u32,
    }
}

twin! {
    /// `Plan` of `index.cuh`.
    #[derive(Pod, Zeroable)]
    pub(super) struct Plan as Plan {
        work: u64,
        heavy_jobs: u32,
        light_jobs: u32,
        slots: u32,
        split_queries: u32,
    }
}

/// The scratch of `Batch` in `index.cuh`, filled. It is used on its session's stream alone.
pub(super) struct Batch<'a, T> {
    matrix: &'a Compressed<T>,
    corpus: &'a Compressed<T>,
    index: &'a GpuIndex,
    rows: Range<usize>,
    first_entry: usize,
    queries: GpuBuffer<u8>,
    runs: GpuBuffer<Runs>,
    values: GpuBuffer<u8>,
    jobs: GpuBuffer<Job>,
    pub(super) plan: GpuBuffer<Plan>,
    /// The first job of each query that is split.
    pub(super) splits: GpuBuffer<Job>,
}

/// Into how many shares a launch's work is cut.
fn shares(session: &Session) -> usize {
    session.gpu.limits.multiprocessors * tuning::SHARES_PER_MULTIPROCESSOR
}

/// The most slots that a plan for this many queries hands out.
pub(super) fn most_slots(session: &Session, queries: usize, index: &GpuIndex) -> usize {
    (2 * shares(session)).min(queries * index.tiles())
}

impl<'a, T: Real> Batch<'a, T> {
    /// `rows` is not empty.
    pub(super) fn new(
        session: &Session,
        matrix: &'a Compressed<T>,
        rows: Range<usize>,
        corpus: &'a Compressed<T>,
        index: &'a GpuIndex,
    ) -> Result<Self> {
        let (program, work_bytes) =
            (index.program::<T>(session, Kernels::Prepare)?, index.design.work_bytes());
        let (entries, count, shares) =
            (matrix.pattern.entries_of(rows.clone())?, rows.len(), shares(session));
        let batch = Self {
            matrix,
            corpus,
            index,
            rows,
            first_entry: entries.start,
            queries: session.alloc(count * QUERY_FIELDS * work_bytes)?,
            runs: session.alloc(entries.len())?,
            values: session.alloc(entries.len() * work_bytes)?,
            jobs: session.alloc((count + shares).min(count * index.tiles()))?,
            plan: session.alloc(1)?,
            splits: session.alloc(count.min(shares))?,
        };
        // The width comes from the whole matrix, so that a query's bits do not depend on its batch.
        let (task, width) = (batch.task(session)?, team_width(&matrix.pattern));
        let (mut work, sweep_work) =
            (session.alloc::<u64>(count)?, corpus.pattern.rows().div_ceil(ROWS_PER_PRODUCT));
        // SAFETY: each array has the size that `index_prepare.cu` states. The kernels write through
        // the task's pointers, to scratch that no other stream has seen.
        unsafe {
            session.launch(
                program,
                kernels::index_prepare::FIND_COLUMNS,
                Grid::over(entries.len().max(1)),
                (task, entries.len() as u32),
            )?;
            let arguments = (task, width as u32, sweep_work as u64, &mut work);
            session.launch(
                program,
                kernels::index_prepare::SUMMARIZE_QUERIES,
                Grid::over(count * width),
                arguments,
            )?;
            session.launch(
                program,
                kernels::index_prepare::PLAN_JOBS,
                Grid::over(count),
                (task, &work, shares as u32, &batch.splits),
            )?;
        }
        Ok(batch)
    }

    /// A block for each job, with the sums of a tile and some more shared memory.
    pub(super) fn grid(&self, more_shared_bytes: usize) -> Grid {
        let threads = self.index.design.threads;
        Grid::new(self.jobs.len(), threads).shared(threads * GROUP_BYTES + more_shared_bytes)
    }

    pub(super) fn task<'s>(&'s self, session: &'s Session) -> Result<Task<'s, T>> {
        let batch = RawBatch {
            matrix: self.matrix.lower(session)?,
            queries: session.read(&self.queries)?,
            runs: session.read(&self.runs)?,
            values: session.read(&self.values)?,
            plan: session.read(&self.plan)?,
            jobs: session.read(&self.jobs)?,
            first: self.rows.start as u32,
            count: self.rows.len() as u32,
            first_entry: self.first_entry as u32,
            job_capacity: self.jobs.len() as u32,
        };
        Ok(Task {
            parameters: self.index.design.code.parameters,
            corpus: self.corpus.lower(session)?,
            index: self.index.lower(session)?,
            batch,
        })
    }
}

twin! {
    /// `Batch` of `index.cuh`.
    struct RawBatch<'a, T> {
        matrix: RawCompressed<'a, T>,
        queries: Ptr<'a, u8>,
        runs: Ptr<'a, Runs>,
        values: Ptr<'a, u8>,
        plan: Ptr<'a, Plan>,
        jobs: Ptr<'a, Job>,
        first: u32,
        count: u32,
        first_entry: u32,
        job_capacity: u32,
    }
}

twin! {
    /// `Task` of `index.cuh`.
    pub(super) struct Task<'a, T> as Task {
        parameters: Parameters,
        corpus: RawCompressed<'a, T>,
        index: RawIndex<'a>,
        batch: RawBatch<'a, T>,
    }
}

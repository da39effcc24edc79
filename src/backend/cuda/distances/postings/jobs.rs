//! A batch of queries, cut into jobs of about equal work for the postings engine.

use bytemuck::{Pod, Zeroable};

use super::index::PostingsIndex;
use super::sources::prepare_source;
use crate::algebra::number::Real;
use crate::backend::cuda::distances::batch::Batch;
use crate::error::Result;
use crate::runtime::cuda::kernels::postings_prepare::{FIND_COLUMNS, PLAN_JOBS, WEIGH_QUERIES};
use crate::runtime::cuda::{GpuBuffer, Grid, Ptr, Session, twin};

/// The arrays of `Jobs` in `postings.cuh`, filled. They are used on their session's stream alone.
pub(crate) struct Jobs {
    runs: GpuBuffer<Runs>,
    plan: GpuBuffer<JobCounts>,
    list: GpuBuffer<Job>,
    splits: GpuBuffer<Job>,
    /// The most slots that the plan hands out to the parts of split queries.
    pub(super) most_slots: usize,
}

impl Jobs {
    /// Summarizes the batch, finds the postings of its entries, and cuts its work into about `shares`
    /// parts; with no shares, it makes no jobs. If `wanted` is given, it has an item for each query, and
    /// those that are 0 get no job.
    pub(super) fn plan<T: Real>(
        session: &Session,
        index: &PostingsIndex,
        batch: &Batch<T>,
        shares: usize,
        wanted: Option<&GpuBuffer<u32>>,
    ) -> Result<Self> {
        let program = batch.rows.kernels.program(session, prepare_source(index.shape))?;
        let count = batch.count();
        let entries = batch.entries.len();
        let jobs = Self {
            runs: session.alloc(entries)?,
            plan: session.alloc(1)?,
            list: session.alloc((count + shares).min(count * index.tiles()))?,
            splits: session.alloc(count.min(shares))?,
            most_slots: (2 * shares).min(count * index.tiles()),
        };
        let teams = batch.teams();
        let mut work = session.alloc::<u64>(count)?;
        // SAFETY: each array has the size that `postings_prepare.cu` states. The kernels write to the batch
        // and the jobs, which no other stream has seen.
        unsafe {
            let arguments = (batch, index, &jobs, entries as u32);
            session.launch(program, FIND_COLUMNS, Grid::over(entries.max(1)), arguments)?;
            let arguments = (batch, index, &jobs, teams, wanted, &mut work);
            session.launch(program, WEIGH_QUERIES, teams.grid(count, entries), arguments)?;
            if shares > 0 {
                let arguments = (batch, index.tiles() as u32, &jobs, &work, shares as u32);
                session.launch(program, PLAN_JOBS, Grid::over(count), arguments)?;
            }
        }
        Ok(jobs)
    }

    pub(super) fn most_jobs(&self) -> usize {
        self.list.len()
    }

    pub(super) fn most_splits(&self) -> usize {
        self.splits.len()
    }
}

twin! {
    /// `Runs` of `postings.cuh`.
    #[derive(Pod, Zeroable)]
    struct Runs {
        begin: u32,
        end: u32,
    }
}

twin! {
    /// `Job` of `postings.cuh`.
    #[derive(Pod, Zeroable)]
    struct Job {
        query: u32,
        part: u32,
        parts: u32,
        slot: u32,
    }
}

twin! {
    /// `JobCounts` of `postings.cuh`.
    #[derive(Pod, Zeroable)]
    struct JobCounts {
        work: u64,
        heavy_jobs: u32,
        light_jobs: u32,
        slots: u32,
        split_queries: u32,
    }
}

twin! {
    /// `Jobs` of `postings.cuh`.
    pub(crate) struct RawJobs<'a> as Jobs from jobs: &'a Jobs {
        runs: Ptr<'a, Runs> = &jobs.runs,
        plan: Ptr<'a, JobCounts> = &jobs.plan,
        list: Ptr<'a, Job> = &jobs.list,
        splits: Ptr<'a, Job> = &jobs.splits,
        capacity: u32 = jobs.list.len() as u32,
    }
}

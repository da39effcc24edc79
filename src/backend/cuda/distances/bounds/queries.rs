//! A batch of queries, made ready for the bounds engine.

use bytemuck::{Pod, Zeroable};

use super::index::BoundsIndex;
use super::sources::prepare_source;
use crate::algebra::number::Real;
use crate::backend::cuda::distances::batch::Batch;
use crate::backend::cuda::distances::tuning::BLOCK;
use crate::error::Result;
use crate::runtime::cuda::kernels::bounds_prepare::{LIFT_QUERIES, ORDER_QUERIES};
use crate::runtime::cuda::{GpuBuffer, Grid, Ptr, Session, twin};

/// The arrays of `BoundedQueries` in `bounds.cuh`, filled. They are used on their session's stream alone.
pub(crate) struct BoundedQueries {
    bounds: GpuBuffer<QueryBound>,
    pub(super) heads: GpuBuffer<u16>,
    tail: GpuBuffer<TailEntry>,
    order: GpuBuffer<u32>,
    deferred: GpuBuffer<u32>,
    counters: GpuBuffer<BatchCounters>,
}

impl BoundedQueries {
    /// Summarizes the batch too.
    pub(super) fn new<T: Real>(session: &Session, index: &BoundsIndex, batch: &Batch<T>) -> Result<Self> {
        let program = batch.rows.kernels.program(session, prepare_source())?;
        let count = batch.count();
        let queries = Self {
            bounds: session.alloc(count)?,
            heads: session.zeros(count * index.shape.head)?,
            tail: session.alloc(batch.entries.len())?,
            order: session.alloc(count)?,
            deferred: session.alloc(count)?,
            counters: session.alloc(1)?,
        };
        let teams = batch.teams();
        let grid = teams.grid(count, batch.entries.len());
        // SAFETY: each array has the size that `bounds.cuh` states, and no other stream has seen it.
        unsafe {
            session.launch(program, LIFT_QUERIES, grid, (batch, index, &queries, teams))?;
            session.launch(program, ORDER_QUERIES, Grid::new(1, BLOCK), (&queries, count as u32))?;
        }
        Ok(queries)
    }

    /// Waits for the search. If it deferred any query, returns 1 for each of those and 0 for the others.
    pub(super) fn into_deferred(self, session: &Session) -> Result<Option<GpuBuffer<u32>>> {
        let BatchCounters { cost, deferred_queries } = session.item(&self.counters, 0)?;
        let count = self.deferred.len() as u64;
        let mean = cost / count;
        log::debug!(
            "search: bounds deferred {deferred_queries} of {count} queries, at a mean cost of {mean}"
        );
        Ok((deferred_queries > 0).then_some(self.deferred))
    }
}

twin! {
    /// `QueryBound` of `bounds.cuh`.
    #[derive(Pod, Zeroable)]
    struct QueryBound {
        gain_unit: f64,
        head_factor: f32,
        head_slack: f32,
        work: u32,
        padding: u32,
    }
}

twin! {
    /// `TailEntry` of `bounds.cuh`.
    #[derive(Pod, Zeroable)]
    struct TailEntry {
        line: u32,
        weight: u32,
    }
}

twin! {
    /// `BatchCounters` of `bounds.cuh`.
    #[derive(Pod, Zeroable)]
    struct BatchCounters {
        cost: u64,
        deferred_queries: u64,
    }
}

twin! {
    /// `BoundedQueries` of `bounds.cuh`.
    pub(crate) struct RawBoundedQueries<'a> as BoundedQueries from queries: &'a BoundedQueries {
        bounds: Ptr<'a, QueryBound> = &queries.bounds,
        heads: Ptr<'a, u16> = &queries.heads,
        tail: Ptr<'a, TailEntry> = &queries.tail,
        order: Ptr<'a, u32> = &queries.order,
        deferred: Ptr<'a, u32> = &queries.deferred,
        counters: Ptr<'a, BatchCounters> = &queries.counters,
    }
}

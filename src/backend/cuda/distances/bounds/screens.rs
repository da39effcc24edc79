//! A batch of queries, made ready for the bounds engine.

use bytemuck::{Pod, Zeroable};

use super::index::Index;
use crate::algebra::number::Real;
use crate::backend::cuda::distances::batch::Batch;
use crate::backend::cuda::distances::tuning::BLOCK;
use crate::error::Result;
use crate::runtime::cuda::kernels::bounds_prepare::{BoundsPrepareCu, ORDER_QUERIES, SCREEN_QUERIES};
use crate::runtime::cuda::launch::{Argument, Grid};
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::program::Program;
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::twin::twin;

/// The arrays of `Screens` in `bounds.cuh`, filled. They are used on their session's stream alone.
pub(super) struct Screens {
    screens: GpuBuffer<Screen>,
    pub(super) heads: GpuBuffer<u16>,
    tail: GpuBuffer<TailEntry>,
    order: GpuBuffer<u32>,
    deferred: GpuBuffer<u32>,
    ledger: GpuBuffer<Ledger>,
}

/// How the search of a batch went.
pub(super) struct Outcome {
    pub(super) scored_entries: usize,
    pub(super) deferred_queries: usize,
    /// Whether any of them had begun, and so may have collected rows.
    pub(super) any_unfinished: bool,
    /// The share of the batch's work that the deferred queries have.
    pub(super) deferred_share: f64,
    /// For each query, 1 if it is left to the postings engine, and else 0.
    pub(super) is_deferred: GpuBuffer<u32>,
}

impl Screens {
    /// Summarizes the batch too. `head` is the number of columns in the index's head.
    pub(super) fn new<T: Real>(
        session: &Session,
        program: Program<BoundsPrepareCu, T>,
        index: &Index,
        head: usize,
        batch: &Batch<T>,
    ) -> Result<Self> {
        let count = batch.count();
        let screens = Self {
            screens: session.alloc(count)?,
            heads: session.zeros(count * head)?,
            tail: session.alloc(batch.entries.len())?,
            order: session.alloc(count)?,
            deferred: session.alloc(count)?,
            ledger: session.alloc(1)?,
        };
        let teams = batch.teams();
        // SAFETY: each array has the size that `bounds.cuh` states, and no other stream has seen it.
        unsafe {
            session.launch(
                program,
                SCREEN_QUERIES,
                teams.grid(count, batch.entries.len()),
                (batch, index, &screens, teams),
            )?;
            session.launch(program, ORDER_QUERIES, Grid::new(1, BLOCK), (&screens, count as u32))?;
        }
        Ok(screens)
    }

    /// Waits for the search, and says how it went.
    pub(super) fn into_outcome(self, session: &Session) -> Result<Outcome> {
        let ledger = session.item(&self.ledger, 0)?;
        Ok(Outcome {
            scored_entries: ledger.spent as usize,
            deferred_queries: ledger.deferred as usize,
            any_unfinished: ledger.unfinished > 0,
            deferred_share: ledger.forfeited as f64 / ledger.allowances.max(1) as f64,
            is_deferred: self.deferred,
        })
    }
}

twin! {
    /// `Screen` of `bounds.cuh`.
    #[derive(Pod, Zeroable)]
    struct Screen {
        gain_unit: f64,
        head_factor: f32,
        head_slack: f32,
        work: u32,
        allowance: u32,
        spent: u32,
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
    /// `Ledger` of `bounds.cuh`.
    #[derive(Pod, Zeroable)]
    struct Ledger {
        balance: u64,
        spent: u64,
        deferred: u64,
        unfinished: u64,
        allowances: u64,
        forfeited: u64,
    }
}

twin! {
    /// `Screens` of `bounds.cuh`.
    pub(super) struct RawScreens<'a> as Screens {
        screens: Ptr<'a, Screen>,
        heads: Ptr<'a, u16>,
        tail: Ptr<'a, TailEntry>,
        order: Ptr<'a, u32>,
        deferred: Ptr<'a, u32>,
        ledger: Ptr<'a, Ledger>,
    }
}

impl<'a> Argument<'a> for &'a Screens {
    type Raw = RawScreens<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        Ok(RawScreens {
            screens: session.read(&self.screens)?,
            heads: session.read(&self.heads)?,
            tail: session.read(&self.tail)?,
            order: session.read(&self.order)?,
            deferred: session.read(&self.deferred)?,
            ledger: session.read(&self.ledger)?,
        })
    }
}

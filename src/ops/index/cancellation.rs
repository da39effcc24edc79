//! Stopping a job that is made of several searches.

use std::fmt;
use std::ops::ControlFlow;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::blocks::Blocks;
use super::neighbor_index::NeighborIndex;
use super::queries::Queries;
use super::search::Search;
use crate::algebra::number::Real;
use crate::error::Result;

/// Says whether the caller wants the job to stop.
#[derive(Clone)]
pub(crate) struct Cancellation(Arc<dyn Fn() -> bool + Send + Sync>);

impl Cancellation {
    /// Runs a search, and gives `visit` the position and the neighbors of each query.
    pub(crate) fn for_each_list<T: Real>(
        &self,
        index: &NeighborIndex<T>,
        queries: Queries<T>,
        search: &Search,
        mut visit: impl FnMut(usize, &[u32]),
    ) -> Result<()> {
        for block in self.watch(index.search_blocks(queries, search)?) {
            let (positions, found) = block?;
            positions.zip(found.to_host()?.iter()).for_each(|(query, (ids, _))| visit(query, ids));
        }
        Ok(())
    }

    pub(crate) fn when(is_cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(is_cancelled))
    }

    /// The same blocks, which end with an error once the job is cancelled.
    pub(crate) fn watch<B>(&self, blocks: Blocks<B>) -> Blocks<B> {
        let is_cancelled = self.0.clone();
        blocks.watch(move |_| if is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

// A callback's state is its caller's, so a panic leaves nothing of ours half changed.
impl UnwindSafe for Cancellation {}
impl RefUnwindSafe for Cancellation {}

impl fmt::Debug for Cancellation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cancellation")
    }
}

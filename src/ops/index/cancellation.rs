//! Stopping a job that is made of several searches.

use std::fmt;
use std::ops::ControlFlow;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::blocks::Blocks;

/// Says whether the caller wants the job to stop.
#[derive(Clone)]
pub(crate) struct Cancellation(Arc<dyn Fn() -> bool + Send + Sync>);

impl Cancellation {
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

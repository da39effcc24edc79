//! The callback that follows an iterative computation.

use std::fmt;
use std::ops::ControlFlow;
use std::panic::{RefUnwindSafe, UnwindSafe};

use crate::error::{Error, Result};

pub(super) type Watch<'a> = &'a (dyn Fn(usize, f64) -> ControlFlow<()> + Sync);

#[derive(Clone, Copy, Default)]
pub(super) struct Watcher<'a>(pub(super) Option<Watch<'a>>);

impl Watcher<'_> {
    pub(super) fn report(self, iteration: usize, figure: f64) -> Result<()> {
        let stops = self.0.is_some_and(|watch| watch(iteration, figure).is_break());
        if stops { Err(Error::Cancelled) } else { Ok(()) }
    }
}

// A callback's state is its caller's, so a panic leaves nothing of ours half changed.
impl UnwindSafe for Watcher<'_> {}
impl RefUnwindSafe for Watcher<'_> {}

impl fmt::Debug for Watcher<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Some(..)" } else { "None" })
    }
}

//! Hands the crate's stream of blocks to Python, and passes Ctrl-C and progress through it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use pyo3::prelude::*;
use sparring::{Blocks, Device, Result};

use crate::data::Data;
use crate::jobs;

/// The Python functions that take each block, and the number of queries that are done.
#[derive(FromPyObject)]
pub struct BlockConsumer<'py>(Bound<'py, PyAny>, Option<Bound<'py, PyAny>>);

/// Gives a stream that has at least one more block.
type Resume<B> = Box<dyn FnOnce() -> Result<Blocks<B>> + Send>;

impl BlockConsumer<'_> {
    /// Consumes the blocks that `start` gives, each as `finish` leaves it. A short job on a GPU stays on the
    /// calling thread, where Ctrl-C is seen only between blocks.
    pub fn drain<B: Send + 'static>(
        &self,
        device: &Device,
        is_short: bool,
        start: impl FnOnce() -> Result<Blocks<B>> + Send + 'static,
        finish: impl Fn(B) -> Result<Data> + Copy + Send + 'static,
    ) -> PyResult<()> {
        let Self(take, progress) = self;
        let done = Arc::new(AtomicUsize::new(0));
        let show =
            || progress.iter().try_for_each(|bar| bar.call1((done.load(Ordering::Relaxed),)).map(drop));

        let mut next: Option<Resume<B>> = Some(Box::new(start));
        while let Some(resume) = next {
            let done = done.clone();
            let step = move |cancelled: Arc<AtomicBool>| {
                let mut blocks = resume()?.watch(move |queries| {
                    done.store(queries, Ordering::Relaxed);
                    if cancelled.load(Ordering::Relaxed) {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    }
                });
                let (positions, block) = blocks.next().expect("the blocks leave out no query")?;
                Ok((finish(block)?, (positions.end < blocks.queries()).then_some(blocks)))
            };
            let (block, rest) = match is_short && device.is_cuda() {
                true => jobs::run(take.py(), device, || step(Arc::default())),
                false => jobs::run_watched(take.py(), step, show),
            }?;
            take.call1((block,))?;
            show()?;
            next = rest.map(|blocks| Box::new(|| Ok(blocks)) as Resume<B>);
        }
        Ok(())
    }
}

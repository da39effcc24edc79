//! Making the next input of a job while the job works on this one.

use std::sync::mpsc::sync_channel;
use std::thread;

use super::cuda::gpu::Gpu;
use super::cuda::stream::{STREAMS, Stream};
use super::device::Device;
use crate::error::{Error, Result};

impl Device {
    /// Runs `job`, and lends it a function that returns the next of `items`. Another thread makes the
    /// items, one ahead and no more. On a GPU it has its own stream, so its copies overlap the job's kernels.
    pub(crate) fn with_prefetch<I: Send>(
        &self,
        mut items: impl Iterator<Item = Result<I>> + Send,
        job: impl FnOnce(&dyn Fn() -> Result<I>) -> Result<()>,
    ) -> Result<()> {
        let user = self.gpu().map(|gpu| gpu.current_stream().map(|stream| (gpu, stream))).transpose()?;
        let make = move || match user {
            Some((gpu, user)) => aside(gpu, user, || items.next().transpose()).transpose(),
            None => items.next(),
        };
        let lost = |cause: &dyn std::fmt::Display| {
            Error::Unavailable(format!("the thread that loads an index's segments is not running: {cause}"))
        };
        thread::scope(|scope| {
            let (sender, receiver) = sync_channel(0);
            // A send fails once the job has ended, and then nothing more is made.
            let work = move || std::iter::from_fn(make).map_while(|item| sender.send(item).ok()).count();
            thread::Builder::new().spawn_scoped(scope, work).map_err(|error| lost(&error))?;
            job(&|| receiver.recv().map_err(|error| lost(&error))?)
        })
    }
}

/// Runs `make` on a stream of the pool, and waits for its work.
fn aside<R>(gpu: &'static Gpu, user: &Stream, make: impl FnOnce() -> Result<R>) -> Result<R> {
    let stream = gpu.stream(STREAMS - 1)?;
    let made = gpu.on_stream(stream, make)?;
    let _entered = gpu.context.enter()?;
    stream.synchronize()?;
    // This wait is over at once. Left to the first use of what was made, it would cover the next item too.
    user.wait_for_all_of(stream).map(|()| made)
}

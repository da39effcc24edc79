//! Prefetching: the next input of a job is made while the job works on this one.

use std::{panic, thread};

use super::cuda::gpu::Gpu;
use super::cuda::stream::{STREAMS, Stream};
use super::device::Device;
use crate::error::{Error, Result};

impl Device {
    /// Runs `job` while another thread makes its next input. On a GPU that thread has its own stream, so its
    /// copies overlap the job's kernels.
    pub(crate) fn prefetch<I: Send>(
        &self,
        make: impl FnOnce() -> Result<I> + Send,
        job: impl FnOnce() -> Result<()>,
    ) -> Result<I> {
        let user = self.gpu().map(|gpu| gpu.current_stream().map(|stream| (gpu, stream))).transpose()?;
        let make = move || match user {
            Some((gpu, user)) => on_spare_stream(gpu, user, make),
            None => make(),
        };
        thread::scope(|scope| {
            let maker = thread::Builder::new().spawn_scoped(scope, make).map_err(|error| {
                Error::Unavailable(format!("cannot start the thread that loads an index's segments: {error}"))
            })?;
            job()?;
            maker.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
        })
    }
}

/// Runs `make` on a stream of the pool, and waits for its work.
fn on_spare_stream<R>(gpu: &'static Gpu, user: &Stream, make: impl FnOnce() -> Result<R>) -> Result<R> {
    let stream = gpu.stream(STREAMS - 1)?;
    let made = gpu.on_stream(stream, make)?;
    let _entered = gpu.context.enter()?;
    stream.synchronize()?;
    // This wait is over at once. Left to the first use of what was made, it would cover the next item too.
    user.wait_for_all_of(stream).map(|()| made)
}

//! Independent jobs, side by side.

use rayon::prelude::*;

use super::cuda::stream::{STREAMS, Stream};
use super::device::Device;
use crate::error::Result;

impl Device {
    /// Runs `job` on each input concurrently: on a pool of streams on a GPU, on threads on the CPU.
    ///
    /// The jobs' work starts after the caller's earlier work, and the caller's later work waits for
    /// it. The call returns when every job has returned, which need not wait for the GPU. Results
    /// come in the order of the inputs; a job that fails gives [`Error::Job`] with its position,
    /// and the others go on.
    ///
    /// A job uses the library as any other code does, and may read matrices that other jobs read.
    /// Each array knows which streams used it, so nothing is overwritten or freed too early.
    ///
    /// ```
    /// use sparring::{Csr, Device};
    ///
    /// let device = Device::auto();
    /// let matrix = Csr::from_triplets(&device, (2, 2), &[0, 1], &[1, 0], &[3.0f32, 4.0])?;
    /// let results = device.concurrently([0..1, 1..9, 1..2], |rows| matrix.slice_rows(rows))?;
    ///
    /// assert!(results[1].as_ref().unwrap_err().to_string().starts_with("job 1"));
    /// assert_eq!(results[2].as_ref().unwrap().to_host()?.values(), [4.0]);
    /// # Ok::<(), sparring::Error>(())
    /// ```
    ///
    /// [`Error::Job`]: crate::error::Error::Job
    pub fn concurrently<I: Send, R: Send>(
        &self,
        inputs: impl IntoIterator<Item = I>,
        job: impl Fn(I) -> Result<R> + Sync,
    ) -> Result<Vec<Result<R>>> {
        let inputs: Vec<I> = inputs.into_iter().collect();
        let numbered_job = |(position, input)| job(input).map_err(|error| error.in_job(position));
        let Some(gpu) = self.gpu() else {
            return Ok(inputs.into_par_iter().enumerate().map(numbered_job).collect());
        };

        let caller = gpu.current_stream()?;
        let pool: Vec<&Stream> =
            (1..STREAMS).take(inputs.len()).map(|number| gpu.stream(number)).collect::<Result<_>>()?;
        let entered = gpu.context.enter()?;
        pool.iter().try_for_each(|stream| stream.wait_for_all_of(caller))?;
        // A job may run on this thread, and finds the context that the caller had.
        drop(entered);

        let on_pool = |(position, input)| {
            gpu.on_stream(pool[position % pool.len()], || numbered_job((position, input)))
        };
        let results = inputs.into_par_iter().enumerate().map(on_pool).collect();
        let _entered = gpu.context.enter()?;
        pool.iter().try_for_each(|stream| caller.wait_for_all_of(stream))?;
        Ok(results)
    }
}

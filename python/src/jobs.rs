//! Runs the crate's operations without the GIL.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{process, thread};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring::{Device, Result};

use crate::{errors, logging};

/// How long Ctrl-C may go unnoticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// This process's threads for the CPU. A forked child has none of its parent's, so it starts its own,
/// which rayon's global pool cannot do. The GIL keeps the lock free at a fork.
fn pool(_: Python) -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &'static ThreadPool)>> = Mutex::new(None);
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((owner, pool)) = *slot
        && owner == process::id()
    {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new()
        .thread_name(|number| format!("sparring-{number}"))
        .build()
        .map_err(|error| PyOSError::new_err(format!("cannot start a thread: {error}")))?;
    Ok(slot.insert((process::id(), Box::leak(Box::new(pool)))).1)
}

fn settle<R>(outcome: thread::Result<Result<R>>) -> PyResult<R> {
    outcome.map_err(errors::from_panic)?.map_err(errors::to_python)
}

/// Runs a job to its end on the calling thread. It must not compute on the CPU.
pub fn run_here<R: Send>(py: Python, job: impl FnOnce() -> Result<R> + Send) -> PyResult<R> {
    logging::forwarding(py, || settle(py.detach(|| catch_unwind(AssertUnwindSafe(job)))))
}

/// Runs a job to its end. It is for those that borrow Python's memory or write a file.
pub fn run_to_end<R: Send>(
    py: Python,
    device: &Device,
    job: impl FnOnce() -> Result<R> + Send,
) -> PyResult<R> {
    if device.is_cuda() {
        return run_here(py, job);
    }
    let pool = pool(py)?;
    run_here(py, || pool.install(job))
}

/// Runs a job that has no effect but its result. On the CPU, Ctrl-C ends the wait. On a GPU, most jobs are
/// short, and waking another thread would add much to them.
pub fn run<R: Send + 'static>(
    py: Python,
    device: &Device,
    job: impl FnOnce() -> Result<R> + Send + 'static,
) -> PyResult<R> {
    if device.is_cuda() { run_here(py, job) } else { run_aside(py, job) }
}

/// Runs a job on another thread. Ctrl-C ends the wait, and the job then finishes unseen.
pub fn run_aside<R: Send + 'static>(
    py: Python,
    job: impl FnOnce() -> Result<R> + Send + 'static,
) -> PyResult<R> {
    run_cancellable(py, |_| job())
}

/// As [`run_aside`], for a job that can stop early. Its flag is set once Ctrl-C has ended the wait.
pub fn run_cancellable<R: Send + 'static>(
    py: Python,
    job: impl FnOnce(Arc<AtomicBool>) -> Result<R> + Send + 'static,
) -> PyResult<R> {
    logging::forwarding(py, || {
        let cancelled = Arc::new(AtomicBool::new(false));
        let flag = cancelled.clone();
        let (sender, mut receiver) = mpsc::channel();
        pool(py)?.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| job(flag))))));
        loop {
            let receiver = &mut receiver;
            match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
                Ok(outcome) => return settle(outcome),
                Err(RecvTimeoutError::Timeout) => {
                    py.check_signals().inspect_err(|_| cancelled.store(true, Ordering::Relaxed))?;
                }
                Err(RecvTimeoutError::Disconnected) => unreachable!("a job sends its outcome"),
            }
        }
    })
}

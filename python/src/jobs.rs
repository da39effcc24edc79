//! Runs the crate's operations without the GIL.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{mem, process, thread};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparring::{Device, Result};

use crate::{errors, logging};

/// How long Ctrl-C may go unnoticed.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The threads for the CPU, and the process that started them. The GIL keeps the lock free at a fork.
static SHARED: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

thread_local! {
    /// The limit that this thread has set on its jobs, and the pool of that size.
    static LIMITED: RefCell<Option<(isize, Arc<ThreadPool>)>> = const { RefCell::new(None) };
}

/// With 0 threads, rayon chooses their number.
fn start_pool(threads: usize) -> PyResult<Arc<ThreadPool>> {
    let builder =
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|number| format!("sparring-{number}"));
    builder
        .build()
        .map(Arc::new)
        .map_err(|error| PyOSError::new_err(format!("cannot start a thread: {error}")))
}

/// Limits the threads of the calling thread's jobs, and returns the limit before. -1 stands for all
/// threads, and -2 for all but one.
#[pyfunction]
pub fn limit_threads(py: Python, limit: Option<isize>) -> PyResult<Option<isize>> {
    let limited = match limit {
        None | Some(-1) => None,
        Some(limit) => {
            let threads = match limit {
                ..0 => shared_pool(py)?.current_num_threads().saturating_add_signed(limit + 1),
                _ => thread::available_parallelism()?.get().min(limit as usize),
            };
            Some((limit, start_pool(threads.max(1))?))
        }
    };
    Ok(LIMITED.replace(limited).map(|(limit, _)| limit))
}

/// A forked child has none of its parent's threads, so it starts its own, which rayon's global pool cannot do.
fn shared_pool(_: Python) -> PyResult<Arc<ThreadPool>> {
    let mut slot = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    // Dropping the parent's pool would take locks that its threads may have held.
    mem::forget(slot.take_if(|(owner, _)| *owner != process::id()));
    match &*slot {
        Some((_, pool)) => Ok(pool.clone()),
        None => Ok(slot.insert((process::id(), start_pool(0)?)).1.clone()),
    }
}

/// Leaves a pool to a job that nobody waits for, so that later jobs do not queue behind it.
fn retire(_: Python, pool: &Arc<ThreadPool>) {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner).take_if(|(_, shared)| Arc::ptr_eq(shared, pool));
}

fn pool(py: Python) -> PyResult<Arc<ThreadPool>> {
    let limited = LIMITED.with_borrow(|limited| limited.as_ref().map(|(_, pool)| pool.clone()));
    limited.map_or_else(|| shared_pool(py), Ok)
}

/// Whether a job may stay on the calling thread, whose parallel work would go to rayon's global pool.
fn needs_no_pool(device: &Device) -> bool {
    device.is_cuda() && LIMITED.with_borrow(Option::is_none)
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
    if needs_no_pool(device) {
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
    if needs_no_pool(device) { run_here(py, job) } else { run_aside(py, job) }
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
    run_watched(py, job, || Ok(()))
}

/// As [`run_cancellable`], and calls `meanwhile` now and then. Its error ends the wait as Ctrl-C does.
pub fn run_watched<R: Send + 'static>(
    py: Python,
    job: impl FnOnce(Arc<AtomicBool>) -> Result<R> + Send + 'static,
    meanwhile: impl Fn() -> PyResult<()>,
) -> PyResult<R> {
    run_in(py, pool(py)?, job, meanwhile)
}

/// As [`run_cancellable`], for a job that calls Python. It gets threads of its own, since what it calls may need the others.
pub fn run_calling_back<R: Send + 'static>(
    py: Python,
    job: impl FnOnce(Arc<AtomicBool>) -> Result<R> + Send + 'static,
) -> PyResult<R> {
    run_in(py, start_pool(pool(py)?.current_num_threads())?, job, || Ok(()))
}

fn run_in<R: Send + 'static>(
    py: Python,
    pool: Arc<ThreadPool>,
    job: impl FnOnce(Arc<AtomicBool>) -> Result<R> + Send + 'static,
    meanwhile: impl Fn() -> PyResult<()>,
) -> PyResult<R> {
    logging::forwarding(py, || {
        let cancelled = Arc::new(AtomicBool::new(false));
        let flag = cancelled.clone();
        let (sender, mut receiver) = mpsc::channel();
        pool.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| job(flag))))));
        loop {
            let receiver = &mut receiver;
            match py.detach(move || receiver.recv_timeout(SIGNAL_INTERVAL)) {
                Ok(outcome) => return settle(outcome),
                Err(RecvTimeoutError::Timeout) => {
                    py.check_signals().and_then(|()| meanwhile()).inspect_err(|_| {
                        cancelled.store(true, Ordering::Relaxed);
                        retire(py, &pool);
                    })?;
                }
                Err(RecvTimeoutError::Disconnected) => unreachable!("a job sends its outcome"),
            }
        }
    })
}

//! Starts threads so that a lack of memory is an error.
//!
//! A thread that lacks memory while it starts is aborted by the C library. So threads start one at
//! a time, each only if there is room, and all before the work takes any memory.

use std::io;
use std::sync::{Arc, Barrier};
use std::thread::{Builder, JoinHandle};

use super::memory;

/// Rust gives other threads this much too.
pub const STACK_BYTES: usize = 2 << 20;

/// Beside its stack, a new thread needs a signal stack and a little of the heap.
const START_BYTES: usize = 2 << 20;

/// Returns once the thread runs.
pub fn spawn<T: Send + 'static>(
    stack_bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    memory::require_room(stack_bytes + START_BYTES);
    let started = Arc::new(Barrier::new(2));
    let has_started = Arc::clone(&started);
    let thread = Builder::new().stack_size(stack_bytes).spawn(move || {
        has_started.wait();
        work()
    })?;
    started.wait();
    Ok(thread)
}

/// Starts the pool that the library computes in. Left to start on first use, it would panic on a failure.
pub fn start_pool() -> Result<(), rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new()
        .spawn_handler(|worker| spawn(STACK_BYTES, || worker.run()).map(drop))
        .build_global()
}

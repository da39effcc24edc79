//! Turns a failed allocation into an error. Rust's own answer is to abort.

use std::alloc::{GlobalAlloc, Layout, System};

use super::exit;

/// The system's allocator, but it ends the command where that fails.
pub struct Allocator;

// SAFETY: each method hands its arguments to the system's allocator, and returns what that gave.
// On a failure it exits, and so never unwinds.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_exit(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_exit(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_exit(unsafe { System.realloc(memory, layout, size) }, size)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[inline]
fn or_exit(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() { run_out(bytes) } else { memory }
}

#[cold]
fn run_out(bytes: usize) -> ! {
    exit::abruptly(
        exit::FAILED,
        format_args!("error: out of memory on cpu: could not allocate {bytes} bytes\n"),
    )
}

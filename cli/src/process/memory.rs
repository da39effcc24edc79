//! Turns every lack of memory into the same error. Rust's own answer to most is to abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, ErrorKind};
use std::panic;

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

/// Ends the command unless this many bytes of address space are free. It is for memory that does
/// not come from the allocator, such as a stack.
#[cfg(unix)]
pub fn require_room(bytes: usize) {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the mapping is new, and is removed unused.
    unsafe {
        let start =
            libc::mmap(std::ptr::null_mut(), bytes, access, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0);
        if start == libc::MAP_FAILED {
            run_out(bytes);
        }
        libc::munmap(start, bytes);
    }
}

#[cfg(not(unix))]
pub fn require_room(_bytes: usize) {}

/// glibc reserves 64 MiB of address space for each thread's heap. Under `ulimit -v` that would leave
/// little for the work, so this makes threads share heaps that take at most an eighth of the limit.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn fit_heaps_to_limit() {
    const LIMIT_PER_HEAP: libc::rlim_t = 8 * (64 << 20);
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a local, and any positive number of heaps is valid.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_AS, &mut limit) == 0 && limit.rlim_cur != libc::RLIM_INFINITY {
            let heaps = (limit.rlim_cur / LIMIT_PER_HEAP).max(1);
            libc::mallopt(libc::M_ARENA_MAX, heaps.try_into().unwrap_or(libc::c_int::MAX));
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn fit_heaps_to_limit() {}

/// The standard library panics if it cannot map a new thread's signal stack. This catches that
/// panic by the system's error number, and leaves any other as it is.
pub fn catch_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if io::Error::last_os_error().kind() == ErrorKind::OutOfMemory {
            let cause = panic.payload().downcast_ref::<String>().map_or("a request failed", String::as_str);
            exit::abruptly(exit::FAILED, format_args!("error: out of memory on cpu: {cause}\n"));
        }
        usual(panic);
    }));
}

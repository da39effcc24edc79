//! Ends the process. Several threads may want to at once, and the first one decides the status.

use std::cell::Cell;
use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use sparring::io::OutputFile;

pub const FAILED: i32 = 1;

/// Shells report this status for a command that was interrupted.
pub const INTERRUPTED: i32 = 130;

static IS_CLAIMED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static HOLDS_CLAIM: Cell<bool> = const { Cell::new(false) };
}

/// Returns only in the thread that gets to end the process. Any other waits for that end.
pub fn claim() {
    if IS_CLAIMED.swap(true, Ordering::SeqCst) && !HOLDS_CLAIM.get() {
        loop {
            thread::sleep(Duration::from_secs(1));
        }
    }
    HOLDS_CLAIM.set(true);
}

/// Deletes any unfinished output and exits, while other threads still work. It allocates nothing.
pub fn abruptly(status: i32, message: fmt::Arguments) -> ! {
    // Memory may run out on the way out too, which leads here a second time.
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    claim();
    if !HAS_BEGUN.swap(true, Ordering::SeqCst) {
        OutputFile::abandon_all();
        write_and_exit(status, message);
    }
    write_and_exit(status, format_args!(""))
}

/// It takes no lock on standard error, which a waiting thread may hold. It also skips the exit
/// handlers, with which CUDA would shut down under the threads that still use it.
#[cfg(unix)]
fn write_and_exit(status: i32, message: fmt::Arguments) -> ! {
    let mut line = io::Cursor::new([0; 256]);
    let _ = line.write_fmt(message);
    // SAFETY: the cursor's position lies within its array.
    unsafe {
        libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize);
        libc::_exit(status)
    }
}

#[cfg(not(unix))]
fn write_and_exit(status: i32, message: fmt::Arguments) -> ! {
    let _ = io::stderr().write_fmt(message);
    std::process::exit(status)
}

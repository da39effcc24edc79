//! Makes Ctrl-C, SIGTERM and SIGHUP delete the unfinished output before the command ends.

use std::io;

use super::exit;

/// Call it before any other thread starts. A signal that is ignored, as under `nohup`, stays so.
#[cfg(unix)]
pub fn watch() -> io::Result<()> {
    use std::{mem, ptr, thread};

    // SAFETY: zeros are valid for both C structs, and each pointer is to a local or may be null.
    let watched = unsafe {
        let mut watched: libc::sigset_t = mem::zeroed();
        libc::sigemptyset(&mut watched);
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            if action.sa_sigaction != libc::SIG_IGN {
                libc::sigaddset(&mut watched, signal);
            }
        }
        // Later threads inherit this mask, so only `sigwait` receives the signals.
        libc::pthread_sigmask(libc::SIG_BLOCK, &watched, ptr::null_mut());
        // A write past `ulimit -f` then fails like one to a full disk, and does not kill the process.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        watched
    };
    let wait = move || {
        // SAFETY: both pointers are to locals.
        if unsafe { libc::sigwait(&watched, &mut 0) } == 0 {
            exit::abruptly(exit::INTERRUPTED, format_args!(""));
        }
    };
    thread::Builder::new().spawn(wait).map(drop)
}

#[cfg(not(unix))]
pub fn watch() -> io::Result<()> {
    ctrlc::set_handler(|| exit::abruptly(exit::INTERRUPTED, format_args!(""))).map_err(io::Error::other)
}

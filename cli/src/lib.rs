//! The `sparring` command: from files to matched names, neighbors, distances and products.
//!
//! It is a library only so that the Python package can install it too. Nothing here is a stable API.

mod args;
mod arrays;
mod blocks;
mod commands;
mod comparison;
mod filters;
mod labels;
mod output;
mod process;
mod progress;
mod table;
mod weights;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::panic;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use args::Arguments;
use process::{exit, memory, signals, threads};

#[doc(hidden)]
pub use memory::Allocator;

/// A main thread usually has this much stack, and the kernel compiler may count on it.
const COMMAND_STACK_BYTES: usize = 8 << 20;

/// Runs a command line, program name first. It takes over the process, so call it once, and then exit.
#[doc(hidden)]
pub fn main(command_line: impl IntoIterator<Item = OsString>) -> ExitCode {
    memory::catch_panics();
    memory::fit_heaps_to_limit();
    let arguments = Arguments::parse_from(command_line);
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("SPARRING_LOG", "warn"))
        .format(|line, record| {
            writeln!(line, "{}: {}", record.level().as_str().to_lowercase(), record.args())
        })
        .init();

    let outcome = run(arguments);
    exit::claim();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// The command gets a thread of its own, since the main thread's stack grows on demand, and is
/// killed if there is no memory for that.
fn run(arguments: Arguments) -> Result<()> {
    const NO_THREAD: &str = "cannot start a thread";
    if arguments.command.writes_a_file() {
        signals::watch().context(NO_THREAD)?;
    }
    threads::start_pool().context(NO_THREAD)?;
    let command =
        threads::spawn(COMMAND_STACK_BYTES, move || commands::run(&arguments)).context(NO_THREAD)?;
    command.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
}

/// Whether the output's reader left because it has all that it wanted, as with `| head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

//! The `sparring` command: from files to matched names, neighbors, distances and products.
//!
//! It is a library only so that the Python package can install it too. Nothing here is a stable API.

mod args;
mod commands;
mod filters;
mod inputs;
mod labels;
mod output;
mod process;
mod progress;
mod table;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};

use args::Arguments;
use process::{exit, memory, signals};

#[doc(hidden)]
pub use memory::Allocator;

/// Runs a command line, program name first. It takes over the process, so call it once, and then exit.
#[doc(hidden)]
pub fn main(command_line: impl IntoIterator<Item = OsString>) -> ExitCode {
    let arguments = Arguments::from_command_line(command_line);
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("SPARRING_LOG", "warn"))
        .format(|line, record| {
            writeln!(line, "{}: {}", record.level().as_str().to_lowercase(), record.args())
        })
        .init();

    let outcome = run(&arguments);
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

fn run(arguments: &Arguments) -> Result<()> {
    const NO_THREAD: &str = "cannot start a thread, as when out of memory";
    if arguments.command.writes_a_file() {
        signals::watch().context(NO_THREAD)?;
    }
    // Left to start on first use, the library's pool would panic on a failure.
    rayon::ThreadPoolBuilder::new().build_global().context(NO_THREAD)?;
    commands::run(arguments)
}

/// Whether the output's reader left because it has all that it wanted, as with `| head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

//! Signs of progress, which appear only on a terminal, and only for long work.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use sparring::Blocks;

const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

static TERMINAL: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Writes a line to standard error, above any bar. Unlike `eprintln!`, this does not panic if that is closed.
pub fn say(line: fmt::Arguments) {
    let _ = TERMINAL.suspend(|| writeln!(io::stderr(), "{line}"));
}

/// Runs a phase whose length is not known, beside its name and its time so far.
pub fn during<R>(phase: &'static str, work: impl FnOnce() -> R) -> R {
    let _shown = Progress::start(None, "{spinner} {msg}, {elapsed}", phase, true);
    work()
}

/// The same blocks, with a bar that follows their work.
pub fn show<B>(blocks: Blocks<B>, printed: bool) -> Blocks<B> {
    let progress = Progress::new(blocks.queries(), printed);
    blocks.watch(move |done| {
        progress.reach(done);
        ControlFlow::Continue(())
    })
}

/// A bar that is cleared when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    /// The thread that shows the bar once it is due, and redraws it until the sender is dropped.
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    /// The bar stays away if the results are `printed` to the terminal.
    pub fn new(rows: usize, printed: bool) -> Self {
        let template = "{spinner} {msg} {wide_bar} {human_pos}/{human_len} rows, {eta} left";
        Self::start(Some(rows as u64), template, "searching", !(printed && io::stdout().is_terminal()))
    }

    /// Runs work that reports each iteration with a figure of this name, which are shown beside its time so far.
    pub fn iterating<R>(
        figure: &str,
        work: impl FnOnce(&(dyn Fn(usize, f64) -> ControlFlow<()> + Sync)) -> R,
    ) -> R {
        let Self { bar, .. } = &Self::start(None, "{spinner} {msg}, {elapsed}", "starting", true);
        work(&|iteration, value| {
            if !bar.is_hidden() {
                bar.set_message(format!("iteration {iteration}, {figure} {value:.3e}"));
            }
            ControlFlow::Continue(())
        })
    }

    fn start(length: Option<u64>, template: &str, phase: &'static str, is_wanted: bool) -> Self {
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let bar = ProgressBar::with_draw_target(length, ProgressDrawTarget::hidden()).with_style(style);
        bar.set_message(phase);
        let (sender, receiver) = mpsc::channel();
        let hidden = bar.clone();
        let tick = move || {
            let is_running = |time| receiver.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if is_running(DELAY) {
                let bar = TERMINAL.add(hidden);
                while is_running(TICK) {
                    bar.tick();
                }
                bar.finish_and_clear();
                TERMINAL.remove(&bar);
            }
        };
        let is_shown = is_wanted && io::stderr().is_terminal();
        let thread = is_shown.then(|| thread::Builder::new().spawn(tick).ok()).flatten();
        Self { bar, ticker: thread.map(|thread| (sender, thread)) }
    }

    pub fn reach(&self, row: usize) {
        self.bar.set_position(row as u64);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.ticker.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

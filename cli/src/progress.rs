//! A progress bar that appears only on a terminal, and only for long work.

use std::io::{self, IsTerminal};
use std::mem;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use sparring::Blocks;

const DELAY: Duration = Duration::from_millis(500);

/// The same blocks, with a bar that follows their work.
pub fn show<B>(blocks: Blocks<B>, printed: bool) -> Result<Blocks<B>> {
    let mut progress = Progress::new(blocks.queries(), printed)?;
    Ok(blocks.watch(move |done| {
        progress.reach(done);
        ControlFlow::Continue(())
    }))
}

pub struct Progress {
    bar: ProgressBar,
    row: usize,
    /// When the bar is to appear, until it has.
    due: Option<Instant>,
}

impl Progress {
    /// The bar stays away if the results are `printed` to the terminal.
    pub fn new(rows: usize, printed: bool) -> Result<Self> {
        let bar = ProgressBar::with_draw_target(Some(rows as u64), ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} rows, {eta} left")?)
            .with_finish(ProgressFinish::AndClear);
        let is_wanted = !(printed && io::stdout().is_terminal());
        Ok(Self { bar, row: 0, due: is_wanted.then(|| Instant::now() + DELAY) })
    }

    pub fn reach(&mut self, row: usize) {
        if mem::replace(&mut self.row, row) == row {
            return;
        }
        if self.due.take_if(|due| Instant::now() > *due).is_some() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.set_position(row as u64);
    }
}

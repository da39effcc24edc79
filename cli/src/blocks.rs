//! Works through queries in blocks, so that memory does not grow with the output.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use sparring::{Csr, Scalar};

/// The most results that a block may hold, unless one query has more.
const MAX_RESULTS: usize = 1 << 23;

/// Enough queries to fill the device, and few enough to keep the progress bar moving.
const MAX_GPU_QUERIES: usize = 16_384;
const MAX_CPU_QUERIES: usize = 2_048;

/// Quick work shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// Calls `work` with each block's first row number and its rows. No queries make one empty block.
///
/// Shows a progress bar on a terminal, unless the results are `printed` to one.
pub fn for_each<T: Scalar>(
    queries: &Csr<T>,
    most_results_per_query: usize,
    printed: bool,
    mut work: impl FnMut(usize, &Csr<T>) -> Result<()>,
) -> Result<()> {
    let rows = queries.shape().0;
    let most = if queries.device().is_cuda() { MAX_GPU_QUERIES } else { MAX_CPU_QUERIES };
    let height = (MAX_RESULTS / most_results_per_query.max(1)).clamp(1, most);

    let bar = ProgressBar::with_draw_target(Some(rows as u64), ProgressDrawTarget::hidden())
        .with_style(ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} rows, {eta} left")?)
        .with_finish(ProgressFinish::AndClear);
    let wants_bar = !(printed && io::stdout().is_terminal());
    let start = Instant::now();
    for first in (0..rows.max(1)).step_by(height) {
        let end = rows.min(first + height);
        work(first, &queries.slice_rows(first..end)?)?;
        if wants_bar && bar.is_hidden() && start.elapsed() > PATIENCE {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_position(end as u64);
    }
    Ok(())
}

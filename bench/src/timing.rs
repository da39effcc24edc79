//! The stopwatch.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use sparring::Device;

/// What a job reports, by name.
pub type Figures = BTreeMap<&'static str, f64>;

const MIN_RUNS: usize = 3;
const MAX_RUNS: usize = 101;
/// Between those two counts, timed runs stop once they add up to this.
const BUDGET: Duration = Duration::from_millis(100);
/// What a first run pays for warming up is lost in a run this long, so it is not repeated.
const SLOW: Duration = Duration::from_secs(3);

/// The median wall time of `work` in milliseconds, after a warm-up, and the last run's result.
pub fn median_ms<R, E>(device: &Device, mut work: impl FnMut() -> Result<R, E>) -> Result<(f64, R)>
where
    anyhow::Error: From<E>,
{
    device.synchronize()?;
    let start = Instant::now();
    let mut result = work()?;
    device.synchronize()?;
    // On a GPU, a slow first run may be the kernel compiler's.
    if start.elapsed() > SLOW && !device.is_cuda() {
        return Ok((start.elapsed().as_secs_f64() * 1e3, result));
    }
    let mut times = Vec::new();
    while times.len() < MIN_RUNS || (times.len() < MAX_RUNS && times.iter().sum::<Duration>() < BUDGET) {
        drop(result);
        device.synchronize()?;
        let start = Instant::now();
        result = work()?;
        device.synchronize()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok((times[times.len() / 2].as_secs_f64() * 1e3, result))
}

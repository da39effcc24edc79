//! Sends the crate's log to Python's `logging`.
//!
//! Records wait in a queue for the calling thread. A thread that took the GIL to log, while it held
//! one of the crate's locks, could deadlock.

use std::sync::{Mutex, PoisonError};

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

/// Each level, and its number in Python.
const LEVELS: [(Level, i64); 5] =
    [(Level::Error, 40), (Level::Warn, 30), (Level::Info, 20), (Level::Debug, 10), (Level::Trace, 5)];

struct LogQueue(Mutex<Vec<(Level, String)>>);

static QUEUE: LogQueue = LogQueue(Mutex::new(Vec::new()));
static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

impl Log for LogQueue {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("sparring")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let message = record.args().to_string();
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push((record.level(), message));
        }
    }

    fn flush(&self) {}
}

/// Importing the module does not do this, because the command brings its own logger.
#[pyfunction]
pub fn forward_logs(py: Python, logger: Py<PyAny>) {
    if LOGGER.set(py, logger).is_ok() {
        let _ = log::set_logger(&QUEUE);
    }
}

/// Runs `job` at the logger's present level, and then hands it the records.
pub fn forwarding<R>(py: Python, job: impl FnOnce() -> PyResult<R>) -> PyResult<R> {
    let Some(logger) = LOGGER.get(py) else { return job() };
    let least: i64 = logger.call_method0(py, "getEffectiveLevel")?.extract(py)?;
    let finest = LEVELS.iter().rfind(|(_, number)| *number >= least);
    log::set_max_level(finest.map_or(LevelFilter::Off, |(level, _)| level.to_level_filter()));

    let outcome = job();
    let records = std::mem::take(&mut *QUEUE.0.lock().unwrap_or_else(PoisonError::into_inner));
    for (level, message) in records {
        let number = LEVELS.iter().find(|(known, _)| *known == level).map(|(_, number)| *number);
        logger.call_method1(py, "log", (number, message))?;
    }
    outcome
}

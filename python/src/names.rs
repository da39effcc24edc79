//! Matching names.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use sparring::text::{self, Matcher};
use sparring::{DeviceChoice, DeviceStart, JobSize, Result};

use crate::texts::TextList;
use crate::{devices, jobs};

/// The whole result is put together in Python, where a lack of memory is an exception.
const MATCHES_AT_A_TIME: usize = 1 << 18;

/// The device, the least similarity, and how many of the best matches to keep.
type MatchArguments = (DeviceChoice, f64, Option<usize>);

/// A matcher for two lists, and its device's start.
fn matcher(
    (device, min_similarity, k): MatchArguments,
    lists: [&TextList; 2],
    cancelled: Arc<AtomicBool>,
) -> (Matcher, DeviceStart) {
    let device = device.for_job(JobSize::of_matching(lists.map(|list| list.0.len()), min_similarity));
    let matcher =
        Matcher::opening(move || device.open()).cancel_when(move || cancelled.load(Ordering::Relaxed));
    (k.into_iter().fold(matcher.min_similarity(min_similarity), Matcher::best), device.start())
}

/// The matches that are still to be taken.
#[pyclass(module = "sparring._native")]
pub struct Matches {
    remaining: Option<text::Matches>,
    /// It is set once Ctrl-C has ended a wait for some of them.
    cancelled: Arc<AtomicBool>,
}

#[pymethods]
impl Matches {
    #[new]
    fn new(
        py: Python,
        left: TextList,
        right: Option<TextList>,
        min_similarity: f64,
        k: Option<usize>,
        device: &str,
    ) -> PyResult<Self> {
        let cancelled = Arc::new(AtomicBool::new(false));
        let (arguments, flag) = ((devices::parse(device)?, min_similarity, k), cancelled.clone());
        let start = move || {
            let (matcher, _start) = matcher(arguments, [&left, right.as_ref().unwrap_or(&left)], flag);
            match right {
                None => matcher.duplicates(&left.0.to_slices()?),
                Some(right) => matcher.pairs(&left.0.to_slices()?, &right.0.to_slices()?),
            }
        };
        Ok(Self { remaining: Some(jobs::run_aside(py, start)?), cancelled })
    }

    /// The next matches, or none at the end. Each is three 32-bit items: its left row, its right row, and the
    /// bits of its similarity.
    fn take<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut matches = self.remaining.take();
        let items;
        (items, self.remaining) = jobs::run_aside(py, move || {
            let pack =
                |found: text::Match| [found.left as u32, found.right as u32, found.similarity.to_bits()];
            let next = matches.iter_mut().flatten().take(MATCHES_AT_A_TIME);
            Ok((next.map(|found| found.map(pack)).collect::<Result<Vec<_>>>()?, matches))
        })
        .inspect_err(|_| self.cancelled.store(true, Ordering::Relaxed))?;
        Ok(PyBytes::new(py, bytemuck::cast_slice(&items)))
    }
}

#[pyfunction]
pub fn group_names(
    py: Python,
    names: TextList,
    min_similarity: f64,
    k: Option<usize>,
    device: &str,
) -> PyResult<Vec<usize>> {
    let arguments = (devices::parse(device)?, min_similarity, k);
    jobs::run_cancellable(py, move |cancelled| {
        let (matcher, _start) = matcher(arguments, [&names; 2], cancelled);
        matcher.groups(&names.0.to_slices()?)
    })
}

//! Matching names.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use sparring::text::{self, Matcher};
use sparring::{Device, Result};

use crate::{devices, jobs};

/// The whole result is put together in Python, where a lack of memory is an exception.
const MATCHES_AT_A_TIME: usize = 1 << 18;

fn matcher(device: &Device, min_similarity: f64, k: Option<usize>) -> Matcher {
    k.into_iter().fold(Matcher::new(device).min_similarity(min_similarity), Matcher::best)
}

/// The matches that are still to be taken.
#[pyclass(module = "sparring._native")]
pub struct Matches(Option<text::Matches>);

#[pymethods]
impl Matches {
    #[new]
    fn new(
        py: Python,
        left: Vec<String>,
        right: Option<Vec<String>>,
        min_similarity: f64,
        k: Option<usize>,
        device: &str,
    ) -> PyResult<Self> {
        let matcher = matcher(&devices::named(py, device)?, min_similarity, k);
        let start =
            move || right.map_or_else(|| matcher.duplicates(&left), |right| matcher.pairs(&left, &right));
        Ok(Self(Some(jobs::run_aside(py, start)?)))
    }

    /// The next matches, or none at the end. Each is three 32-bit items: its left row, its right row, and the
    /// bits of its similarity.
    fn take<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let mut matches = self.0.take();
        let items;
        (items, self.0) = jobs::run_aside(py, move || {
            let pack =
                |found: text::Match| [found.left as u32, found.right as u32, found.similarity.to_bits()];
            let next = matches.iter_mut().flatten().take(MATCHES_AT_A_TIME);
            Ok((next.map(|found| found.map(pack)).collect::<Result<Vec<_>>>()?, matches))
        })?;
        Ok(PyBytes::new(py, bytemuck::cast_slice(&items)))
    }
}

#[pyfunction]
pub fn group_names(
    py: Python,
    names: Vec<String>,
    min_similarity: f64,
    k: Option<usize>,
    device: &str,
) -> PyResult<Vec<usize>> {
    let matcher = matcher(&devices::named(py, device)?, min_similarity, k);
    jobs::run_aside(py, move || matcher.groups(&names))
}

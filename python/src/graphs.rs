//! Graph algorithms.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use sparring::graph::{self, PageRank};

use crate::data::Data;
use crate::entries::operations;
use crate::lent::{ArrayPlace, LentArray};
use crate::matrices::apply;
use crate::{devices, jobs};

operations! {
    /// The data's rows are the graph's columns if it `is_transposed`.
    fn breadth_first(a, is_transposed: bool, source: usize) {
        if is_transposed { graph::breadth_first(&a.transpose(), source) } else { graph::breadth_first(a, source) }
    }

    fn shortest_paths(a, source: usize) { graph::shortest_paths(a, source) }

    fn page_rank(a, damping: f64, tolerance: f64, personalization: Option<Data>) {
        let options = PageRank::new().damping(damping).tolerance(tolerance);
        let weights = personalization.as_ref().map(Data::vector).transpose()?;
        graph::page_rank(a, &weights.into_iter().fold(options, PageRank::personalization))
    }
}

/// The labels, as `uint32`.
#[pyfunction]
pub fn components(py: Python, a: Data) -> PyResult<Bound<PyBytes>> {
    let labels =
        jobs::run(py, &a.device.clone(), move || typed!(a.is_double, graph::components(a.sparse::<T>()?)))?;
    Ok(PyBytes::new(py, bytemuck::cast_slice(&labels)))
}

#[pyfunction]
pub fn triangles(py: Python, a: Data) -> PyResult<u64> {
    jobs::run(py, &a.device.clone(), move || typed!(a.is_double, graph::triangles(a.sparse::<T>()?)))
}

/// The arrays lie on the host, and the ends are `int64`.
#[pyfunction]
pub fn graph_from_edges(
    py: Python,
    vertices: usize,
    ends: [Bound<PyAny>; 2],
    weights: Bound<PyAny>,
    is_double: bool,
    device: &str,
) -> PyResult<Data> {
    let (device, ends) = (devices::named(py, device)?, LentArray::<i64>::all(&ends, ArrayPlace::Host)?);
    typed!(is_double, {
        let weights = LentArray::<T>::new(&weights, ArrayPlace::Host)?;
        jobs::run_to_end(py, &sparring::Device::cpu(), || {
            graph::from_edges(&device, vertices, ends[0].host(), ends[1].host(), weights.host())
                .map(Data::from)
        })
    })
}

//! Devices by name.

use pyo3::prelude::*;
use sparring::{Device, DeviceChoice, JobSize};

use crate::errors::to_python;
use crate::jobs;

/// A program may well make this many calls like the present one, and a GPU would start only once for them all.
const LIKELY_CALLS: f64 = 25.0;

pub fn parse(name: &str) -> PyResult<DeviceChoice> {
    name.parse().map_err(to_python)
}

pub fn named(py: Python, name: &str) -> PyResult<Device> {
    let choice = parse(name)?;
    jobs::run_here(py, || choice.open())
}

/// A matrix's shape and entries.
type MatrixSize = ((usize, usize), usize);

/// Whether `auto` leaves a call to the CPU. It goes over so many entries, and may compare all rows of two matrices.
#[pyfunction]
pub fn is_small_job(py: Python, entries: usize, compared: Option<[MatrixSize; 2]>) -> PyResult<bool> {
    let distances = compared.map(|[queries, corpus]| JobSize::of_distances(queries, corpus));
    let size = distances.into_iter().fold(JobSize::of_entries(entries), |size, more| size + more);
    // The choice depends on the size of the pool that it is made in.
    jobs::run_to_end(py, &Device::cpu(), || {
        Ok(DeviceChoice::Auto.for_job(size * LIKELY_CALLS) == DeviceChoice::Cpu)
    })
}

/// Starts the device, and gives its full name.
#[pyfunction]
pub fn find_device(py: Python, name: &str) -> PyResult<String> {
    Ok(named(py, name)?.to_string())
}

/// The names of the usable GPUs.
#[pyfunction]
pub fn gpus(py: Python) -> PyResult<Vec<String>> {
    jobs::run_here(py, || {
        let usable = (0..Device::cuda_count().unwrap_or(0)).filter_map(|ordinal| Device::cuda(ordinal).ok());
        Ok(usable.map(|gpu| gpu.to_string()).collect())
    })
}

/// The number of GPUs, usable or not. None of them is started.
#[pyfunction]
pub fn gpu_count(py: Python) -> PyResult<usize> {
    jobs::run_here(py, || Ok(Device::cuda_count().unwrap_or(0)))
}

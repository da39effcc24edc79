//! Devices by name.

use pyo3::prelude::*;
use sparring::{Device, Result};

use crate::errors::invalid;
use crate::jobs;

fn parse(name: &str) -> Result<Device> {
    match (name, name.strip_prefix("cuda:").map(str::parse)) {
        ("auto", _) => Ok(Device::auto()),
        ("cpu", _) => Ok(Device::cpu()),
        ("cuda", _) => Device::cuda(0),
        (_, Some(Ok(ordinal))) => Device::cuda(ordinal),
        _ => Err(invalid(format!("{name:?} is not a device; choose from auto, cpu, cuda and cuda:N"))),
    }
}

pub fn named(py: Python, name: &str) -> PyResult<Device> {
    jobs::run_here(py, || parse(name))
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

//! Matrices on disk.

use std::path::PathBuf;

use pyo3::prelude::*;
use sparring::io::{Format, IndexBase, Options, ValueType};
use sparring::{Device, Result};

use crate::data::{Content, Data};
use crate::errors::invalid;
use crate::jobs;

fn options(format: Option<&str>, zero_based: Option<bool>) -> Result<Options> {
    let options = match zero_based {
        Some(true) => Options::new().index_base(IndexBase::Zero),
        Some(false) => Options::new().index_base(IndexBase::One),
        None => Options::new(),
    };
    match format {
        None => Ok(options),
        Some("mtx") => Ok(options.format(Format::MatrixMarket)),
        Some("libsvm") => Ok(options.format(Format::Libsvm)),
        Some("npz") => Ok(options.format(Format::Npz)),
        Some("npy") => Ok(options.format(Format::Npy)),
        Some(name) => Err(invalid(format!("{name:?} is not a format; choose from mtx, libsvm, npz and npy"))),
    }
}

/// A sparse matrix on the CPU. Without `is_double`, only a file of `f32` gives `f32`.
#[pyfunction]
pub fn read(
    py: Python,
    path: PathBuf,
    format: Option<String>,
    zero_based: Option<bool>,
    columns: Option<usize>,
    is_double: Option<bool>,
) -> PyResult<Data> {
    jobs::run(py, &Device::cpu(), move || {
        let mut file = options(format.as_deref(), zero_based)?.read(path)?;
        if let Some(columns) = columns {
            file = file.widen(columns)?;
        }
        let is_double = is_double.unwrap_or(file.value_type() != ValueType::F32);
        typed!(is_double, Ok(file.to_csr::<T>(&Device::cpu())?.into()))
    })
}

#[pyfunction]
pub fn write(py: Python, path: PathBuf, matrix: &Data, zero_based: Option<bool>) -> PyResult<()> {
    jobs::run_to_end(py, &Device::cpu(), || {
        let options = options(None, zero_based)?;
        typed!(
            matrix.is_double,
            match matrix.content::<T>()? {
                Content::Dense(dense) => options.write(path, dense),
                _ => options.write(path, matrix.sparse::<T>()?),
            }
        )
    })
}

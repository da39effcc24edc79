//! Operations on one matrix.

use pyo3::prelude::*;
use sparring::{Norm, Result};

use crate::data::{Content, Data};
use crate::errors::invalid;
use crate::lent::{ArrayPlace, LentArray};
use crate::{devices, jobs};

/// Runs a job on the device of its operand.
pub fn apply(
    py: Python,
    data: Data,
    job: impl FnOnce(&Data) -> Result<Data> + Send + 'static,
) -> PyResult<Data> {
    jobs::run(py, &data.device.clone(), move || job(&data))
}

#[pyfunction]
pub fn to_device(py: Python, data: Data, device: &str) -> PyResult<Data> {
    let device = devices::named(py, device)?;
    apply(py, data, move |data| {
        typed!(data.is_double, {
            let moved = match data.content::<T>()? {
                Content::Dense(matrix) => Content::Dense(matrix.to_device(&device)?),
                Content::SparseVector(vector) => Content::SparseVector(vector.to_device(&device)?),
                Content::DenseVector(vector) => Content::DenseVector(vector.to_device(&device)?),
                _ => Content::Sparse(data.sparse()?.to_device(&device)?),
            };
            Ok(moved.into())
        })
    })
}

/// The sparse matrix in the other value type.
#[pyfunction]
pub fn cast(py: Python, a: Data) -> PyResult<Data> {
    apply(py, a, |a| match a.is_double {
        true => Ok(a.sparse::<f64>()?.cast::<f32>()?.into()),
        false => Ok(a.sparse::<f32>()?.cast::<f64>()?.into()),
    })
}

/// The nonzeros of a dense matrix.
#[pyfunction]
pub fn nonzeros(py: Python, a: Data) -> PyResult<Data> {
    apply(py, a, |a| typed!(a.is_double, Ok(a.dense::<T>()?.to_csr()?.into())))
}

/// The transpose, stored by rows again.
#[pyfunction]
pub fn transposed(py: Python, a: Data) -> PyResult<Data> {
    apply(py, a, |a| typed!(a.is_double, Ok(a.sparse::<T>()?.transpose().to_csr()?.into())))
}

#[pyfunction]
pub fn slice_rows(py: Python, a: Data, start: usize, stop: usize) -> PyResult<Data> {
    apply(py, a, move |a| typed!(a.is_double, Ok(a.sparse::<T>()?.slice_rows(start..stop)?.into())))
}

#[pyfunction]
pub fn select_rows(py: Python, a: &Data, rows: Bound<PyAny>) -> PyResult<Data> {
    let rows = LentArray::<i64>::new(&rows, ArrayPlace::Host)?;
    jobs::run_to_end(py, &a.device, || {
        typed!(a.is_double, Ok(a.sparse::<T>()?.select_rows(rows.host())?.into()))
    })
}

#[pyfunction]
pub fn normalized_rows(py: Python, a: Data, norm: String) -> PyResult<Data> {
    apply(py, a, move |a| {
        typed!(a.is_double, Ok(a.sparse::<T>()?.normalized_rows(parse_norm(&norm)?)?.into()))
    })
}

#[pyfunction]
pub fn row_norms(py: Python, a: Data, norm: String) -> PyResult<Data> {
    apply(py, a, move |a| typed!(a.is_double, Ok(a.sparse::<T>()?.row_norms(parse_norm(&norm)?)?.into())))
}

fn parse_norm(name: &str) -> Result<Norm> {
    match name {
        "l1" => Ok(Norm::L1),
        "l2" => Ok(Norm::L2),
        "max" => Ok(Norm::Max),
        _ => Err(invalid(format!("{name:?} is not a norm; choose from l1, l2 and max"))),
    }
}

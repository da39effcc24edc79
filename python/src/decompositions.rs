//! Singular triplets and eigenpairs. Each job also gives the message of a failure to converge, beside what it has.

use pyo3::prelude::*;
use sparring::{Centered, DenseMatrix, Eigen, Error, Operator, Svd};

use crate::data::Data;
use crate::errors::invalid;
use crate::jobs;
use crate::operators::{GivenOperator, run_iterating};

#[derive(FromPyObject)]
pub struct Settings {
    k: usize,
    tolerance: Option<f64>,
    max_iterations: Option<usize>,
    seed: u64,
    is_double: bool,
}

/// Applies the settings that `Svd` and `Eigen` share.
macro_rules! configured {
    ($kind:ident, $options:expr, $settings:ident) => {{
        let options = $settings.tolerance.into_iter().fold($options.seed($settings.seed), $kind::tolerance);
        $settings.max_iterations.into_iter().fold(options, $kind::max_iterations)
    }};
}

/// The left vectors, the values and the right vectors.
#[pyfunction]
pub fn svd(
    py: Python,
    a: GivenOperator,
    center: bool,
    settings: Settings,
) -> PyResult<([Data; 3], Option<String>)> {
    run_iterating(py, a.calls_back(), None, move |watcher| {
        let options = configured!(Svd, Svd::largest(settings.k), settings).watch(watcher);
        let options = if center { options.centered() } else { options };
        typed!(settings.is_double, {
            let (found, failure) = Error::accept_best(a.lend::<T, _>(|a| (&a).svd(&options)))?;
            let (left, values, right) = found.into_parts();
            Ok(([left.into(), values.into(), right.into()], failure))
        })
    })
}

/// The values and the vectors.
#[pyfunction]
pub fn eigen(
    py: Python,
    a: GivenOperator,
    which: String,
    settings: Settings,
) -> PyResult<([Data; 2], Option<String>)> {
    run_iterating(py, a.calls_back(), None, move |watcher| {
        let end = match which.as_str() {
            "largest" => Eigen::largest,
            "smallest" => Eigen::smallest,
            "magnitude" => Eigen::largest_magnitude,
            _ => {
                return Err(invalid(format!(
                    "which must be 'largest', 'smallest' or 'magnitude', not {which:?}"
                )));
            }
        };
        let options = configured!(Eigen, end(settings.k), settings).watch(watcher);
        typed!(settings.is_double, {
            let (found, failure) = Error::accept_best(a.lend::<T, _>(|a| (&a).eigen(&options)))?;
            let (values, vectors) = found.into_parts();
            Ok(([values.into(), vectors.into()], failure))
        })
    })
}

/// The mean of each column, and the sum of their variances.
#[pyfunction]
pub fn column_moments(py: Python, a: Data) -> PyResult<(Data, f64)> {
    jobs::run(py, &a.device.clone(), move || {
        typed!(a.is_double, {
            GivenOperator::Matrix((a, None)).lend::<T, _>(|a| {
                let centered = Centered::new(&a)?;
                Ok((centered.means().try_clone()?.into(), centered.total_variance()?))
            })
        })
    })
}

/// The rows, less any means, times the transpose of the components.
#[pyfunction]
pub fn project(py: Python, a: Data, means: Option<Data>, components: Data) -> PyResult<Data> {
    jobs::run(py, &a.device.clone(), move || {
        typed!(a.is_double, {
            let components = components.dense::<T>()?.view().transpose().to_matrix()?;
            let mut scores = DenseMatrix::zeros(&a.device, (a.shape.0, components.shape().1))?;
            GivenOperator::Matrix((a, None)).lend(|a| match means {
                Some(means) => {
                    Centered::around(&a, means.vector()?)?.apply(components.view(), scores.view_mut())
                }
                None => a.apply(components.view(), scores.view_mut()),
            })?;
            Ok(scores.into())
        })
    })
}

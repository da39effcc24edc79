//! k-means, of sparse or dense rows.

use pyo3::prelude::*;
use sparring::{Error, KMeans};

use crate::data::{Content, Data};
use crate::jobs;
use crate::operators::run_iterating;

/// Calls a method that sparse and dense matrices both have.
macro_rules! on_rows {
    ($rows:ident.$method:ident($argument:expr)) => {
        match $rows.content::<T>()? {
            Content::Dense(matrix) => matrix.$method($argument),
            _ => $rows.sparse::<T>()?.$method($argument),
        }
    };
}

#[derive(FromPyObject)]
pub struct Settings {
    k: usize,
    seed: u64,
    runs: usize,
    tolerance: f64,
    max_iterations: usize,
    spherical: bool,
    random_centers: bool,
}

/// The labels as the bytes of a `u32`, the centers, the inertia, the iterations, and the message of a failure to converge.
type Clustering = (Vec<u8>, Data, f64, usize, Option<String>);

#[pyfunction]
pub fn k_means(
    py: Python,
    rows: Data,
    weights: Option<Data>,
    initial_centers: Option<Data>,
    settings: Settings,
) -> PyResult<Clustering> {
    run_iterating(py, false, None, move |watcher| {
        typed!(rows.is_double, {
            let options = KMeans::<T>::new(settings.k).seed(settings.seed).runs(settings.runs).watch(watcher);
            let options = options.tolerance(settings.tolerance).max_iterations(settings.max_iterations);
            let options = if settings.spherical { options.spherical() } else { options };
            let options = if settings.random_centers { options.random_centers() } else { options };
            let options =
                weights.as_ref().map(Data::vector).transpose()?.into_iter().fold(options, KMeans::weights);
            let centers = initial_centers.as_ref().map(Data::dense).transpose()?;
            let options = centers.into_iter().fold(options, KMeans::initial_centers);
            let (found, failure) = Error::accept_best(on_rows!(rows.k_means(&options)))?;
            let centers = found.centers().view().to_matrix()?.into();
            Ok((
                bytemuck::cast_slice(found.labels()).to_vec(),
                centers,
                found.inertia(),
                found.iterations(),
                failure,
            ))
        })
    })
}

/// The bytes of each row's label, a `u32`, and of its squared distance, an `f64`.
#[pyfunction]
pub fn nearest_centers(py: Python, rows: Data, centers: Data) -> PyResult<(Vec<u8>, Vec<u8>)> {
    let (labels, distances) = jobs::run(py, &rows.device.clone(), move || {
        typed!(rows.is_double, on_rows!(rows.nearest_centers(centers.dense()?)))
    })?;
    Ok((bytemuck::cast_slice(&labels).to_vec(), bytemuck::cast_slice(&distances).to_vec()))
}

#[pyfunction]
pub fn distances_to_centers(py: Python, rows: Data, centers: Data) -> PyResult<Data> {
    jobs::run(py, &rows.device.clone(), move || {
        typed!(rows.is_double, on_rows!(rows.distances_to_centers(centers.dense()?)).map(Data::from))
    })
}

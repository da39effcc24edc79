//! Indexes and distances.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use sparring::io::{IndexInfo, ValueType};
use sparring::{Device, IndexOptions, Metric, NeighborIndex, Real, Result, Search};

use crate::data::{Content, Data};
use crate::errors::{invalid, to_python};
use crate::lent::{Lent, Place};
use crate::matrices::apply;
use crate::{devices, jobs};

/// At worst each query reads the whole index. A GPU's slowest engine reads this much in under a second.
const MOST_BYTES_OF_A_SHORT_JOB: usize = 1 << 38;

fn parse_metric(name: &str, p: Option<f64>) -> PyResult<Metric> {
    match (name.parse().map_err(to_python)?, p) {
        (metric, None) => Ok(metric),
        (Metric::Minkowski(_), Some(p)) => Ok(Metric::Minkowski(p)),
        (metric, Some(_)) => Err(to_python(invalid(format!("only minkowski takes a p, not {metric}")))),
    }
}

/// The main name of a metric.
#[pyfunction]
pub fn metric_name(name: &str) -> PyResult<String> {
    Ok(parse_metric(name, None)?.to_string())
}

fn options(device: &Device, memory_limit: Option<usize>) -> IndexOptions {
    memory_limit.into_iter().fold(IndexOptions::new(device), IndexOptions::memory_limit)
}

/// A snapshot of an index. An update gives a new one.
#[pyclass(frozen, module = "sparring._native")]
#[derive(Clone)]
pub struct Index {
    /// A [`NeighborIndex`] of `f32` or `f64`.
    index: Arc<dyn Any + Send + Sync>,
    device: Device,
    #[pyo3(get)]
    is_double: bool,
}

impl<T: Real> From<NeighborIndex<T>> for Index {
    fn from(index: NeighborIndex<T>) -> Self {
        Self { device: index.device(), is_double: size_of::<T>() == size_of::<f64>(), index: Arc::new(index) }
    }
}

impl Index {
    fn get<T: Real>(&self) -> &NeighborIndex<T> {
        self.index.downcast_ref().expect("`is_double` states the value type")
    }

    fn built_in(&self) -> Metric {
        typed!(self.is_double, self.get::<T>().metric()).expect("Python has only the built-in metrics")
    }

    fn updated<T: Real, R>(&self, update: impl FnOnce(&mut NeighborIndex<T>) -> Result<R>) -> Result<Self> {
        let mut index = self.get::<T>().clone();
        update(&mut index).map(|_| index.into())
    }

    fn run<R: Send + 'static>(
        &self,
        py: Python,
        job: impl FnOnce(Self) -> Result<R> + Send + 'static,
    ) -> PyResult<R> {
        let snapshot = self.clone();
        jobs::run(py, &self.device, move || job(snapshot))
    }

    /// As [`Self::run`], but Ctrl-C ends the wait on a GPU too if this many queries could take long.
    fn answer(
        &self,
        py: Python,
        queries: usize,
        job: impl FnOnce(Self) -> Result<Data> + Send + 'static,
    ) -> PyResult<Data> {
        let bytes = typed!(self.is_double, self.get::<T>().memory_bytes() + self.get::<T>().waiting_bytes());
        if queries.saturating_mul(bytes) <= MOST_BYTES_OF_A_SHORT_JOB {
            return self.run(py, job);
        }
        let snapshot = self.clone();
        jobs::run_aside(py, move || job(snapshot))
    }
}

#[pymethods]
impl Index {
    #[staticmethod]
    fn empty(
        py: Python,
        columns: usize,
        metric: &str,
        p: Option<f64>,
        is_double: bool,
        device: &str,
        memory_limit: Option<usize>,
    ) -> PyResult<Self> {
        let metric = parse_metric(metric, p)?;
        let options = options(&devices::named(py, device)?, memory_limit);
        jobs::run_here(py, || typed!(is_double, Ok(options.empty::<T>(columns, metric)?.into())))
    }

    #[staticmethod]
    fn open(py: Python, path: PathBuf, device: &str, memory_limit: Option<usize>) -> PyResult<Self> {
        let device = devices::named(py, device)?;
        let options = options(&device, memory_limit);
        jobs::run(py, &device, move || {
            let is_double = IndexInfo::read(&path)?.value_type() == ValueType::F64;
            typed!(is_double, Ok(options.open::<T>(&path)?.into()))
        })
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        jobs::run_to_end(py, &self.device, || typed!(self.is_double, self.get::<T>().save(path)))
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        typed!(self.is_double, self.get::<T>().shape())
    }

    #[getter]
    fn live_rows(&self) -> usize {
        typed!(self.is_double, self.get::<T>().live_rows())
    }

    #[getter]
    fn memory_bytes(&self) -> usize {
        typed!(self.is_double, self.get::<T>().memory_bytes())
    }

    #[getter(device)]
    fn device_name(&self) -> String {
        self.device.to_string()
    }

    #[getter]
    fn metric(&self) -> String {
        self.built_in().to_string()
    }

    #[getter]
    fn p(&self) -> Option<f64> {
        if let Metric::Minkowski(p) = self.built_in() { Some(p) } else { None }
    }

    fn contains(&self, row: usize) -> bool {
        typed!(self.is_double, self.get::<T>().contains(row))
    }

    fn add(&self, py: Python, rows: Data) -> PyResult<Self> {
        self.run(py, move |old| typed!(old.is_double, old.updated::<T, _>(|index| index.add(rows.sparse()?))))
    }

    fn remove(&self, py: Python, rows: Bound<PyAny>) -> PyResult<Self> {
        let rows = Lent::<i64>::new(&rows, Place::Host)?;
        jobs::run_to_end(py, &self.device, || {
            typed!(self.is_double, self.updated::<T, _>(|index| index.remove(rows.host())))
        })
    }

    fn widen(&self, py: Python, columns: usize) -> PyResult<Self> {
        self.run(py, move |old| typed!(old.is_double, old.updated::<T, _>(|index| index.widen(columns))))
    }

    fn row_set(&self, py: Python, rows: Bound<PyAny>) -> PyResult<RowSet> {
        let rows = Lent::<i64>::new(&rows, Place::Host)?;
        let issued = self.shape().0;
        jobs::run_to_end(py, &self.device, || {
            sparring::RowSet::new(&self.device, issued, rows.host()).map(RowSet)
        })
    }

    #[expect(clippy::too_many_arguments)]
    fn search(
        &self,
        py: Python,
        queries: Data,
        first_query_row: usize,
        k: Option<usize>,
        radius: Option<f64>,
        exclude_self: bool,
        exclude: Option<Data>,
        among: Option<&RowSet>,
        overlapping: bool,
    ) -> PyResult<Data> {
        let mut search = Search::nearest(k.unwrap_or(usize::MAX)).first_query_row(first_query_row);
        if let Some(radius) = radius {
            search = search.radius(radius);
        }
        if exclude_self {
            search = search.exclude_self();
        }
        if let Some(RowSet(rows)) = among {
            search = search.among(rows);
        }
        if overlapping {
            search = search.overlapping();
        }
        self.answer(py, queries.shape.0, move |index| {
            if let Some(cells) = &exclude {
                search = search.exclude(typed!(cells.is_double, cells.sparse::<T>()?.pattern()));
            }
            typed!(index.is_double, {
                Ok(Content::Neighbors(index.get::<T>().search(queries.sparse()?, &search)?).into())
            })
        })
    }

    fn distances(&self, py: Python, queries: Data) -> PyResult<Data> {
        self.answer(py, queries.shape.0, move |index| {
            typed!(index.is_double, Ok(index.get::<T>().distances(queries.sparse()?)?.into()))
        })
    }
}

/// Row numbers to search among.
#[pyclass(frozen, module = "sparring._native")]
pub struct RowSet(sparring::RowSet);

#[pymethods]
impl RowSet {
    fn __len__(&self) -> usize {
        self.0.len()
    }
}

#[pyfunction]
pub fn distances_at(
    py: Python,
    a: Data,
    b: Data,
    pairs: Data,
    metric: &str,
    p: Option<f64>,
) -> PyResult<Data> {
    let metric = parse_metric(metric, p)?;
    apply(py, a, move |a| {
        typed!(a.is_double, {
            Ok(a.sparse::<T>()?.distances_at(b.sparse()?, pairs.sparse::<T>()?.pattern(), metric)?.into())
        })
    })
}

//! Indexes and distances.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use pyo3::prelude::*;
use sparring::io::{IndexInfo, ValueType};
use sparring::{
    Device, IndexOptions, Metric, NeighborIndex, Neighbors, Queries, Real, Result, RightFactor, RowSet,
    Search, TopProducts,
};

use crate::blocks::BlockConsumer;
use crate::data::{Content, Data};
use crate::errors::{invalid, to_python};
use crate::lent::{ArrayPlace, LentArray};
use crate::matrices::apply;
use crate::weights::FittedWeights;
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

/// An index as it is now. An update gives a new one.
#[pyclass(frozen, module = "sparring._native")]
#[derive(Clone)]
pub struct IndexSnapshot {
    /// A [`NeighborIndex`] of `f32` or `f64`.
    index: Arc<dyn Any + Send + Sync>,
    device: Device,
    #[pyo3(get)]
    is_double: bool,
}

impl<T: Real> From<NeighborIndex<T>> for IndexSnapshot {
    fn from(index: NeighborIndex<T>) -> Self {
        Self { device: index.device(), is_double: size_of::<T>() == size_of::<f64>(), index: Arc::new(index) }
    }
}

impl IndexSnapshot {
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

    /// Whether this many queries are surely answered soon. Without any, the index's own rows are meant.
    fn is_short(&self, queries: Option<&[Data]>) -> bool {
        let count = queries.map_or(self.shape().0, |pieces| pieces.iter().map(|piece| piece.shape.0).sum());
        let bytes = typed!(self.is_double, self.get::<T>().memory_bytes() + self.get::<T>().waiting_bytes());
        count.saturating_mul(bytes) <= MOST_BYTES_OF_A_SHORT_JOB
    }
}

#[pymethods]
impl IndexSnapshot {
    #[staticmethod]
    #[expect(clippy::too_many_arguments)]
    fn empty(
        py: Python,
        columns: usize,
        metric: &str,
        p: Option<f64>,
        is_double: bool,
        device: &str,
        memory_limit: Option<usize>,
        weights: Option<&FittedWeights>,
    ) -> PyResult<Self> {
        let metric = parse_metric(metric, p)?;
        let mut options = options(&devices::named(py, device)?, memory_limit);
        if let Some(weights) = weights {
            options = typed!(weights.is_double, options.weights(weights.get::<T>()));
        }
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
    fn weights(&self) -> Option<FittedWeights> {
        typed!(self.is_double, self.get::<T>().weights().cloned().map(FittedWeights::from))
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
        let rows = LentArray::<i64>::new(&rows, ArrayPlace::Host)?;
        jobs::run_to_end(py, &self.device, || {
            typed!(self.is_double, self.updated::<T, _>(|index| index.remove(rows.host())))
        })
    }

    fn widen(&self, py: Python, columns: usize) -> PyResult<Self> {
        self.run(py, move |old| typed!(old.is_double, old.updated::<T, _>(|index| index.widen(columns))))
    }

    fn row_set(&self, py: Python, rows: Bound<PyAny>) -> PyResult<PreparedRows> {
        let rows = LentArray::<i64>::new(&rows, ArrayPlace::Host)?;
        let issued = self.shape().0;
        jobs::run_to_end(py, &self.device, || {
            RowSet::new(&self.device, issued, rows.host()).map(PreparedRows)
        })
    }

    /// Without queries, they are the index's own rows. With `is_padded`, each list has `k` items.
    fn search(
        &self,
        queries: Option<Vec<Data>>,
        arguments: SearchArguments,
        is_padded: bool,
        consumer: BlockConsumer,
    ) -> PyResult<()> {
        let (is_short, snapshot) = (self.is_short(queries.as_deref()), self.clone());
        let width = arguments.k.filter(|_| is_padded);
        typed!(self.is_double, {
            let worst = self.get::<T>().worst_distance();
            let start = move || snapshot.get::<T>().search_blocks(joined(queries)?, &arguments.search()?);
            consumer.drain(&self.device, is_short, start, move |found: Neighbors<T>| {
                let found = width.into_iter().try_fold(found, |found, k| found.padded(k, worst))?;
                Ok(Content::Neighbors(found).into())
            })
        })
    }

    /// Without queries, they are the index's own rows.
    fn distances(&self, queries: Option<Vec<Data>>, consumer: BlockConsumer) -> PyResult<()> {
        let (is_short, snapshot) = (self.is_short(queries.as_deref()), self.clone());
        typed!(self.is_double, {
            let start = move || snapshot.get::<T>().distance_blocks(joined(queries)?);
            consumer.drain(&self.device, is_short, start, |cells| Ok(cells.into()))
        })
    }

    /// The group of each row, as the bytes of a `u32`.
    fn groups(&self, py: Python, radius: f64) -> PyResult<Vec<u8>> {
        let snapshot = self.clone();
        let groups = jobs::run_cancellable(py, move |cancelled| {
            let is_cancelled = move || cancelled.load(Ordering::Relaxed);
            typed!(snapshot.is_double, snapshot.get::<T>().groups_cancellable(radius, is_cancelled))
        })?;
        Ok(bytemuck::cast_slice(&groups).to_vec())
    }

    /// The bytes of each row's label, an `i32` that is -1 for noise, and of each core row, a `u32`.
    fn dbscan(
        &self,
        py: Python,
        radius: f64,
        min_rows: usize,
        weights: Option<Vec<f64>>,
    ) -> PyResult<[Vec<u8>; 2]> {
        let snapshot = self.clone();
        let found = jobs::run_cancellable(py, move |cancelled| {
            let is_cancelled = move || cancelled.load(Ordering::Relaxed);
            typed!(
                snapshot.is_double,
                snapshot.get::<T>().dbscan_with(radius, min_rows, weights.as_deref(), is_cancelled)
            )
        })?;
        let labels: Vec<u32> = found.labels().iter().map(|label| label.unwrap_or(u32::MAX)).collect();
        Ok([&labels[..], found.cores()].map(|numbers| bytemuck::cast_slice(numbers).to_vec()))
    }
}

fn joined<T: Real>(pieces: Option<Vec<Data>>) -> Result<Queries<T>> {
    let Some(pieces) = pieces else { return Ok(Queries::own_rows()) };
    pieces.iter().map(|piece| piece.sparse().cloned()).collect::<Result<Vec<_>>>().map(Queries::from)
}

/// It comes as a dict.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SearchArguments {
    k: Option<usize>,
    radius: Option<f64>,
    exclude_self: bool,
    self_first: bool,
    each_pair_once: bool,
    exclude: Option<Data>,
    among: Option<PreparedRows>,
    overlapping: bool,
    first_query_row: Option<usize>,
}

impl SearchArguments {
    fn search(self) -> Result<Search> {
        let nearest = Search::nearest(self.k.unwrap_or(usize::MAX));
        let mut search = match self.radius {
            Some(radius) if self.each_pair_once => Search::pairs(radius),
            radius => radius.into_iter().fold(nearest, Search::radius),
        };
        search = self.first_query_row.into_iter().fold(search, Search::first_query_row);
        search = self.among.iter().fold(search, |search, rows| search.among(&rows.0));
        if let Some(cells) = &self.exclude {
            search = search.exclude(typed!(cells.is_double, cells.sparse::<T>()?.pattern()));
        }
        if self.exclude_self {
            search = search.exclude_self();
        }
        if self.self_first {
            search = search.self_first();
        }
        Ok(if self.overlapping { search.overlapping() } else { search })
    }
}

/// Row numbers to search among.
#[pyclass(frozen, from_py_object, module = "sparring._native")]
#[derive(Clone)]
pub struct PreparedRows(RowSet);

#[pymethods]
impl PreparedRows {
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

/// With `by_columns`, the rows of the pieces of `b` are the columns of the right factor. Otherwise it is the one piece.
#[pyfunction]
pub fn top_products(
    py: Python,
    a: Vec<Data>,
    b: Vec<Data>,
    by_columns: bool,
    kept: (usize, Option<f64>),
    device: &str,
    consumer: BlockConsumer,
) -> PyResult<()> {
    let device = devices::named(py, device)?;
    let (n, threshold) = kept;
    let options = threshold.into_iter().fold(TopProducts::new(&device, n), TopProducts::above);
    typed!(a.iter().any(|piece| piece.is_double), {
        let start = move || {
            let pieces = b.iter().map(Data::sparse::<T>).collect::<Result<Vec<_>>>()?;
            let factor: RightFactor<T> = match pieces[..] {
                [rows] if !by_columns => rows.into(),
                _ => pieces.iter().map(|piece| piece.transpose()).collect::<Vec<_>>().into(),
            };
            options.blocks(joined(Some(a))?, factor)
        };
        consumer.drain(&device, false, start, |found| Ok(Content::Neighbors(found).into()))
    })
}

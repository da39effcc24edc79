//! Weighting counts.

use std::any::Any;
use std::sync::Arc;

use pyo3::prelude::*;
use sparring::{Device, Real, Weighting, Weights};

use crate::data::Data;
use crate::errors::{invalid, to_python};
use crate::jobs;

/// A corpus's shape, the total of its counts, and each column in use with its number of rows.
type CorpusStatistics = ((usize, usize), f64, Vec<(usize, u64)>);

/// Fitted weights. Learning more gives new ones.
#[pyclass(frozen, module = "sparring._native")]
#[derive(Clone)]
pub struct FittedWeights {
    /// [`Weights`] of `f32` or `f64`.
    weights: Arc<dyn Any + Send + Sync>,
    #[pyo3(get)]
    pub is_double: bool,
}

impl<T: Real> From<Weights<T>> for FittedWeights {
    fn from(weights: Weights<T>) -> Self {
        Self { weights: Arc::new(weights), is_double: size_of::<T>() == size_of::<f64>() }
    }
}

impl FittedWeights {
    pub fn get<T: Real>(&self) -> &Weights<T> {
        self.weights.downcast_ref().expect("`is_double` states the value type")
    }
}

#[pymethods]
impl FittedWeights {
    #[new]
    fn new(
        py: Python,
        name: &str,
        k1: Option<f64>,
        b: Option<f64>,
        is_double: bool,
        statistics: CorpusStatistics,
    ) -> PyResult<Self> {
        let weighting = match name.parse().map_err(to_python)? {
            Weighting::Bm25 { k1: usual_k1, b: usual_b } => {
                Weighting::Bm25 { k1: k1.unwrap_or(usual_k1), b: b.unwrap_or(usual_b) }
            }
            other if k1.or(b).is_none() => other,
            other => return Err(to_python(invalid(format!("only bm25 takes k1 and b, not {other}")))),
        };
        let (shape, total, used) = statistics;
        jobs::run(py, &Device::cpu(), move || {
            typed!(
                is_double,
                Ok(Weights::<T>::from_used_columns(&Device::cpu(), weighting, shape, total, used)?.into())
            )
        })
    }

    /// The metric that the weighting is made for.
    #[getter]
    fn metric(&self) -> String {
        typed!(self.is_double, self.get::<T>().weighting().metric().to_string())
    }

    /// The constructor's arguments that give these weights.
    fn arguments(&self) -> (String, Option<f64>, Option<f64>, bool, CorpusStatistics) {
        typed!(self.is_double, {
            let weights = self.get::<T>();
            let (k1, b) = match weights.weighting() {
                Weighting::Bm25 { k1, b } => (Some(k1), Some(b)),
                _ => (None, None),
            };
            let statistics =
                ((weights.rows(), weights.columns()), weights.total(), weights.used_columns().to_vec());
            (weights.weighting().to_string(), k1, b, self.is_double, statistics)
        })
    }

    fn update(&self, py: Python, more: Data) -> PyResult<Self> {
        let known = self.clone();
        jobs::run(py, &Device::cpu(), move || {
            typed!(known.is_double, {
                let mut weights = known.get::<T>().to_device(&more.device)?;
                weights.update(more.sparse()?).map(|()| weights.into())
            })
        })
    }

    fn apply(&self, py: Python, counts: Data, are_queries: bool) -> PyResult<Data> {
        let known = self.clone();
        jobs::run(py, &counts.device.clone(), move || {
            typed!(known.is_double, {
                let apply = if are_queries { Weights::apply_to_queries } else { Weights::apply };
                Ok(apply(&known.get::<T>().to_device(&counts.device)?, counts.sparse()?)?.into())
            })
        })
    }
}

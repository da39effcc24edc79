//! A metric with its type erased: compiled functions for the CPU, and text for a GPU.

use std::sync::{Arc, Mutex, PoisonError};

use super::emit;
use super::estimator::{Erased, Estimator};
use super::formula::{Columns, Formula};
use super::hints::Hints;
use super::probes::MAX_SUMS;
use super::slices::{Aligned, Values};
use super::split::{Arithmetic, Layout, Split};
use super::symbolic::{self, Code};

/// A metric that is ready to run.
pub struct Measure {
    pub(crate) name: String,
    pub(crate) similarity: bool,
    pub(crate) nonnegative: bool,
    pub(crate) hints: Hints,
    pub(crate) definition: Box<dyn Definition>,
    /// Absent if the index cannot serve the metric.
    pub(crate) estimator: Option<Box<dyn Estimator>>,
    /// The same metric with another estimator, for a corpus whose rows often have all of a query's columns.
    pub(crate) for_full_rows: Option<Arc<Measure>>,
    traces: Mutex<Vec<(Option<Arithmetic>, Arc<Code>)>>,
}

impl Measure {
    /// A metric that is computed directly by one formula, and through the index by another.
    pub(super) fn new<D: Formula, E: Formula>(
        name: String,
        definition: Arc<D>,
        estimate: Arc<E>,
        hints: Hints,
    ) -> Self {
        let split = Split::new(estimate, hints);
        let bounded = split.bound(&Values { values: &[], columns: 0.0 }).is_some();
        let layout = Layout {
            sums: split.sums(),
            bounded,
            counts: hints.counts,
            nearer: hints.nearer,
            lift: hints.lift,
            screen: hints.screen,
            shift_free: hints.shift_free,
            unit_terms: hints.unit_terms,
            scale_free: hints.scale_free,
            order_field: Split::<E>::ORDER_FIELD,
        };
        let splits = E::SPLITS && layout.sums <= MAX_SUMS;
        Self {
            name,
            similarity: D::SIMILARITY,
            nonnegative: D::NONNEGATIVE,
            hints,
            definition: Box::new(definition),
            estimator: splits.then(|| Box::new(Erased { split, layout }) as _),
            for_full_rows: None,
            traces: Mutex::default(),
        }
    }

    /// The CUDA functions of the definition and, given an arithmetic, those of the estimator.
    pub(crate) fn code(&self, arithmetic: Option<Arithmetic>) -> Arc<Code> {
        let mut traces = self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, code)) = traces.iter().find(|(known, _)| *known == arithmetic) {
            return code.clone();
        }
        let code = Arc::new(symbolic::trace(|| {
            self.definition.emit();
            if let Some((estimator, arithmetic)) = self.estimator.as_ref().zip(arithmetic) {
                estimator.emit(arithmetic);
            }
        }));
        traces.push((arithmetic, code.clone()));
        code
    }
}

/// A metric, computed directly from two rows.
pub(crate) trait Definition: Send + Sync {
    /// From the nonzero values of each row, and both values of each column where either is nonzero.
    /// `aligned` is used as scratch.
    fn distance(&self, a: &[f64], b: &[f64], aligned: &mut Vec<[f64; 2]>, columns: f64) -> f64;

    fn emit(&self);
}

impl<F: Formula> Definition for Arc<F> {
    fn distance(&self, a: &[f64], b: &[f64], aligned: &mut Vec<[f64; 2]>, columns: f64) -> f64 {
        let formula = &**self;
        let rows = [a, b].map(|values| Values { values, columns });
        if F::COLUMNS == Columns::Shared {
            aligned.retain(|&[a, b]| a != 0.0 && b != 0.0);
        }
        let transform_a = formula.transform(&rows[0]);
        let transform_b = formula.transform(&rows[1]);
        aligned.iter_mut().for_each(|[a, b]| (*a, *b) = (transform_a(*a), transform_b(*b)));
        let statistics = (formula.statistics(&rows[0]), formula.statistics(&rows[1]));
        formula.distance(&Aligned { values: aligned, statistics, columns })
    }

    fn emit(&self) {
        emit::definition(&**self);
    }
}

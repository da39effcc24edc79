//! A metric with its type erased: compiled loops over `f64` slices for the CPU, and text for a GPU.

use std::sync::{Arc, Mutex, PoisonError};

use super::emit;
use super::formula::{Columns, Formula, Operand, Pair, Row};
use super::hints::{Hints, Side};
use super::interval::Interval;
use super::probes::MAX_SUMS;
use super::split::{Arithmetic, Layout, Query, Split, Summary, Verdict, map};
use super::symbolic::{self, Code};

/// A metric that is ready to run.
pub struct Measure {
    pub(crate) name: String,
    pub(crate) similarity: bool,
    pub(crate) nonnegative: bool,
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
            shift_free: hints.shift_free,
            order_field: Split::<E>::ORDER_FIELD,
        };
        let splits = E::SPLITS && layout.sums <= MAX_SUMS;
        Self {
            name,
            similarity: D::SIMILARITY,
            nonnegative: D::NONNEGATIVE,
            definition: Box::new(definition),
            estimator: splits.then(|| Box::new(Estimate { split, layout }) as _),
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
        let (formula, rows) = (&**self, [a, b].map(|values| Values { values, columns }));
        if F::COLUMNS == Columns::Shared {
            aligned.retain(|&[a, b]| a != 0.0 && b != 0.0);
        }
        let (transform_a, transform_b) = (formula.transform(&rows[0]), formula.transform(&rows[1]));
        aligned.iter_mut().for_each(|[a, b]| (*a, *b) = (transform_a(*a), transform_b(*b)));
        let statistics = (formula.statistics(&rows[0]), formula.statistics(&rows[1]));
        formula.distance(&Aligned { values: aligned, statistics, columns })
    }

    fn emit(&self) {
        emit::definition(&**self);
    }
}

/// A metric, estimated from the columns that two rows share: see [`Split`].
pub(crate) trait Estimator: Send + Sync {
    fn layout(&self) -> Layout;

    /// Summarizes a row's nonzero values, and transforms them in place.
    fn prepare(&self, arithmetic: Arithmetic, side: Side, values: &mut [f64], columns: f64) -> Query<f64>;

    /// Adds what the query's value `a` contributes to the sums of the rows that share its column.
    /// If there is a value for every slot of the tile, they are in order, and NaN marks an absent one.
    fn accumulate(&self, a: f64, slots: &[u16], values: &[f64], sums: &mut Planes);

    fn assess(
        &self,
        arithmetic: Arithmetic,
        query: &Query<f64>,
        rows: &Summary<Interval<f64>>,
        sums: &[Interval<f64>; MAX_SUMS],
    ) -> Verdict<f64>;

    /// Judges each of some neighboring rows, whose slots start at `first`.
    fn assess_each(
        &self,
        arithmetic: Arithmetic,
        query: &Query<f64>,
        rows: &[Summary<f64>],
        sums: (&Planes, usize),
        verdicts: &mut Vec<Verdict<f64>>,
    );

    fn emit(&self, arithmetic: Arithmetic);
}

/// Rows in a tile of the CPU's index: the sums of a tile stay in the first-level cache.
pub(crate) const CPU_TILE: usize = 4096;

/// The sums of one tile.
pub(crate) type Planes = [[f64; CPU_TILE]; MAX_SUMS];

struct Estimate<F> {
    split: Split<F>,
    layout: Layout,
}

impl<F: Formula> Estimator for Estimate<F> {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn prepare(&self, arithmetic: Arithmetic, side: Side, values: &mut [f64], columns: f64) -> Query<f64> {
        let stored = values.to_vec();
        let row = Values { values: &stored, columns };
        let transform = self.split.formula.transform(&row);
        values.iter_mut().for_each(|value| *value = transform(*value));
        let bound = self.split.bound(&row).unwrap_or(f64::INFINITY);
        Query { summary: self.split.summarize(arithmetic, side, &row), bound, columns }
    }

    fn accumulate(&self, a: f64, slots: &[u16], values: &[f64], sums: &mut Planes) {
        let planes = self.split.sums();
        if values.len() == CPU_TILE {
            for (which, plane) in sums.iter_mut().enumerate().take(planes) {
                for (sum, &b) in plane.iter_mut().zip(values) {
                    *sum += if b.is_nan() { 0.0 } else { self.split.contribution(a, b)[which] };
                }
            }
            return;
        }
        for (&slot, &b) in slots.iter().zip(values) {
            for (plane, term) in sums.iter_mut().zip(self.split.contribution(a, b)).take(planes) {
                // The remainder changes nothing, and spares a bounds check.
                plane[usize::from(slot) % CPU_TILE] += term;
            }
        }
    }

    fn assess(
        &self,
        arithmetic: Arithmetic,
        query: &Query<f64>,
        rows: &Summary<Interval<f64>>,
        sums: &[Interval<f64>; MAX_SUMS],
    ) -> Verdict<f64> {
        self.split.assess(arithmetic, self.layout.bounded, query, *rows, *sums)
    }

    fn assess_each(
        &self,
        arithmetic: Arithmetic,
        query: &Query<f64>,
        rows: &[Summary<f64>],
        (sums, first): (&Planes, usize),
        verdicts: &mut Vec<Verdict<f64>>,
    ) {
        verdicts.clear();
        verdicts.extend(rows.iter().zip(first..).map(|(row, slot)| {
            let sums = map([0, 1], |plane| Interval::point(sums[plane][slot]));
            self.split.assess(arithmetic, self.layout.bounded, query, map(*row, Interval::point), sums)
        }));
    }

    fn emit(&self, arithmetic: Arithmetic) {
        emit::estimator(&self.split, arithmetic, self.layout);
    }
}

/// A sum that carries what each addition rounds off, so that its error does not grow with length.
fn careful_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let (sum, lost) = terms.fold((0.0, 0.0), |(sum, lost): (f64, f64), term| {
        let next = sum + term;
        let taken = next - sum;
        (next, lost + ((sum - (next - taken)) + (term - taken)))
    });
    if lost.is_finite() { sum + lost } else { sum }
}

struct Values<'a> {
    values: &'a [f64],
    columns: f64,
}

impl Operand for Values<'_> {}

impl Row<f64> for Values<'_> {
    fn sum(&self, term: impl Fn(f64) -> f64) -> f64 {
        careful_sum(self.values.iter().map(|&value| term(value)))
    }

    fn max(&self, term: impl Fn(f64) -> f64) -> f64 {
        self.values.iter().map(|&value| term(value)).fold(f64::NEG_INFINITY, f64::max)
    }

    fn columns(&self) -> f64 {
        self.columns
    }

    fn count(&self) -> f64 {
        self.values.len() as f64
    }
}

struct Aligned<'a> {
    values: &'a [[f64; 2]],
    statistics: ([f64; 2], [f64; 2]),
    columns: f64,
}

impl Operand for Aligned<'_> {}

impl Pair<f64> for Aligned<'_> {
    fn sum(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        careful_sum(self.values.iter().map(|&[a, b]| term(a, b)))
    }

    fn max(&self, term: impl Fn(f64, f64) -> f64) -> f64 {
        self.values.iter().map(|&[a, b]| term(a, b)).fold(f64::NEG_INFINITY, f64::max)
    }

    fn statistics(&self) -> ([f64; 2], [f64; 2]) {
        self.statistics
    }

    fn columns(&self) -> f64 {
        self.columns
    }
}

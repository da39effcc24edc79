//! A [`Split`] with its type erased: its functions over slices of `f64` for the CPU, and its text
//! for a GPU.
//!
//! The CPU's functions deal in *gains*: contributions to the formula's sums, negated if smaller sums
//! are nearer.

use multiversion::multiversion;

use super::arithmetic::Arithmetic;
use super::emit;
use super::formula::Formula;
use super::hints::Side;
use super::interval::Interval;
use super::probes::MAX_SUMS;
use super::slices::Values;
use super::split::{Layout, Split, map};
use super::summary::{Query, Summary, Verdict};

/// Stands in a dense column for a row that lacks it. A value of 0 may be one that underflowed.
pub(crate) const ABSENT: f64 = f64::NAN;

/// One item for each of a formula's sums.
pub(crate) type PerSum<T> = [T; MAX_SUMS];

/// A metric, estimated from the columns that two rows share. `narrow` says whether results are `f32`.
pub(crate) trait Estimator: Send + Sync {
    fn layout(&self) -> Layout;

    /// Transforms a row's nonzero values.
    fn transform(&self, values: &[f64], columns: f64, transformed: &mut [f64]);

    /// Summarizes a row's nonzero values, and transforms them.
    fn prepare(&self, side: Side, values: &[f64], columns: f64, transformed: &mut [f64]) -> Query<f64>;

    /// Adds the gain of the query's value `a` and each `b` to the same place of each sum. A `b` that
    /// is [`ABSENT`] adds nothing.
    fn add_gains(&self, a: f64, b: &[f64], sums: PerSum<&mut [f64]>);

    /// The gain of some shared columns together, for the first sum.
    fn total_gain(&self, shared: &[[f64; 2]]) -> f64;

    /// No result is below this, for rows whose summaries and gains lie in these ranges.
    fn least_cost(
        &self,
        narrow: bool,
        query: &Query<f64>,
        rows: &Summary<Interval<f64>>,
        gains: PerSum<Interval<f64>>,
    ) -> f64;

    /// Judges each of some rows, given its summary and its gains.
    fn assess_each(
        &self,
        narrow: bool,
        query: &Query<f64>,
        rows: &[(Summary<f64>, PerSum<f64>)],
        verdicts: &mut [Verdict<f64>],
    );

    fn emit(&self, arithmetic: Arithmetic);
}

/// The CPU works in `f64`, whatever the type of the results.
#[inline(always)]
fn on_cpu(narrow_result: bool) -> Arithmetic {
    Arithmetic { narrow_result, narrow_work: false, fixed_point: false }
}

pub(super) struct Erased<F> {
    pub(super) split: Split<F>,
    pub(super) layout: Layout,
}

impl<F: Formula> Estimator for Erased<F> {
    fn layout(&self) -> Layout {
        self.layout
    }

    fn transform(&self, values: &[f64], columns: f64, transformed: &mut [f64]) {
        let row = Values { values, columns };
        let transform = self.split.formula.transform(&row);
        transformed.iter_mut().zip(values).for_each(|(out, &value)| *out = transform(value));
    }

    fn prepare(&self, side: Side, values: &[f64], columns: f64, transformed: &mut [f64]) -> Query<f64> {
        let row = Values { values, columns };
        let transform = self.split.formula.transform(&row);
        transformed.iter_mut().zip(values).for_each(|(out, &value)| *out = transform(value));
        let summary = self.split.summarize_with(on_cpu(false), side, &row, &transform);
        let bound = if side == Side::Query { self.split.bound(&row) } else { None };
        Query { summary, bound: bound.unwrap_or(f64::INFINITY), columns }
    }

    fn add_gains(&self, a: f64, b: &[f64], sums: PerSum<&mut [f64]>) {
        add_gains(&self.split, a, b, sums);
    }

    fn total_gain(&self, shared: &[[f64; 2]]) -> f64 {
        let total: f64 = shared.iter().map(|&[a, b]| self.split.contribution(a, b)[0]).sum();
        total * self.layout.nearer.gain_sign()
    }

    fn least_cost(
        &self,
        narrow: bool,
        query: &Query<f64>,
        rows: &Summary<Interval<f64>>,
        gains: PerSum<Interval<f64>>,
    ) -> f64 {
        let sums = if self.layout.nearer.gain_sign() < 0.0 { map(gains, |gain| -gain) } else { gains };
        self.split.assess(on_cpu(narrow), self.layout.bounded, query, *rows, sums).least
    }

    fn assess_each(
        &self,
        narrow: bool,
        query: &Query<f64>,
        rows: &[(Summary<f64>, PerSum<f64>)],
        verdicts: &mut [Verdict<f64>],
    ) {
        let sign = self.layout.nearer.gain_sign();
        for (&(summary, gains), verdict) in rows.iter().zip(verdicts) {
            let ranges = map(summary, Interval::point);
            let sums = map(gains, |gain| Interval::point(sign * gain));
            *verdict = self.split.assess(on_cpu(narrow), self.layout.bounded, query, ranges, sums);
        }
    }

    fn emit(&self, arithmetic: Arithmetic) {
        emit::estimator(&self.split, arithmetic, self.layout);
    }
}

#[multiversion(targets = "simd")]
fn add_gains<F: Formula>(split: &Split<F>, a: f64, b: &[f64], sums: PerSum<&mut [f64]>) {
    let sign = split.hints.nearer.gain_sign();
    let [first, second] = sums;
    let gain = |b: f64, contribution: f64| if b.is_nan() { 0.0 } else { sign * contribution };
    if split.sums() == 1 {
        for (sum, &b) in first.iter_mut().zip(b) {
            *sum += gain(b, split.contribution(a, b)[0]);
        }
    } else {
        for ((first, second), &b) in first.iter_mut().zip(second).zip(b) {
            let contributions = split.contribution(a, b);
            *first += gain(b, contributions[0]);
            *second += gain(b, contributions[1]);
        }
    }
}

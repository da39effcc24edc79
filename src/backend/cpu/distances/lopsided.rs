//! The distance of a *lopsided* pair, a long row and a much shorter one, at the cost of the shorter.
//!
//! The long row is summarized once for all its pairs, the short row's columns are looked up in it, and the
//! metric's [split](crate::algebra::split) does the rest. That is as accurate as a merge unless the shared
//! columns cancel most of the rows' own sums, and such a pair is left to the merge. Every step, and the
//! choice between the two, depends on the two rows alone.

use super::rows::RowEntries;
use crate::algebra::estimator::{Estimator, PerSum};
use crate::algebra::hints::Side;
use crate::algebra::measure::Measure;
use crate::algebra::probes::MAX_SUMS;
use crate::algebra::slices::compensated_sum;
use crate::algebra::summary::{Query, Verdict};
use crate::backend::cpu::scratch;
use crate::error::Result;
use crate::runtime::host;

/// A lopsided pair's long row has at least this many entries, and this many for each of the other's.
const LONG_ROW: usize = 64;
const LEAST_RATIO: usize = 4;

/// A relative change of a sum by this much may change the result by [`LARGEST_CONDITION`] times as much.
const NUDGE: f64 = 1.0 / (1 << 20) as f64;
const LARGEST_CONDITION: f64 = 4.0;

pub(super) fn is_lopsided(long: usize, short: usize) -> bool {
    long >= LONG_ROW && long >= LEAST_RATIO * short
}

/// The metric's estimator, if it follows the definition to the last digits. One that rounds a parameter for the
/// sake of a GPU does not, as `minkowski`'s may in `f32`, and could lose a row that is exactly at a radius.
pub(super) fn faithful_estimator(measure: &Measure) -> Option<&dyn Estimator> {
    let estimator = measure.estimator.as_deref()?;
    let [a, b, columns] = [2.0, 3.0, 4.0];
    let defined = measure.definition.distance(&[a], &[b], &mut vec![[a, 0.0], [0.0, b]], columns);
    let query = estimator.prepare(Side::Query, &[a], columns, &mut [0.0]);
    let row = estimator.prepare(Side::Corpus, &[b], columns, &mut [0.0]).summary;
    let mut verdict = [Verdict { least: 0.0, certain: false }];
    estimator.assess_each(false, &query, &[(row, [0.0; MAX_SUMS])], &mut verdict);
    let [estimated, defined] = [verdict[0].least, defined].map(f64::abs);
    (estimated == defined || (estimated - defined).abs() <= 32.0 * f64::EPSILON * defined)
        .then_some(estimator)
}

/// One row of a pair, which is kept for the next pair.
#[derive(Default)]
pub(super) struct LoadedRow {
    pub(super) number: Option<usize>,
    pub(super) entries: RowEntries,
    /// The summary that goes with `transformed`, once a lopsided pair needed it.
    pub(super) summary: Option<Query<f64>>,
    transformed: Vec<f64>,
}

impl LoadedRow {
    fn summarize(&mut self, estimator: &dyn Estimator, side: Side, columns: f64) -> Result<Query<f64>> {
        scratch::resize(&mut self.transformed, self.entries.values.len())?;
        let prepare = || estimator.prepare(side, &self.entries.values, columns, &mut self.transformed);
        Ok(*self.summary.get_or_insert_with(prepare))
    }
}

/// The pair's cost, unless it takes a merge. `gains` is scratch.
pub(super) fn cost(
    estimator: &dyn Estimator,
    [a, b]: &mut [LoadedRow; 2],
    columns: f64,
    narrow: bool,
    gains: &mut Vec<PerSum<f64>>,
) -> Result<Option<f64>> {
    let a_is_short = a.entries.values.len() < b.entries.values.len();
    let query = a.summarize(estimator, Side::Query, columns)?;
    let row = b.summarize(estimator, Side::Corpus, columns)?.summary;
    let (short, long) = if a_is_short { (a, b) } else { (b, a) };
    gains.clear();
    host::reserve(gains, short.transformed.len())?;
    for (column, &value) in short.entries.columns.iter().zip(&short.transformed) {
        if let Ok(at) = long.entries.columns.binary_search(column) {
            let (a, b) =
                if a_is_short { (value, long.transformed[at]) } else { (long.transformed[at], value) };
            let mut of_column = [0.0; MAX_SUMS];
            estimator.add_gains(a, &[b], of_column.each_mut().map(std::slice::from_mut));
            gains.push(of_column);
        }
    }

    let sums = std::array::from_fn(|sum| compensated_sum(gains.iter().map(|gains| gains[sum])));
    let mut cases = [(row, sums); 1 + MAX_SUMS];
    (0..MAX_SUMS).for_each(|sum| cases[1 + sum].1[sum] *= 1.0 + NUDGE);
    // Counts are exact, and so cannot cancel.
    let layout = estimator.layout();
    let nudged = if layout.counts || gains.is_empty() { 0 } else { layout.sums };
    let mut verdicts = [Verdict { least: 0.0, certain: false }; 1 + MAX_SUMS];
    estimator.assess_each(narrow, &query, &cases[..=nudged], &mut verdicts);
    let Verdict { least: cost, certain } = verdicts[0];
    let is_near = |other: &Verdict<f64>| (other.least - cost).abs() <= LARGEST_CONDITION * NUDGE * cost.abs();
    Ok((certain && verdicts[1..=nudged].iter().all(is_near)).then_some(cost))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algebra::metric::{IntoMeasure, Metric};

    const COLUMNS: f64 = 1e4;

    /// The result by the split, if it gives one, and by the definition. Both rows start at column 0.
    fn results(metric: Metric, long: &[f64], short: &[f64]) -> (Option<f64>, f64) {
        let measure = metric.into_measure(false).unwrap();
        let mut rows = [long, short].map(|values| LoadedRow {
            entries: RowEntries { columns: (0..values.len() as u32).collect(), values: values.to_vec() },
            ..LoadedRow::default()
        });
        let cost = cost(faithful_estimator(&measure).unwrap(), &mut rows, COLUMNS, false, &mut Vec::new());
        let mut aligned = (0..long.len()).map(|at| [long[at], *short.get(at).unwrap_or(&0.0)]).collect();
        (cost.unwrap().map(f64::abs), measure.definition.distance(long, short, &mut aligned, COLUMNS))
    }

    #[test]
    fn every_metric_spares_a_hub_the_merge_and_keeps_its_last_digits() {
        let mut rng = fastrand::Rng::with_seed(1);
        let hub: Vec<_> = (0..3000).map(|_| rng.f64()).collect();
        for metric in Metric::all().chain([Metric::Minkowski(3.3)]) {
            let (split, defined) = results(metric, &hub, &[0.3, 0.1, 0.7]);
            let split = split.unwrap_or_else(|| panic!("{metric} takes a merge"));
            assert!(split == defined || (split - defined).abs() <= 16.0 * f64::EPSILON * defined, "{metric}");
        }
    }

    #[test]
    fn a_pair_that_cancels_is_left_to_the_merge() {
        let mut hub = [1e-3; 100];
        hub[0] = 1.0;
        for metric in [Metric::Cosine, Metric::Euclidean, Metric::Manhattan, Metric::BrayCurtis] {
            assert_eq!(results(metric, &hub, &[1.0]).0, None, "{metric}");
        }
    }

    #[test]
    fn an_estimator_with_a_rounded_parameter_is_not_used() {
        let is_used = |p| faithful_estimator(&Metric::Minkowski(p).into_measure(true).unwrap()).is_some();
        assert_eq!([1.5, 3.0, 3.3].map(is_used), [true, true, false]);
    }
}

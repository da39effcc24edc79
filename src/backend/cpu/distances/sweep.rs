//! One query's pass over the tiles of the index: accumulate, screen each group of rows by its best
//! possible result, and examine the rows of groups that might rank.

use std::ops::Range;

use super::index::{CpuIndex, GROUP, Group, arithmetic};
use super::ranking::{Key, Selection, oriented};
use super::rows::{Direct, nonzeros};
use crate::algebra::interval::Interval;
use crate::algebra::measure::{CPU_TILE, Estimator, Planes};
use crate::algebra::number::Real;
use crate::algebra::probes::MAX_SUMS;
use crate::algebra::split::{Layout, Query, Side, Verdict};
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::Corpus;
use crate::data::compressed::Compressed;

/// One thread's scratch for the index engine.
pub(super) struct Sweep<'a, T> {
    queries: CompressedView<'a, T>,
    index: &'a CpuIndex,
    estimator: &'a dyn Estimator,
    layout: Layout,
    similarity: bool,
    columns: usize,
    direct: Direct<'a, T>,
    /// Zero between tiles.
    sums: Box<Planes>,
    /// For each entry of the query: its transformed value, and its column's runs still to come.
    values: Vec<f64>,
    runs: Vec<Range<usize>>,
    verdicts: Vec<Verdict<f64>>,
}

impl<'a, T: Real> Sweep<'a, T> {
    /// `None` if the corpus has no index.
    pub(super) fn new(queries: &'a Compressed<T>, corpus: &'a Corpus<T>) -> Option<Self> {
        let (index, estimator) = (corpus.index()?, corpus.measure.estimator.as_deref()?);
        Some(Self {
            queries: CompressedView::new(queries),
            index,
            estimator,
            layout: estimator.layout(),
            similarity: corpus.measure.similarity,
            columns: queries.pattern.cols(),
            direct: Direct::new(queries, corpus),
            sums: Box::new([[0.0; CPU_TILE]; MAX_SUMS]),
            values: Vec::new(),
            runs: Vec::new(),
            verdicts: Vec::new(),
        })
    }

    /// Fills `line` with the query's distance to each row.
    pub(super) fn distances(&mut self, query: usize, line: &mut [T]) {
        let (summary, index) = (self.start(query), self.index);
        for (tile, ids) in index.ids.chunks(CPU_TILE).enumerate() {
            self.accumulate(tile);
            self.judge_rows(&summary, tile, 0..ids.len());
            for (verdict, id) in self.verdicts.iter().zip(ids.iter().map(|&id| id as usize)) {
                let estimate = oriented(T::constant(verdict.least), self.similarity);
                line[id] = if verdict.certain { estimate } else { self.direct.distance(query, id) };
            }
            self.clear();
        }
    }

    pub(super) fn search(&mut self, query: usize, selection: &mut Selection) {
        let (summary, index) = (self.start(query), self.index);
        let anything = [Interval { low: -summary.bound, high: summary.bound }; MAX_SUMS];
        let mut promising = Vec::new();
        for (tile, groups) in index.groups.chunks(CPU_TILE / GROUP).enumerate() {
            if self.layout.bounded
                && groups.iter().all(|group| self.best_key(&summary, group, &anything) >= selection.limit)
            {
                continue;
            }
            let touched = self.accumulate(tile);
            promising.extend(groups.iter().zip((0..).step_by(GROUP)).filter_map(|(group, slot)| {
                let sums = [0, 1].map(|plane| match touched && plane < self.layout.sums {
                    true => range_of(&self.sums[plane][slot..slot + GROUP]),
                    false => Interval::point(0.0),
                });
                Some((self.best_key(&summary, group, &sums), slot)).filter(|&(key, _)| key < selection.limit)
            }));
            // The most promising go first, so that the limit tightens early.
            promising.sort_unstable();
            for (key, slot) in promising.drain(..) {
                if key < selection.limit {
                    self.examine(query, &summary, tile, slot, selection);
                }
            }
            if touched {
                self.clear();
            }
        }
    }

    fn start(&mut self, query: usize) -> Query<f64> {
        (self.runs, self.values) =
            nonzeros(self.queries, query).map(|(column, value)| (self.index.runs(column), value)).unzip();
        self.estimator.prepare(arithmetic::<T>(), Side::Query, &mut self.values, self.columns as f64)
    }

    /// Returns whether the query shares any column with the tile. Tiles come in rising order.
    fn accumulate(&mut self, tile: usize) -> bool {
        let mut touched = false;
        for (runs, &value) in self.runs.iter_mut().zip(&self.values) {
            if let Some((slots, values)) = self.index.advance(runs, tile) {
                self.estimator.accumulate(value, slots, values, &mut self.sums);
                touched = true;
            }
        }
        touched
    }

    fn clear(&mut self) {
        self.sums[..self.layout.sums].iter_mut().for_each(|plane| plane.fill(0.0));
    }

    /// No row of the group whose sums lie in these ranges has a key below this.
    fn best_key(&self, summary: &Query<f64>, group: &Group, sums: &[Interval<f64>; MAX_SUMS]) -> Key {
        Key::new(
            T::constant(self.estimator.assess(arithmetic::<T>(), summary, &group.ranges, sums).least),
            group.first_id,
        )
    }

    fn judge_rows(&mut self, summary: &Query<f64>, tile: usize, slots: Range<usize>) {
        let rows = &self.index.summaries[tile * CPU_TILE..][slots.clone()];
        self.estimator.assess_each(
            arithmetic::<T>(),
            summary,
            rows,
            (&self.sums, slots.start),
            &mut self.verdicts,
        );
    }

    /// Offers the rows of the group that starts at `slot`.
    fn examine(
        &mut self,
        query: usize,
        summary: &Query<f64>,
        tile: usize,
        slot: usize,
        selection: &mut Selection,
    ) {
        let ids = &self.index.ids[tile * CPU_TILE + slot..];
        self.judge_rows(summary, tile, slot..slot + GROUP.min(ids.len()));
        for (verdict, &id) in self.verdicts.iter().zip(ids) {
            let key = Key::new(T::constant(verdict.least), id);
            if key < selection.limit && selection.allows(id) {
                selection.offer(if verdict.certain { key } else { self.direct.key(query, id) });
            }
        }
    }
}

/// The range of a group's sums. Several lanes and plain comparisons let it compile to vector code.
#[inline]
fn range_of(sums: &[f64]) -> Interval<f64> {
    const LANES: usize = 8;
    let smaller = |a: f64, b: f64| if b < a { b } else { a };
    let larger = |a: f64, b: f64| if b > a { b } else { a };
    let (mut low, mut high) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    for chunk in sums.chunks_exact(LANES) {
        for lane in 0..LANES {
            (low[lane], high[lane]) = (smaller(low[lane], chunk[lane]), larger(high[lane], chunk[lane]));
        }
    }
    Interval {
        low: low.into_iter().fold(f64::INFINITY, smaller),
        high: high.into_iter().fold(f64::NEG_INFINITY, larger),
    }
}

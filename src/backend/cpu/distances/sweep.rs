//! A few queries' pass over the tiles of the index: accumulate, screen each group of rows by its best
//! possible result, and examine the rows of groups that might rank.

use std::ops::Range;

use super::index::{CpuIndex, GROUP, Group, arithmetic};
use super::ranking::{Key, Selection, oriented};
use super::rows::{Direct, nonzeros};
use crate::algebra::hints::Side;
use crate::algebra::interval::Interval;
use crate::algebra::measure::{CPU_TILE, Estimator, Planes};
use crate::algebra::number::Real;
use crate::algebra::probes::MAX_SUMS;
use crate::algebra::split::{Layout, Query, Verdict};
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::Corpus;
use crate::data::compressed::Compressed;

/// A query on its way through the tiles.
struct Cursor {
    query: usize,
    summary: Query<f64>,
    /// For each entry: its transformed value, and its column's runs still to come.
    values: Vec<f64>,
    runs: Vec<Range<usize>>,
}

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
    verdicts: Vec<Verdict<f64>>,
}

impl<'a, T: Real> Sweep<'a, T> {
    /// `None` if the corpus has no index.
    pub(super) fn new(
        queries: &'a Compressed<T>,
        corpus: &'a Corpus<T>,
        index: Option<&'a CpuIndex>,
    ) -> Option<Self> {
        let (index, estimator) = (index?, corpus.measure.estimator.as_deref()?);
        Some(Self {
            queries: CompressedView::new(queries),
            index,
            estimator,
            layout: estimator.layout(),
            similarity: corpus.measure.similarity,
            columns: queries.pattern.cols(),
            direct: Direct::new(queries, corpus),
            sums: Box::new([[0.0; CPU_TILE]; MAX_SUMS]),
            verdicts: Vec::new(),
        })
    }

    /// Fills `line` with the query's distance to each row.
    pub(super) fn distances(&mut self, query: usize, line: &mut [T]) {
        let (mut cursor, index) = (self.start(query), self.index);
        for (tile, ids) in index.ids.chunks(CPU_TILE).enumerate() {
            self.accumulate(&mut cursor, tile);
            self.judge_rows(&cursor.summary, tile, 0..ids.len());
            for (verdict, id) in self.verdicts.iter().zip(ids.iter().map(|&id| id as usize)) {
                let estimate = oriented(T::constant(verdict.least), self.similarity);
                line[id] = if verdict.certain { estimate } else { self.direct.distance(query, id) };
            }
            self.clear();
        }
    }

    /// The queries take each tile together, so that its common columns are read from the cache.
    pub(super) fn search(&mut self, selections: &mut [Selection]) {
        let mut cursors: Vec<_> = selections.iter().map(|selection| self.start(selection.query)).collect();
        for tile in 0..self.index.ids.len().div_ceil(CPU_TILE) {
            for (cursor, selection) in cursors.iter_mut().zip(&mut *selections) {
                self.search_tile(cursor, tile, selection);
            }
        }
    }

    fn search_tile(&mut self, cursor: &mut Cursor, tile: usize, selection: &mut Selection) {
        let (summary, index) = (cursor.summary, self.index);
        let groups = || index.groups[tile * (CPU_TILE / GROUP)..].iter().zip((0..CPU_TILE).step_by(GROUP));
        let anything = [Interval { low: -summary.bound, high: summary.bound }; MAX_SUMS];
        if groups().all(|(group, _)| self.best_key(&summary, group, &anything) >= selection.limit) {
            return;
        }
        let touched = self.accumulate(cursor, tile);
        let mut ranges = [[Interval::point(0.0); MAX_SUMS]; CPU_TILE / GROUP];
        for (which, plane) in self.sums.iter().enumerate().take(if touched { self.layout.sums } else { 0 }) {
            for (range, sums) in ranges.iter_mut().zip(plane.chunks_exact(GROUP)) {
                range[which] = range_of(sums);
            }
        }
        let keys =
            groups().zip(&ranges).map(|((group, slot), sums)| (self.best_key(&summary, group, sums), slot));
        let mut promising: Vec<_> = keys.filter(|&(key, _)| key < selection.limit).collect();
        // The most promising go first, so that the limit tightens early.
        promising.sort_unstable();
        for (key, slot) in promising {
            if key < selection.limit {
                self.examine(cursor, tile, slot, selection);
            }
        }
        if touched {
            self.clear();
        }
    }

    fn start(&self, query: usize) -> Cursor {
        let entries = nonzeros(self.queries, query).map(|(column, value)| (self.index.runs(column), value));
        let (runs, mut values): (_, Vec<_>) = entries.unzip();
        let summary =
            self.estimator.prepare(arithmetic::<T>(), Side::Query, &mut values, self.columns as f64);
        Cursor { query, summary, values, runs }
    }

    /// Returns whether the query shares any column with the tile. Tiles come in rising order.
    fn accumulate(&mut self, cursor: &mut Cursor, tile: usize) -> bool {
        let mut touched = false;
        for (runs, &value) in cursor.runs.iter_mut().zip(&cursor.values) {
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
    fn examine(&mut self, cursor: &Cursor, tile: usize, slot: usize, selection: &mut Selection) {
        let ids = &self.index.ids[tile * CPU_TILE + slot..];
        self.judge_rows(&cursor.summary, tile, slot..slot + GROUP.min(ids.len()));
        for (verdict, &id) in self.verdicts.iter().zip(ids) {
            let key = Key::new(T::constant(verdict.least), id);
            if key < selection.limit && selection.allows(id) {
                selection.offer(if verdict.certain { key } else { self.direct.key(cursor.query, id) });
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

//! The similarity of two records: the cosine of the weighted sums of their cells, with two corrections.
//!
//! A blank would lower that cosine. So where only one record fills a column, it rises to the cosine of the columns that both
//! fill, the more so the better those agree. And a record whose words are too common to single it out counts for less.

use rayon::prelude::*;

use super::ScoredPair;
use super::vectors::CellVectors;
use crate::backend::cpu::scratch::{prefetch, prefetch_start};
use crate::error::Result;
use crate::runtime::host;
use crate::runtime::plans::Plans;

/// Below this cosine, the columns that both records fill would change too little to be compared apart.
const LEAST_SHARED_COSINE: f32 = 0.4;

const RECORDS_PER_TASK: usize = 1024;

/// So many cache lines of the record this far ahead are fetched early.
const LINES_OF_A_RECORD: usize = 10;
const LOOKAHEAD: usize = 3;

/// A bit for each column.
type ColumnSet = u128;

pub(super) struct Comparer<'a> {
    pub(super) vectors: &'a CellVectors,
    pub(super) weights: &'a [f32],
    /// For each record, the columns that it fills, and its norm.
    summaries: Vec<(ColumnSet, f32)>,
    /// The information that singles out two records among all.
    enough: f32,
    idle: Plans,
}

/// A record that is spread out over all features, so that others can be compared with it quickly.
pub(super) struct Probe {
    record: Option<u32>,
    pub(super) whole: Vec<f32>,
    /// It is all zeros between comparisons.
    part: Vec<f32>,
}

impl Probe {
    /// Moves out the record's entries, one for each feature, and leaves the probe empty.
    pub(super) fn drain<'a>(&'a mut self, vectors: &'a CellVectors) -> impl Iterator<Item = (u32, f32)> {
        let entries = self.record.take().map_or(&[][..], |record| vectors.record(record));
        entries
            .iter()
            .map(|&(at, _)| (at, std::mem::take(&mut self.whole[at as usize])))
            .filter(|entry| entry.1 > 0.0)
    }
}

impl<'a> Comparer<'a> {
    pub(super) fn new(vectors: &'a CellVectors, weights: &'a [f32]) -> Result<Self> {
        let enough = ((vectors.records() + 1) as f32 / 2.0).ln().max(f32::EPSILON);
        let mut comparer = Self { vectors, weights, summaries: Vec::new(), enough, idle: Plans::default() };
        let mut summaries = host::tabulate(vectors.records(), |_| (0, 0.0))?;
        summaries.par_chunks_mut(RECORDS_PER_TASK).enumerate().try_for_each(|(task, summaries)| {
            comparer.with_probe(|probe| {
                for (summary, record) in summaries.iter_mut().zip((task * RECORDS_PER_TASK) as u32..) {
                    let filled =
                        (0..vectors.width).filter(|&column| !vectors.cell(record, column).is_empty());
                    let filled = filled.fold(0, |set, column| set | 1 << column);
                    *summary = (filled, comparer.dots(record, filled, [record], &mut probe.part)[0].sqrt());
                }
                Ok(())
            })
        })?;
        comparer.summaries = summaries;
        Ok(comparer)
    }

    /// Lends `job` a probe. There are as many as threads have needed at once.
    pub(super) fn with_probe<O>(&self, job: impl FnOnce(&mut Probe) -> Result<O>) -> Result<O> {
        let features = self.vectors.frequencies.len();
        self.idle.borrow(
            |_| true,
            || Ok(Probe { record: None, whole: host::zeros(features)?, part: host::zeros(features)? }),
            job,
        )
    }

    pub(super) fn load(&self, probe: &mut Probe, record: u32) {
        match probe.record.replace(record) {
            Some(before) if before == record => return,
            before => before.into_iter().for_each(|before| self.clear(before, &mut probe.whole)),
        }
        self.spread(record, self.summaries[record as usize].0, &mut probe.whole);
    }

    pub(super) fn norm(&self, record: u32) -> f32 {
        self.summaries[record as usize].1
    }

    /// Fills in the similarities of some pairs, which are sorted by their first ends.
    pub(super) fn score(&self, probe: &mut Probe, pairs: &mut [ScoredPair]) {
        for at in 0..pairs.len() {
            // The second ends lie all over the memory, and it takes two reads to reach their entries.
            if let Some(far) = pairs.get(at + 2 * LOOKAHEAD) {
                prefetch(&self.summaries[far.ends[1] as usize]);
                self.vectors.prefetch_offsets(far.ends[1]);
                prefetch_start(self.vectors.record(pairs[at + LOOKAHEAD].ends[1]), LINES_OF_A_RECORD);
            }
            pairs[at].similarity = self.similarity(probe, pairs[at].ends);
        }
    }

    /// From 0 to 1. It is quickest if the first record was the probe's last.
    pub(super) fn similarity(&self, probe: &mut Probe, [one, other]: [u32; 2]) -> f32 {
        self.load(probe, one);
        let [(own, own_norm), (others, other_norm)] =
            [one, other].map(|record| self.summaries[record as usize]);
        let (shared, dot) = (own & others, self.dot(other, others, &probe.whole));
        let mut cosine = dot / (own_norm * other_norm).max(f32::MIN_POSITIVE);
        // No entry is negative, so the norms of the shared columns are at least those of their weights.
        if own != others
            && shared != 0
            && dot > LEAST_SHARED_COSINE * columns(shared).map(|at| self.weights[at].powi(2)).sum::<f32>()
        {
            let [dot, own_square] = self.dots(one, shared, [other, one], &mut probe.part);
            let of_shared = dot / (own_square * self.dots(other, shared, [other], &mut probe.part)[0]).sqrt();
            cosine += (of_shared - cosine).max(0.0) * of_shared.powi(2);
        }
        let information =
            |record| columns(shared).map(|column| self.vectors.information(record, column)).sum::<f32>();
        let certainty =
            if shared == 0 { 1.0 } else { information(one).min(information(other)) / self.enough };
        // Equal records have 1, whatever the rounding.
        if cosine > 1.0 - 1e-5 { certainty.min(1.0) } else { cosine * certainty.min(1.0) }
    }

    /// The products of some columns of one record with those of others. `room` is zeros before and after.
    fn dots<const N: usize>(
        &self,
        record: u32,
        set: ColumnSet,
        others: [u32; N],
        room: &mut [f32],
    ) -> [f32; N] {
        self.spread(record, set, room);
        let dots = others.map(|other| self.dot(other, set, room));
        self.clear(record, room);
        dots
    }

    fn dot(&self, record: u32, set: ColumnSet, spread: &[f32]) -> f32 {
        let of_cell = |column| {
            self.vectors
                .cell(record, column)
                .iter()
                .map(|&(at, value)| value * spread[at as usize])
                .sum::<f32>()
        };
        columns(set).map(|column| self.weights[column] * of_cell(column)).sum()
    }

    fn spread(&self, record: u32, set: ColumnSet, room: &mut [f32]) {
        for column in columns(set) {
            self.vectors
                .cell(record, column)
                .iter()
                .for_each(|&(at, value)| room[at as usize] += self.weights[column] * value);
        }
    }

    fn clear(&self, record: u32, room: &mut [f32]) {
        self.vectors.record(record).iter().for_each(|&(at, _)| room[at as usize] = 0.0);
    }
}

fn columns(mut set: ColumnSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let column = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(column)
    })
}

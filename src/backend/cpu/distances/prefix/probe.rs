//! One query's way through a [`PrefixIndex`].

use multiversion::multiversion;

use super::index::{BUCKETS, PrefixIndex, RowSketch, by_rank, sketch_byte};
use crate::algebra::hints::{AsProduct, RowForm};
use crate::algebra::number::Real;
use crate::backend::cpu::distances::copies::DuplicateRows;
use crate::backend::cpu::distances::ranking::{Collector, oriented};
use crate::backend::cpu::distances::tuning::{MET_POSTING_COST, MULTIPLIED_ENTRY_COST, MULTIPLIED_ROW_COST};
use crate::backend::cpu::scratch::{self, CACHE_LINE};
use crate::backend::cpu::values::norm_of;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::Corpus;
use crate::backend::join::{SKETCH_UNIT, Threshold};
use crate::backend::values::Norm;
use crate::data::compressed::Compressed;
use crate::error::Result;
use crate::runtime::host;

/// Postings are bounded this many at a time, and a sketch is fetched this many postings ahead.
const STRETCH: usize = 64;
const AHEAD: usize = 16;

/// Whether rows of this norm can be scaled and multiplied without overflow or underflow.
pub(super) fn is_moderate(norm: f64) -> bool {
    (1e-100..1e100).contains(&norm)
}

/// An entry of the query.
struct Step {
    column: u32,
    rest: f64,
    /// Its bucket, and the byte that the later entries leave there.
    bucket: usize,
    later: u16,
}

/// One thread's scratch. Products are those of the scaled rows.
pub(super) struct Prober<'a, T> {
    index: &'a PrefixIndex,
    queries: CompressedView<'a, T>,
    corpus: CompressedView<'a, T>,
    copies: &'a DuplicateRows,
    product: AsProduct,
    similarity: bool,
    /// The query by column, its entries from commonest to rarest, and the sketch of those that are still to come.
    spread: Vec<f32>,
    steps: Vec<Step>,
    sketch: [u16; BUCKETS],
    order: Vec<u64>,
    /// A bit for each position that was multiplied, and those positions with their products.
    is_multiplied: Vec<u64>,
    multiplied: Vec<(u32, f64)>,
    /// The `k` largest products of rows that the filters allow, falling. They start at the least that is wanted.
    best: Vec<f64>,
    /// What the last query has cost, in nanoseconds.
    pub(super) work: f64,
}

impl<'a, T: Real> Prober<'a, T> {
    pub(super) fn new(
        index: &'a PrefixIndex,
        queries: &'a Compressed<T>,
        corpus: &'a Corpus<T>,
        copies: &'a DuplicateRows,
    ) -> Result<Self> {
        Ok(Self {
            index,
            queries: CompressedView::new(queries),
            corpus: CompressedView::new(&corpus.rows),
            copies,
            product: corpus.measure.hints.as_product.expect("the planner has checked the metric"),
            similarity: corpus.measure.similarity,
            spread: host::zeros(index.ranks.len())?,
            steps: Vec::new(),
            sketch: [0; BUCKETS],
            order: Vec::new(),
            is_multiplied: host::zeros(index.rows.len().div_ceil(64))?,
            multiplied: Vec::new(),
            best: Vec::new(),
            work: 0.0,
        })
    }

    /// Distinct rows that include all that a collector will keep. There are none if that would cost more than the
    /// `budget`, or if rows that have little or nothing in common with the query may rank.
    pub(super) fn candidates(
        &mut self,
        collector: &Collector,
        budget: f64,
    ) -> Result<Option<impl Iterator<Item = u32> + use<'_, 'a, T>>> {
        self.work = 0.0;
        let (columns, values) = self.queries.row(collector.query);
        let norm = norm_of(values, Norm::L2);
        if !is_moderate(norm) {
            return Ok(None);
        }
        let scale = if self.product.form == RowForm::Unchanged { norm * self.index.divisors[0] } else { 1.0 };
        let wanted = (self.product.least)(oriented(collector.threshold.cost(), self.similarity)) / scale;
        self.best.clear();
        // Without a radius, `wanted` is NaN.
        self.best.resize(collector.k, wanted.max(Threshold::LOWEST));

        self.load(columns, values, norm)?;
        let is_done = self.walk(collector, budget);
        columns.iter().for_each(|&column| self.spread[column as usize] = 0.0);
        self.multiplied.iter().for_each(|&(position, _)| self.is_multiplied[position as usize / 64] = 0);

        let is_complete = wanted >= Threshold::LOWEST || self.best[collector.k - 1] > Threshold::LOWEST;
        let (least, rows) = (self.least(), &self.index.rows);
        let kept = self.multiplied.iter().filter(move |&&(_, product)| product >= least);
        Ok((is_done? && is_complete).then(|| kept.map(|&(position, _)| rows[position as usize])))
    }

    fn load(&mut self, columns: &[u32], values: &[T], norm: f64) -> Result<()> {
        self.multiplied.clear();
        self.steps.clear();
        host::reserve(&mut self.steps, columns.len())?;
        host::reserve(&mut self.order, columns.len())?;
        let (mut masses, mut rest) = ([0.0; BUCKETS], 0.0);
        self.sketch.fill(0);
        for (rank, at) in by_rank(columns, &self.index.ranks, &mut self.order).rev() {
            let (value, bucket) = (values[at].into() / norm, rank % BUCKETS);
            self.spread[columns[at] as usize] = value as f32;
            rest += value * value;
            masses[bucket] += value * value;
            let later = std::mem::replace(&mut self.sketch[bucket], sketch_byte(masses[bucket]).into());
            self.steps.push(Step { column: columns[at], rest, bucket, later });
        }
        Ok(())
    }

    /// The least product of a row that may still rank.
    fn least(&self) -> f64 {
        self.best[self.best.len() - 1] - Threshold::MARGIN
    }

    fn least_bound(&self) -> u16 {
        (self.least() * (SKETCH_UNIT * SKETCH_UNIT) as f64) as u16
    }

    /// Multiplies every row that may rank, unless that would cost more than the budget.
    fn walk(&mut self, collector: &Collector, budget: f64) -> Result<bool> {
        let index = self.index;
        let mut passed = [(0, 0); STRETCH];
        while let Some(step) = self.steps.pop()
            && step.rest >= self.least().powi(2)
        {
            let postings = index.postings(step.column, self.least().powi(2) / step.rest);
            self.work += postings.len() as f64 * MET_POSTING_COST;
            postings.iter().take(AHEAD).for_each(|&position| prefetch(&index.sketches[position as usize]));
            for first in (0..postings.len()).step_by(STRETCH) {
                if self.work > budget {
                    return Ok(false);
                }
                let count =
                    bound(&self.sketch, &index.sketches, &postings[first..], self.least_bound(), &mut passed);
                self.multiply(&mut passed[..count], collector)?;
            }
            self.sketch[step.bucket] = step.later;
        }
        Ok(true)
    }

    /// Takes bounds and their positions, the most promising first.
    fn multiply(&mut self, passed: &mut [(u16, u32)], collector: &Collector) -> Result<()> {
        let is_new = |bits: &[u64], position: u32| bits[position as usize / 64] >> (position % 64) & 1 == 0;
        let mut count = 0;
        for at in 0..passed.len() {
            passed[count] = passed[at];
            count += usize::from(is_new(&self.is_multiplied, passed[at].1));
        }
        let passed = &mut passed[..count];
        passed
            .iter()
            .for_each(|&(_, position)| self.corpus.prefetch(self.index.rows[position as usize] as usize));
        passed.sort_unstable_by(|a, b| b.cmp(a));
        host::reserve(&mut self.multiplied, count)?;

        for &mut (bound, position) in passed {
            if bound < self.least_bound() {
                break;
            }
            let row = self.index.rows[position as usize];
            let (columns, values) = self.corpus.row(row as usize);
            let terms = columns
                .iter()
                .zip(values)
                .map(|(&column, &value)| f64::from(self.spread[column as usize]) * value.into());
            let product = terms.sum::<f64>() / self.index.divisors[position as usize];
            self.is_multiplied[position as usize / 64] |= 1 << (position % 64);
            self.multiplied.push((position, product));
            self.work += MULTIPLIED_ROW_COST + columns.len() as f64 * MULTIPLIED_ENTRY_COST;
            self.raise(product, row, collector);
        }
        Ok(())
    }

    /// Counts a product among the best, once for each copy of its row.
    fn raise(&mut self, product: f64, row: u32, collector: &Collector) {
        let k = self.best.len();
        if product <= self.best[k - 1] {
            return;
        }
        let place = self.best.partition_point(|&better| better >= product);
        for _ in [row].iter().chain(self.copies.of(row)).filter(|&&row| collector.allows(row)).take(k - place)
        {
            self.best.copy_within(place..k - 1, place + 1);
            self.best[place] = product;
        }
    }
}

#[inline(always)]
fn prefetch(sketch: &RowSketch) {
    sketch.0.iter().step_by(CACHE_LINE).for_each(scratch::prefetch);
}

/// Lists those of the first [`STRETCH`] postings whose bound is `least` or more, with it, and returns their number.
#[multiversion(targets = "simd")]
fn bound(
    query: &[u16; BUCKETS],
    sketches: &[RowSketch],
    postings: &[u32],
    least: u16,
    passed: &mut [(u16, u32); STRETCH],
) -> usize {
    let mut count = 0;
    for (at, &position) in postings.iter().enumerate().take(STRETCH) {
        if let Some(&later) = postings.get(at + AHEAD) {
            prefetch(&sketches[later as usize]);
        }
        let products =
            query.iter().zip(&sketches[position as usize].0).map(|(&a, &b)| a.wrapping_mul(b.into()));
        let bound = products.fold(0, u16::wrapping_add);
        passed[count % STRETCH] = (bound, position);
        count += usize::from(bound >= least);
    }
    count
}

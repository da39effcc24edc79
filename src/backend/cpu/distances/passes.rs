//! The passes over a corpus's entries that an [index](super::index) is built from: one summarizes the
//! rows, one counts the columns, and one files the entries. Each is shared among the threads.

use std::ops::Range;

use rayon::prelude::*;

use super::columns::ColumnNumbers;
use super::head::{self, HeadEntries};
use super::planner::HeadPlan;
use super::postings::Postings;
use super::ranking::Key;
use super::rows::{RowEntries, nonzeros};
use super::tuning::SHORT_TILE;
use crate::algebra::estimator::{ABSENT, Estimator};
use crate::algebra::hints::{Lift, Side};
use crate::algebra::number::Real;
use crate::algebra::split::Layout;
use crate::algebra::summary::{LENGTH, Summary};
use crate::backend::cpu::scratch;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::Purpose;
use crate::data::compressed::Compressed;
use crate::error::{Error, Result};
use crate::runtime::host::{self, GRAIN};

/// A pass over the rows in the order of their positions fetches this many rows ahead.
const ROWS_AHEAD: usize = 4;

/// Turns transformed values into *stored* ones: an exact lift is applied once, ahead of all products.
pub(super) fn store(lift: Option<Lift>, side: Side, values: &mut [f64]) {
    if let Some(lift) = lift.filter(|lift| lift.is_exact() && *lift != Lift::Identity) {
        values.iter_mut().for_each(|value| *value = lift.apply(side, *value));
    }
}

/// For each column, 1 more than its place in the head, or 0. It is empty without a head.
struct HeadPlaces(Vec<u16>);

impl HeadPlaces {
    fn new(plan: &HeadPlan, numbers: &ColumnNumbers) -> Result<Self> {
        let mut places = host::zeros(if plan.head.is_empty() { 0 } else { numbers.len() })?;
        (1..=u16::MAX).zip(&plan.head).for_each(|(place, &column)| places[column as usize] = place);
        Ok(Self(places))
    }

    #[inline(always)]
    fn of(&self, column: usize) -> Option<u16> {
        self.0.get(column)?.checked_sub(1)
    }
}

/// What the first pass learns of a row.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct RowFacts {
    pub(super) summary: Summary<f64>,
    pub(super) head_norm: f32,
    pub(super) head_entries: u32,
}

pub(super) struct BuildPasses<'a, T> {
    view: CompressedView<'a, T>,
    width: usize,
    /// The rows that have about [`GRAIN`] entries.
    rows_per_task: usize,
    estimator: &'a dyn Estimator,
    layout: Layout,
    numbers: &'a ColumnNumbers,
    head: HeadPlaces,
}

impl<'a, T: Real> BuildPasses<'a, T> {
    pub(super) fn new(
        matrix: &'a Compressed<T>,
        estimator: &'a dyn Estimator,
        numbers: &'a ColumnNumbers,
        plan: &HeadPlan,
    ) -> Result<Self> {
        let (rows, width) = matrix.pattern.shape();
        Ok(Self {
            view: CompressedView::new(matrix),
            width,
            rows_per_task: (GRAIN * rows).div_ceil(matrix.pattern.nnz() + rows),
            estimator,
            layout: estimator.layout(),
            numbers,
            head: HeadPlaces::new(plan, numbers)?,
        })
    }

    pub(super) fn summarize(&self, rows: &[u32]) -> Result<Vec<RowFacts>> {
        let mut facts = host::for_overwrite::<RowFacts>(rows.len())?;
        let chunk = self.rows_per_task;
        facts.par_chunks_mut(chunk).zip(rows.par_chunks(chunk)).try_for_each(|(facts, rows)| {
            let mut entries = RowEntries::default();
            let mut stored = Vec::new();
            for (facts, &row) in facts.iter_mut().zip(rows) {
                entries.load(self.view, row as usize)?;
                scratch::resize(&mut stored, entries.values.len())?;
                *facts = self.facts(&entries, &mut stored);
            }
            Ok::<_, Error>(())
        })?;
        Ok(facts)
    }

    /// `stored` is scratch, with a place for each entry.
    fn facts(&self, entries: &RowEntries, stored: &mut [f64]) -> RowFacts {
        let summary =
            self.estimator.prepare(Side::Corpus, &entries.values, self.width as f64, stored).summary;
        let Some(lift) = self.layout.lift.filter(|_| !self.head.0.is_empty()) else {
            return RowFacts { summary, head_norm: 0.0, head_entries: 0 };
        };
        store(Some(lift), Side::Corpus, stored);
        // Moves the head's values to the front, without a branch that is hard to predict.
        let mut count = 0;
        for (at, &column) in entries.columns.iter().enumerate() {
            stored[count] = stored[at];
            count += usize::from(self.head.of(self.numbers.of(column)).is_some());
        }
        let head_norm = head::rounded_up(head::norm(lift, Side::Corpus, stored[..count].iter().copied()));
        RowFacts { summary, head_norm, head_entries: count as u32 }
    }

    /// The key at each position, whose row is a place in `facts`.
    pub(super) fn order(&self, facts: &[RowFacts], purpose: Purpose, similarity: bool) -> Result<Vec<Key>> {
        let sign = if similarity { -1.0 } else { 1.0 };
        let field =
            self.layout.screen.map_or(Some(self.layout.order_field), |screen| screen.offset.or(screen.scale));
        let mut order = host::tabulate(facts.len(), |at| {
            let summary = facts[at].summary;
            let rank = match summary[LENGTH] {
                0.0 => f64::NEG_INFINITY,
                f64::INFINITY => f64::INFINITY,
                _ => field.map_or(0.0, |field| sign * summary[field]),
            };
            Key::new(rank, at as u32)
        })?;
        if purpose == Purpose::Search {
            order.par_sort_unstable();
        }
        if !self.head.0.is_empty() {
            order.par_chunks_mut(SHORT_TILE).for_each(|tile| {
                tile.iter_mut()
                    .for_each(|key| *key = Key::new(facts[key.row() as usize].head_norm, key.row()));
                tile.sort_unstable();
            });
        }
        Ok(order)
    }

    /// Cuts the positions into a range for each thread, with about as many entries in each. Each needs
    /// a count for every column, so a wide corpus gets fewer.
    fn shares(&self, ids: &[u32]) -> Result<Vec<Range<usize>>> {
        let work = host::tabulate(ids.len(), |position| {
            self.view.pattern.entries(ids[position] as usize).len() + 1
        })?;
        let total: usize = work.iter().sum();
        let count = (total / self.numbers.len().max(GRAIN)).clamp(1, rayon::current_num_threads());
        let mut shares: Vec<Range<usize>> = host::with_capacity(count)?;
        let mut done = 0;
        for (position, work) in work.into_iter().enumerate() {
            done += work;
            if done * count >= total * (shares.len() + 1) {
                shares.push(shares.last().map_or(0, |last| last.end)..position + 1);
            }
        }
        Ok(shares)
    }

    #[inline(always)]
    fn fetch_ahead(&self, ids: &[u32], position: usize) {
        if let Some(&id) = ids.get(position + ROWS_AHEAD) {
            let (columns, values) = self.view.row(id as usize);
            scratch::prefetch_start(columns, 4);
            scratch::prefetch_start(values, 4);
        }
    }

    /// The tail's postings, and the head's entries, which begin at `starts`.
    pub(super) fn invert(&self, ids: &[u32], starts: Vec<u32>) -> Result<(Postings, HeadEntries)> {
        let shares = self.shares(ids)?;
        let mut counts = scratch::collect(shares.iter().map(|_| Vec::new()))?;
        (&mut counts, &shares).into_par_iter().try_for_each(|(counts, share)| {
            *counts = host::zeros::<u32>(self.numbers.len())?;
            for position in share.clone() {
                self.fetch_ahead(ids, position);
                nonzeros(self.view, ids[position] as usize)
                    .for_each(|(column, _)| counts[self.numbers.of(column)] += 1);
            }
            counts.iter_mut().zip(&self.head.0).for_each(|(count, &place)| *count *= u32::from(place == 0));
            Ok::<_, Error>(())
        })?;
        let absent = if self.layout.lift.is_some_and(Lift::is_exact) { 0.0 } else { ABSENT };
        let mut postings =
            Postings::allocate(&mut counts, ids.len(), self.head.0.is_empty().then_some(absent))?;

        let start = |position: usize| starts[position.min(starts.len() - 1)];
        let ends = scratch::collect([0].into_iter().chain(shares.iter().map(|share| start(share.end))))?;
        let mut head_places = host::for_overwrite(start(ids.len()) as usize)?;
        let mut head_values = host::for_overwrite(head_places.len())?;
        let writer = postings.writer();
        let tasks =
            (shares, counts, host::cut(&mut head_places, &ends)?, host::cut(&mut head_values, &ends)?);
        tasks.into_par_iter().try_for_each(|(share, mut places, head_places, head_values)| {
            let mut head = head_places.iter_mut().zip(head_values);
            let mut entries = RowEntries::default();
            let mut stored = Vec::new();
            for position in share {
                self.fetch_ahead(ids, position);
                entries.load(self.view, ids[position] as usize)?;
                scratch::resize(&mut stored, entries.values.len())?;
                self.estimator.transform(&entries.values, self.width as f64, &mut stored);
                store(self.layout.lift, Side::Corpus, &mut stored);
                for (column, &value) in
                    entries.columns.iter().map(|&column| self.numbers.of(column)).zip(&stored)
                {
                    if let Some(place) = self.head.of(column) {
                        let (head_place, head_value) = head.next().expect("the head's entries were counted");
                        (*head_place, *head_value) = (place, value);
                    } else {
                        // SAFETY: these are the nonzeros that were counted, in this thread's own positions.
                        unsafe { writer.add(&mut places[column], position, value) };
                    }
                }
            }
            Ok::<_, Error>(())
        })?;
        Ok((postings, HeadEntries { starts, places: head_places, values: head_values }))
    }
}

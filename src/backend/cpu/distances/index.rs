//! The CPU's index, and how it is built. Every pass over the entries is shared among the threads, and
//! time and memory are linear in the entries and the rows, but for two sorts of the rows.
//!
//! A *position* is a distinct row's place in the index. Rows are sorted by a field of the summaries,
//! and each few thousand of them by the norm of their heads, so that the rows of a group are alike.

use std::ops::Range;

use rayon::prelude::*;

use super::columns::ColumnNumbers;
use super::copies::Copies;
use super::groups::BAND;
use super::head::{self, Head, HeadEntries};
use super::plan::Plan;
use super::postings::Postings;
use super::ranking::Key;
use super::rows::{Entries, nonzeros};
use super::scratch;
use super::screen::Envelopes;
use super::summaries::{Ranges, Summaries};
use super::tuning::{GROUP, LONG_TILE, SHORT_TILE};
use crate::algebra::estimator::Estimator;
use crate::algebra::hints::{Lift, Side};
use crate::algebra::number::Real;
use crate::algebra::split::Layout;
use crate::algebra::summary::{LENGTH, Summary};
use crate::backend::cpu::views::{CompressedView, cut};
use crate::backend::distances::{Corpus, Purpose};
use crate::backend::engine::Choice;
use crate::error::{Error, Result};
use crate::runtime::host::{self, GRAIN};

/// The passes over rows in the order of their positions fetch this many rows ahead.
const ROWS_AHEAD: usize = 4;

pub(super) struct Tile {
    pub(super) positions: Range<usize>,
    pub(super) ranges: Ranges,
}

impl Tile {
    #[inline]
    pub(super) fn groups(&self) -> Range<usize> {
        self.positions.start / GROUP..self.positions.end.div_ceil(GROUP)
    }
}

pub(super) struct Index {
    pub(super) numbers: ColumnNumbers,
    /// The row at each position.
    pub(super) ids: Vec<u32>,
    pub(super) copies: Copies,
    pub(super) summaries: Summaries,
    pub(super) tiles: Vec<Tile>,
    /// One for each band of groups, if the metric has a screen.
    pub(super) envelopes: Vec<Envelopes>,
    pub(super) postings: Postings,
    pub(super) head: Option<Head>,
}

impl Index {
    pub(super) fn build<T: Real>(
        corpus: &Corpus<T>,
        estimator: &dyn Estimator,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Self> {
        let view = CompressedView::new(&corpus.rows);
        let (rows, width) = corpus.rows.pattern.shape();
        let layout = estimator.layout();
        let numbers = ColumnNumbers::new(&corpus.rows.pattern)?;
        let (copies, distinct) = match purpose {
            Purpose::Search => Copies::find(view, rows)?,
            Purpose::AllDistances => (Copies::default(), host::tabulate(rows, |row| row as u32)?),
        };
        let wants_head = purpose == Purpose::Search && choice != Choice::Postings && layout.screen.is_some();
        let plan = if wants_head { Plan::new(corpus, &distinct, &numbers, choice)? } else { Plan::default() };

        let builder = Builder {
            view,
            width,
            rows_per_task: (GRAIN * rows).div_ceil(corpus.rows.pattern.nnz() + rows),
            estimator,
            layout,
            numbers: &numbers,
            head: HeadPlaces::new(&plan, &numbers)?,
        };
        let facts = builder.summarize(&distinct)?;
        let order = builder.order(&facts, purpose, corpus.measure.similarity)?;
        let facts_at = |position: usize| &facts[order[position].row() as usize];
        let ids = host::tabulate(order.len(), |position| distinct[order[position].row() as usize])?;
        let summaries = Summaries::new(&ids, |position| facts_at(position).summary)?;

        let headed_rows = if plan.head.is_empty() { 0 } else { ids.len() };
        let mut starts =
            host::tabulate(headed_rows + 1, |end| if end == 0 { 0 } else { facts_at(end - 1).head_entries })?;
        (1..starts.len()).for_each(|position| starts[position] += starts[position - 1]);
        let norms = host::tabulate(headed_rows.next_multiple_of(GROUP), |position| {
            facts_at(position.min(ids.len() - 1)).head_norm
        })?;
        drop((facts, order));

        let (postings, entries) = builder.invert(&ids, starts)?;
        let lift = layout.lift.filter(|_| headed_rows > 0);
        let head = lift.map(|lift| Head::new(lift, plan, entries, norms)).transpose()?;
        let envelopes = match layout.screen {
            Some(screen) => host::tabulate(summaries.groups.len().div_ceil(BAND), |band| {
                Envelopes::new(screen, &summaries, head.as_ref(), band)
            })?,
            None => Vec::new(),
        };
        let is_sparse = layout.screen.is_some()
            && !postings.has_dense_columns()
            && head.as_ref().is_none_or(|head| !head.by_gemm);
        let height = if is_sparse { LONG_TILE } else { SHORT_TILE };
        let tiles = scratch::collect(
            (0..).step_by(height).zip(summaries.groups.chunks(height / GROUP)).map(|(first, groups)| Tile {
                positions: first..ids.len().min(first + height),
                ranges: groups.iter().copied().fold(groups[0], Ranges::join),
            }),
        )?;
        Ok(Self { numbers, ids, copies, summaries, tiles, envelopes, postings, head })
    }

    pub(super) fn bytes(&self) -> usize {
        let rows = size_of_val(&self.ids[..]) + self.copies.bytes() + self.summaries.bytes();
        let columns =
            self.numbers.bytes() + self.postings.bytes() + self.head.as_ref().map_or(0, Head::bytes);
        rows + size_of_val(&self.tiles[..]) + size_of_val(&self.envelopes[..]) + columns
    }
}

/// Turns transformed values into *stored* ones: an exact lift is applied once, ahead of all products.
pub(super) fn store(lift: Option<Lift>, side: Side, values: &mut [f64]) {
    if let Some(lift) = lift.filter(|lift| lift.is_exact() && *lift != Lift::Identity) {
        values.iter_mut().for_each(|value| *value = lift.apply(side, *value));
    }
}

/// For each column, 1 more than its place in the head, or 0. It is empty without a head.
struct HeadPlaces(Vec<u16>);

impl HeadPlaces {
    fn new(plan: &Plan, numbers: &ColumnNumbers) -> Result<Self> {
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
struct Facts {
    summary: Summary<f64>,
    head_norm: f32,
    head_entries: u32,
}

struct Builder<'a, T> {
    view: CompressedView<'a, T>,
    width: usize,
    /// The rows that have about [`GRAIN`] entries.
    rows_per_task: usize,
    estimator: &'a dyn Estimator,
    layout: Layout,
    numbers: &'a ColumnNumbers,
    head: HeadPlaces,
}

impl<T: Real> Builder<'_, T> {
    fn summarize(&self, rows: &[u32]) -> Result<Vec<Facts>> {
        let mut facts = scratch::large_array::<Facts>(rows.len())?;
        let chunk = self.rows_per_task;
        facts.par_chunks_mut(chunk).zip(rows.par_chunks(chunk)).try_for_each(|(facts, rows)| {
            let mut entries = Entries::default();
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
    fn facts(&self, entries: &Entries, stored: &mut [f64]) -> Facts {
        let summary =
            self.estimator.prepare(Side::Corpus, &entries.values, self.width as f64, stored).summary;
        let Some(lift) = self.layout.lift.filter(|_| !self.head.0.is_empty()) else {
            return Facts { summary, head_norm: 0.0, head_entries: 0 };
        };
        store(Some(lift), Side::Corpus, stored);
        // Moves the head's values to the front, without a branch that is hard to predict.
        let mut count = 0;
        for (at, &column) in entries.columns.iter().enumerate() {
            stored[count] = stored[at];
            count += usize::from(self.head.of(self.numbers.of(column)).is_some());
        }
        let head_norm = head::rounded_up(head::norm(lift, Side::Corpus, stored[..count].iter().copied()));
        Facts { summary, head_norm, head_entries: count as u32 }
    }

    /// The key at each position, whose row is a place in `facts`.
    fn order(&self, facts: &[Facts], purpose: Purpose, similarity: bool) -> Result<Vec<Key>> {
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
    fn invert(&self, ids: &[u32], starts: Vec<u32>) -> Result<(Postings, HeadEntries)> {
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
        let absent = if self.layout.lift.is_some_and(Lift::is_exact) { 0.0 } else { f64::NAN };
        let mut postings =
            Postings::allocate(&mut counts, ids.len(), self.head.0.is_empty().then_some(absent))?;

        let start = |position: usize| starts[position.min(starts.len() - 1)];
        let ends = scratch::collect([0].into_iter().chain(shares.iter().map(|share| start(share.end))))?;
        let mut head_places = scratch::large_array(start(ids.len()) as usize)?;
        let mut head_values = scratch::large_array(head_places.len())?;
        let writer = postings.writer();
        let tasks = (shares, counts, cut(&mut head_places, &ends)?, cut(&mut head_values, &ends)?);
        tasks.into_par_iter().try_for_each(|(share, mut places, head_places, head_values)| {
            let mut head = head_places.iter_mut().zip(head_values);
            let mut entries = Entries::default();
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

//! The CPU's index, and how it is built. Time and memory are linear in the entries and the rows, but for
//! sorts of the rows, and of the entries if most columns are empty.
//!
//! A *position* is a distinct row's place in the index. Rows are sorted by a field of the summaries,
//! and each few thousand of them by the norm of their heads, so that the rows of a group are alike.

use std::ops::Range;

use super::columns::ColumnNumbers;
use super::copies::DuplicateRows;
use super::groups::BAND;
use super::head::HeadIndex;
use super::passes::BuildPasses;
use super::planner::{HeadPlan, PostingsLimits};
use super::postings::Postings;
use super::screen::Envelopes;
use super::summaries::{Ranges, Summaries};
use super::tuning::{GROUP, LONG_TILE, SHORT_TILE};
use crate::algebra::estimator::Estimator;
use crate::algebra::number::Real;
use crate::backend::cpu::scratch;
use crate::backend::cpu::views::CompressedView;
use crate::backend::distances::{Corpus, Purpose};
use crate::backend::engine::Choice;
use crate::error::Result;
use crate::runtime::host;

/// With fewer entries in the mean row, a query has so few postings that long tiles save nothing.
const SHORT_ROW: usize = 8;

pub(super) struct Tile {
    pub(super) positions: Range<usize>,
    pub(super) ranges: Ranges,
}

impl Tile {
    /// Cuts the groups of some rows into tiles of this many rows.
    fn cut(groups: &[Ranges], rows: usize, height: usize) -> Result<Vec<Self>> {
        scratch::collect((0..).step_by(height).zip(groups.chunks(height / GROUP)).map(|(first, groups)| {
            Self { positions: first..rows.min(first + height), ranges: Ranges::of_all(groups) }
        }))
    }

    #[inline]
    pub(super) fn groups(&self) -> Range<usize> {
        self.positions.start / GROUP..self.positions.end.div_ceil(GROUP)
    }
}

pub(super) struct InvertedIndex {
    pub(super) numbers: ColumnNumbers,
    /// The row at each position.
    pub(super) ids: Vec<u32>,
    pub(super) copies: DuplicateRows,
    pub(super) summaries: Summaries,
    pub(super) tiles: Vec<Tile>,
    /// One for each band of groups, if the metric has a screen.
    pub(super) envelopes: Vec<Envelopes>,
    pub(super) postings: Postings,
    pub(super) head: Option<HeadIndex>,
    pub(super) by_rows: PostingsLimits,
}

impl InvertedIndex {
    pub(super) fn build<T: Real>(
        corpus: &Corpus<T>,
        estimator: &dyn Estimator,
        purpose: Purpose,
        choice: Choice,
    ) -> Result<Self> {
        let rows = corpus.rows.pattern.rows();
        let layout = estimator.layout();
        let numbers = ColumnNumbers::new(&corpus.rows.pattern)?;
        let (copies, distinct) = match purpose {
            Purpose::Search => DuplicateRows::find(CompressedView::new(&corpus.rows), rows)?,
            Purpose::AllDistances => (DuplicateRows::default(), host::tabulate(rows, |row| row as u32)?),
        };
        let plan = HeadPlan::new(corpus, layout, &distinct, &numbers, purpose, choice)?;

        let passes = BuildPasses::new(&corpus.rows, estimator, &numbers, &plan)?;
        let facts = passes.summarize(&distinct)?;
        let order = passes.order(&facts, purpose, corpus.measure.similarity)?;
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

        let (postings, entries) = passes.invert(&ids, starts)?;
        let lift = layout.lift.filter(|_| headed_rows > 0);
        let head = lift.map(|lift| HeadIndex::new(lift, plan, entries, norms)).transpose()?;
        let envelopes = match layout.screen {
            Some(screen) => host::tabulate(summaries.groups.len().div_ceil(BAND), |band| {
                Envelopes::new(screen, &summaries, head.as_ref(), band)
            })?,
            None => Vec::new(),
        };
        let has_many_runs = layout.screen.is_some()
            && corpus.rows.pattern.nnz() >= SHORT_ROW * ids.len()
            && !postings.has_dense_columns()
            && head.as_ref().is_none_or(|head| !head.by_gemm);
        let tiles =
            Tile::cut(&summaries.groups, ids.len(), if has_many_runs { LONG_TILE } else { SHORT_TILE })?;
        let by_rows = PostingsLimits::new(layout, ids.len(), choice);
        Ok(Self { numbers, ids, copies, summaries, tiles, envelopes, postings, head, by_rows })
    }

    /// Asks for what scoring reads first of a position.
    #[inline(always)]
    pub(super) fn prefetch_row(&self, position: usize) {
        scratch::prefetch(&self.ids[position]);
        self.summaries.prefetch(position);
        if let Some(head) = &self.head {
            scratch::prefetch(&head.entries.starts[position]);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let rows = size_of_val(&self.ids[..]) + self.copies.bytes() + self.summaries.bytes();
        let columns =
            self.numbers.bytes() + self.postings.bytes() + self.head.as_ref().map_or(0, HeadIndex::bytes);
        rows + size_of_val(&self.tiles[..]) + size_of_val(&self.envelopes[..]) + columns
    }
}

//! A corpus with a summary of each row, in the order of an index: `kernels/sorted_rows.cu`.
//! The postings engine and the bounds engine both build on it.

use super::metric_kernels::MetricKernels;
use super::shapes::Precision;
use super::survey::Statistics;
use super::tuning::{self, BLOCK, ORDER_BITS, WARP};
use crate::algebra::number::Real;
use crate::backend::cuda::primitives::{self, sort_pairs};
use crate::backend::distances::{Corpus, Purpose};
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::cuda::kernels::sorted_rows::{
    REORDER_SUMMARIES, SUMMARIZE_CORPUS, SUMMARIZE_SETS, SortedRowsCu,
};
use crate::runtime::cuda::{
    AnySource, Argument, Gpu, GpuBuffer, Grid, Ptr, Session, Source, constants, sources, twin,
};

/// What sorting and summarizing compile.
pub(super) fn sources<T: Real>(kernels: &MetricKernels<T>) -> Vec<AnySource> {
    sources![kernels.source(source()), primitives::source()]
}

fn source() -> Source<SortedRowsCu> {
    Source::new("").with(constants![BLOCK, ORDER_BITS])
}

twin! {
    /// `Teams` of `team.cuh`.
    pub(super) struct Teams as Teams {
        width: u32,
        longest: u32,
    }
}

impl Teams {
    /// Teams for the rows of a corpus, which are many.
    pub(super) fn of(corpus: &Pattern) -> Self {
        let teams = Self::of_queries(corpus);
        let far_above = mean_length(corpus).saturating_mul(tuning::FAR_ABOVE_THE_MEAN).min(tuning::LONG_ROW);
        Self { longest: teams.longest.max(far_above as u32), ..teams }
    }

    /// They follow from the whole matrix, so that a query's bits do not depend on its batch.
    pub(super) fn of_queries(matrix: &Pattern) -> Self {
        let many = matrix.rows() >= tuning::FEW_ROWS;
        let narrowest = if many { tuning::NARROWEST_TEAM } else { WARP };
        let width =
            (mean_length(matrix) / tuning::ENTRIES_PER_LANE).next_power_of_two().clamp(narrowest, WARP);
        Self {
            width: width as u32,
            longest: (width * tuning::MOST_ENTRIES_PER_LANE[usize::from(many)]) as u32,
        }
    }

    /// A team for each row, and a block for each that could be long.
    pub(super) fn grid(self, rows: usize, entries: usize) -> Grid {
        let long_rows = rows.min(entries / self.longest as usize);
        Grid::over((rows * self.width as usize).max(long_rows * BLOCK))
    }
}

pub(super) fn mean_length(matrix: &Pattern) -> usize {
    matrix.nnz() / matrix.rows().max(1)
}

pub(super) struct SortedRows<T> {
    pub(super) gpu: &'static Gpu,
    pub(super) corpus: Corpus<T>,
    pub(super) kernels: MetricKernels<T>,
    /// The row at each position, unless the corpus kept its order.
    pub(super) ids: Option<GpuBuffer<u32>>,
    /// An array of `Work`.
    summaries: GpuBuffer<u8>,
    first_summary: usize,
}

impl<T: Real> SortedRows<T> {
    pub(super) fn new(
        session: &Session,
        corpus: &Corpus<T>,
        kernels: MetricKernels<T>,
        statistics: &Statistics,
        purpose: Purpose,
    ) -> Result<Self> {
        let program = kernels.program(session, source())?;
        let count = corpus.rows.pattern.rows();
        let teams = Teams::of(&corpus.rows.pattern);
        let mut summaries = session.alloc::<u8>(count * kernels.precision.summary_bytes())?;
        let mut keys = session.alloc::<u32>(count)?;
        let arguments = (kernels.code.parameters, &corpus.rows, teams, &mut summaries, &mut keys);
        // SAFETY: both arrays have room for each row.
        unsafe {
            session.launch(
                program,
                SUMMARIZE_CORPUS,
                teams.grid(count, corpus.rows.pattern.nnz()),
                arguments,
            )?
        };

        let mut rows = Self {
            gpu: session.gpu,
            corpus: corpus.clone(),
            kernels,
            ids: None,
            summaries,
            first_summary: 0,
        };
        if purpose == Purpose::Search {
            let [_, order] = sort_pairs(session, &keys, None, ORDER_BITS)?;
            rows.ids = Some(order);
            rows.first_summary = (statistics.found.empty_rows as usize).saturating_sub(1);
            let kept = count - rows.first_summary;
            let mut reordered = session.alloc(kept * rows.kernels.precision.summary_bytes())?;
            let arguments = (&rows, &rows.summaries, &mut reordered);
            // SAFETY: the ids are a permutation of the rows, and each kept summary has room.
            unsafe { session.launch(program, REORDER_SUMMARIES, Grid::over(kept), arguments)? };
            rows.summaries = reordered;
        }
        Ok(rows)
    }

    pub(super) fn pattern(&self) -> &Pattern {
        &self.corpus.rows.pattern
    }

    pub(super) fn count(&self) -> usize {
        self.pattern().rows()
    }

    pub(super) fn bytes(&self) -> usize {
        self.summaries.len() + size_of::<u32>() * self.ids.as_ref().map_or(0, GpuBuffer::len)
    }

    /// Summarizes each set of `size` neighboring `parts`, or of that many rows if no parts are given.
    /// Only a search reads them, so for rows that kept their order they are only counted.
    pub(super) fn sets(
        &self,
        session: &Session,
        parts: Option<&RowRanges>,
        size: usize,
    ) -> Result<RowRanges> {
        let count = parts.map_or(self.count(), |parts| parts.count).div_ceil(size);
        let stored = if self.ids.is_some() { count } else { 0 };
        let sets = RowRanges { count, ..RowRanges::alloc(session, self.kernels.precision, stored)? };
        let no_parts = RawRowRanges { ranges: Ptr::NULL, first_ids: Ptr::NULL, count: 0 };
        let parts = parts.map_or(Ok(no_parts), |parts| parts.lower(session))?;
        let program = self.kernels.program(session, source())?;
        let arguments = (self, parts, size as u32, &sets);
        // SAFETY: each set has an item and room for its summary, in arrays that no other stream has seen.
        unsafe { session.launch(program, SUMMARIZE_SETS, Grid::over(stored * WARP), arguments)? };
        Ok(sets)
    }
}

twin! {
    /// `SortedRows` of `task.cuh`.
    pub(super) struct RawSortedRows<'a> as SortedRows from<T: Real> rows: &'a SortedRows<T> {
        ids: Ptr<'a, u32> = rows.ids.as_ref(),
        summaries: Ptr<'a, u8> = &rows.summaries,
        count: u32 = rows.count() as u32,
        first_summary: u32 = rows.first_summary as u32,
    }
}

/// The range of each field of the summaries, over each of some sets of neighboring rows.
pub(super) struct RowRanges {
    /// An array of `Work`.
    ranges: GpuBuffer<u8>,
    first_ids: GpuBuffer<u32>,
    pub(super) count: usize,
}

impl RowRanges {
    /// Ranges of arbitrary content.
    pub(super) fn alloc(session: &Session, precision: Precision, count: usize) -> Result<Self> {
        Ok(Self {
            ranges: session.alloc(2 * count * precision.summary_bytes())?,
            first_ids: session.alloc(count)?,
            count,
        })
    }

    pub(super) fn bytes(&self) -> usize {
        self.ranges.len() + size_of::<u32>() * self.first_ids.len()
    }
}

twin! {
    /// `RowRanges` of `task.cuh`.
    pub(super) struct RawRowRanges<'a> as RowRanges from sets: &'a RowRanges {
        ranges: Ptr<'a, u8> = &sets.ranges,
        first_ids: Ptr<'a, u32> = &sets.first_ids,
        count: u32 = sets.count as u32,
    }
}

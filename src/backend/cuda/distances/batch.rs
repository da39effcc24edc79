//! Queries in batches, which keep the scratch bounded.

use std::ops::Range;

use super::metric_kernels::QUERY_FIELDS;
use super::sorted_rows::{RawSortedRows, SortedRows, Teams};
use super::tuning::BATCH_ENTRIES;
use crate::algebra::number::Real;
use crate::algebra::symbolic::Parameters;
use crate::backend::cuda::views::RawCsr;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::cuda::{Argument, GpuBuffer, Ptr, Session, twin};

/// Some neighboring queries, and their entries.
pub(super) struct Part {
    pub(super) rows: Range<usize>,
    pub(super) entries: Range<usize>,
}

/// Cuts some rows into parts of about one size, with at most `most` rows and [`BATCH_ENTRIES`] entries.
/// A longer row is a part by itself.
pub(super) fn batches(queries: &Pattern, rows: Range<usize>, most: usize) -> Result<Vec<Part>> {
    if rows.len() == queries.rows() && rows.len() <= most && queries.nnz() <= BATCH_ENTRIES {
        return Ok(vec![Part { rows, entries: 0..queries.nnz() }]);
    }
    let offsets = queries.offsets().read(rows.start..rows.end + 1)?;
    let offset = |row: usize| offsets[row - rows.start] as usize;
    let mut parts = Vec::new();
    let mut start = rows.start;
    while start < rows.end {
        let left = rows.end - start;
        let mut count = left.div_ceil(left.div_ceil(most));
        let entries = |count: usize| offset(start)..offset(start + count);
        while count > 1 && entries(count).len() > BATCH_ENTRIES {
            count = (count / entries(count).len().div_ceil(BATCH_ENTRIES)).max(1);
        }
        parts.push(Part { rows: start..start + count, entries: entries(count) });
        start += count;
    }
    Ok(parts)
}

/// Some queries, with room for their summaries and transformed values. An engine's kernels fill that
/// room, on the session's stream alone.
pub(super) struct Batch<'a, T> {
    pub(super) rows: &'a SortedRows<T>,
    matrix: &'a Compressed<T>,
    range: Range<usize>,
    pub(super) entries: Range<usize>,
    queries: GpuBuffer<u8>,
    values: GpuBuffer<u8>,
}

impl<'a, T: Real> Batch<'a, T> {
    pub(super) fn new(
        session: &Session,
        rows: &'a SortedRows<T>,
        matrix: &'a Compressed<T>,
        Part { rows: range, entries }: Part,
    ) -> Result<Self> {
        let queries = session.alloc(range.len() * QUERY_FIELDS * rows.kernels.precision.work_bytes)?;
        // Scoring reads the first value in place of an absent one.
        let values = session.alloc(entries.len().max(1) * rows.kernels.precision.work_bytes)?;
        Ok(Self { rows, matrix, range, entries, queries, values })
    }

    /// A batch without queries, for the kernels that build an index.
    pub(super) fn empty(session: &Session, rows: &'a SortedRows<T>) -> Result<Self> {
        let (queries, values) = (session.alloc(0)?, session.alloc(0)?);
        Ok(Self { rows, matrix: &rows.corpus.rows, range: 0..0, entries: 0..0, queries, values })
    }

    pub(super) fn count(&self) -> usize {
        self.range.len()
    }

    pub(super) fn teams(&self) -> Teams {
        Teams::of_queries(&self.matrix.pattern)
    }
}

twin! {
    /// `Batch` of `task.cuh`.
    struct RawBatch<'a, T> {
        matrix: RawCsr<'a, T>,
        queries: Ptr<'a, u8>,
        values: Ptr<'a, u8>,
        first: u32,
        count: u32,
        first_entry: u32,
    }
}

twin! {
    /// `Task` of `task.cuh`.
    pub(super) struct Task<'a, T> as Task {
        parameters: Parameters,
        corpus: RawCsr<'a, T>,
        rows: RawSortedRows<'a>,
        batch: RawBatch<'a, T>,
    }
}

impl<'a, T: Real> Argument<'a> for &'a Batch<'_, T> {
    type Raw = Task<'a, T>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        Ok(Task {
            parameters: self.rows.kernels.code.parameters,
            corpus: self.rows.corpus.rows.lower(session)?,
            rows: self.rows.lower(session)?,
            batch: RawBatch {
                matrix: self.matrix.lower(session)?,
                queries: session.read(&self.queries)?,
                values: session.read(&self.values)?,
                first: self.range.start as u32,
                count: self.count() as u32,
                first_entry: self.entries.start as u32,
            },
        })
    }
}

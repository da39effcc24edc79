//! The bounds engine's index, and how it is built. It needs no sort: the postings of a list may stand in
//! any order, and columns may share a list.

use bytemuck::{Pod, Zeroable};

use super::sources::prepare_source;
use crate::algebra::number::Real;
use crate::backend::cuda::distances::batch::Batch;
use crate::backend::cuda::distances::shapes::BoundsShape;
use crate::backend::cuda::distances::sorted_rows::{RawRowRanges, RowRanges, SortedRows, Teams};
use crate::backend::cuda::distances::survey::Survey;
use crate::backend::cuda::distances::tuning::{QUAD, WARP};
use crate::backend::cuda::primitives::exclusive_sum;
use crate::error::Result;
use crate::runtime::cuda::kernels::bounds_prepare::{
    BoundsPrepareCu, CHOOSE_HEAD, COUNT_POSTINGS, DEAL_GROUPS, FILL_INDEX, LIFT_ROWS,
};
use crate::runtime::cuda::{GpuBuffer, Grid, Program, Ptr, Session, twin};

/// The fields are those of `Bounds` in `bounds.cuh`.
pub(crate) struct BoundsIndex {
    pub(super) shape: BoundsShape,
    head: HeadColumns,
    pub(super) heads: GpuBuffer<u16>,
    starts: GpuBuffer<u32>,
    postings: GpuBuffer<u32>,
    /// An array of `Work`.
    values: GpuBuffer<u8>,
    spans: GpuBuffer<Span>,
    lift_range: GpuBuffer<LiftRange>,
    groups: RowRanges,
    longest_row: u32,
}

impl BoundsIndex {
    /// The survey counted the columns, and the rows are sorted.
    pub(in super::super) fn build<T: Real>(
        session: &Session,
        rows: &SortedRows<T>,
        survey: &Survey,
        shape: BoundsShape,
    ) -> Result<Self> {
        let program = rows.kernels.program(session, prepare_source())?;
        let pattern = rows.pattern();
        let mut index = Self {
            shape,
            head: HeadColumns::choose(session, program, survey, shape.head)?,
            heads: session.zeros(shape.tiles * shape.tile_halves())?,
            starts: session.zeros(shape.lists() + 1)?,
            postings: session.alloc(0)?,
            values: session.alloc(pattern.nnz() * rows.kernels.precision.work_bytes)?,
            spans: session.alloc(rows.count())?,
            lift_range: session.zeros(1)?,
            groups: RowRanges::alloc(session, rows.kernels.precision, shape.tiles * shape.threads)?,
            longest_row: survey.statistics.found.longest_row,
        };
        let sorted_groups = rows.sets(session, None, WARP * shape.bucket)?;
        let no_queries = Batch::empty(session, rows)?;
        let teams = Teams::of(pattern);
        let mut lengths = session.zeros::<u32>(shape.lists())?;
        let mut notes = session.alloc::<u32>(pattern.nnz())?;
        let grid = teams.grid(rows.count(), pattern.nnz());
        // SAFETY: each array has the size that `bounds.cuh` states, and no other stream has seen it.
        unsafe {
            session.launch(program, DEAL_GROUPS, Grid::over(index.groups.count), (&sorted_groups, &index))?;
            session.launch(program, LIFT_ROWS, grid, (&no_queries, &index, teams))?;
            let arguments = (&no_queries, &index, teams, &mut lengths, &mut notes);
            session.launch(program, COUNT_POSTINGS, grid, arguments)?;
        }
        exclusive_sum(session, &mut index.starts)?;
        let quads = session.item(&index.starts, shape.lists())? as usize;
        index.postings = session.zeros(quads.max(1) * QUAD)?;
        // SAFETY: as above. The kernel visits the entries that were counted, by the same stored values.
        unsafe { session.launch(program, FILL_INDEX, grid, (&no_queries, &index, teams, &notes))? };
        Ok(index)
    }

    pub(crate) fn bytes(&self) -> usize {
        let HeadColumns { slots, columns } = &self.head;
        size_of::<u16>() * (self.heads.len() + slots.len())
            + size_of::<u32>() * (self.starts.len() + self.postings.len() + columns.len())
            + size_of::<Span>() * self.spans.len()
            + self.values.len()
            + self.groups.bytes()
    }
}

/// The arrays of `HeadColumns` in `bounds.cuh`.
struct HeadColumns {
    slots: GpuBuffer<u16>,
    columns: GpuBuffer<u32>,
}

impl HeadColumns {
    /// The `size` columns that the most sampled rows have. The size is below 2^16.
    fn choose<T>(
        session: &Session,
        program: Program<BoundsPrepareCu, T>,
        survey: &Survey,
        size: usize,
    ) -> Result<Self> {
        let counts = survey.counts.as_ref().expect("the survey counted the columns");
        let mut above = 0;
        let last_to_fit = survey.statistics.column_counts().find(|&(_, columns)| {
            let overflows = above + columns > size;
            above += if overflows { 0 } else { columns };
            overflows
        });
        let least = last_to_fit.map_or(0, |(count, _)| count);

        let head = Self { slots: session.alloc(counts.len())?, columns: session.alloc(size)? };
        let mut taken = session.zeros::<u32>(2)?;
        let arguments = (&head, counts, survey.owners.as_ref(), least as u32, above as u32, &mut taken);
        // SAFETY: each count has a slot, and the kernel fills no slot past the size. No other stream has
        // seen the arrays.
        unsafe { session.launch(program, CHOOSE_HEAD, Grid::over(counts.len()), arguments)? };
        Ok(head)
    }
}

twin! {
    /// `HeadColumns` of `bounds.cuh`.
    pub(crate) struct RawHeadColumns<'a> as HeadColumns from head: &'a HeadColumns {
        slots: Ptr<'a, u16> = &head.slots,
        columns: Ptr<'a, u32> = &head.columns,
        fold: u32 = head.slots.len() as u32,
        size: u32 = head.columns.len() as u32,
    }
}

twin! {
    /// `Span` of `bounds.cuh`.
    #[derive(Pod, Zeroable)]
    struct Span {
        begin: u32,
        end: u32,
    }
}

twin! {
    /// `LiftRange` of `bounds.cuh`.
    #[derive(Pod, Zeroable)]
    struct LiftRange {
        norm_bits: u64,
        negative: u64,
    }
}

twin! {
    /// `Bounds` of `bounds.cuh`.
    pub(crate) struct RawBoundsIndex<'a> as Bounds from index: &'a BoundsIndex {
        head: RawHeadColumns<'a> = &index.head,
        heads: Ptr<'a, u16> = &index.heads,
        starts: Ptr<'a, u32> = &index.starts,
        postings: Ptr<'a, u32> = &index.postings,
        values: Ptr<'a, u8> = &index.values,
        spans: Ptr<'a, Span> = &index.spans,
        lift_range: Ptr<'a, LiftRange> = &index.lift_range,
        groups: RawRowRanges<'a> = &index.groups,
        tiles: u32 = index.shape.tiles as u32,
        warps: u32 = (index.shape.threads / WARP) as u32,
        bucket_bits: u32 = index.shape.bucket.ilog2(),
        tail_fold: u32 = index.shape.tail_fold as u32,
        signs: u32 = index.shape.signs as u32,
        longest_row: u32 = index.longest_row,
    }
}

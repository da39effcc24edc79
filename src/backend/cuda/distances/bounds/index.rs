//! The bounds engine's index, and how it is built. It needs no sort: the postings of a list may stand in
//! any order, and columns may share a list.

use bytemuck::{Pod, Zeroable};

use super::shape::Shape;
use crate::algebra::number::Real;
use crate::backend::cuda::distances::batch::Batch;
use crate::backend::cuda::distances::sorted_rows::{RawSets, Sets, SortedRows, Teams};
use crate::backend::cuda::distances::survey::Survey;
use crate::backend::cuda::distances::tuning::{QUAD, WARP};
use crate::backend::cuda::primitives::exclusive_sum;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::cuda::kernels::bounds_prepare::{
    BoundsPrepareCu, CHOOSE_HEAD, COUNT_POSTINGS, DEAL_GROUPS, FILL_INDEX, LIFT_ROWS,
};
use crate::runtime::cuda::launch::{Argument, Grid};
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::program::Program;
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::twin::twin;

/// The tail has at most one list for this many of the corpus's entries.
const ENTRIES_PER_LIST: usize = 3;

/// The fields are those of `Bounds` in `bounds.cuh`.
pub(super) struct Index {
    shape: Shape,
    lines: Lines,
    head: Head,
    pub(super) heads: GpuBuffer<u16>,
    starts: GpuBuffer<u32>,
    postings: GpuBuffer<u32>,
    /// An array of `Work`.
    values: GpuBuffer<u8>,
    spans: GpuBuffer<Span>,
    extent: GpuBuffer<Extent>,
    groups: Sets,
    longest_row: u32,
}

impl Index {
    /// The survey counted the columns, and the rows are sorted.
    pub(super) fn build<T: Real>(
        session: &Session,
        rows: &SortedRows<T>,
        survey: &Survey,
        shape: Shape,
    ) -> Result<Self> {
        let program = rows.design.program::<_, T>(session, Shape::prepare_source())?;
        let pattern = rows.pattern();
        let lines = Lines::new(pattern, survey, shape);
        let mut index = Self {
            shape,
            lines,
            head: Head::choose(session, program, survey, shape.head, rows.count())?,
            heads: session.zeros(shape.tiles * shape.tile_halves())?,
            starts: session.zeros(lines.lists(shape) + 1)?,
            postings: session.alloc(0)?,
            values: session.alloc(pattern.nnz() * rows.design.work_bytes())?,
            spans: session.alloc(rows.count())?,
            extent: session.zeros(1)?,
            groups: Sets::alloc(session, &rows.design, shape.tiles * shape.threads)?,
            longest_row: survey.found.longest_row,
        };
        let sorted_groups = rows.sets(session, None, WARP * shape.bucket)?;
        let no_queries = Batch::empty(session, rows)?;
        let teams = Teams::of(pattern);
        let mut lengths = session.zeros::<u32>(lines.lists(shape))?;
        let mut notes = session.alloc::<u32>(pattern.nnz())?;
        let grid = teams.grid(rows.count(), pattern.nnz());
        // SAFETY: each array has the size that `bounds.cuh` states, and no other stream has seen it.
        unsafe {
            session.launch(program, DEAL_GROUPS, Grid::over(index.groups.count), (&sorted_groups, &index))?;
            session.launch(program, LIFT_ROWS, grid, (&no_queries, &index, teams))?;
            session.launch(
                program,
                COUNT_POSTINGS,
                grid,
                (&no_queries, &index, teams, &mut lengths, &mut notes),
            )?;
        }
        exclusive_sum(session, &mut index.starts)?;
        let quads = session.item(&index.starts, lines.lists(shape))? as usize;
        index.postings = session.zeros(quads.max(1) * QUAD)?;
        // SAFETY: as above. The kernel visits the entries that were counted, by the same stored values.
        unsafe { session.launch(program, FILL_INDEX, grid, (&no_queries, &index, teams, &notes))? };
        Ok(index)
    }

    pub(super) fn bytes(&self) -> usize {
        let Head { slots, columns, entries } = &self.head;
        size_of::<u16>() * (self.heads.len() + slots.len())
            + size_of::<u32>() * (self.starts.len() + self.postings.len() + columns.len() + entries.len())
            + size_of::<Span>() * self.spans.len()
            + self.values.len()
            + self.groups.bytes()
    }
}

/// The lines of the tail, each with a list of postings for every tile.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    /// Columns share a line if they are equal modulo this.
    fold: usize,
    /// It is 2 if negative values have lines of their own, and else 1.
    signs: usize,
}

impl Lines {
    pub(super) fn new(corpus: &Pattern, survey: &Survey, shape: Shape) -> Self {
        let signs = if survey.found.signed_rows > 0 { 2 } else { 1 };
        // An odd fold spreads columns that are a power of two apart.
        let most = (corpus.nnz() / (ENTRIES_PER_LIST * signs * shape.tiles)) | 1;
        Self { fold: corpus.cols().clamp(1, most), signs }
    }

    pub(super) fn lists(self, shape: Shape) -> usize {
        self.fold * self.signs * shape.tiles
    }
}

/// The arrays of `Head` in `bounds.cuh`.
struct Head {
    slots: GpuBuffer<u16>,
    columns: GpuBuffer<u32>,
    entries: GpuBuffer<u32>,
}

impl Head {
    /// The `size` columns that the most sampled rows have. The size is below 2^16.
    fn choose<T>(
        session: &Session,
        program: Program<BoundsPrepareCu, T>,
        survey: &Survey,
        size: usize,
        rows: usize,
    ) -> Result<Self> {
        let counts = survey.counts.as_ref().expect("the survey counted the columns");
        let mut above = 0;
        let last_to_fit = survey.column_counts().find(|&(_, columns)| {
            let overflows = above + columns > size;
            above += if overflows { 0 } else { columns };
            overflows
        });
        let least = last_to_fit.map_or(0, |(count, _)| count);

        let head = Self {
            slots: session.alloc(counts.len())?,
            columns: session.alloc(size)?,
            entries: session.alloc(size)?,
        };
        let mut taken = session.zeros::<u32>(2)?;
        let rows_per_sample = rows as f64 / survey.samples as f64;
        let arguments =
            (&head, counts, survey.owners.as_ref(), least as u32, above as u32, rows_per_sample, &mut taken);
        // SAFETY: each count has a slot, and the kernel fills no slot past the size. No other stream has
        // seen the arrays.
        unsafe { session.launch(program, CHOOSE_HEAD, Grid::over(counts.len()), arguments)? };
        Ok(head)
    }
}

twin! {
    /// `Head` of `bounds.cuh`.
    pub(super) struct RawHead<'a> as Head {
        slots: Ptr<'a, u16>,
        columns: Ptr<'a, u32>,
        entries: Ptr<'a, u32>,
        fold: u32,
        size: u32,
    }
}

impl<'a> Argument<'a> for &'a Head {
    type Raw = RawHead<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        Ok(RawHead {
            slots: session.read(&self.slots)?,
            columns: session.read(&self.columns)?,
            entries: session.read(&self.entries)?,
            fold: self.slots.len() as u32,
            size: self.columns.len() as u32,
        })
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
    /// `Extent` of `bounds.cuh`.
    #[derive(Pod, Zeroable)]
    struct Extent {
        norm_bits: u64,
        negative: u64,
    }
}

twin! {
    /// `Bounds` of `bounds.cuh`.
    pub(super) struct RawIndex<'a> as Bounds {
        head: RawHead<'a>,
        heads: Ptr<'a, u16>,
        starts: Ptr<'a, u32>,
        postings: Ptr<'a, u32>,
        values: Ptr<'a, u8>,
        spans: Ptr<'a, Span>,
        extent: Ptr<'a, Extent>,
        groups: RawSets<'a>,
        tiles: u32,
        warps: u32,
        bucket_bits: u32,
        tail_fold: u32,
        signs: u32,
        longest_row: u32,
    }
}

impl<'a> Argument<'a> for &'a Index {
    type Raw = RawIndex<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        Ok(RawIndex {
            head: self.head.lower(session)?,
            heads: session.read(&self.heads)?,
            starts: session.read(&self.starts)?,
            postings: session.read(&self.postings)?,
            values: session.read(&self.values)?,
            spans: session.read(&self.spans)?,
            extent: session.read(&self.extent)?,
            groups: self.groups.lower(session)?,
            tiles: self.shape.tiles as u32,
            warps: (self.shape.threads / WARP) as u32,
            bucket_bits: self.shape.bucket.ilog2(),
            tail_fold: self.lines.fold as u32,
            signs: self.lines.signs as u32,
            longest_row: self.longest_row,
        })
    }
}

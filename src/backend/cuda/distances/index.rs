//! The inverted index on a GPU, and how it is built: `kernels/index_prepare.cu`.
//! Time and memory are linear in the corpus's entries and rows.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::directory::Directory;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::algebra::split::{Arithmetic, FIELDS};
use crate::algebra::symbolic::Code;
use crate::backend::cuda::Cuda;
use crate::backend::cuda::primitives::{exclusive_sum, sort_pairs};
use crate::backend::cuda::tuning::{self, BLOCK, GROUP_BYTES, WARP};
use crate::backend::cuda::typed_source;
use crate::backend::distances::Purpose;
use crate::backend::structure::key_bits;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::cuda::kernels;
use crate::runtime::cuda::launch::{Argument, Grid};
use crate::runtime::cuda::limits::Limits;
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::program::Program;
use crate::runtime::cuda::session::Session;
use crate::runtime::cuda::source::{Source, constants};
use crate::runtime::cuda::twin::twin;

/// Postings are stored in pieces of this many, which a warp loads at once.
const PIECE: usize = 4 * WARP;

/// The kernels' `Query` holds this many `Work`s: a summary, a bound and the number of columns.
pub(super) const QUERY_FIELDS: usize = FIELDS + 2;

/// The size of the kernels' `Key`.
pub(super) const fn key_bytes<T>() -> usize {
    2 * size_of::<T>()
}

/// The index engine's kernel files. Each is compiled only when it is needed.
#[derive(Clone, Copy)]
pub(super) enum Kernels {
    Prepare,
    Nearest,
    Collect,
    Distances,
}

impl Kernels {
    pub(super) const ALL: [Self; 4] = [Self::Prepare, Self::Nearest, Self::Collect, Self::Distances];

    fn file(self) -> &'static str {
        match self {
            Self::Prepare => "index_prepare.cu",
            Self::Nearest => "index_nearest.cu",
            Self::Collect => "index_collect.cu",
            Self::Distances => "index_distances.cu",
        }
    }
}

/// The types and sizes that an index and its kernels are made with.
pub(super) struct Design {
    pub(super) code: Arc<Code>,
    arithmetic: Arithmetic,
    /// Rows in a group.
    group: usize,
    /// Threads in a block, and so groups in a tile.
    pub(super) threads: usize,
    /// Blocks that fit a multiprocessor at once.
    blocks: usize,
}

impl Design {
    pub(super) fn new<T: Real>(
        limits: &Limits,
        measure: &Measure,
        columns: usize,
        small_tiles: bool,
    ) -> Option<Self> {
        let layout = measure.estimator.as_ref()?.layout();
        let narrow_result = size_of::<T>() == size_of::<f32>();
        // A division of counts is exact only if the number of columns is.
        let narrow_work = narrow_result && !(layout.counts && columns > 1 << f32::MANTISSA_DIGITS);
        let arithmetic = Arithmetic { narrow_result, narrow_work, fixed_point: layout.bounded };
        let sum_bytes = if narrow_work && layout.bounded { 4 } else { 8 };
        let resident_blocks = |threads| {
            let registers = tuning::INDEX_REGISTERS[usize::from(!narrow_work)];
            limits.resident_blocks(
                threads,
                threads * (GROUP_BYTES + tuning::LIST_BYTES_PER_THREAD),
                registers,
            )
        };
        let halved = small_tiles || resident_blocks(BLOCK) < tuning::FEWEST_RESIDENT_BLOCKS;
        let threads = if halved { BLOCK / 2 } else { BLOCK };
        Some(Self {
            code: measure.code(Some(arithmetic)),
            arithmetic,
            threads,
            blocks: resident_blocks(threads),
            group: GROUP_BYTES / (sum_bytes * layout.sums),
        })
    }

    /// The size of the kernels' type `Work`.
    pub(super) fn work_bytes(&self) -> usize {
        if self.arithmetic.narrow_work { 4 } else { 8 }
    }

    pub(super) fn source<T: Real>(&self, kernels: Kernels) -> Source {
        let (work, integer) = if self.arithmetic.narrow_work { ("float", "i32") } else { ("double", "i64") };
        let sum = if self.arithmetic.fixed_point { integer } else { "double" };
        let Self { threads, group, blocks, .. } = self;
        let key_bytes = key_bytes::<T>();
        let sizes =
            format!("THREADS = {threads}, GROUP = {group}, BLOCKS = {blocks}, KEY_BYTES = {key_bytes}");
        typed_source::<T>(
            kernels.file(),
            &format!("typedef {work} Work;\ntypedef {sum} Sum;\nconstexpr u32 {sizes};\n{}", self.code.text),
        )
        .with(constants![PIECE, GROUP_BYTES, QUERY_FIELDS])
    }
}

/// The fields are those of `Index` in `index.cuh`. Arrays of `Work` are held as bytes.
pub(super) struct GpuIndex {
    pub(super) design: Design,
    programs: [OnceCell<&'static Program>; Kernels::ALL.len()],
    directory: Directory,
    slots: GpuBuffer<u16>,
    values: GpuBuffer<u8>,
    rows: Rows,
}

/// What the index keeps of the rows.
struct Rows {
    count: usize,
    groups: usize,
    ids: Option<GpuBuffer<u32>>,
    summaries: GpuBuffer<u8>,
    /// This and the next are filled only for a search.
    ranges: GpuBuffer<u8>,
    first_ids: GpuBuffer<u32>,
}

/// How many lanes share a row of a matrix: a few for short rows, a warp for long ones.
pub(super) fn team_width(matrix: &Pattern) -> usize {
    (matrix.nnz() / matrix.rows().max(1) / tuning::ENTRIES_PER_LANE)
        .next_power_of_two()
        .clamp(tuning::NARROWEST_TEAM, WARP)
}

impl GpuIndex {
    pub(super) fn build<T: Real>(
        session: &Cuda,
        corpus: &Compressed<T>,
        design: Design,
        purpose: Purpose,
    ) -> Result<Self> {
        let program = session.program(&design.source::<T>(Kernels::Prepare))?;
        let (pattern, entries) = (&corpus.pattern, corpus.pattern.nnz());
        let (rows, starts) = Rows::build(session, program, corpus, &design, purpose)?;
        let starts = starts.as_ref().unwrap_or(pattern.offsets().gpu());

        let (mut columns, mut positions) = (session.alloc::<u32>(entries)?, session.alloc::<u32>(entries)?);
        let mut listed = session.alloc::<u8>(entries * design.work_bytes())?;
        let (parameters, width) = (design.code.parameters, team_width(pattern));
        let arguments = (
            parameters,
            corpus,
            width as u32,
            rows.ids.as_ref(),
            starts,
            &mut columns,
            &mut positions,
            &mut listed,
        );
        // SAFETY: `starts` gives each row, in the order of `ids`, room for its entries.
        unsafe {
            session.launch(
                program,
                kernels::index_prepare::LIST_ENTRIES,
                Grid::over(rows.count * width),
                arguments,
            )?
        };
        let [sorted_columns, order] = sort_pairs(session, &columns, None, key_bits(pattern.cols() + 1))?;

        let (mut tiles, padded) = (columns, entries.next_multiple_of(PIECE));
        let (mut slots, mut values) = (session.alloc(padded)?, session.alloc(padded * design.work_bytes())?);
        let arguments = (&order, entries as u32, &positions, &listed, &mut tiles, &mut slots, &mut values);
        // SAFETY: every array has an item for each entry, and `order` is a permutation of them.
        unsafe {
            session.launch(program, kernels::index_prepare::FILL_POSTINGS, Grid::over(entries), arguments)?
        };
        drop((order, positions, listed));

        let directory = Directory::new(session, &sorted_columns.into(), &tiles.into())?;
        let programs = [OnceCell::with_value(program), OnceCell::new(), OnceCell::new(), OnceCell::new()];
        Ok(Self { design, programs, directory, slots, values, rows })
    }

    pub(super) fn program<T: Real>(&self, session: &Session, kernels: Kernels) -> Result<&'static Program> {
        self.programs[kernels as usize]
            .get_or_try_init(|| session.program(&self.design.source::<T>(kernels)))
            .copied()
    }

    pub(super) fn tiles(&self) -> usize {
        self.rows.groups.div_ceil(self.design.threads)
    }

    pub(super) fn bytes(&self) -> usize {
        let Rows { ids, summaries, ranges, first_ids, .. } = &self.rows;
        let ids = size_of::<u32>() * (first_ids.len() + ids.as_ref().map_or(0, GpuBuffer::len));
        self.directory.bytes()
            + size_of::<u16>() * self.slots.len()
            + self.values.len()
            + summaries.len()
            + ranges.len()
            + ids
    }
}

impl Rows {
    /// If the rows are reordered, also returns where the entries of each would start in that order.
    fn build<T: Real>(
        session: &Session,
        program: &Program,
        corpus: &Compressed<T>,
        design: &Design,
        purpose: Purpose,
    ) -> Result<(Self, Option<GpuBuffer<u32>>)> {
        let (count, summary_bytes) = (corpus.pattern.rows(), FIELDS * design.work_bytes());
        let (mut summaries, mut keys) =
            (session.alloc::<u8>(count * summary_bytes)?, session.alloc::<u32>(count)?);
        let width = team_width(&corpus.pattern);
        let arguments = (design.code.parameters, corpus, width as u32, &mut summaries, &mut keys);
        // SAFETY: both arrays have room for each row.
        unsafe {
            session.launch(
                program,
                kernels::index_prepare::SUMMARIZE_CORPUS,
                Grid::over(count * width),
                arguments,
            )?
        };

        let (mut ids, mut starts) = (None, None);
        if purpose == Purpose::Search {
            let [_, order] = sort_pairs(session, &keys, None, u32::BITS)?;
            let (mut reordered, mut lengths) = (session.alloc(summaries.len())?, session.alloc(count + 1)?);
            let arguments = (&corpus.pattern, &order, &summaries, &mut reordered, &mut lengths);
            // SAFETY: `order` is a permutation of the rows.
            unsafe {
                session.launch(
                    program,
                    kernels::index_prepare::REORDER_ROWS,
                    Grid::over(count + 1),
                    arguments,
                )?
            };
            exclusive_sum(session, &mut lengths)?;
            (summaries, ids, starts) = (reordered, Some(order), Some(lengths));
        }

        let groups = count.div_ceil(design.group);
        let sets = groups + groups.div_ceil(design.threads);
        let (mut ranges, mut first_ids) = (session.alloc(2 * sets * summary_bytes)?, session.alloc(sets)?);
        if purpose == Purpose::Search {
            let (ends, firsts, bytes) =
                (session.write(&mut ranges)?, session.write(&mut first_ids)?, design.work_bytes());
            let summarize =
                |ids: Ptr<u32>, lows: Ptr<u8>, highs: Ptr<u8>, [stride, items, size, at]: [usize; 4]| {
                    let (first_ids, ranges) = (firsts.skip(at), ends.skip(at * bytes));
                    let arguments = (
                        ids,
                        lows,
                        highs,
                        stride as u64,
                        items as u32,
                        size as u32,
                        first_ids,
                        ranges,
                        sets as u64,
                    );
                    // SAFETY: the inputs hold `items` of each field, and the outputs have room from `at` on.
                    unsafe {
                        session.launch(
                            program,
                            kernels::index_prepare::SUMMARIZE_SETS,
                            Grid::over(items.div_ceil(size) * WARP),
                            arguments,
                        )
                    }
                };
            let of_rows = session.read(&summaries)?;
            summarize(ids.as_ref().lower(session)?, of_rows, of_rows, [count, count, design.group, 0])?;
            summarize(firsts, ends, ends.skip(sets * bytes), [2 * sets, groups, design.threads, groups])?;
        }
        Ok((Self { count, groups, ids, summaries, ranges, first_ids }, starts))
    }
}

twin! {
    /// `Index` of `index.cuh`.
    pub(super) struct RawIndex<'a> {
        columns: Ptr<'a, u32>,
        column_runs: Ptr<'a, u32>,
        run_tiles: Ptr<'a, u32>,
        run_starts: Ptr<'a, u32>,
        slots: Ptr<'a, u16>,
        values: Ptr<'a, u8>,
        ids: Ptr<'a, u32>,
        summaries: Ptr<'a, u8>,
        ranges: Ptr<'a, u8>,
        first_ids: Ptr<'a, u32>,
        column_count: u32,
        rows: u32,
        groups: u32,
        tiles: u32,
    }
}

impl GpuIndex {
    /// The index as a part of a kernel's argument.
    pub(super) fn lower<'a>(&'a self, session: &'a Session) -> Result<RawIndex<'a>> {
        let Self { directory, rows, .. } = self;
        Ok(RawIndex {
            columns: session.read(directory.columns.gpu())?,
            column_runs: session.read(directory.column_runs.gpu())?,
            run_tiles: session.read(directory.run_tiles.gpu())?,
            run_starts: session.read(directory.run_starts.gpu())?,
            slots: session.read(&self.slots)?,
            values: session.read(&self.values)?,
            ids: rows.ids.as_ref().lower(session)?,
            summaries: session.read(&rows.summaries)?,
            ranges: session.read(&rows.ranges)?,
            first_ids: session.read(&rows.first_ids)?,
            column_count: directory.columns.len() as u32,
            rows: rows.count as u32,
            groups: rows.groups as u32,
            tiles: self.tiles() as u32,
        })
    }
}

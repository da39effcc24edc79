//! The inverted index on a GPU, and how it is built: `kernels/index_prepare.cu`.
//! Time and memory are linear in the corpus's entries and rows.

use std::sync::Arc;

use once_cell::sync::OnceCell;

use super::directory::Directory;
use crate::algebra::measure::Measure;
use crate::algebra::number::Real;
use crate::algebra::split::{Arithmetic, FIELDS};
use crate::algebra::symbolic::Code;
use crate::backend::cuda::tuning::{self, BLOCK, GROUP_BYTES, RESIDENT_THREADS, WARP};
use crate::backend::cuda::typed_source;
use crate::backend::distances::Purpose;
use crate::backend::structure::key_bits;
use crate::data::compressed::Compressed;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::cuda::compiler::Source;
use crate::runtime::cuda::launch::{Argument, Grid, Plain};
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::program::Program;
use crate::runtime::cuda::session::Session;

/// `PIECE` of the kernels.
const PIECE: usize = 128;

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
}

impl Design {
    pub(super) fn new<T: Real>(measure: &Measure, columns: usize, small_tiles: bool) -> Option<Self> {
        let layout = measure.estimator.as_ref()?.layout();
        let narrow_result = size_of::<T>() == size_of::<f32>();
        // A division of counts is exact only if the number of columns is.
        let narrow_work = narrow_result && !(layout.counts && columns > 1 << f32::MANTISSA_DIGITS);
        let arithmetic = Arithmetic { narrow_result, narrow_work, fixed_point: layout.bounded };
        let sum_bytes = if narrow_work && layout.bounded { 4 } else { 8 };
        Some(Self {
            code: measure.code(Some(arithmetic)),
            arithmetic,
            threads: if small_tiles { BLOCK / 2 } else { BLOCK },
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
        let (threads, group) = (self.threads, self.group);
        let blocks = RESIDENT_THREADS[usize::from(!self.arithmetic.narrow_work)] / threads;
        let sizes = format!("THREADS = {threads}, GROUP = {group}, BLOCKS = {blocks}");
        typed_source::<T>(
            kernels.file(),
            &format!("typedef {work} Work;\ntypedef {sum} Sum;\nconstexpr u32 {sizes};\n{}", self.code.text),
        )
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
        session: &Session,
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
        let (parameters, width) = (Plain(design.code.parameters), team_width(pattern));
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
        unsafe { session.launch(program, c"list_entries", Grid::over(rows.count * width), arguments)? };
        let [sorted_columns, order] = session.sort_pairs(&columns, None, key_bits(pattern.cols() + 1))?;

        let (mut tiles, padded) = (columns, entries.next_multiple_of(PIECE));
        let (mut slots, mut values) = (session.alloc(padded)?, session.alloc(padded * design.work_bytes())?);
        let arguments = (&order, entries as u32, &positions, &listed, &mut tiles, &mut slots, &mut values);
        // SAFETY: every array has an item for each entry, and `order` is a permutation of them.
        unsafe { session.launch(program, c"fill_postings", Grid::over(entries), arguments)? };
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
        let arguments = (Plain(design.code.parameters), corpus, width as u32, &mut summaries, &mut keys);
        // SAFETY: both arrays have room for each row.
        unsafe { session.launch(program, c"summarize_corpus", Grid::over(count * width), arguments)? };

        let (mut ids, mut starts) = (None, None);
        if purpose == Purpose::Search {
            let [_, order] = session.sort_pairs(&keys, None, u32::BITS)?;
            let (mut reordered, mut lengths) = (session.alloc(summaries.len())?, session.alloc(count + 1)?);
            let arguments = (&corpus.pattern, &order, &summaries, &mut reordered, &mut lengths);
            // SAFETY: `order` is a permutation of the rows.
            unsafe { session.launch(program, c"reorder_rows", Grid::over(count + 1), arguments)? };
            session.exclusive_sum(&mut lengths)?;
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
                            c"summarize_sets",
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

/// `Index` of `index.cuh`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct RawIndex<'a> {
    directory: [Ptr<'a, u32>; 4],
    slots: Ptr<'a, u16>,
    values: Ptr<'a, u8>,
    ids: Ptr<'a, u32>,
    summaries: Ptr<'a, u8>,
    ranges: Ptr<'a, u8>,
    first_ids: Ptr<'a, u32>,
    counts: [u32; 4],
}

impl<'a> Argument<'a> for &'a GpuIndex {
    type Raw = RawIndex<'a>;

    fn lower(self, session: &'a Session) -> Result<Self::Raw> {
        let (Directory { columns, column_runs, run_tiles, run_starts }, rows) = (&self.directory, &self.rows);
        let [a, b, c, d] =
            [columns, column_runs, run_tiles, run_starts].map(|array| session.read(array.gpu()));
        Ok(RawIndex {
            directory: [a?, b?, c?, d?],
            slots: session.read(&self.slots)?,
            values: session.read(&self.values)?,
            ids: rows.ids.as_ref().lower(session)?,
            summaries: session.read(&rows.summaries)?,
            ranges: session.read(&rows.ranges)?,
            first_ids: session.read(&rows.first_ids)?,
            counts: [columns.len(), rows.count, rows.groups, self.tiles()].map(|count| count as u32),
        })
    }
}

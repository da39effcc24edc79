//! [`Join`]: `kernels/join_prepare.cu` and `kernels/join.cu`. A posting's sketch is stored as one run of bytes.

use super::Cuda;
use super::primitives::{exclusive_sum, sort_pairs};
use super::tuning::{JOIN_BLOCK, JOIN_BLOCKS_PER_MULTIPROCESSOR, WARP};
use super::views::RawCsr;
use crate::backend::join::{
    COUNTED_ENTRIES, Join, JoinCounts, JoinRequest, Joined, LEVELS, Prefixes, SKETCH_BYTES, SKETCH_UNIT,
    Threshold,
};
use crate::backend::structure::{Indices, Structure, key_bits};
use crate::data::compressed::Compressed;
use crate::data::coo::Triplets;
use crate::data::pattern::Pattern;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::cuda::kernels::join::{JOIN, JoinCu, PLAN_TASKS};
use crate::runtime::cuda::kernels::join_prepare::{
    COUNT_COLUMNS, INVERT, JoinPrepareCu, KEY_POSTINGS, MEASURE_PREFIXES, SKETCH_POSTINGS, SORT_ROWS,
};
use crate::runtime::cuda::launch::{Argument, Grid};
use crate::runtime::cuda::limits::GpuLimits;
use crate::runtime::cuda::memory::{GpuBuffer, Ptr};
use crate::runtime::cuda::source::{NONE, Source, constants, define};
use crate::runtime::cuda::twin::twin;

/// A join first has room for this many more pairs than it expects.
const SPARE_PAIRS: usize = 1 << 22;

/// Rows of up to this many entries are sorted by counting, whose work is quadratic but stays in the cache.
const LONGEST_COUNTED: usize = 4096;

pub(super) fn prepare_source() -> Source<JoinPrepareCu, f32> {
    Source::with_values("").with(constants![LEVELS, SKETCH_BYTES, SKETCH_UNIT, LONGEST_COUNTED])
}

pub(super) fn source(limits: &GpuLimits) -> Source<JoinCu, f32> {
    let choices = define(&[("TENSOR_CORES", (limits.architecture >= 80).into()), ("SIMILARITY", 1)]);
    Source::with_values(&choices).with(constants![LEVELS, SKETCH_BYTES, JOIN_BLOCK])
}

twin! {
    /// `Prefixes` of `join.cu`.
    struct RawPrefixes<'a> {
        rows: RawCsr<'a, f32>,
        keys: Ptr<'a, u32>,
        owners: Ptr<'a, u32>,
        entries: Ptr<'a, u32>,
        sketches: Ptr<'a, u8>,
        count: u32,
    }
}

twin! {
    /// `Join` of `join.cu`.
    pub(super) struct RawJoin<'a> as Join {
        queries: RawPrefixes<'a>,
        corpus: RawPrefixes<'a>,
        least: f64,
        least_sketch: u32,
        is_one_list: u32,
        first_query: u32,
    }
}

twin! {
    /// `Stretches` of `join.cu`.
    pub(super) struct RawStretches<'a> as Stretches {
        begins: Ptr<'a, u32>,
        ends: Ptr<'a, u32>,
        tile_ends: Ptr<'a, u32>,
    }
}

twin! {
    /// `Pairs` of `join.cu`.
    pub(super) struct RawPairs<'a> as Pairs {
        queries: Ptr<'a, u32>,
        rows: Ptr<'a, u32>,
        counts: Ptr<'a, u64>,
        capacity: u32,
        limit: u32,
    }
}

impl<'a> RawPrefixes<'a> {
    fn new(session: &'a Cuda, prefixes: &'a Prefixes) -> Result<Self> {
        Ok(Self {
            rows: prefixes.rows.lower(session)?,
            keys: session.read(prefixes.keys.gpu())?,
            owners: session.read(prefixes.owners.gpu())?,
            entries: session.read(prefixes.entries.gpu())?,
            sketches: session.read(prefixes.sketches.gpu())?,
            count: prefixes.keys.len() as u32,
        })
    }
}

/// Sorts keys of some bits stably. Gives them, and the place that each went to.
fn sort_with_places(session: &Cuda, keys: &GpuBuffer<u32>, bits: u32) -> Result<[GpuBuffer<u32>; 2]> {
    let [sorted, order] = sort_pairs(session, keys, None, bits)?;
    let mut places = session.alloc::<u32>(keys.len())?;
    // SAFETY: a sort's order holds each position once.
    unsafe {
        session.for_each(&prepare_source(), INVERT, keys.len(), (&order, keys.len() as u32, &mut places))?
    };
    Ok([sorted, places])
}

/// The rows with each column replaced by its rank, and sorted by that.
fn ranked(session: &Cuda, rows: &Compressed<f32>, ranks: &Indices) -> Result<Compressed<f32>> {
    let (offsets, count) = (rows.pattern.offsets(), rows.pattern.nnz());
    let (owners, columns) =
        (session.rows_of(&rows.pattern)?, session.gather_indices(ranks, rows.pattern.indices())?);
    let (mut indices, mut values) = (session.alloc::<u32>(count)?, session.alloc::<f32>(count)?);
    let mut is_unsorted = session.zeros::<u32>(1)?;
    let arguments = (
        offsets.gpu(),
        owners.gpu(),
        columns.gpu(),
        rows.values.gpu(),
        count as u32,
        &mut indices,
        &mut values,
        &mut is_unsorted,
    );
    // SAFETY: each array has an item for each entry, and an entry stays within its row.
    unsafe { session.for_each(&prepare_source(), SORT_ROWS, count, arguments)? };
    if session.item(&is_unsorted, 0)? == 0 {
        let pattern =
            Pattern::from_canonical(ranks.len(), offsets.to_device(&rows.device())?, indices.into());
        return Ok(Compressed::new(pattern, Buffer::from(values)));
    }
    drop((indices, values));
    let shape = (rows.pattern.rows(), ranks.len());
    let entries = Triplets { rows: owners, cols: columns, values: rows.values.to_device(&rows.device())? };
    session.compress_entries(shape, session.canonical_triplets(shape, entries)?)
}

impl Join for Cuda {
    fn column_ranks(&self, pattern: &Pattern) -> Result<Indices> {
        let step = pattern.nnz().div_ceil(COUNTED_ENTRIES).max(1);
        let count = pattern.nnz().div_ceil(step * WARP) * WARP;
        let mut counts = self.zeros::<u32>(pattern.cols())?;
        let arguments =
            (pattern.indices().gpu(), pattern.nnz() as u32, count as u32, step as u32, &mut counts);
        // SAFETY: the kernel stays below the number of entries, and there is a count for each column.
        unsafe { self.for_each(&prepare_source(), COUNT_COLUMNS, count, arguments)? };
        let [_, ranks] = sort_with_places(self, &counts, key_bits(count.min(pattern.rows()) + 1))?;
        Ok(ranks.into())
    }

    fn prefixes(&self, rows: &Compressed<f32>, ranks: &Indices, threshold: Threshold) -> Result<Prefixes> {
        let rows = ranked(self, rows, ranks)?;
        let shape = rows.pattern.shape();
        let source = prepare_source();
        let mut starts = self.alloc::<u32>(shape.0 + 1)?;
        // SAFETY: there is a length for each row, and one more.
        unsafe {
            self.for_each(&source, MEASURE_PREFIXES, shape.0 + 1, (&rows, threshold.rest(), &mut starts))?
        };
        exclusive_sum(self, &mut starts)?;
        let count = self.item(&starts, shape.0)? as usize;
        let mut keys = self.alloc::<u32>(count)?;
        // SAFETY: no prefix is longer than its row, and `starts` gives each its own part of the keys.
        unsafe {
            self.for_each(
                &source,
                KEY_POSTINGS,
                shape.0,
                (&rows, &starts, threshold.levels_per_log(), &mut keys),
            )?
        };
        let [keys, places] = sort_with_places(self, &keys, key_bits(shape.1 * LEVELS))?;

        let (mut owners, mut entries) = (self.alloc::<u32>(count)?, self.alloc::<u32>(count)?);
        let mut sketches = self.alloc::<u8>(count * SKETCH_BYTES)?;
        let arguments = (&rows, &starts, &places, &mut owners, &mut entries, &mut sketches);
        // SAFETY: the places hold each number below `count` once, and each output has room for so many postings.
        unsafe { self.for_each(&source, SKETCH_POSTINGS, shape.0 * WARP, arguments)? };
        Ok(Prefixes {
            rows,
            keys: keys.into(),
            owners: owners.into(),
            entries: entries.into(),
            sketches: sketches.into(),
        })
    }

    fn join(&self, join: JoinRequest) -> Result<Joined> {
        let queries = join.queries.unwrap_or(join.corpus);
        let postings = queries.keys.len();
        let raw = RawJoin {
            queries: RawPrefixes::new(self, queries)?,
            corpus: RawPrefixes::new(self, join.corpus)?,
            least: join.threshold.product(),
            least_sketch: join.threshold.sketch_product(),
            is_one_list: join.queries.is_none().into(),
            first_query: join.first_query.map_or(NONE, |first| first as u32),
        };
        let [mut begins, mut ends, mut tile_ends] =
            [self.alloc(postings)?, self.alloc(postings)?, self.alloc(postings)?];
        let stretches = RawStretches {
            begins: self.write(&mut begins)?,
            ends: self.write(&mut ends)?,
            tile_ends: self.write(&mut tile_ends)?,
        };
        let source = source(&self.gpu.limits);
        let mut firsts = self.alloc::<u32>(postings + 1)?;
        // SAFETY: each array has an item for each posting of the queries, and `firsts` one more.
        unsafe { self.for_each(&source, PLAN_TASKS, postings + 1, (raw, stretches, &mut firsts))? };
        exclusive_sum(self, &mut firsts)?;
        let tasks = self.item(&firsts, postings)? as usize;
        let firsts = Indices::from(firsts);
        let tiles = self.expand(&firsts, tasks)?;

        let blocks = self.gpu.limits.multiprocessors * JOIN_BLOCKS_PER_MULTIPROCESSOR;
        let grid = Grid::new(blocks.min(tasks.div_ceil(JOIN_BLOCK / WARP)), JOIN_BLOCK);
        let limit = join.request.max_total;
        let mut capacity = limit.min(join.expected.saturating_add(SPARE_PAIRS));
        loop {
            let mut sides = [self.alloc::<u32>(capacity)?, self.alloc::<u32>(capacity)?];
            let mut counts = self.zeros::<u64>(4)?;
            let [queries, rows] = &mut sides;
            let pairs = RawPairs {
                queries: self.write(queries)?,
                rows: self.write(rows)?,
                counts: self.write(&mut counts)?,
                capacity: capacity as u32,
                limit: limit as u32,
            };
            let arguments = (raw, join.request, stretches, firsts.gpu(), tiles.gpu(), tasks as u32, pairs);
            // SAFETY: the tasks are those that were planned, the filters fit both sides, and writes stop at the capacity.
            unsafe { self.launch(self.program(&source)?, JOIN, grid, arguments)? };
            let counts = self.download(&counts, 0..4)?;
            let counts = JoinCounts { met: counts[1], verified: counts[2], found: counts[3] };
            match counts.found as usize {
                found if found > limit => return Ok((counts, None)),
                found if found > capacity => capacity = found,
                found => {
                    sides.iter_mut().for_each(|side| side.truncate(found));
                    return Ok((counts, Some(sides.map(Into::into))));
                }
            }
        }
    }
}

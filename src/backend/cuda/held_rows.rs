//! Which way each row is held in shared memory (`kernels/lib/held_row.cuh`).
//! Rows are sorted into buckets, one launch each, so that short rows do not pay for long ones.

use std::ops::Range;

use super::Cuda;
use super::primitives::sort_pairs;
use super::tuning::{
    BLOCK, CHUNKS, DENSE_COLUMNS, FEW_PARTNERS, HASH_SLOTS, HELD_BYTES_PER_THREAD, PARTNERS_PER_TEAM,
    ROW_BLOCKS_PER_MULTIPROCESSOR, WARP,
};
use crate::backend::structure::{Structure, key_bits};
use crate::data::pattern::Pattern;
use crate::error::{MAX_SIZE, Result};
use crate::runtime::cuda::kernels::row_buckets::RowBucketsCu;
use crate::runtime::cuda::{Grid, Ptr, Source, kernels, twin};

pub(super) fn source() -> Source<RowBucketsCu> {
    Source::new("")
}

/// The ways, as kernels name them. A file that includes `held_row.cuh` needs these constants.
pub(super) const DENSE: u32 = 0;
pub(super) const HASHED: u32 = 1;
pub(super) const CHUNKED: u32 = 2;

/// A way to hold a row, with its size.
#[derive(Clone, Copy, Debug)]
pub(super) enum Way {
    Dense { columns: usize },
    Hashed { slots: usize },
    Chunks { chunks: usize },
}

impl Way {
    /// The ways for a matrix with this many columns, cheapest first. The last takes any row.
    pub(super) fn for_columns(columns: usize) -> Vec<Self> {
        let mut ways = HASH_SLOTS.map(|slots| Self::Hashed { slots }).to_vec();
        if columns <= DENSE_COLUMNS {
            // Only a table that is smaller than the dense row is worth its probing.
            let dense = Self::Dense { columns };
            ways.retain(|way| 2 * way.shared_bytes() < dense.shared_bytes());
            ways.push(dense);
        } else {
            ways.push(Self::Chunks { chunks: CHUNKS });
        }
        ways
    }

    fn longest_row(self) -> usize {
        match self {
            Self::Hashed { slots } => slots * 3 / 8,
            Self::Dense { .. } | Self::Chunks { .. } => MAX_SIZE,
        }
    }

    pub(super) fn shared_bytes(self) -> usize {
        match self {
            Self::Dense { columns } => 8 * columns.div_ceil(32),
            Self::Hashed { slots } => 8 * slots,
            Self::Chunks { chunks } => 4 * chunks,
        }
    }

    /// In smaller blocks than this, shared memory would keep too few threads resident.
    fn fewest_threads(self) -> usize {
        (self.shared_bytes() / HELD_BYTES_PER_THREAD).next_power_of_two().clamp(WARP, BLOCK)
    }

    /// The way as kernels name it, and its size.
    pub(super) fn raw(self) -> (u32, u32) {
        match self {
            Self::Dense { columns } => (DENSE, columns.div_ceil(32) as u32),
            Self::Hashed { slots } => (HASHED, slots as u32),
            Self::Chunks { chunks } => (CHUNKED, chunks as u32),
        }
    }
}

/// The rows that each held row meets.
#[derive(Clone, Copy)]
pub(super) enum Partners<'a> {
    /// Every held row meets the same rows, of which there are this many.
    All(usize),
    Listed(&'a Pattern),
}

impl<'a> Partners<'a> {
    pub(super) fn listed(self) -> Option<&'a Pattern> {
        match self {
            Self::All(_) => None,
            Self::Listed(pairs) => Some(pairs),
        }
    }
}

twin! {
    /// `Bucket` of `held_row.cuh`.
    pub(super) struct Bucket<'a> as Bucket {
        rows: Ptr<'a, u32>,
        way: u32,
        size: u32,
        splits: u32,
    }
}

twin! {
    /// `LongestRows` of `row_buckets.cu`.
    pub(super) struct LongestRows as LongestRows {
        lengths: [u32; 4],
    }
}

/// Rows to hold, each in the first of at most five ways that takes it.
pub(super) struct HeldRows<'a> {
    pub(super) matrix: &'a Pattern,
    pub(super) rows: Range<usize>,
    pub(super) ways: Vec<Way>,
}

impl<'a> HeldRows<'a> {
    pub(super) fn new(matrix: &'a Pattern, rows: Range<usize>) -> Self {
        Self { matrix, rows, ways: Way::for_columns(matrix.cols()) }
    }

    /// Calls `launch` for each bucket. A team of `width` lanes takes one partner at a time.
    pub(super) fn for_each_bucket(
        &self,
        session: &Cuda,
        partners: Partners,
        width: usize,
        mut launch: impl FnMut(Grid, Bucket) -> Result<()>,
    ) -> Result<()> {
        let ways = &self.ways;
        let count = self.rows.len();
        let longest = |at| ways.get(at).map_or(MAX_SIZE, |way: &Way| way.longest_row()) as u32;
        let limits = LongestRows { lengths: std::array::from_fn(longest) };
        let mut rows = session.alloc(count)?;
        let mut buckets = session.alloc(count)?;
        let mut most = session.zeros::<u32>(1)?;
        let first = self.rows.start as u32;
        let pairs = partners.listed();
        let arguments = (self.matrix, first, count as u32, limits, pairs, &mut rows, &mut buckets, &mut most);
        // SAFETY: the rows exist in both patterns, and each output has an item for each.
        unsafe { session.for_each(&source(), kernels::row_buckets::CLASSIFY_ROWS, count, arguments)? };
        let [buckets, rows] = sort_pairs(session, &buckets, Some(&rows), key_bits(ways.len()))?;
        let starts = session.compress(&buckets.into(), ways.len())?.to_vec()?;
        let most = match partners {
            Partners::All(count) => count,
            Partners::Listed(_) => session.item(&most, 0)? as usize,
        };

        for (way, ends) in ways.iter().zip(starts.windows(2)).filter(|(_, ends)| ends[0] < ends[1]) {
            // Enough blocks to fill the GPU, and to share out a row with very many partners.
            let count = (ends[1] - ends[0]) as usize;
            let threads = if most <= FEW_PARTNERS { way.fewest_threads() } else { BLOCK };
            let rounds = most.div_ceil(threads / width);
            let blocks =
                session.gpu.limits.multiprocessors * ROW_BLOCKS_PER_MULTIPROCESSOR * (BLOCK / threads);
            let to_fill = blocks.div_ceil(count);
            let splits = to_fill.max(rounds.div_ceil(PARTNERS_PER_TEAM)).min(rounds).min(MAX_SIZE / count);
            log::debug!("direct engine: {count} rows held as {way:?}, each by {splits} blocks");
            let (raw_way, size) = way.raw();
            let bucket = Bucket {
                rows: session.read(&rows)?.skip(ends[0] as usize),
                way: raw_way,
                size,
                splits: splits as u32,
            };
            launch(Grid::new(count * splits, threads).shared(way.shared_bytes()), bucket)?;
        }
        Ok(())
    }
}

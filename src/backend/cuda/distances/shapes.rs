//! The sizes of an index: the types that it computes in, and how each engine cuts the corpus up. They
//! follow from a GPU's limits and a corpus's statistics, so the planner can price them without a GPU.

use super::survey::Statistics;
use super::tuning::{
    BITMAP_COLUMNS, BLOCK, BOUNDS_BLOCKS, ENTRIES_PER_TAIL_LIST, FEWEST_RESIDENT_BLOCKS, GROUP_BYTES,
    LARGEST_BUCKET, LIST_BYTES_PER_THREAD, POSTINGS_REGISTERS, QUERY_SLOTS, WARP, WIDEST_OWN_HEAD,
};
use crate::algebra::split::Layout;
use crate::backend::cuda::held_rows::Way;
use crate::runtime::cuda::GpuLimits;

/// A head has a multiple of this many columns, which is one step of its product.
pub(super) const HEAD_STEP: usize = 32;

/// Tensor cores have the instructions of `bounds_head.cu` from this compute capability on.
const AMPERE: u32 = 80;

/// A metric's layout, with the size of the kernels' type `Work`, which terms and summaries have.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    pub(super) layout: Layout,
    pub(super) work_bytes: usize,
}

impl Precision {
    pub(super) fn is_wide(self) -> bool {
        self.work_bytes == size_of::<f64>()
    }

    /// The size of a stored summary.
    pub(super) fn summary_bytes(self) -> usize {
        self.layout.used_fields().count_ones() as usize * self.work_bytes
    }
}

#[derive(Clone, Copy)]
pub(super) struct PostingsShape {
    /// Rows in a group.
    pub(super) group: usize,
    /// Threads in a block, and so groups in a tile.
    pub(super) threads: usize,
    /// Blocks that fit a multiprocessor at once.
    pub(super) blocks: usize,
    /// The same with a long list, whose pool takes half as much shared memory again.
    pub(super) long_list_blocks: usize,
}

impl PostingsShape {
    pub(super) fn new(limits: &GpuLimits, precision: Precision, short_rows: bool) -> Self {
        let registers = POSTINGS_REGISTERS[usize::from(precision.is_wide())];
        let resident_blocks = |threads| {
            limits.resident_blocks(threads, threads * (GROUP_BYTES + LIST_BYTES_PER_THREAD), registers)
        };
        let halved = short_rows || resident_blocks(BLOCK) < FEWEST_RESIDENT_BLOCKS;
        let threads = if halved { BLOCK / 2 } else { BLOCK };
        let sum_bytes = if precision.layout.bounded { precision.work_bytes } else { size_of::<f64>() };
        let group = GROUP_BYTES / (sum_bytes * precision.layout.sums);
        let long_list_blocks = limits.resident_blocks(threads, threads * GROUP_BYTES * 3 / 2, registers);
        Self { group, threads, blocks: resident_blocks(threads), long_list_blocks }
    }

    pub(super) fn tile_rows(self) -> usize {
        self.threads * self.group
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct BoundsShape {
    /// Columns in the head.
    pub(super) head: usize,
    /// Rows in a bucket: a power of two.
    pub(super) bucket: usize,
    /// Whether cuBLAS multiplies the heads. If so, a bucket is one row.
    pub(super) by_cublas: bool,
    pub(super) tiles: usize,
    /// Threads in a block, and so groups in a tile.
    pub(super) threads: usize,
    /// Blocks that fit a multiprocessor at once.
    pub(super) blocks: usize,
    /// Columns of the tail share their postings lists if they are equal modulo this.
    pub(super) tail_fold: usize,
    /// It is 2 if negative values have lists of their own, and else 1.
    pub(super) signs: usize,
    /// How a block holds its query.
    pub(super) held: Way,
}

impl BoundsShape {
    /// Buckets shrink to one row where our own kernel cannot multiply the heads.
    pub(super) fn new(limits: &GpuLimits, corpus: &Statistics, head: usize, bucket: usize) -> Self {
        let head =
            if head <= WIDEST_OWN_HEAD { head.next_power_of_two() } else { head }.next_multiple_of(HEAD_STEP);
        let by_cublas = needs_cublas(limits, head, bucket);
        let bucket = if by_cublas { 1 } else { bucket.min(LARGEST_BUCKET) };
        let signs = if corpus.found.signed_rows > 0 { 2 } else { 1 };
        // Either way takes a multiple of 16 bytes, so the keys after it are aligned.
        let held = match corpus.columns {
            ..=BITMAP_COLUMNS => Way::Dense { columns: corpus.columns.max(1).next_multiple_of(64) },
            _ => Way::Hashed { slots: QUERY_SLOTS },
        };
        let groups = corpus.rows.div_ceil(WARP * bucket);

        let with_block = |(most_threads, blocks): (usize, usize)| {
            let tiles = groups.div_ceil(most_threads);
            let threads = groups.div_ceil(tiles).next_multiple_of(WARP);
            // An odd fold spreads columns that are a power of two apart.
            let tail_fold =
                corpus.columns.clamp(1, (corpus.entries / (ENTRIES_PER_TAIL_LIST * signs * tiles)) | 1);
            Self { head, bucket, by_cublas, tiles, threads, blocks, tail_fold, signs, held }
        };
        let fewest_empty_groups =
            bounds_blocks(limits).into_iter().map(with_block).min_by_key(|shape| shape.tiles * shape.threads);
        fewest_empty_groups.expect("there is a size of block")
    }

    /// Buckets in a tile, empty ones included.
    pub(super) fn tile_buckets(self) -> usize {
        self.threads * WARP
    }

    /// Halves in the heads of a tile.
    pub(super) fn tile_halves(self) -> usize {
        self.tile_buckets() * self.bucket * self.head
    }

    /// Postings lists in the tail.
    pub(super) fn lists(self) -> usize {
        self.tail_fold * self.signs * self.tiles
    }
}

/// The sizes of block that the bounds engine uses on a GPU, largest first, each with how many fit a
/// multiprocessor. The smallest size serves only where too few of the others fit.
pub(super) fn bounds_blocks(limits: &GpuLimits) -> Vec<(usize, usize)> {
    let held_bytes = Way::Hashed { slots: QUERY_SLOTS }.shared_bytes();
    let [large, medium, small] = BOUNDS_BLOCKS.map(|(threads, registers)| {
        // Beside its sums, a thread has a place in the list and one in the queue.
        let shared_bytes = threads * (GROUP_BYTES + 2 * LIST_BYTES_PER_THREAD) + held_bytes;
        (threads, limits.resident_blocks(threads, shared_bytes, registers))
    });
    let fitting: Vec<_> =
        [large, medium].into_iter().filter(|&(_, blocks)| blocks >= FEWEST_RESIDENT_BLOCKS).collect();
    if fitting.is_empty() { vec![small] } else { fitting }
}

/// Each width of a head that our own kernel can multiply, with each number of rows in a bucket.
pub(super) fn own_heads() -> impl Iterator<Item = (usize, usize)> {
    let buckets = |bits: u32| {
        (0..=LARGEST_BUCKET.ilog2()).map(move |bucket_bits| (1usize << bits, 1usize << bucket_bits))
    };
    (HEAD_STEP.ilog2()..=WIDEST_OWN_HEAD.ilog2()).flat_map(buckets)
}

/// Whether cuBLAS must multiply such heads on a GPU.
pub(super) fn needs_cublas(limits: &GpuLimits, head: usize, bucket: usize) -> bool {
    limits.architecture < AMPERE
        || head > WIDEST_OWN_HEAD
        || group_bytes(head, bucket) > limits.shared_per_block
}

/// The size of the heads of a group.
pub(super) fn group_bytes(head: usize, bucket: usize) -> usize {
    WARP * bucket * head * size_of::<u16>()
}

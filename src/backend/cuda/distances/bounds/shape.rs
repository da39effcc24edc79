//! How the bounds engine lays a corpus out, and the sources of its kernels.

use super::head;
use crate::backend::cuda::distances::sink::List;
use crate::backend::cuda::distances::tuning::{
    BITMAP_COLUMNS, BLOCK, BOUNDS_BLOCKS, FEWEST_RESIDENT_BLOCKS, FREE_ENTRIES, GROUP_BYTES,
    LIST_BYTES_PER_THREAD, LONG_QUERY, LONGEST_BOUNDED_QUERY, OPENING_FRACTION, PRODUCTS_PER_LOOKUP,
    PRODUCTS_PER_SCORED_ENTRY, QUAD, QUERY_SLOTS, ROWS_PER_PRODUCT, SAMPLED_ROWS, SCORED_AT_ONCE,
    TAIL_AT_ONCE, WARP, WIDEST_OWN_HEAD,
};
use crate::backend::cuda::held_rows::{CHUNKED, DENSE, HASHED, Way};
use crate::data::pattern::Pattern;
use crate::runtime::cuda::kernels::bounds_prepare::BoundsPrepareCu;
use crate::runtime::cuda::kernels::bounds_search::BoundsSearchCu;
use crate::runtime::cuda::limits::GpuLimits;
use crate::runtime::cuda::source::{AnySource, Source, constants, define};

/// A head has a multiple of this many columns, which is one step of its product.
pub(super) const HEAD_STEP: usize = 32;

/// Tensor cores have the instructions of `bounds_head.cu` from this compute capability on.
const AMPERE: u32 = 80;

#[derive(Clone, Copy, Debug)]
pub(in crate::backend::cuda::distances) struct Shape {
    /// Columns in the head.
    pub(super) head: usize,
    /// Rows in a bucket: a power of two.
    pub(super) bucket: usize,
    /// Whether cuBLAS multiplies the heads. If so, a bucket is one row.
    pub(super) by_cublas: bool,
    pub(super) tiles: usize,
    /// Threads in a block, and so groups in a tile.
    pub(super) threads: usize,
    /// What the kernel is compiled for: its most threads, and how many such blocks fit a multiprocessor.
    most_threads: usize,
    pub(super) blocks: usize,
}

impl Shape {
    /// Buckets shrink to one row where our own kernel cannot multiply the heads.
    pub(in crate::backend::cuda::distances) fn new(
        limits: &GpuLimits,
        rows: usize,
        head: usize,
        bucket: usize,
    ) -> Self {
        let head =
            if head <= WIDEST_OWN_HEAD { head.next_power_of_two() } else { head }.next_multiple_of(HEAD_STEP);
        let by_cublas = limits.architecture < AMPERE
            || head > WIDEST_OWN_HEAD
            || group_bytes(head, bucket) > limits.shared_per_block;
        let bucket = if by_cublas { 1 } else { bucket };

        let groups = rows.div_ceil(WARP * bucket);
        let held_bytes = Way::Hashed { slots: QUERY_SLOTS }.shared_bytes();
        let with_block = |(most_threads, registers): (usize, usize)| {
            // Beside its sums, a thread has a place in the list and one in the queue.
            let shared_bytes = most_threads * (GROUP_BYTES + 2 * LIST_BYTES_PER_THREAD) + held_bytes;
            let blocks = limits.resident_blocks(most_threads, shared_bytes, registers);
            let tiles = groups.div_ceil(most_threads);
            let threads = groups.div_ceil(tiles).next_multiple_of(WARP);
            Self { head, bucket, by_cublas, tiles, threads, most_threads, blocks }
        };
        // Of the larger blocks of which enough fit, the one that leaves the fewest empty groups is taken.
        let [large, medium, small] = BOUNDS_BLOCKS.map(with_block);
        let fitting = [large, medium].into_iter().filter(|shape| shape.blocks >= FEWEST_RESIDENT_BLOCKS);
        fitting.min_by_key(|shape| shape.tiles * shape.threads).unwrap_or(small)
    }

    /// Buckets in a tile, empty ones included.
    pub(super) fn tile_buckets(self) -> usize {
        self.threads * WARP
    }

    /// Halves in the heads of a tile.
    pub(super) fn tile_halves(self) -> usize {
        self.tile_buckets() * self.bucket * self.head
    }

    pub(in crate::backend::cuda::distances) fn prepare_source() -> Source<BoundsPrepareCu> {
        Source::new("").with(constants![
            BLOCK,
            QUAD,
            SAMPLED_ROWS,
            ROWS_PER_PRODUCT,
            PRODUCTS_PER_LOOKUP,
            PRODUCTS_PER_SCORED_ENTRY,
            LONGEST_BOUNDED_QUERY,
            OPENING_FRACTION,
            FREE_ENTRIES
        ])
    }

    /// The whole source of the head's product, unless cuBLAS computes that.
    pub(in crate::backend::cuda::distances) fn head_source(self, limits: &GpuLimits) -> Option<AnySource> {
        (!self.by_cublas).then(|| head::Kernel::new(limits, self).source().untyped)
    }

    pub(in crate::backend::cuda::distances) fn search_source(
        self,
        list: List,
        corpus: &Pattern,
    ) -> Source<BoundsSearchCu> {
        let [.., most] = SCORED_AT_ONCE;
        let covers = |&each: &usize| each * WARP >= mean_length(corpus) * self.bucket;
        let (way, way_size) = way_to_hold(corpus).raw();
        let sizes = define(&[
            ("BUCKET", self.bucket),
            ("WAY", way as usize),
            ("WAY_SIZE", way_size as usize),
            ("MOST_THREADS", self.most_threads),
            ("BLOCKS", self.blocks),
            ("SCORED_AT_ONCE", SCORED_AT_ONCE.into_iter().find(covers).unwrap_or(most)),
        ]);
        Source::new(sizes + &list.prelude()).with(constants![
            BLOCK,
            QUAD,
            TAIL_AT_ONCE,
            LONG_QUERY,
            FREE_ENTRIES,
            DENSE,
            HASHED,
            CHUNKED
        ])
    }
}

/// How a block holds its query.
pub(super) fn way_to_hold(corpus: &Pattern) -> Way {
    match corpus.cols() {
        // The size is compiled in, so only a few sizes are used.
        columns @ ..=BITMAP_COLUMNS => {
            Way::Dense { columns: columns.next_power_of_two().max(BITMAP_COLUMNS / 4) }
        }
        _ => Way::Hashed { slots: QUERY_SLOTS },
    }
}

pub(super) fn mean_length(corpus: &Pattern) -> usize {
    corpus.nnz().div_ceil(corpus.rows()).max(1)
}

/// The size of the heads of a group.
pub(super) fn group_bytes(head: usize, bucket: usize) -> usize {
    WARP * bucket * head * size_of::<u16>()
}

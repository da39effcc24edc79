//! The CUDA back end's tuned constants, each with its reason. They were measured on Hopper GPUs.

/// Threads of a block, where a kernel has no reason for another number.
pub(super) const BLOCK: usize = 256;

/// Threads of a warp.
pub(super) const WARP: usize = 32;

/// A prefix sum of up to this many items is one block's work: a second launch would cost more.
pub(super) const SCAN_SPAN: usize = 4096;

/// Each block of a prefix sum adds up the totals of all blocks before it, so there are few.
pub(super) const SCAN_BLOCKS: usize = 1024;

/// A warp of the radix sort takes at least this many keys, to repay its 256 counters.
pub(super) const SORT_SPAN: usize = 512;

/// The radix sort's most warps: enough to fill a GPU, and their counters stay in its cache.
pub(super) const SORT_WARPS: usize = 4096;

/// Blocks per multiprocessor, at most, of a kernel that deals entries evenly to its warps: a few
/// waves, so that the last one matters little and each warp's first search is repaid.
pub(super) const BALANCED_BLOCKS: usize = 24;

/// And at least: one chosen column may hold millions of entries, but idle blocks delay a small product.
pub(super) const PUSH_BLOCKS: usize = 4;

//! The sizes that the CPU's index is cut into, and the costs that it is planned by.

/// The rows whose sums are accumulated together. Their sums stay in the first-level cache.
pub(super) const TILE: usize = 4096;

/// The rows that are ruled out together. They are the bits of a `u32`, and one head column of
/// theirs is one cache line.
pub(super) const GROUP: usize = 32;

pub(super) const GROUPS_PER_TILE: usize = TILE / GROUP;

/// A thread takes this many queries through each tile together, so that they find it in the cache.
pub(super) const BATCH: usize = 128;

/// A matrix product needs more queries at once, to repay the packing of the rows.
pub(super) const GEMM_BATCH: usize = 256;

/// Nanoseconds to add one posting.
pub(super) const POSTING_COST: f64 = 0.8;

/// Nanoseconds for each row and each head column that a query has, while the head of a tile has at
/// most [`CACHED_HEAD`] columns and so stays in the second-level cache, and beyond that.
pub(super) const CACHED_CELL_COST: f64 = 0.02;
pub(super) const UNCACHED_CELL_COST: f64 = 0.04;
pub(super) const CACHED_HEAD: usize = 96;

/// Nanoseconds for each row, each query and each head column in a matrix product.
pub(super) const GEMM_CELL_COST: f64 = 0.028;

/// Nanoseconds that having a head at all costs for each row and query.
pub(super) const HEAD_COST: f64 = 0.1;

/// Scoring a row exactly costs as much as this many postings, beside one for each of its head entries.
pub(super) const SCORING_COST: usize = 40;

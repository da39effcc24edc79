//! The sizes that the CPU's index is cut into, and the costs that it is planned by.

/// A *tile* is the rows whose sums are accumulated together. A short one's sums stay in the first-level
/// cache, which suits dense columns, and so does a batch's matrix product with it. A long one's stay in
/// the second, and each column's postings are fetched in fewer, longer runs.
pub(super) const SHORT_TILE: usize = 4096;
pub(super) const LONG_TILE: usize = 16384;

/// A [sparse accumulator](super::accumulator) takes this many rows at a time. Their sums stay in the
/// second-level cache.
pub(super) const WINDOW: usize = 1 << 16;

/// The rows that are ruled out together. They are the bits of a `u32`, and one head column of
/// theirs is one cache line.
pub(super) const GROUP: usize = 32;

/// A query is multiplied with the cells of this many groups at once, whose sums fill the vector registers.
pub(super) const GROUPS_PER_STRIP: usize = 4;

/// A thread takes up to this many queries through each tile together, so that the tile comes from
/// memory once for them all.
pub(super) const BATCH: usize = 512;

/// Nanoseconds to add one posting, and to screen and clear its sum.
pub(super) const POSTING_COST: f64 = 2.0;

/// Nanoseconds for each row and each head column that a query has, in 16 bits and in `f32`.
pub(super) const SHORT_CELL_COST: f64 = 0.02;
pub(super) const WIDE_CELL_COST: f64 = 0.1;

/// Nanoseconds for each row, query and head column: to bring the cells from memory, and to take them
/// through a matrix product.
pub(super) const STREAMED_CELL_COST: f64 = 0.0008;
pub(super) const GEMM_CELL_COST: f64 = 0.022;

/// Nanoseconds that having a head at all costs for each row and query.
pub(super) const HEAD_COST: f64 = 0.1;

/// Scoring a row exactly costs as much as this many postings, beside one for each of its head entries.
pub(super) const SCORING_COST: usize = 40;

/// Nanoseconds in the [prefix engine](super::prefix): to build it, for each entry and each row; to bound a posting,
/// which is a cache miss; to multiply a row, and each of its entries; and for each entry of a pair that is scored.
pub(super) const PREFIX_ENTRY_COST: f64 = 35.0;
pub(super) const PREFIX_ROW_COST: f64 = 100.0;
pub(super) const MET_POSTING_COST: f64 = 12.0;
pub(super) const MULTIPLIED_ROW_COST: f64 = 80.0;
pub(super) const MULTIPLIED_ENTRY_COST: f64 = 1.5;
pub(super) const DIRECT_ENTRY_COST: f64 = 15.0;

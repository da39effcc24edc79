//! The tuned constants of distances and search, each with its reason. They were measured on Hopper GPUs.
//! Work is counted in *products*: what adding one posting costs the postings engine.

pub(super) use crate::backend::cuda::tuning::{BLOCK, WARP};

// ---- Memory ----

/// The most that a search allocates beside its result.
pub(super) const SCRATCH_BYTES: usize = 240 << 20;

/// The most queries, and entries of queries, in a batch.
pub(super) const BATCH_QUERIES: usize = 1 << 18;
pub(super) const BATCH_ENTRIES: usize = 1 << 22;

/// No engine keeps more than this for an entry of a batch: its value, and where to find its postings.
pub(super) const BYTES_PER_BATCH_ENTRY: usize = 16;

/// The most memory for places in lists that a radius may leave empty.
pub(super) const PADDING_BYTES: usize = 64 << 20;

/// The most memory for the pools of long lists, and again for the lists of the parts of split queries.
pub(super) const POOL_BYTES: usize = 40 << 20;

/// Neighbors that are sorted at once. Each takes up to 40 bytes of scratch.
pub(super) const COLLECTED_ITEMS: usize = 1 << 22;

// ---- Lists ----

/// Up to this many neighbors, keeping a list sorted is quicker than sorting a pool now and then.
pub(super) const SHORT_LIST: usize = 256;

/// A larger pool lies in global memory, as it would leave room for too few blocks in shared memory.
pub(super) const SHARED_POOL_BYTES: usize = 32 << 10;

/// Past this many neighbors, so few pools fit the scratch that sorting all pairs is quicker.
pub(super) const LONGEST_LIST: usize = 20_000;

// ---- Rows ----

/// A row is summarized by enough lanes to give each about this many entries, but by no fewer than
/// [`NARROWEST_TEAM`].
pub(super) const ENTRIES_PER_LANE: usize = 4;
pub(super) const NARROWEST_TEAM: usize = 4;

/// A matrix with fewer rows than this cannot fill a GPU, so each of its rows gets a whole warp.
pub(super) const FEW_ROWS: usize = 1 << 13;

/// A whole block summarizes a row that would give each lane of its team more entries than this: the first
/// number among few rows, where one long row delays all, and the second among many.
pub(super) const MOST_ENTRIES_PER_LANE: [usize; 2] = [4, 16];

/// A row of a corpus must also be this many times as long as the mean, since lanes do the same work with
/// fewer barriers.
pub(super) const FAR_ABOVE_THE_MEAN: usize = 8;

/// Rows are sorted by this many of the leading bits of a statistic. More would not make groups more alike.
pub(super) const ORDER_BITS: u32 = 24;

/// The survey looks at this many rows. It finds a column's share of the rows to about 1%.
pub(super) const SAMPLED_ROWS: usize = 2048;

/// The rounding of a 32-bit sum over more entries than this nears the tolerance.
pub(super) const LONG_ROW: usize = 1 << 14;

// ---- The postings engine ----

/// Postings are taken in pieces of this many, which a warp loads at once.
pub(super) const PIECE: usize = 4 * WARP;

/// The sums of a group, which one thread screens: eight 16-byte loads, one for each bank.
pub(super) const GROUP_BYTES: usize = 128;

/// With fewer entries than this in the mean row, a query touches little of a tile, and a search's
/// blocks and tiles are halved: a fifth faster on such data, and up to a third slower on other.
pub(super) const SHORT_ROWS: usize = 8;

/// Registers that a thread needs, with terms in `f32` and in `f64`. With fewer it spills; with more,
/// fewer threads are resident to hide the loads' latency.
pub(super) const POSTINGS_REGISTERS: [usize; 2] = [48, 64];

/// If fewer blocks than this fit a multiprocessor, blocks and tiles are halved, so that some blocks work
/// while others wait at a barrier.
pub(super) const FEWEST_RESIDENT_BLOCKS: usize = 3;

/// The shared memory that a thread takes beside its sums, for a short list.
pub(super) const LIST_BYTES_PER_THREAD: usize = 16;

/// A query is split over tiles if it has more than one such share of a launch's work.
pub(super) const SHARES_PER_MULTIPROCESSOR: usize = 16;

/// Sweeping this many rows costs as much as one product.
pub(super) const ROWS_PER_PRODUCT: usize = 4;

/// Finding the postings of one column in one tile costs this many products.
pub(super) const PRODUCTS_PER_LOOKUP: usize = 16;

/// From this many entries on, a query has enough for each warp to look up its own.
pub(super) const LONG_QUERY: usize = 256;

/// Runs of up to this many postings are added together, as each would fill little of a piece.
pub(super) const SHORT_RUN: usize = 64;

// ---- The bounds engine ----

/// The widest head that our own kernel multiplies. Its queries must fit the registers.
pub(super) const WIDEST_OWN_HEAD: usize = 256;

/// The most rows in a bucket. More would loosen its bound by more than they save.
pub(super) const LARGEST_BUCKET: usize = 4;

/// The tail has at most one postings list for this many of the corpus's entries.
pub(super) const ENTRIES_PER_TAIL_LIST: usize = 3;

/// The most queries in a batch. With more, a pass would cover too few tiles.
pub(super) const BOUNDED_QUERIES: usize = 1 << 13;

/// A longer query is left to the postings engine, which can split it over blocks.
pub(super) const LONGEST_BOUNDED_QUERY: usize = 1 << 15;

/// The sizes of a block, with the registers that each thread then gets. With fewer it spills. Larger blocks
/// mean fewer tiles, and so fewer barriers.
pub(super) const BOUNDS_BLOCKS: [(usize, usize); 3] = [(384, 56), (256, 64), (128, 64)];

/// A lane loads this many postings of the tail at once.
pub(super) const QUAD: usize = 4;

/// Pieces of the tail that a warp loads before it adds any.
pub(super) const TAIL_AT_ONCE: usize = 2;

/// The entries that a lane loads at once as it scores.
pub(super) const SCORED_AT_ONCE: usize = 4;

/// Up to this many columns, a query is held as a bitmap, which takes up to 8 KB.
pub(super) const BITMAP_COLUMNS: usize = 1 << 15;

/// With more columns it is held in a hash table of this many slots.
pub(super) const QUERY_SLOTS: usize = 1024;

/// A warp scores about this many entries in a round, before the block lowers its threshold again.
pub(super) const ENTRIES_PER_ROUND: usize = 4096;

/// With this many threads, the programs of other shapes compile in the time that those of the first corpus take anyway.
pub(super) const THREADS_FOR_ALL_SHAPES: usize = 12;

//! The CUDA back end's tuned constants, each with its reason. They were measured on Hopper GPUs.

pub(super) use crate::runtime::cuda::launch::BLOCK;
pub(super) use crate::runtime::cuda::source::WARP;

/// A prefix sum of up to this many items is one block's work: a second launch would cost more.
pub(super) const SCAN_SPAN: usize = 4096;

/// Each block of a prefix sum adds up the totals of all blocks before it, so there are few.
pub(super) const SCAN_BLOCKS: usize = 1024;

/// A warp of the radix sort takes at least this many keys, to repay its 256 counters.
pub(super) const SORT_SPAN: usize = 512;

/// The radix sort's most warps: enough to fill a GPU, and their counters stay in its cache.
pub(super) const SORT_WARPS: usize = 4096;

/// With fewer entries than this in the mean row, a query touches little of a tile, and a search's
/// blocks and tiles are halved: a fifth faster on such data, and up to a third slower on other.
pub(super) const SHORT_ROWS: usize = 8;

/// Registers that a thread of the index engine needs, with terms in `f32` and in `f64`. With fewer it
/// spills; with more, fewer threads are resident to hide the loads' latency.
pub(super) const INDEX_REGISTERS: [usize; 2] = [48, 64];

/// If fewer blocks of the index engine than this fit a multiprocessor, blocks and tiles are halved,
/// so that some blocks work while others wait at a barrier.
pub(super) const FEWEST_RESIDENT_BLOCKS: usize = 3;

/// The shared memory that a thread of the index engine takes beside its sums, for a short list.
pub(super) const LIST_BYTES_PER_THREAD: usize = 16;

/// A query is split over tiles if it has more than one such share of a launch's work.
pub(super) const SHARES_PER_MULTIPROCESSOR: usize = 16;

/// Lanes that compute one cell of a masked product. Rows are mostly short, so small teams waste few
/// lanes and keep the loads of many rows in flight.
pub(super) const TEAM: usize = 8;

/// From this share of wanted cells on, SpMM of all cells beats computing each wanted one.
pub(super) const SPMM_LEAST_SHARE: f64 = 0.07;

/// A masked product with fewer multiplications than this is over before SpMM could repay the
/// sampling of its mask.
pub(super) const SPMM_LEAST_PRODUCTS: usize = 1 << 26;

/// The most scratch that a masked product gives SpMM for a block of rows and its result.
/// Wider blocks are quicker.
pub(super) const SPMM_SCRATCH_BYTES: usize = 256 << 20;

/// Cells of a mask that are tested to estimate its share: good to 0.2% where the choice falls.
pub(super) const MASK_SAMPLES: usize = 16 << 10;

/// The sums of a group of rows, which one thread screens: eight 16-byte loads, one for each bank.
pub(super) const GROUP_BYTES: usize = 128;

/// Sweeping this many rows costs as much as one product.
pub(super) const ROWS_PER_PRODUCT: usize = 4;

/// A row is summarized by enough lanes to give each about this many entries, but by no fewer than
/// [`NARROWEST_TEAM`], since one row may be far longer than the mean.
pub(super) const ENTRIES_PER_LANE: usize = 4;
pub(super) const NARROWEST_TEAM: usize = 4;

/// The most queries, and entries of queries, in a batch. Its scratch is then under 100 MB.
pub(super) const BATCH_QUERIES: usize = 1 << 18;
pub(super) const BATCH_ENTRIES: usize = 1 << 22;

/// The longest list in shared memory: 1,024 neighbors in `f32`, 512 in `f64`. With its double and
/// the tile, a block stays under the 64 KB of the smallest GPUs.
pub(super) const TOP_K_BYTES: usize = 8 << 10;

/// The most memory for places in lists that a radius may leave empty.
pub(super) const PADDING_BYTES: usize = 96 << 20;

/// Neighbors that are sorted at once. Each takes up to 40 bytes of scratch.
pub(super) const COLLECTED_ITEMS: usize = 1 << 22;

/// The row engine holds a row densely up to this many columns: 32 KB, so several blocks share a
/// multiprocessor.
pub(super) const DENSE_COLUMNS: usize = 16 << 10;

/// The slots of the row engine's hash tables, which take 1, 8 and 32 KB. Each
/// takes rows of up to half as many entries.
pub(super) const HASH_SLOTS: [usize; 3] = [128, 1024, 4096];

/// A row that is too long for any hash table is cut into this many chunks.
pub(super) const CHUNKS: usize = 4096;

/// Blocks that the row engine wants on each multiprocessor.
pub(super) const ROW_BLOCKS_PER_MULTIPROCESSOR: usize = 16;

/// The most partners that a team of the row engine takes in turn, so that no block outlasts the others.
pub(super) const PARTNERS_PER_TEAM: usize = 1024;

/// Blocks per multiprocessor, at most, of a kernel that deals entries evenly to its warps: a few
/// waves, so that the last one matters little and each warp's first search is repaid.
pub(super) const BALANCED_BLOCKS: usize = 24;

/// The fewest blocks per multiprocessor of such a kernel. The host does not know whether a chosen
/// column holds millions of entries, which need many blocks; but idle blocks delay a small product.
pub(super) const PUSH_BLOCKS: usize = 4;

/// SpGEMM takes its rows in parts rather than more than this fraction of the card for a workspace:
/// parts that large still fill the GPU, and other work keeps room.
pub(super) const SPGEMM_FRACTION: usize = 4;

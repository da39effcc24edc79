//! The CUDA back end's tuned constants, each with its reason. They were measured on Hopper GPUs.
//! Those of search are in `distances/tuning.rs`.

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

/// A list of up to this many neighbors is sorted by comparing all pairs, in one launch instead of thirty.
pub(super) const LONGEST_COUNTED_LIST: usize = 32;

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

/// The direct engine holds a row densely up to this many columns: 32 KB, so several blocks share a
/// multiprocessor.
pub(super) const DENSE_COLUMNS: usize = 128 << 10;

/// The slots of the direct engine's hash tables, which take 1, 8 and 32 KB. Each
/// takes rows that fill up to three eighths of it.
pub(super) const HASH_SLOTS: [usize; 3] = [128, 1024, 4096];

/// A row that is too long for any hash table is cut into this many chunks.
pub(super) const CHUNKS: usize = 4096;

/// Blocks that the direct engine wants on each multiprocessor.
pub(super) const ROW_BLOCKS_PER_MULTIPROCESSOR: usize = 16;

/// Where no held row has more partners than this, blocks are as small as they can be: in a large one, most
/// teams would only ready the row.
pub(super) const FEW_PARTNERS: usize = 16;

/// A multiprocessor has about this much shared memory for each thread that fits its registers.
pub(super) const HELD_BYTES_PER_THREAD: usize = 128;

/// The most partners that a team of the direct engine takes in turn, so that no block outlasts the others.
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

/// Threads of a block that sums part of a vector. There are few such blocks, as their sums are added in turn,
/// so each is large.
pub(super) const REDUCTION_BLOCK: usize = 512;

/// A pass of a solver has at most this many such blocks on each multiprocessor, which keep its memory busy.
pub(super) const REDUCTION_BLOCKS_PER_MULTIPROCESSOR: usize = 2;

/// A lane of k-means keeps the sums of this many centers in its registers.
pub(super) const CENTERS_PER_LANE: usize = 4;

/// A warp adds at most this many entries of one column of the data into the centers.
pub(super) const CENTER_PIECE_LENGTH: usize = 512;

/// `gemv` adds a column in shared memory if it has an entry in one of this many rows: then a block finds
/// enough of them in its tile to keep its threads busy.
pub(super) const ROWS_PER_LONG_ENTRY: usize = 32;

/// Such a column costs each block about a microsecond, in which atomic additions do half this many entries.
pub(super) const SHORTEST_LONG_COLUMN: usize = 1 << 17;

/// The sums of a tile of rows take this much shared memory, so that eight blocks share a multiprocessor.
pub(super) const TILE_BYTES: usize = 16 << 10;

/// Registers that a thread needs to sum a tile, with values of 4 bytes and with larger ones.
pub(super) const TILE_REGISTERS: [usize; 2] = [32, 64];

/// Loads that a thread of `gemv`, or of a solver's pass, starts before it waits for the first.
pub(super) const LOADS: usize = 4;

/// A join's warps take tasks until none is left, so it needs only the blocks that can run at once.
pub(super) const JOIN_BLOCK: usize = 128;
pub(super) const JOIN_BLOCKS_PER_MULTIPROCESSOR: usize = 8;

/// A lane of a prepared SpMV takes at most this many entries, so that no warp outlasts the others.
pub(super) const MOST_STEPS: usize = 32;

/// The entries that such a lane asks for before it waits for the first.
pub(super) const STEPS_AT_ONCE: usize = 4;

/// Threads of a block of a prepared SpMV. Slices differ in length, and small blocks free their places sooner.
pub(super) const SLICES_BLOCK: usize = 128;

/// Values that are read to guess whether a matrix has few different ones.
pub(super) const SAMPLED_VALUES: usize = 2048;

/// cuSPARSE's preprocessed SpMM takes products of up to so many columns. Up to the widest, it
/// takes them if the mean row has at least so many entries.
pub(super) const NARROW_SPMM_COLUMNS: usize = 32;
pub(super) const WIDEST_PREPROCESSED_SPMM: usize = 256;
pub(super) const SHORT_SPMM_ROW: usize = 8;

/// Our SpMM cuts rows so that a multiprocessor gets about this many pieces. Shorter pieces need more partial sums, and
/// longer ones leave a small product waiting for its last team.
pub(super) const SPMM_PIECES_PER_MULTIPROCESSOR: usize = 512;
pub(super) const SPMM_PIECE_LENGTHS: [usize; 2] = [32, 256];

/// The pieces of split rows are sorted into this many panels of columns.
pub(super) const PANELS: usize = 255;

/// The rows of B that a lane of our SpMM asks for before it waits for the first. Few leave registers for more warps.
/// Many pay only in teams of up to so many lanes, and for rows of at least this mean length.
pub(super) const ROWS_AT_ONCE: [usize; 2] = [2, 8];
pub(super) const DEEP_SPMM_LANES: usize = 4;
pub(super) const DEEP_SPMM_ROW_LENGTH: usize = 12;

/// The most lanes that take one piece.
pub(super) const MOST_SPMM_LANES: usize = 32;

/// A warp joins the partial sums of this many columns, which fill a sector of the cache in `f32`.
pub(super) const JOINED_COLUMNS: usize = 8;

/// Our SpMM takes this many columns at a time, which bounds the memory of the partial sums.
pub(super) const COLUMNS_PER_LAUNCH: usize = 256;

/// Our SpGEMM sorts at most this many terms at a time, unless one row has more. They take about 1.5 GB.
pub(super) const TERMS_AT_ONCE: usize = 1 << 25;

// y[i] = alpha * (the sum over j of A[i, j] * x[j]) + beta * y[i], in the prelude's semiring.
//
// First the terms are added into `sums`, by one of two routes. Both give each warp an equal share of
// the entries, however they fall into rows and columns:
//   list_columns, push   a sparse x against compressed columns: only the chosen columns are read
//   spread, sweep        everything else: all entries are read, and x is looked up
// Before a push, `add_long` adds the columns that fill much of the result, without atomic operations.
// Then the sums are taken out, which leaves them at zero and their bits clear for the next call:
//   count_touched, compact   into a sparse vector
//   finish                   into a dense one
//
// Operands are canonical and their shapes fit. The prelude defines WORD, the bits of a u32, and BLOCK,
// TILE_BYTES and LOADS of tuning.rs. `add_long` uses up to 24 KB of shared memory, with TILE_BLOCKS blocks
// on a multiprocessor, and `compact` 16 KB.
// No address or count depends on a value that the semiring computed.
#include "lib/balance.cuh"
#include "lib/product_options.cuh"

// Entries sorted by major and then by minor index. The major one is the row, unless `transposed`.
struct Matrix {
  const u32* majors;  // offsets if `compressed`, else one for each entry
  const u32* minors;
  const Value* values;
  u32 major_count, entries, compressed, transposed, conjugated;

  __device__ Value read(Value stored) const { return conjugated ? conjugate(stored) : stored; }
  __device__ Value value(u32 at) const { return read(values[at]); }
};

// Where terms go. A dense result needs no bits, so `touched` may be null.
struct Sums {
  Value* values;
  u32* touched;
  VectorMask mask;

  __device__ void add(const Semiring& ring, u32 row, Value term) const {
    if (!mask.allows(row)) return;
    ring.add_atomically(values + row, term);
    if (touched) atomicOr(touched + row / WORD, 1u << row % WORD);
  }
};

extern "C" __global__ void fill(Value* sums, u32 rows, Value zero) { FOR_EACH(i, rows) sums[i] = zero; }

// ---- Long columns ----

constexpr u32 TILE = TILE_BYTES / sizeof(Value);

// At most BLOCK columns. Column c enters tile t of the rows at the position starts[t * count + c].
struct LongColumns {
  const u32* columns;
  const u32* starts;
  u32 count;
};

// Counts the columns of `least` entries or more, and lists the first BLOCK that arrive.
extern "C" __global__ void find_long(Matrix a, u32 least, u32* count, u32* columns) {
  FOR_EACH(column, a.major_count) {
    if (a.majors[column + 1] - a.majors[column] < least) continue;
    const u32 place = atomicAdd(count, 1);
    if (place < BLOCK) columns[place] = column;
  }
}

// Writes the `starts` of LongColumns, for each tile and one more.
extern "C" __global__ void cut_long(Matrix a, const u32* columns, u32 count, u32 tiles, u32* starts) {
  FOR_EACH(i, u64(tiles + 1) * count) {
    const u32 column = columns[i % count];
    starts[i] = lower_bound(a.minors, a.majors[column], a.majors[column + 1], i / count * TILE);
  }
}

// The entries of a long column in one tile, and that column's entry of x.
struct TileRun {
  u32 begin, end, x_position;
};

// Block t sums tile t in shared memory, one column after another: within a column, no two threads meet.
// It overwrites the tile's sums and bits, which must be clean. Entries are loaded once, so that the sums
// stay in the cache for `compact`.
extern "C" __global__ void __launch_bounds__(BLOCK, TILE_BLOCKS)
add_long(Semiring ring, Matrix a, LongColumns long_columns, const u32* x_indices, const Value* x_values, u32 x_count,
         Sums sums, u32 height) {
  __shared__ Value tile[TILE];
  __shared__ bool has_term[TILE];
  __shared__ TileRun runs[BLOCK];
  const u32 first_row = blockIdx.x * TILE;

  TileRun own = {0, 0, NONE};
  if (threadIdx.x < long_columns.count) {
    const u32* starts = long_columns.starts + blockIdx.x * long_columns.count + threadIdx.x;
    own = {starts[0], starts[long_columns.count], find_sorted(x_indices, 0, x_count, long_columns.columns[threadIdx.x])};
  }
  const bool is_chosen = own.x_position != NONE && own.begin < own.end;
  const Prefix<u32> chosen = block_prefix_sum(u32(is_chosen));
  if (chosen.total == 0) return;
  if (is_chosen) runs[chosen.before] = own;
  for (u32 i = threadIdx.x; i < TILE; i += BLOCK) tile[i] = ring.zero, has_term[i] = false;
  __syncthreads();

  for (u32 n = 0; n < chosen.total; n++) {
    const TileRun run = runs[n];
    const Value factor = x_values[run.x_position];
    for (u32 base = run.begin + threadIdx.x; base < run.end; base += LOADS * BLOCK) {
      u32 rows[LOADS];
      Value values[LOADS];
#pragma unroll
      for (u32 i = 0; i < LOADS; i++) {
        const u32 at = min(base + i * BLOCK, run.end - 1);
        rows[i] = load_once(a.minors + at) - first_row, values[i] = a.read(load_once(a.values + at));
      }
#pragma unroll
      for (u32 i = 0; i < LOADS; i++) {
        if (base + i * BLOCK >= run.end) break;
        tile[rows[i]] = ring.add(tile[rows[i]], ring.multiply(values[i], factor));
        has_term[rows[i]] = true;
      }
    }
    __syncthreads();
  }

  for (u32 i = threadIdx.x; i < TILE; i += BLOCK) {
    const bool is_kept = has_term[i] && sums.mask.allows(first_row + i);
    // Writing whole sectors spares the cache from reading them first.
    if (first_row + i < height) sums.values[first_row + i] = is_kept ? tile[i] : ring.zero;
    const u32 bits = __ballot_sync(ALL_LANES, is_kept);
    if (sums.touched && bits && lane_id() == 0) sums.touched[(first_row + i) / WORD] = bits;
  }
}

// ---- Push ----

// A column that x chose. The entries of all such columns are numbered through, and `shift` turns
// such a number into a position in the matrix, modulo 2^32.
struct alignas(8) Chosen {
  u32 shift, x_position;
};

// Lists the chosen columns that have entries, but fewer than `too_long`; one thread takes one entry of x.
// `*listed` starts at 0, and counts columns in its high half and their entries in its low half. One
// addition reserves both for a block, so `starts` rises in whatever order the blocks arrive.
extern "C" __global__ void list_columns(Matrix a, const u32* x_indices, u32 x_count, u32 too_long, u64* listed,
                                        u32* starts, Chosen* chosen) {
  __shared__ u64 reserved;
  const u32 own = thread_id();
  u32 first = 0, length = 0;
  if (own < x_count) {
    first = a.majors[x_indices[own]];
    length = a.majors[x_indices[own] + 1] - first;
    if (length >= too_long) length = 0;
  }
  const Prefix<u64> prefix = block_prefix_sum(u64(length > 0) << 32 | length);
  if (threadIdx.x == 0) reserved = atomicAdd(listed, prefix.total);
  __syncthreads();
  if (length == 0) return;
  const u64 place = reserved + prefix.before;
  starts[place >> 32] = u32(place);
  chosen[place >> 32] = {first - u32(place), own};
}

extern "C" __global__ void push(Semiring ring, Matrix a, const Value* x_values, const u64* listed,
                                const u32* starts, const Chosen* chosen, Sums sums) {
  const WarpShare share{u32(*listed)};
  SegmentCursor cursor{starts, u32(*listed >> 32)};
  for (u32 item = share.begin + lane_id(); item < share.end; item += WARP) {
    const Chosen column = chosen[cursor.seek(item)];
    const u32 at = item + column.shift;
    sums.add(ring, a.minors[at], ring.multiply(a.value(at), x_values[column.x_position]));
  }
}

// ---- Sweep ----

// Lays a sparse x out by index, and sets its bits in `present`, which starts clear.
extern "C" __global__ void spread(const u32* indices, const Value* values, u32 count, Value* x, u32* present) {
  FOR_EACH(i, count) {
    x[indices[i]] = values[i];
    atomicOr(present + indices[i] / WORD, 1u << indices[i] % WORD);
  }
}

// Sums the terms of each run of lanes with one row. True in the last lane of a run with a live term,
// where `term` is then the sum. All lanes must call.
__device__ inline bool sum_runs(const Semiring& ring, u32 row, u32 live_lanes, Value& term) {
  const u32 heads = __ballot_sync(ALL_LANES, shuffle_up(row, 1) != row) | 1, through = 2 * lanes_below() + 1;
  const u32 head = WARP - 1 - __clz(heads & through);
#pragma unroll
  for (u32 step = 1; step < WARP; step *= 2) {
    const Value below = shuffle_up(term, step);
    if (lane_id() >= head + step) term = ring.add(below, term);
  }
  const bool last = lane_id() == WARP - 1 || (heads >> lane_id() & 2);
  return last && (live_lanes & through) >> head;
}

// A null `present` stands for a dense x. A lane holds its sum back while its row stays the same, so
// a long row costs each warp a few atomic operations and not one for every round.
extern "C" __global__ void sweep(Semiring ring, Matrix a, const Value* x, const u32* present, Sums sums) {
  const WarpShare share{a.entries};
  SegmentCursor cursor{a.majors, a.major_count};
  const auto major = [&](u32 at) { return a.compressed ? cursor.seek(at) : a.majors[at]; };
  u32 held_row = NONE;
  Value held = ring.zero;

  for (u32 base = share.begin; base < share.end; base += WARP) {
    const u32 at = base + lane_id();
    const bool inside = at < share.end;
    const u32 col = !inside ? NONE : a.transposed ? major(at) : a.minors[at];
    const bool live = inside && (!present || (present[col / WORD] >> col % WORD & 1));
    const u32 live_lanes = __ballot_sync(ALL_LANES, live);
    if (!live_lanes) continue;

    Value term = live ? ring.multiply(a.value(at), x[col]) : ring.zero;
    const u32 row = !inside ? NONE : a.transposed ? a.minors[at] : major(at);
    if (!(a.transposed ? live : sum_runs(ring, row, live_lanes, term))) continue;
    if (row != held_row && held_row != NONE) sums.add(ring, held_row, held);
    held = row == held_row ? ring.add(held, term) : term;
    held_row = row;
  }
  if (held_row != NONE) sums.add(ring, held_row, held);
}

// ---- Taking the sums out ----

// Block b owns the `span` words from b * span on, a multiple of BLOCK; `touched` has them all.
extern "C" __global__ void count_touched(const u32* touched, u32 span, u32* totals, u32* host_totals, u64* listed) {
  u32 count = 0;
  for (u32 word = threadIdx.x; word < span; word += BLOCK) count += __popc(touched[blockIdx.x * span + word]);
  count = block_prefix_sum(count).total;
  if (threadIdx.x == 0) totals[blockIdx.x] = host_totals[blockIdx.x] = count;
  if (thread_id() == 0) *listed = 0;
}

// Each of the first BLOCK threads lists the bits of one word in shared memory; then all threads, which may
// be more, move those rows side by side. `indices` and `values` have room for the sum of the totals.
extern "C" __global__ void compact(Semiring ring, OptionalFactor alpha, Value* sums, u32* touched, u32 span,
                                   const u32* totals, u32* indices, Value* values) {
  __shared__ u16 rows[BLOCK * WORD];
  if (totals[blockIdx.x] == 0) return;
  u32 written = 0;
  for (u32 block = threadIdx.x; block < blockIdx.x; block += blockDim.x) written += totals[block];
  written = block_prefix_sum(written).total;

  for (u32 first = blockIdx.x * span; first < (blockIdx.x + 1) * span; first += BLOCK) {
    u32 bits = threadIdx.x < BLOCK ? touched[first + threadIdx.x] : 0;
    if (bits) touched[first + threadIdx.x] = 0;
    const Prefix<u32> prefix = block_prefix_sum(u32(__popc(bits)));
    for (u32 at = prefix.before; bits; bits &= bits - 1) rows[at++] = threadIdx.x * WORD + __ffs(bits) - 1;
    __syncthreads();
    for (u32 base = threadIdx.x; base < prefix.total; base += LOADS * blockDim.x) {
      Value found[LOADS];
#pragma unroll
      for (u32 i = 0; i < LOADS; i++) {
        const u32 at = base + i * blockDim.x;
        if (at < prefix.total) found[i] = sums[first * WORD + rows[at]];
      }
#pragma unroll
      for (u32 i = 0; i < LOADS; i++) {
        const u32 at = base + i * blockDim.x;
        if (at >= prefix.total) break;
        const u32 row = first * WORD + rows[at];
        store_once(indices + written + at, row);
        store_once(values + written + at, alpha.times(ring, found[i]));
        sums[row] = ring.zero;
      }
    }
    written += prefix.total;
  }
}

// One thread takes one row. Without a `beta`, y is not read. Rows that the mask excludes got no
// term; they keep their value, unless y `is_new`.
extern "C" __global__ void finish(Semiring ring, OptionalFactor alpha, OptionalFactor beta, u32 is_new, Sums sums, u32 rows,
                                  Value* y, u64* listed) {
  if (thread_id() == 0) *listed = 0;
  FOR_EACH(i, rows) {
    if (sums.mask.allows(i)) {
      update(ring, alpha, beta, sums.values[i], y[i]);
      sums.values[i] = ring.zero;
    } else if (is_new) {
      y[i] = ring.zero;
    }
  }
}

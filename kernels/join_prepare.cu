// Builds the postings of the rows' prefixes, as src/backend/join.rs defines them.
//
// A row's columns are their ranks here, and its norm is at most 1. Sums of squares are rounded up, so a rest is never
// too small, nor a level too high. One thread takes one item or one row, except in `sketch_postings`. No shared memory.
#include "lib/sparse.cuh"

// Counts the columns of every `step`-th run of WARP entries. There are `count` entries in those runs, or fewer.
extern "C" __global__ void count_columns(const u32* indices, u32 entries, u32 count, u32 step, u32* counts) {
  FOR_EACH(i, count) {
    const u64 entry = i / WARP * step * WARP + i % WARP;
    if (entry < entries) atomicAdd(&counts[indices[entry]], 1u);
  }
}

// `order` holds each number below `count` once.
extern "C" __global__ void invert(const u32* order, u32 count, u32* places) {
  FOR_EACH(place, count) places[order[place]] = place;
}

// Moves each entry to its place in the order of ranks, by counting the lower ranks of its row. The entry's row is in
// `rows` and its rank in `ranks`. A row of more than LONGEST_COUNTED entries is left out, and `is_unsorted` is set.
extern "C" __global__ void sort_rows(const u32* offsets, const u32* rows, const u32* ranks, const Value* values,
                                     u32 count, u32* sorted_ranks, Value* sorted_values, u32* is_unsorted) {
  FOR_EACH(entry, count) {
    const u32 begin = offsets[rows[entry]], end = offsets[rows[entry] + 1], rank = ranks[entry];
    if (end - begin > LONGEST_COUNTED) {
      if (entry == begin) atomicOr(is_unsorted, 1u);
      continue;
    }
    u32 place = begin;
    for (u32 other = begin; other < end; other++) place += ranks[other] < rank;
    sorted_ranks[place] = rank;
    sorted_values[place] = values[entry];
  }
}

// The length of each row's prefix, and then a 0.
extern "C" __global__ void measure_prefixes(Compressed<Value> rows, double least_rest, u32* lengths) {
  const float least = __double2float_rd(least_rest);
  FOR_EACH(r, u64(rows.pattern.rows) + 1) {
    const SparseRow<Value> row = r < rows.pattern.rows ? rows.row(r) : SparseRow<Value>{};
    u32 length = row.length;
    for (float rest = 0; length > 0; length--) {
      rest = __fmaf_ru(row.values[length - 1], row.values[length - 1], rest);
      if (rest > least) break;
    }
    lengths[r] = length;
  }
}

// The key of each posting, in the order of rows. `starts` sums the lengths of the prefixes.
extern "C" __global__ void key_postings(Compressed<Value> rows, const u32* starts, double levels_per_log, u32* keys) {
  FOR_EACH(r, rows.pattern.rows) {
    const SparseRow<Value> row = rows.row(r);
    const u32 first = starts[r], length = starts[r + 1] - first;
    float rest = 0;
    for (u32 i = row.length; i-- > 0;) {
      rest = __fmaf_ru(row.values[i], row.values[i], rest);
      if (i >= length) continue;
      const float level = fminf(fmaxf(logf(rest) * float(levels_per_log), 0), LEVELS - 1);
      keys[first + i] = row.indices[i] * LEVELS + u32(level);
    }
  }
}

__device__ inline u32 byte_of(float mass) { return min(__float2uint_ru(__fmul_ru(__fsqrt_ru(mass), SKETCH_UNIT)), 255u); }

// Writes each posting to its place in the order of keys. A warp takes a row, and each lane two bytes of its sketches.
extern "C" __global__ void sketch_postings(Compressed<Value> rows, const u32* starts, const u32* places, u32* owners,
                                           u32* entries, u8* sketches) {
  static_assert(SKETCH_BYTES == 2 * WARP);
  for (u64 r = thread_id() / WARP; r < rows.pattern.rows; r += thread_count() / WARP) {
    const SparseRow<Value> row = rows.row(r);
    const u32 first = starts[r], length = starts[r + 1] - first;
    float even = 0, odd = 0;
    for (u32 i = length > 0 ? row.length : 0; i-- > 0;) {
      const float mass = __fmul_ru(row.values[i], row.values[i]);
      if (i < length) {
        const u64 place = places[first + i];
        const u32 bytes = byte_of(lane_id() == 0 ? mass : even) | byte_of(odd) << 8;
        reinterpret_cast<u16*>(sketches)[place * WARP + lane_id()] = bytes;
        if (lane_id() == 0) owners[place] = r;
        if (lane_id() == 1) entries[place] = rows.pattern.offsets[r] + i;
      }
      const u32 bucket = 1 + row.indices[i] % (SKETCH_BYTES - 1);
      even = __fadd_ru(even, bucket == 2 * lane_id() ? mass : 0);
      odd = __fadd_ru(odd, bucket == 2 * lane_id() + 1 ? mass : 0);
    }
  }
}

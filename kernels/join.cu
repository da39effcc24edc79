// Finds the pairs of rows whose inner product reaches a threshold, by the prefix filter of src/backend/join.rs.
//
// A tile is up to TILE neighboring postings of the queries, all of one column. A task is a tile and a chunk of the
// corpus's postings that it must meet. Each warp takes tasks until none is left: it keeps the tile's sketches in
// registers, and multiplies them by eight of the corpus's at a time, on tensor cores if TENSOR_CORES is set. The pairs
// that pass the bound wait in the warp's queue, until there is one for each lane to verify.
//
// Both sides have the same ranks and threshold. Blocks have JOIN_BLOCK threads.
// Shared memory: a queue of 2 x WARP pairs for each warp.
#include "lib/ranking.cuh"

constexpr u32 TILE = 64, STEP = 8, STEPS = 4;
constexpr u32 VECTORS = SKETCH_BYTES / sizeof(uint4);
static_assert(VECTORS == WARP / STEP && TILE / STEP * 2 * STEPS == 64);

// A stretch is cut into at most MOST_CHUNKS chunks, which keeps the number of tasks within 32 bits.
constexpr u32 SHORTEST_CHUNK = 256, MOST_CHUNKS = 32;

// A row that has this many times the entries of the other is searched by bisection, and not walked.
constexpr u32 SKEW = 8;

// The lanes that multiply one pair of rows together.
constexpr u32 TEAM = 8;

struct Prefixes {
  Compressed<Value> rows;
  const u32 *keys, *owners, *entries;
  const u8* sketches;
  u32 count;

  // The quarter of a posting's sketch that has this number, or zeros if the posting is not before `end`.
  __device__ uint4 quarter(u32 posting, u32 end, u32 number) const {
    return posting < end ? __ldg(reinterpret_cast<const uint4*>(sketches) + u64(posting) * VECTORS + number) : uint4{};
  }
};

// The postings of the corpus that each tile must meet. They are stored under the tile's first posting.
struct Stretches {
  u32 *begins, *ends, *tile_ends;
};

struct Join {
  Prefixes queries, corpus;
  double least;      // product of two rows, above 0
  u32 least_sketch;  // product of two sketches, from 1 up
  u32 is_one_list;   // whether both sides are the same, so that each pair is to be met once
  u32 first_query;   // a row's number must be higher than this plus its query, unless it is NONE
};

// Past the capacity, pairs are only counted, and past the limit the join stops.
struct Pairs {
  u32 *queries, *rows;
  u64* counts;  // the tasks taken, the pairs met, the entries verified, and the pairs found
  u32 capacity, limit;
};

__device__ inline u32 chunk_length(u32 stretch) { return max(SHORTEST_CHUNK, (stretch / MOST_CHUNKS + WARP) / WARP * WARP); }

// The number of tasks of each query's posting, which is 0 unless it starts a tile, and then a 0. One thread takes each.
extern "C" __global__ void plan_tasks(const __grid_constant__ Join join, Stretches stretches, u32* tasks) {
  const Prefixes &queries = join.queries, &corpus = join.corpus;
  FOR_EACH(p, u64(queries.count) + 1) {
    tasks[p] = 0;
    if (p == queries.count) continue;
    const u32 level = queries.keys[p] % LEVELS, list = queries.keys[p] - level;
    // Tiles start where a list does, and at each multiple of TILE.
    if (p % TILE != 0 && queries.keys[p - 1] >= list) continue;
    const u32 begin = join.is_one_list ? p + 1 : lower_bound(corpus.keys, 0, corpus.count, list);
    const u32 end = lower_bound(corpus.keys, begin, corpus.count, list + (LEVELS - level));
    stretches.begins[p] = begin;
    stretches.ends[p] = end;
    stretches.tile_ends[p] = lower_bound(queries.keys, p, min(u32(p / TILE + 1) * TILE, queries.count), list + LEVELS);
    tasks[p] = (end - begin + chunk_length(end - begin) - 1) / chunk_length(end - begin);
  }
}

// It goes backward, so that all the postings of one pair together walk its rows only once.
__device__ inline bool share_a_column(const u32* a, u32 i, const u32* b, u32 j) {
  while (i > 0 && j > 0) {
    const u32 x = a[i - 1], y = b[j - 1];
    if (x == y) return true;
    if (x > y) i = i / SKEW > j ? lower_bound(a, 0, i, y + 1) : i - 1;
    else j = j / SKEW > i ? lower_bound(b, 0, j, x + 1) : j - 1;
  }
  return false;
}

// The entries of a row from this position on.
__device__ inline SparseRow<Value> rest_of(SparseRow<Value> row, u32 from) {
  return {row.indices + from, row.values + from, row.length - from};
}

// The row that the lane `turn` of this lane's team holds.
__device__ inline SparseRow<Value> of_turn(SparseRow<Value> row, u32 turn) {
  return {reinterpret_cast<const u32*>(__shfl_sync(ALL_LANES, u64(row.indices), turn, TEAM)),
          reinterpret_cast<const Value*>(__shfl_sync(ALL_LANES, u64(row.values), turn, TEAM)),
          __shfl_sync(ALL_LANES, row.length, turn, TEAM)};
}

// The product of each lane's two rows. A team of lanes takes its members' pairs in turn, so that its loads share
// cache lines, and looks up the shorter row's columns in the longer. All lanes must call.
__device__ inline double product(SparseRow<Value> a, SparseRow<Value> b) {
  double own = 0;
  for (u32 turn = 0; turn < TEAM; turn++) {
    const SparseRow<Value> shorter = of_turn(a.length <= b.length ? a : b, turn);
    const SparseRow<Value> longer = of_turn(a.length <= b.length ? b : a, turn);
    double sum = 0;
    for (u32 i = lane_id() % TEAM; i < shorter.length; i += TEAM) {
      sum += double(shorter.values[i]) * longer.value_or_zero(longer.find(shorter.indices[i]));
    }
    for (u32 apart = TEAM / 2; apart > 0; apart /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, apart);
    if (lane_id() % TEAM == turn) own = sum;
  }
  return own;
}

// Each lane that has a candidate keeps it if its rows first meet at that column, pass the filters and reach the
// threshold. It gives the number of entries in the two rows. All lanes must call.
__device__ __noinline__ u32 verify(const Join& join, const Selection& selection, const Pairs& pairs, bool has_one,
                                   uint2 postings) {
  u32 query = 0, row = 0, entries = 0;
  SparseRow<Value> a_rest{}, b_rest{};
  if (has_one) {
    const u32 a_row = join.queries.owners[postings.x], b_row = join.corpus.owners[postings.y];
    const SparseRow<Value> a = join.queries.rows.row(a_row), b = join.corpus.rows.row(b_row);
    const u32 i = join.queries.entries[postings.x] - join.queries.rows.pattern.offsets[a_row];
    const u32 j = join.corpus.entries[postings.y] - join.corpus.rows.pattern.offsets[b_row];
    query = join.is_one_list ? min(a_row, b_row) : a_row;
    row = join.is_one_list ? max(a_row, b_row) : b_row;
    entries = a.length + b.length;
    const bool is_later = join.first_query == NONE || selection.filter.numbering.of(row) > u64(join.first_query) + query;
    if (is_later && selection.allows(query, row) && !share_a_column(a.indices, i, b.indices, j)) {
      a_rest = rest_of(a, i);
      b_rest = rest_of(b, j);
    }
  }
  const bool is_found = product(a_rest, b_rest) >= join.least;
  const u32 finders = __ballot_sync(ALL_LANES, is_found);
  if (!finders) return entries;
  u64 at = lane_id() == 0 ? atomicAdd(&pairs.counts[3], u64(__popc(finders))) : 0;
  at = __shfl_sync(ALL_LANES, at, 0) + __popc(finders & lanes_below());
  if (is_found && at < pairs.capacity) {
    pairs.queries[at] = query;
    pairs.rows[at] = row;
  }
  return entries;
}

// The products of a warp's TILE sketches with STEP others, less `least`. With g = lane / 4 and t = lane % 4, a lane
// holds quarter t of the tile's sketches g, g + 8 and so on, and of the other sketch g. Its product 2 m + n is that
// of the tile's sketch g + 8 m with the other sketch 2 t + n.
__device__ inline void multiply(const uint4 (&tile)[TILE / STEP], uint4 other, u32 least, i32 (&products)[TILE / 4]) {
  if constexpr (TENSOR_CORES) {
#pragma unroll
    for (u32 m = 0; m < TILE / STEP; m += 2) {
      i32* c = products + 2 * m;
      c[0] = c[1] = c[2] = c[3] = -i32(least);
      const auto add = [&](u32 a0, u32 a1, u32 a2, u32 a3, u32 b0, u32 b1) {
        asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
            : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
      };
      add(tile[m].x, tile[m + 1].x, tile[m].y, tile[m + 1].y, other.x, other.y);
      add(tile[m].z, tile[m + 1].z, tile[m].w, tile[m + 1].w, other.z, other.w);
    }
  } else {
#pragma unroll
    for (u32 n = 0; n < STEP; n++) {
      const auto of_n = [&](u32 word) { return __shfl_sync(ALL_LANES, word, n * VECTORS + lane_id() % VECTORS); };
      const uint4 b = {of_n(other.x), of_n(other.y), of_n(other.z), of_n(other.w)};
#pragma unroll
      for (u32 m = 0; m < TILE / STEP; m++) {
        u32 sum = __dp4a(tile[m].x, b.x, __dp4a(tile[m].y, b.y, __dp4a(tile[m].z, b.z, __dp4a(tile[m].w, b.w, 0u))));
        sum += __shfl_xor_sync(ALL_LANES, sum, 1);
        sum += __shfl_xor_sync(ALL_LANES, sum, 2);
        if (lane_id() % VECTORS == n / 2) products[2 * m + n % 2] = i32(sum - least);
      }
    }
  }
}

// `firsts` sums the numbers of `plan_tasks`, and `tiles` has the first posting of each of the `count` tasks' tiles.
extern "C" __global__ void __launch_bounds__(JOIN_BLOCK)
    join(const __grid_constant__ Join join, const __grid_constant__ Selection selection, Stretches stretches,
         const u32* firsts, const u32* tiles, u32 count, const __grid_constant__ Pairs pairs) {
  __shared__ uint2 queues[JOIN_BLOCK / WARP][2 * WARP];
  uint2* queue = queues[warp_id()];
  const u32 g = lane_id() / VECTORS, t = lane_id() % VECTORS;
  u32 queued = 0;
  u64 met = 0, verified = 0;
  while (true) {
    const bool may_go_on = lane_id() == 0 && *static_cast<volatile u64*>(&pairs.counts[3]) <= pairs.limit;
    const u64 task = __shfl_sync(ALL_LANES, may_go_on ? atomicAdd(&pairs.counts[0], u64(1)) : count, 0);
    if (task >= count) break;
    const u32 first = tiles[task], tile_end = stretches.tile_ends[first];
    const u32 length = chunk_length(stretches.ends[first] - stretches.begins[first]);
    const u32 begin = stretches.begins[first] + u32(task - firsts[first]) * length;
    const u32 end = min(stretches.ends[first], begin + length);
    met += u64(tile_end - first) * (end - begin);

    uint4 tile[TILE / STEP];
#pragma unroll
    for (u32 m = 0; m < TILE / STEP; m++) tile[m] = join.queries.quarter(first + STEP * m + g, tile_end, t);
    for (u32 base = begin; base < end; base += STEP * STEPS) {
      uint4 others[STEPS];
#pragma unroll
      for (u32 step = 0; step < STEPS; step++) others[step] = join.corpus.quarter(base + STEP * step + g, end, t);

      // A bit for each product that passes the bound. Few do, so their signs are first tested all at once.
      u64 passing = 0;
#pragma unroll
      for (u32 step = 0; step < STEPS; step++) {
        i32 products[TILE / 4] = {};
        multiply(tile, others[step], join.least_sketch, products);
        i32 signs = -1;
#pragma unroll
        for (u32 i = 0; i < TILE / 4; i++) signs &= products[i];
        if (signs < 0) continue;
        u32 bits = 0;
#pragma unroll
        for (u32 i = 0; i < TILE / 4; i++) bits |= u32(products[i] >= 0) << i;
        passing |= u64(bits) << step * (TILE / 4);
      }

      while (__any_sync(ALL_LANES, passing != 0)) {
        const u32 bit = __ffsll(passing) - 1, product = bit % (TILE / 4);
        const uint2 postings = {first + product / 2 * STEP + g, base + bit / (TILE / 4) * STEP + 2 * t + product % 2};
        const bool has_one = passing && (!join.is_one_list || postings.x < postings.y);
        passing &= passing - 1;
        const u32 holders = __ballot_sync(ALL_LANES, has_one);
        if (has_one) queue[queued + __popc(holders & lanes_below())] = postings;
        queued += __popc(holders);
        __syncwarp();
        if (queued < WARP) continue;
        queued -= WARP;
        verified += verify(join, selection, pairs, true, queue[queued + lane_id()]);
        __syncwarp();
      }
    }
  }
  verified += verify(join, selection, pairs, lane_id() < queued, lane_id() < queued ? queue[lane_id()] : uint2{});
  for (u32 apart = WARP / 2; apart > 0; apart /= 2) verified += __shfl_xor_sync(ALL_LANES, verified, apart);
  if (lane_id() == 0) {
    atomicAdd(&pairs.counts[1], met);
    atomicAdd(&pairs.counts[2], verified);
  }
}

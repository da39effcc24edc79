// out[query][bucket] = the largest product of the query's head with that of a row of the bucket.
//
// Heads are rows of HEAD halves, and a bucket is BUCKET neighboring rows. A warp keeps QUERY_TILES tiles
// of 16 queries in registers, while groups of 32 buckets stream past through shared memory, which holds
// one group. It needs compute capability 8.0. Blocks have THREADS threads. HEAD and BUCKET are powers of two.
#include "lib/tensor.cuh"

// A step takes 32 columns, of which a lane loads 8 as one uint4. The order of the columns does not change
// a product, so those are simply 8 neighbors, for queries and rows alike.
constexpr u32 STEPS = HEAD / 32;
constexpr u32 ROW_LOADS = HEAD / 8;

// A group goes by in quarters of 8 buckets, which are the columns of the products. Quarter j has the
// buckets 8 t + 2 j and 8 t + 2 j + 1, so that after all four a lane holds 8 neighbors for one store.
constexpr u32 QUARTERS = 4;
constexpr u32 QUARTER_LOADS = BUCKET * STEPS * WARP;

// Shared memory holds a quarter in the order [row of the bucket][step][lane]. This is where a thread's
// first load of it lies in a group; its others lie at fixed distances from there.
static_assert(THREADS / WARP % STEPS == 0 || STEPS % (THREADS / WARP) == 0);
__device__ inline u32 first_load() {
  const u32 column = lane_id() / 4, bucket = column / 2 * 8 + column % 2;
  return (bucket * BUCKET + warp_id() / STEPS) * ROW_LOADS + warp_id() % STEPS * 4 + lane_id() % 4;
}

// Starts to copy a quarter. `own` points to this thread's first load of the group.
__device__ inline void fetch_quarter(const uint4* own, u32 quarter, uint4* stages) {
#pragma unroll
  for (u32 first = 0; first < QUARTER_LOADS; first += THREADS) {
    const u32 further = (2 * quarter * BUCKET + first / WARP / STEPS) * ROW_LOADS + first / WARP % STEPS * 4;
    if (QUARTER_LOADS >= THREADS || threadIdx.x < QUARTER_LOADS) {
      copy_async(stages + quarter * QUARTER_LOADS + first + threadIdx.x, own + further);
    }
  }
}

// The grid has `slices` blocks for each THREADS / 2 * QUERY_TILES queries. Each takes a slice of the groups.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
bound_head(const u16* queries, u32 count, const u16* rows, u32 groups, u32 slices, u16* out) {
  extern __shared__ uint4 stages[];
  const u32 query_blocks = gridDim.x / slices, slice = blockIdx.x / query_blocks;
  const u32 begin = u64(groups) * slice / slices, end = u64(groups) * (slice + 1) / slices;
  const uint4* const own_loads = reinterpret_cast<const uint4*>(rows) + first_load();
  const auto fetch = [&](u32 group, u32 quarter) {
    if (group < end) fetch_quarter(own_loads + u64(group) * QUARTERS * QUARTER_LOADS, quarter, stages);
    commit_copies();
  };
#pragma unroll
  for (u32 quarter = 0; quarter + 1 < QUARTERS; quarter++) fetch(begin, quarter);

  // A lane works for the queries `first_query + 8 * n`: two of each tile.
  const u32 first_query = (blockIdx.x % query_blocks * (THREADS / WARP) + warp_id()) * QUERY_TILES * 16 + lane_id() / 4;
  u32 a[QUERY_TILES][2 * STEPS][4];
#pragma unroll
  for (u32 n = 0; n < 2 * QUERY_TILES; n++) {
    const u32* pairs = reinterpret_cast<const u32*>(queries + u64(min(first_query + 8 * n, count - 1)) * HEAD);
#pragma unroll
    for (u32 i = 0; i < 4 * STEPS; i++) a[n / 2][i / 2][i % 2 * 2 + n % 2] = __ldg(&pairs[i / 4 * 16 + lane_id() % 4 * 4 + i % 4]);
  }

  for (u32 group = begin; group < end; group++) {
    u32 packed[2 * QUERY_TILES][QUARTERS];
#pragma unroll
    for (u32 quarter = 0; quarter < QUARTERS; quarter++) {
      await_copies<QUARTERS - 2>();
      __syncthreads();
      fetch(group + (quarter > 0), (quarter + QUARTERS - 1) % QUARTERS);

      float most[QUERY_TILES][4];
#pragma unroll
      for (u32 row = 0; row < BUCKET; row++) {
        float c[QUERY_TILES][4] = {};
#pragma unroll
        for (u32 step = 0; step < STEPS; step++) {
          const uint4 b = stages[quarter * QUARTER_LOADS + (row * STEPS + step) * WARP + lane_id()];
#pragma unroll
          for (u32 n = 0; n < 2 * QUERY_TILES; n++) {
            const u32 tile = n % QUERY_TILES, second = n / QUERY_TILES;
            const u32* own = a[tile][2 * step + second];
            multiply_add(c[tile], own[0], own[1], own[2], own[3], second ? b.z : b.x, second ? b.w : b.y);
          }
        }
#pragma unroll
        for (u32 i = 0; i < 4 * QUERY_TILES; i++) most[i / 4][i % 4] = row == 0 ? c[i / 4][i % 4] : fmaxf(most[i / 4][i % 4], c[i / 4][i % 4]);
      }
#pragma unroll
      for (u32 n = 0; n < 2 * QUERY_TILES; n++) packed[n][quarter] = pack_halves(most[n / 2][n % 2 * 2], most[n / 2][n % 2 * 2 + 1]);
    }
#pragma unroll
    for (u32 n = 0; n < 2 * QUERY_TILES; n++) {
      const u64 query = first_query + 8 * n;
      const uint4 eight{packed[n][0], packed[n][1], packed[n][2], packed[n][3]};
      if (query < count) reinterpret_cast<uint4*>(out)[(query * groups + group) * 4 + lane_id() % 4] = eight;
    }
  }
}

// out[query][row] = the distance of every query to every row, through the inverted index.
//
// A block of THREADS threads takes one query and one tile.
// Shared memory: the sums of a tile.
#include "lib/sweep.cuh"

// Writes the estimates of this thread's rows in a tile, and returns a bit for each that is not certain.
// A PLAIN tile is full and in the corpus's order, so that all of its addresses are constant steps apart.
template <bool PLAIN>
__device__ __forceinline__ u32 write_estimates(const Judge& judge, u32 start, const Sum* sums, Value* out) {
  constexpr u32 AHEAD = 4;  // rows that a thread estimates at once, so that their loads overlap
  SortedRows rows = judge.task.rows;
  const u32 slots = PLAIN ? TILE : min(TILE, rows.count - start);
  if (PLAIN) rows = {nullptr, rows.summaries + start + threadIdx.x, rows.count, 0}, out += start + threadIdx.x;
  u32 doubts = 0;
#pragma unroll 1
  for (u32 step = 0; step * THREADS < slots; step += AHEAD) {
    const auto slot_of = [&](u32 i) { return (step + i) * THREADS + threadIdx.x; };
    const auto position_of = [&](u32 i) { return PLAIN ? i * THREADS : start + min(slot_of(i), slots - 1); };
    Estimate found[AHEAD];
#pragma unroll
    for (u32 i = 0; i < AHEAD; i++) found[i] = judge.estimate(rows, position_of(i), sums + slot_of(i) * SUMS);
#pragma unroll
    for (u32 i = 0; i < AHEAD; i++) {
      if (!PLAIN && slot_of(i) >= slots) break;
      if (!found[i].certain) doubts |= 1u << (step + i);
      __stcs(&out[rows.id(position_of(i))], oriented(found[i].cost));
    }
    if (PLAIN) rows.summaries += AHEAD * THREADS, out += AHEAD * THREADS;
  }
  return doubts;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
distances(const __grid_constant__ Task task, const __grid_constant__ Postings index, const __grid_constant__ Jobs jobs,
          Value* out) {
  extern __shared__ __align__(16) Sum sums[];
  const SortedRows& rows = task.rows;
  // Blocks that run together share a tile, whose summaries and postings then stay in the caches. But sorted
  // rows are scattered over the output, so there they share a query.
  const bool by_tile = !rows.ids;
  const u32 tile = by_tile ? blockIdx.x / task.batch.count : blockIdx.x % index.tiles.count;
  const u32 query = task.batch.first + (by_tile ? blockIdx.x % task.batch.count : blockIdx.x / index.tiles.count);
  const Sweep sweep(task, index, jobs, query, sums);
  out += u64(query) * rows.count;
  if (!sweep.accumulate<1>(tile)) __syncthreads();

  const u32 start = tile * TILE;
  const bool is_plain = !rows.ids && rows.count - start >= TILE;
  u32 doubts = is_plain ? write_estimates<true>(sweep, start, sums, out) : write_estimates<false>(sweep, start, sums, out);
  while (__any_sync(ALL_LANES, doubts != 0)) {
    const u32 row = doubts ? rows.id(start + (__ffs(doubts) - 1) * THREADS + threadIdx.x) : NONE;
    const Value cost = sweep.settle({0, false}, row);
    if (doubts) out[row] = oriented(cost);
    doubts &= doubts - 1;
  }
}

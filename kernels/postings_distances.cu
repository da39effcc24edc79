// out[query][row] = the distance of every query to every row, through the inverted index.
// A block of THREADS threads takes a job. Shared memory: the sums of a tile.
#include "lib/sweep.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
distances(const __grid_constant__ Task task, const __grid_constant__ Postings index, const __grid_constant__ Jobs jobs,
          Value* out) {
  constexpr u32 AHEAD = 4;  // rows that a thread estimates at once, so that their loads overlap
  extern __shared__ __align__(16) Sum sums[];
  const SortedRows& rows = task.rows;
  const Job job = jobs.own();
  if (job.parts == 0) return;
  const Sweep sweep(task, index, jobs, job.query, sums);
  out += u64(job.query) * rows.count;
  __syncthreads();

  for (u32 tile = job.part; tile < index.tiles.count; tile += job.parts) {
    sweep.accumulate<1>(tile);
    const u32 start = tile * TILE, slots = min(TILE, rows.count - start);
    u32 doubts = 0;  // a bit for each of this thread's rows
#pragma unroll 1
    for (u32 step = 0; step * THREADS < slots; step += AHEAD) {
      Estimate found[AHEAD];
#pragma unroll
      for (u32 i = 0; i < AHEAD; i++) {
        const u32 slot = (step + i) * THREADS + threadIdx.x;
        found[i] = sweep.estimate(start + min(slot, slots - 1), sums + slot * SUMS);
      }
#pragma unroll
      for (u32 i = 0; i < AHEAD; i++) {
        const u32 slot = (step + i) * THREADS + threadIdx.x;
        if (slot >= slots) break;
        sweep.clear_slot(slot);
        doubts |= u32(!found[i].certain) << (step + i);
        __stcs(&out[rows.id(start + slot)], oriented(found[i].cost));
      }
    }
    while (__any_sync(ALL_LANES, doubts != 0)) {
      const u32 row = doubts ? rows.id(start + (__ffs(doubts) - 1) * THREADS + threadIdx.x) : NONE;
      const Value cost = sweep.settle({0, false}, row);
      if (doubts) out[row] = oriented(cost);
      doubts &= doubts - 1;
    }
  }
}

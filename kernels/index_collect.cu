// All rows within a radius of each query, through the index, in no order.
// A block of THREADS threads takes a job. Shared memory: the sums of a tile.
#include "lib/sweep.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
collect(const __grid_constant__ Task task, const __grid_constant__ Selection selection, const Collector found) {
  extern __shared__ __align__(16) Sum sums[];
  const Job job = task.batch.job();
  if (job.parts == 0) return;
  const Sweep sweep(task, job.query, sums);
  const Key limit = selection.limit();

  sweep.visit_tiles(job, limit, [&](u32 tile, Key promise) {
    for (u32 lanes = __ballot_sync(ALL_LANES, promise < limit); lanes; lanes &= lanes - 1) {
      found.add(job.query, sweep.examine(tile, warp_id() * WARP + __ffs(lanes) - 1, selection, limit));
    }
  });
}

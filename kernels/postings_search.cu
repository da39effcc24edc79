// The nearest rows of each query, through the inverted index. No queries x corpus matrix is stored.
//
// Blocks have THREADS threads. Shared memory: the sums of a tile (not for `merge_parts`), and then the
// keys of a List. `parts` has k keys for each slot of the plan.
#include "lib/lists.cuh"
#include "lib/sweep.cuh"

// A block takes a job. Each warp examines its most promising group first, so the threshold tightens early
// and most groups are never examined.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
search(const __grid_constant__ Task task, const __grid_constant__ Postings index, const __grid_constant__ Jobs jobs,
       const __grid_constant__ Selection selection, const __grid_constant__ Sink sink, Key* parts) {
  extern __shared__ __align__(16) Sum sums[];
  const Job job = jobs.at(blockIdx.x);
  if (job.parts == 0) return;
  const Sweep sweep(task, index, jobs, job.query, sums);
  List best(sink, job.query, reinterpret_cast<Key*>(sums + TILE * SUMS), selection.threshold(job.query));

  sweep.visit_tiles(job, selection, best.threshold, [&](u32 tile, Key group_bound) {
    const auto examine_best_group = [&] {
      const u32 lane = best_lane(group_bound, group_bound < best.threshold);
      if (lane_id() == lane) group_bound = Key::none();
      return sweep.examine(tile, warp_id() * WARP + lane, selection, best.threshold);
    };
    drain(best, [&] { return group_bound < best.threshold; }, examine_best_group);
  });

  best.finish();
  if (job.parts == 1) return store(sink.top_k, job.query, best);
  for (u32 place = threadIdx.x; place < sink.top_k.k; place += THREADS) {
    parts[u64(job.slot) * sink.top_k.k + place] = place < best.size() ? best[place] : Key::none();
  }
}

// Block b merges the parts of `jobs.splits[b]`. It takes each part's best key first, then each part's
// second best, and so on, so that few of the later keys pass the threshold.
extern "C" __global__ void __launch_bounds__(THREADS)
merge_parts(const __grid_constant__ Jobs jobs, const __grid_constant__ Sink sink, const Key* parts) {
  extern __shared__ __align__(16) Key keys[];
  if (blockIdx.x >= jobs.plan->split_queries) return;
  const Job split = jobs.splits[blockIdx.x];
  const u32 k = sink.top_k.k;
  List best(sink, split.query, keys, Key::none());
  offer_all(best, split.parts * k, [&](u32 i) { return parts[u64(split.slot + i % split.parts) * k + i / split.parts]; });
  best.finish();
  store(sink.top_k, split.query, best);
}

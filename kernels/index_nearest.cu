// The k nearest rows of each query, through the index. No queries x corpus matrix is stored.
//
// Blocks have THREADS threads. Shared memory: the sums of a tile (not for `merge_parts`), then the
// keys of a TopK. Query q's results go to `rows` and `distances` from q * k on.
#include "lib/sweep.cuh"
#include "lib/top_k.cuh"

struct Results {
  u32* rows;
  Value* distances;
  u32* lengths;  // of each query's list; if no list can be short, where each list ends
  Key* parts;    // k keys for each slot of the plan
  u32 k, ragged;

  __device__ void store(u32 query, const TopK& best) const {
    for (u32 place = threadIdx.x; place < best.size(); place += THREADS) {
      rows[u64(query) * k + place] = best[place].row;
      distances[u64(query) * k + place] = best[place].distance();
    }
    if (threadIdx.x == 0 && ragged) lengths[query] = best.size();
    if (threadIdx.x == 0 && !ragged) lengths[query + 1] = (query + 1) * k;
  }
};

// A block takes a job. In each round, every warp examines its most promising group that might
// still rank, so the limit tightens early and most groups are never examined.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
nearest(const __grid_constant__ Task task, const __grid_constant__ Selection selection, const Results results) {
  extern __shared__ __align__(16) Sum sums[];
  const Job job = task.batch.job();
  if (job.parts == 0) return;
  const Sweep sweep(task, job.query, sums);
  TopK best(reinterpret_cast<Key*>(sums + TILE * SUMS), results.k, selection.limit());

  sweep.visit_tiles(job, best.limit, [&](u32 tile, Key promise) {
    while (__syncthreads_or(promise < best.limit)) {
      if (__any_sync(ALL_LANES, promise < best.limit)) {
        const Rank own = promise < best.limit ? promise.rank : ~Rank(0);
        const Rank lowest = warp_reduce(own, [](Rank a, Rank b) { return min(a, b); });
        const u32 lane = __ffs(__ballot_sync(ALL_LANES, promise < best.limit && own == lowest)) - 1;
        if (lane_id() == lane) promise = Key::none();
        best.offer(sweep.examine(tile, warp_id() * WARP + lane, selection, best.limit));
      }
      best.merge();
    }
  });

  if (job.parts == 1) return results.store(job.query, best);
  for (u32 place = threadIdx.x; place < results.k; place += THREADS) {
    results.parts[u64(job.slot) * results.k + place] = place < best.size() ? best[place] : Key::none();
  }
}

// Block b merges the parts of `splits[b]`. It takes each part's best key first, then each part's
// second best, and so on, so that few of the later keys pass the limit.
extern "C" __global__ void merge_parts(const Plan* plan, const Job* splits, const Results results) {
  extern __shared__ __align__(16) Key keys[];
  if (blockIdx.x >= plan->split_queries) return;
  const Job split = splits[blockIdx.x];
  TopK best(keys, results.k, Key::none());
  for (u32 first = 0; first < split.parts * results.k; first += THREADS) {
    __syncthreads();
    const u32 part = (first + threadIdx.x) % split.parts, place = (first + threadIdx.x) / split.parts;
    if (place < results.k) best.offer(results.parts[u64(split.slot + part) * results.k + place]);
    best.merge();
  }
  results.store(split.query, best);
}

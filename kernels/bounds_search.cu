// The nearest rows of each query: bound every bucket, and score exactly only those that could still rank.
//
// A block takes a query, and has `index.warps` warps, or MOST_THREADS threads at most. A launch is a *pass*
// over some tiles, whose head products are ready; the list so far waits in the query's places between
// passes. A query that runs over its work budget is *deferred* to the postings engine: its places are then
// meaningless, and it has collected nothing.
//
// Shared memory: the sums of a tile, 2 `pass.way_size` words that hold the query in `pass.way`, and
// the keys of a List.
#include "lib/lists.cuh"
#include "lib/scorer.cuh"
#include "lib/screen.cuh"

struct WorkBudget {
  u32 postings;    // in a query's tail
  u32 entries;     // that a query scores in one pass
  u32 break_even;  // Scoring this many entries costs what the postings engine does for a query.
  u32 head_start;  // A batch may cost that much for each query that has begun, and for this many more.
};

struct Pass {
  const u16* products;  // [query][tile of the pass][slot], in halves
  u32 first_tile, tiles;
  // How many buckets a warp scores at once: while the list has no threshold of its own, and after that.
  u32 first_quota, quota;
  Way way;
  u32 way_size;
  WorkBudget budget;
};

extern "C" __global__ void __launch_bounds__(MOST_THREADS, BLOCKS)
search(const __grid_constant__ Task task, const __grid_constant__ Bounds index,
       const __grid_constant__ BoundedQueries batch, const __grid_constant__ Pass pass,
       const __grid_constant__ Selection selection, const __grid_constant__ Sink sink) {
  extern __shared__ __align__(16) i32 sums[];
  u32* const words = reinterpret_cast<u32*>(sums + index.tile_size());
  const u32 q = batch.order[blockIdx.x], query = task.batch.first + q;
  const bool is_first = pass.first_tile == 0, was_deferred = batch.deferred[q];
  if (was_deferred && !is_first) return;

  const u64 begun = pass.budget.head_start + (is_first ? blockIdx.x : gridDim.x);
  bool defers = was_deferred || batch.bounds[q].work > pass.budget.postings;
  if (threadIdx.x == 0) defers |= __ldcg(&batch.counters->cost) > begun * pass.budget.break_even;

  const Judge judge(task, query);
  const SparseRow<Value> entries = task.batch.matrix.row(query);
  // A query that is held in chunks scores at most half as quickly.
  const bool is_slow = pass.way == HASHED && !HeldRow::may_fit(entries.length, pass.way_size);
  const u32 budget = pass.budget.entries >> is_slow;
  const HeldRow held(pass.way, pass.way_size, entries.indices, entries.length, words);
  Screener screener(judge, index, batch, sums);
  Scorer scorer(judge, index, held);
  List best(sink, query, reinterpret_cast<Key*>(words + 2 * pass.way_size), selection.threshold(query));
  if (!is_first) offer_all(best, sink.top_k.k, [&](u32 place) { return sink.top_k.load(query, place); });

  u64 foreseen = 0;
  // What an open list has collected cannot be taken back, so its query is deferred at the start or never.
  defers = __syncthreads_or(defers && (is_first || !List::IS_OPEN));
  for (u32 n = 0; n < pass.tiles && !defers; n++) {
    screener.bound(pass.first_tile + n, pass.products + (u64(q) * pass.tiles + n) * index.tile_size());
    if (List::IS_OPEN && is_first && n == 0) {
      // The threshold is fixed, and each tile is a fair sample of the corpus.
      foreseen = screener.candidate_entries(best.threshold);
      defers = foreseen * pass.tiles > budget;
      if (defers) break;
    }
    while (__syncthreads_or(screener.group_bound < best.threshold)) {
      const u32 position = screener.pick(best.threshold.row == NONE ? pass.first_quota : pass.quota, best.threshold);
      const Sum sum = scorer.score(position, List::IS_OPEN ? NONE : budget);
      defers = !List::IS_OPEN && scorer.spent > budget;
      if (defers) break;
      if (__any_sync(ALL_LANES, position != NONE)) best.offer(judge.examine(position, &sum, selection, best.threshold));
      best.merge();
    }
  }

  if (threadIdx.x == 0) {
    const u64 scored = !List::IS_OPEN ? scorer.spent : defers ? 0 : foreseen * index.tiles;
    atomicAdd(&batch.counters->cost, scored + (defers && !was_deferred ? pass.budget.break_even : 0));
    if (defers) atomicAdd(&batch.counters->deferred_queries, 1ull);
    batch.deferred[q] = defers;
  }
  best.finish();
  store(sink.top_k, query, best, !defers && pass.first_tile + pass.tiles == index.tiles);
}

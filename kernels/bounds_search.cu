// The nearest rows of each query: bound every bucket, and score exactly only those that could still rank.
//
// A block takes a query, and has `index.warps` warps. A launch is a *pass* over some tiles, whose head
// products are ready; the list so far waits in the query's places between passes. A query that scores
// too much is deferred, and its places or what it collected are then meaningless.
//
// Shared memory: 2 WAY_SIZE words that hold the query in the prelude's WAY, the sums of a tile, and the keys of a List.
#include "lib/lists.cuh"
#include "lib/scorer.cuh"
#include "lib/screen.cuh"

// When a query is deferred, because it would hold up a pass.
struct Patience {
  u32 most_work;     // products in its tail
  u32 most_entries;  // that it scores in one pass; NONE means that no query is ever deferred
  u32 postings_tiles;

  // The entries that a query of this length may score in this pass.
  __device__ u32 budget(const Screen& account, u32 length) const {
    if (most_entries == NONE) return NONE;
    // A query that is held in chunks scores at most half as quickly.
    const bool is_slow = WAY == HASHED && !HeldRow::may_fit(length, WAY_SIZE);
    // The postings engine would split it by tiles, and then take as long as one of those does.
    const u32 in_pass = (is_slow ? most_entries / 2 : most_entries) + account.allowance / postings_tiles;
    const u32 in_all = account.allowance + FREE_ENTRIES;
    return min(in_pass, in_all - min(in_all, account.spent));
  }
};

struct Pass {
  const u16* products;  // [query][tile of the pass][slot], in halves
  u32 first_tile, tiles;
  // How many buckets a warp scores at once: while the list has no limit of its own, and after that.
  u32 first_quota, quota;
  Patience patience;
};

extern "C" __global__ void __launch_bounds__(MOST_THREADS, BLOCKS)
search(const __grid_constant__ Task task, const __grid_constant__ Bounds index, const __grid_constant__ Screens batch,
       const __grid_constant__ Pass pass, const __grid_constant__ Selection selection, const __grid_constant__ Sink sink) {
  extern __shared__ __align__(16) u32 words[];
  i32* const sums = reinterpret_cast<i32*>(words + 2 * WAY_SIZE);
  const u32 q = batch.order[blockIdx.x], query = task.batch.first + q;
  if (batch.deferred[q]) return;
  const bool may_defer = pass.patience.most_entries != NONE;
  const bool is_overdrawn = threadIdx.x == 0 && may_defer && i64(__ldcg(&batch.ledger->balance)) < 0;
  Screen& account = batch.screens[q];

  const Judge judge(task, query);
  const SparseRow<Value> entries = task.batch.matrix.row(query);
  const u32 budget = pass.patience.budget(account, entries.length);
  const HeldRow held(WAY, WAY_SIZE, entries.indices, entries.length, words);
  Screener screener(judge, index, batch, sums);
  Scorer scorer(judge, index, held);
  List best(sink, query, reinterpret_cast<Key*>(sums + index.tile_size()), selection.limit(query));
  if (pass.first_tile > 0) offer_all(best, sink.places.k, [&](u32 place) { return sink.places.load(query, place); });

  bool gives_up = __syncthreads_or(is_overdrawn || account.work > pass.patience.most_work);
  const bool has_begun = !gives_up || pass.first_tile > 0;
  for (u32 n = 0; n < pass.tiles && !gives_up; n++) {
    screener.bound(pass.first_tile + n, pass.products + (u64(q) * pass.tiles + n) * index.tile_size());
    while (__syncthreads_or(screener.promise < best.limit)) {
      const u32 position = screener.pick(best.limit.row == NONE ? pass.first_quota : pass.quota, best.limit);
      const Sum sum = scorer.score(position, budget);
      gives_up = scorer.spent > budget;
      if (gives_up) break;
      if (__any_sync(ALL_LANES, position != NONE)) best.offer(judge.examine(position, &sum, selection, best.limit));
      best.merge();
    }
  }

  if (threadIdx.x == 0) {
    account.spent += scorer.spent;
    atomicAdd(&batch.ledger->balance, u64(pass.first_tile == 0 ? account.allowance : 0) - scorer.spent);
    atomicAdd(&batch.ledger->spent, u64(scorer.spent));
    batch.deferred[q] = gives_up;
    if (gives_up) {
      atomicAdd(&batch.ledger->deferred, 1ull);
      atomicAdd(&batch.ledger->forfeited, u64(account.allowance));
      atomicAdd(&batch.ledger->unfinished, u64(has_begun));
    }
  }
  best.finish();
  store(sink.places, query, best);
}

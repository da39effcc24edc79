// Checks the input of a distance, and puts a search's results in their final place.
// One thread takes one item.
#include "lib/ranking.cuh"

// Finds values that are not finite or are below `floor`. A block that meets any writes where its first one
// is, counted from 1, to `firsts[block]`. Shared memory: one word.
extern "C" __global__ void find_invalid(const Value* values, u32 count, double floor, u32* firsts) {
  __shared__ u32 first;
  if (threadIdx.x == 0) first = NONE;
  u32 own = NONE;
#pragma unroll 4
  FOR_EACH(i, count) own = min(own, isfinite(values[i]) && values[i] >= Value(floor) ? NONE : u32(i));
  if (!__syncthreads_or(own != NONE)) return;
  atomicMin(&first, own);
  __syncthreads();
  if (threadIdx.x == 0) firsts[blockIdx.x] = first + 1;
}

// Closes the gaps between lists that were given k places each.
extern "C" __global__ void pack_lists(const u32* offsets, u32 queries, u32 k, const u32* padded_rows,
                                      const Value* padded_distances, u32* rows, Value* distances) {
  FOR_EACH(i, u64(queries) * k) {
    const u32 at = offsets[i / k] + i % k;
    if (at < offsets[i / k + 1]) rows[at] = padded_rows[i], distances[at] = padded_distances[i];
  }
}

// Stores what a Collector holds. `order` sorts its `count` items by query and key, and its counts
// have become their exclusive prefix sum. A query keeps as many as `offsets` has room for.
extern "C" __global__ void store_collected(Collector found, const u32* order, u32 count, const u32* offsets,
                                           u32* rows, Value* distances) {
  FOR_EACH(i, count) {
    const u32 item = order[i], query = found.queries[item];
    const u32 begin = offsets[found.first_query + query], place = i - found.counts[query];
    if (place >= offsets[found.first_query + query + 1] - begin) continue;
    const u32 at = begin + place;
    const u64 high = sizeof(Rank) == 8 ? found.high_ranks[item] : 0;
    rows[at] = found.rows[item];
    distances[at] = Key{0, Rank(high << 32 | found.low_ranks[item])}.distance();
  }
}

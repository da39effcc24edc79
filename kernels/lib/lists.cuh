// The top-k buffer, in which a block keeps the keys that it finds for one query.
// A *round* is the offers between two merges. The prelude's `List` names one of three classes, used alike:
//   threshold     only keys below it can still enter
//   offer(key)    takes a key of each lane, and returns false if that lane must try again after a merge;
//                 the first offer of each thread in a round is always taken
//   merge()       all threads call it between rounds of offers; it may lower the threshold
//   finish()      after the last merge, it leaves the best keys in order
// A barrier must come before the first offer, and between a merge and the next offer; `drain` holds both.
// Keys are distinct, so the result does not depend on the order of the offers.
#pragma once
#include "lib/ranking.cuh"

// The results of a search that gives each query k places. An empty place holds the row NONE.
struct TopK {
  u32* rows;
  Value* distances;
  u32* lengths;  // of each query's list; if all should be full, where each list ends
  u32* any_short;  // null unless all should be full; it becomes 1 if one is not
  Key* pools;    // `capacity` keys for each block; null if they lie in shared memory
  u32 k, capacity;

  __device__ Key load(u32 query, u32 place) const {
    const u64 at = u64(query) * k + place;
    return rows[at] == NONE ? Key::none() : Key::of(oriented(distances[at]), rows[at]);
  }
};

// A search fills one of the two.
struct Sink {
  TopK top_k;
  Collector found;
};

// The k smallest keys so far, always sorted. A key's new place is the number of keys below it.
// It takes one offer from each thread in a round, and 2 k + blockDim.x keys of shared memory.
class ShortList {
 public:
  static constexpr bool ONE_OFFER_A_ROUND = true, IS_OPEN = false;
  Key threshold;

  __device__ ShortList(const Sink& sink, u32, Key* shared, Key threshold) : threshold(threshold), memory(shared), k(sink.top_k.k) {
    if (threadIdx.x == 0) offers() = 0;
  }

  __device__ u32 size() const { return count; }
  __device__ Key operator[](u32 place) const { return memory[front + place]; }

  __device__ bool offer(Key key) {
    if (key < threshold) offered()[atomicAdd(&offers(), 1u)] = key;
    return true;
  }

  __device__ void merge() {
    __syncthreads();
    const u32 fresh = offers();
    if (fresh == 0) return;
    const Key* kept = memory + front;
    front = k - front;
    for (u32 i = threadIdx.x; i < count + fresh; i += blockDim.x) {
      const Key key = i < count ? kept[i] : offered()[i - count];
      u32 place = i < count ? i : count_below(kept, key);
#pragma unroll 8
      for (u32 j = 0; j < fresh; j++) place += offered()[j] < key;
      if (place < k) memory[front + place] = key;
    }
    __syncthreads();
    if (threadIdx.x == 0) offers() = 0;
    count = min(k, count + fresh);
    if (count == k) threshold = memory[front + k - 1];
  }

  __device__ void finish() {}

 private:
  Key* memory;
  u32 k, count = 0;
  u32 front = 0;  // where the current one of two lists starts: 0 or k

  __device__ static u32& offers() {
    __shared__ u32 offers;
    return offers;
  }

  __device__ Key* offered() const { return memory + 2 * k; }

  __device__ u32 count_below(const Key* kept, Key key) const {
    u32 begin = 0, end = count;
    while (begin < end) {
      const u32 middle = (begin + end) / 2;
      if (kept[middle] < key) begin = middle + 1;
      else end = middle;
    }
    return begin;
  }
};

// A pool of keys in no order. When it fills up, a sample picks a key that at least k are below, and the
// rest are dropped. So a key costs a few steps however large k is. The capacity is a power of two, with
// room for k keys and a round of offers, and k is at least SAMPLES.
class LongList {
 public:
  static constexpr bool ONE_OFFER_A_ROUND = false, IS_OPEN = false;
  Key threshold;

  __device__ LongList(const Sink& sink, u32, Key* shared, Key threshold)
      : threshold(threshold),
        keys(sink.top_k.pools ? sink.top_k.pools + u64(blockIdx.x) * sink.top_k.capacity : shared),
        k(sink.top_k.k),
        capacity(sink.top_k.capacity) {
    if (threadIdx.x == 0) offers() = 0;
  }

  __device__ u32 size() const { return count; }
  __device__ Key operator[](u32 place) const { return keys[place]; }

  __device__ bool offer(Key key) {
    if (!(key < threshold)) return true;
    const u32 at = atomicAdd(&offers(), 1u);
    if (at < capacity) keys[at] = key;
    return at < capacity;
  }

  // A quarter more than k keys give the first threshold. After that, thinning waits for a nearly full pool.
  __device__ void merge() {
    __syncthreads();
    const u32 held = min(offers(), capacity), most = capacity - blockDim.x;
    if (held > (is_thinned ? most : min(most, k + k / 4))) thin(held, most);
  }

  __device__ void finish() {
    __syncthreads();
    cut_to_k(offers());
  }

 private:
  static constexpr u32 SAMPLES = 128;

  Key* keys;
  u32 k, capacity;
  u32 count = 0;  // This many keys are in order, after `finish`.
  bool is_thinned = false;

  __device__ static u32& offers() {
    __shared__ u32 offers;
    return offers;
  }

  // Leaves from k to `most` of the keys. An unlucky sample costs a sort.
  __device__ void thin(u32 held, u32 most) {
    is_thinned = true;
    const Key pivot = sampled_pivot(held);
    u32 below = 0;
    for (u32 i = threadIdx.x; i < held; i += blockDim.x) below += keys[i] < pivot;
    below = block_prefix_sum(below).total;
    if (below < k || below > most) return cut_to_k(held);

    threshold = pivot;
    if (threadIdx.x == 0) offers() = 0;
    // A key moves only to a place that has been read.
    for (u32 i = threadIdx.x; i - threadIdx.x < held; i += blockDim.x) {
      const Key key = i < held ? keys[i] : Key::none();
      __syncthreads();
      if (key < pivot) keys[atomicAdd(&offers(), 1u)] = key;
    }
  }

  // The sampled key that should have k below it, and two standard deviations more.
  __device__ Key sampled_pivot(u32 held) const {
    __shared__ Key sample[SAMPLES], pivot;
    for (u32 n = threadIdx.x; n < SAMPLES; n += blockDim.x) sample[n] = keys[n * held / SAMPLES];
    __syncthreads();
    const u32 wanted = min(SAMPLES * k / held + SAMPLES / 11, SAMPLES - 1);
    for (u32 n = threadIdx.x; n < SAMPLES; n += blockDim.x) {
      u32 below = 0;
#pragma unroll 8
      for (u32 other = 0; other < SAMPLES; other++) below += sample[other] < sample[n];
      if (below == wanted) pivot = sample[n];
    }
    __syncthreads();
    return pivot;
  }

  __device__ void cut_to_k(u32 held) {
    const u32 padded = held <= 1 ? 1 : 1u << (32 - __clz(held - 1));
    for (u32 i = held + threadIdx.x; i < padded; i += blockDim.x) keys[i] = Key::none();
    __syncthreads();
    sort(padded);
    __syncthreads();
    count = min(k, held);
    if (threadIdx.x == 0) offers() = count;
    if (count == k) threshold = keys[k - 1];
  }

  // Batcher's bitonic sort. A step with a stride of up to a warp stays within one warp's keys.
  __device__ void sort(u32 length) const {
    for (u32 size = 2; size <= length; size *= 2) {
      for (u32 stride = size / 2; stride > 0; stride /= 2) {
        if (size > 2 * WARP && stride >= WARP) __syncthreads();
        else __syncwarp();
#pragma unroll 2
        for (u32 pair = threadIdx.x; pair < length / 2; pair += blockDim.x) {
          const u32 low = 2 * pair - (pair & (stride - 1));
          const Key a = keys[low], b = keys[low + stride];
          if ((b < a) == !(low & size)) keys[low] = b, keys[low + stride] = a;
        }
      }
    }
  }
};

// Every key below a fixed threshold, handed straight to the collector. No shared memory.
class OpenList {
 public:
  static constexpr bool ONE_OFFER_A_ROUND = false, IS_OPEN = true;
  const Key threshold;

  __device__ OpenList(const Sink& sink, u32 query, Key*, Key threshold) : threshold(threshold), found(sink.found), query(query) {}

  __device__ u32 size() const { return 0; }
  __device__ Key operator[](u32) const { return Key::none(); }

  __device__ bool offer(Key key) {
    found.add(query, key < threshold ? key : Key::none());
    return true;
  }

  __device__ void merge() {}
  __device__ void finish() {}

 private:
  const Collector& found;
  const u32 query;
};

// Fills a list in rounds. While any lane of a warp `has_more()`, all its lanes call `next()` for a key
// each. All threads of the block must call. It begins and ends with a barrier.
template <class HasMore, class Next> __device__ __forceinline__ void drain(List& list, HasMore has_more, Next next) {
  Key waiting = Key::none();
  const auto any_waits = [&] { return !List::ONE_OFFER_A_ROUND && __any_sync(ALL_LANES, waiting < list.threshold); };
  while (__syncthreads_or(has_more() || waiting < list.threshold)) {
    do {
      if (!any_waits()) {
        if (!__any_sync(ALL_LANES, has_more())) break;
        waiting = next();
      }
      if (list.offer(waiting)) waiting = Key::none();
    } while (!List::ONE_OFFER_A_ROUND && !any_waits());
    list.merge();
  }
}

// Offers `key_at(i)` for i below `count`. All threads of the block must call.
template <class KeyAt> __device__ __forceinline__ void offer_all(List& list, u32 count, KeyAt key_at) {
  u32 next = threadIdx.x;
  const auto take = [&] {
    const Key key = next < count ? key_at(next) : Key::none();
    next += blockDim.x;
    return key;
  };
  drain(list, [&] { return next < count; }, take);
}

// Writes a list to its query's places, as the result or to be carried on. An open list has none.
__device__ inline void store(const TopK& top_k, u32 query, const List& list, bool is_result = true) {
  if (!top_k.rows) return;
  for (u32 place = threadIdx.x; place < top_k.k; place += blockDim.x) {
    const Key key = place < list.size() ? list[place] : Key::none();
    top_k.rows[u64(query) * top_k.k + place] = key.row;
    top_k.distances[u64(query) * top_k.k + place] = key.distance();
  }
  if (threadIdx.x != 0) return;
  if (top_k.any_short) top_k.lengths[query + 1] = (query + 1) * top_k.k;
  else top_k.lengths[query] = list.size();
  if (top_k.any_short && is_result && list.size() < top_k.k) *top_k.any_short = 1;
}

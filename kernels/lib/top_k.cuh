// The k smallest keys that a block has seen, sorted, in shared memory.
//
// Work goes in rounds: each thread may `offer` one key, then all `merge`. Keys are distinct, so a
// key's new place is the number of keys below it, and no sort is needed. The result does not depend
// on the order of the offers. A barrier must come between a `merge` and the next `offer`.
#pragma once
#include "lib/ranking.cuh"

class TopK {
 public:
  // Only keys below this one can still enter.
  Key limit;

  // `memory` holds 2 k + blockDim.x + 1 keys. A barrier must come before the first offer.
  __device__ TopK(Key* memory, u32 k, Key limit) : limit(limit), memory(memory), k(k) {
    if (threadIdx.x == 0) *offers() = 0;
  }

  __device__ u32 size() const { return count; }
  __device__ Key operator[](u32 place) const { return memory[front + place]; }

  __device__ void offer(Key key) {
    if (key < limit) offered()[atomicAdd(offers(), 1u)] = key;
  }

  __device__ void merge() {
    __syncthreads();
    const u32 fresh = *offers();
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
    if (threadIdx.x == 0) *offers() = 0;
    count = min(k, count + fresh);
    if (count == k) limit = memory[front + k - 1];
  }

 private:
  Key* memory;
  u32 k, count = 0;
  u32 front = 0;  // where the current one of two lists starts: 0 or k

  __device__ u32* offers() const { return &memory[2 * k].row; }
  __device__ Key* offered() const { return memory + 2 * k + 1; }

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

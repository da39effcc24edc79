// What every kernel needs: NVRTC has no standard headers. Every prelude defines WARP, and NONE,
// which marks an absent index.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;

constexpr u32 ALL_LANES = 0xffffffffu;

__device__ inline u32 lane_id() { return threadIdx.x % WARP; }
__device__ inline u32 warp_id() { return threadIdx.x / WARP; }
__device__ inline u32 lanes_below() { return (1u << lane_id()) - 1; }
__device__ inline u64 thread_id() { return u64(blockIdx.x) * blockDim.x + threadIdx.x; }
__device__ inline u64 thread_count() { return u64(gridDim.x) * blockDim.x; }

// A launch over `count` items may have fewer threads than items, so each thread takes several.
#define FOR_EACH(i, count) for (u64 i = thread_id(); i < (count); i += thread_count())

// The first position in [begin, end) whose key is not below `key`, or `end`. Keys are sorted.
__device__ inline u32 lower_bound(const u32* keys, u32 begin, u32 end, u32 key) {
  while (begin < end) {
    const u32 middle = begin + (end - begin) / 2;
    if (keys[middle] < key) begin = middle + 1;
    else end = middle;
  }
  return begin;
}

// The position of `key` among the sorted keys in [begin, end), or NONE.
__device__ inline u32 find_sorted(const u32* keys, u32 begin, u32 end, u32 key) {
  const u32 at = lower_bound(keys, begin, end, key);
  return at < end && keys[at] == key ? at : NONE;
}

// The segment s with offsets[s] <= item < offsets[s + 1], of `count` segments. One must hold it.
__device__ inline u32 segment_of(const u32* offsets, u32 count, u32 item) {
  return lower_bound(offsets, 1, count, item + 1) - 1;
}

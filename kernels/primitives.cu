// Prefix sums and a stable radix sort of 32-bit keys: what conversions and indexes are built from.
#include "lib/scan.cuh"

// ---- Exclusive prefix sum, in place ----
// Block b owns the `span` items from b * span on. `sum_spans` totals each span; `scan_spans` adds
// up the totals before its own span, then walks it. The sum of all items must fit 32 bits.

extern "C" __global__ void sum_spans(const u32* items, u32 count, u32 span, u32* totals) {
  const u64 end = min(u64(count), u64(blockIdx.x + 1) * span);
  u32 sum = 0;
  for (u64 i = u64(blockIdx.x) * span + threadIdx.x; i < end; i += blockDim.x) sum += items[i];
  sum = block_prefix_sum(sum).total;
  if (threadIdx.x == 0) totals[blockIdx.x] = sum;
}

extern "C" __global__ void scan_spans(u32* items, u32 count, u32 span, const u32* totals) {
  constexpr u32 EACH = 4;
  u32 carry = 0;
  for (u32 block = threadIdx.x; block < blockIdx.x; block += blockDim.x) carry += totals[block];
  carry = block_prefix_sum(carry).total;

  const u64 end = min(u64(count), u64(blockIdx.x + 1) * span);
  for (u64 base = u64(blockIdx.x) * span; base < end; base += EACH * blockDim.x) {
    const u64 first = base + EACH * threadIdx.x;
    u32 own[EACH], sum = 0;
#pragma unroll
    for (u32 i = 0; i < EACH; i++) sum += own[i] = first + i < end ? items[first + i] : 0;
    const Prefix<u32> prefix = block_prefix_sum(sum);
    u32 before = carry + prefix.before;
#pragma unroll
    for (u32 i = 0; i < EACH; i++) {
      if (first + i < end) items[first + i] = before;
      before += own[i];
    }
    carry += prefix.total;
  }
}

// ---- One pass of the radix sort, on the DIGIT_BITS bits from `shift` up ----
// Warp w owns the `span` keys from w * span on, and DIGITS counters in shared memory. `count_digits`
// fills starts[digit][warp]; after a prefix sum, that is where the warp puts its first such key.
// Blocks have BLOCK threads.

constexpr u32 DIGITS = 1 << DIGIT_BITS, WARPS = BLOCK / WARP;

struct SortPass {
  const u32* keys;
  u32 count, span, shift;

  __device__ u32 digit(u32 key) const { return key >> shift & (DIGITS - 1); }
  __device__ u64 begin() const { return thread_id() / WARP * span; }
  __device__ u64 end() const { return min(u64(count), begin() + span); }
  __device__ u64 slot(u32 digit) const { return (digit * thread_count() + thread_id()) / WARP; }
};

extern "C" __global__ void count_digits(const u32* keys, u32 count, u32 span, u32 shift, u32* starts) {
  __shared__ u32 counters[WARPS][DIGITS];
  const SortPass pass{keys, count, span, shift};
  u32* own = counters[warp_id()];
  for (u32 digit = lane_id(); digit < DIGITS; digit += WARP) own[digit] = 0;
  __syncwarp();
#pragma unroll 4
  for (u64 i = pass.begin() + lane_id(); i < pass.end(); i += WARP) atomicAdd(&own[pass.digit(keys[i])], 1u);
  __syncwarp();
  for (u32 digit = lane_id(); digit < DIGITS; digit += WARP) starts[pass.slot(digit)] = own[digit];
}

// A null `order` stands for 0, 1, 2, ...
extern "C" __global__ void place_digits(const u32* keys, u32 count, u32 span, u32 shift, const u32* starts,
                                        const u32* order, u32* keys_out, u32* order_out) {
  constexpr u32 AHEAD = 4;
  __shared__ u32 counters[WARPS][DIGITS];
  const SortPass pass{keys, count, span, shift};
  u32* own = counters[warp_id()];
  for (u32 digit = lane_id(); digit < DIGITS; digit += WARP) own[digit] = starts[pass.slot(digit)];
  __syncwarp();

  for (u64 base = pass.begin(); base < pass.end(); base += AHEAD * WARP) {
    u32 key[AHEAD], origin[AHEAD];
#pragma unroll
    for (u32 step = 0; step < AHEAD; step++) {
      const u64 i = base + step * WARP + lane_id();
      key[step] = i < pass.end() ? keys[i] : 0;
      origin[step] = i >= pass.end() ? NONE : order ? order[i] : u32(i);
    }
#pragma unroll
    for (u32 step = 0; step < AHEAD; step++) {
      const bool live = origin[step] != NONE;
      const u32 digit = pass.digit(key[step]);
      const u32 peers = __match_any_sync(ALL_LANES, live ? digit : NONE);
      const u32 rank = __popc(peers & lanes_below()), at = own[digit] + rank;
      __syncwarp();
      if (live) {
        keys_out[at] = key[step];
        order_out[at] = origin[step];
        if (rank == 0) own[digit] += __popc(peers);
      }
      __syncwarp();
    }
  }
}

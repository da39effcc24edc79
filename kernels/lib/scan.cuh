// Reductions and prefix sums over a warp, then over a block. All threads of either must call.
#pragma once
#include "lib/base.cuh"

// Combines the values of each `width` neighboring lanes, and gives all of them the result.
template <u32 width = WARP, class T, class Combine> __device__ inline T warp_reduce(T value, Combine combine) {
#pragma unroll
  for (u32 step = width / 2; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(ALL_LANES, value, step));
  return value;
}

template <class T> __device__ inline T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <class T> __device__ inline T warp_min(T value) {
  return warp_reduce(value, [](T a, T b) { return min(a, b); });
}

// From Ampere on, one instruction reduces 32-bit integers. The result is the same.
#if __CUDA_ARCH__ >= 800
__device__ inline i32 warp_sum(i32 value) { return __reduce_add_sync(ALL_LANES, value); }
__device__ inline u32 warp_min(u32 value) { return __reduce_min_sync(ALL_LANES, value); }
#endif

// The sum of the values of this lane and those below it.
template <class T> __device__ inline T warp_inclusive_sum(T value) {
#pragma unroll
  for (u32 step = 1; step < WARP; step *= 2) {
    const T below = __shfl_up_sync(ALL_LANES, value, step);
    if (lane_id() >= step) value += below;
  }
  return value;
}

template <class T> struct Prefix {
  T before;  // the sum over the threads below this one
  T total;   // the sum over the block
};

// Holds two barriers, so it may be called again at once.
template <class T> __device__ inline Prefix<T> block_prefix_sum(T value) {
  __shared__ T warp_totals[WARP];
  const T through = warp_inclusive_sum(value);
  if (lane_id() == WARP - 1) warp_totals[warp_id()] = through;
  __syncthreads();
  const T own = lane_id() < blockDim.x / WARP ? warp_totals[lane_id()] : T(0);
  __syncthreads();
  const T warps_through = warp_inclusive_sum(own);
  const T warps_before = __shfl_sync(ALL_LANES, warps_through - own, warp_id());
  return {warps_before + through - value, __shfl_sync(ALL_LANES, warps_through, WARP - 1)};
}

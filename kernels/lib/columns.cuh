// Sums over the columns of blocks: matrices of `Value`s that are stored by rows, and whose width is a power of two up to
// WIDEST_BLOCK. A thread takes cells that lie a grid apart, so it has one column. Every sum has a fixed order.
#pragma once
#include "lib/complex.cuh"

typedef Complex<double> Wide;

__device__ inline double widened(double x) { return x; }
template <class R> __device__ inline Wide widened(Complex<R> z) { return {z.re, z.im}; }

// What values are added in.
typedef decltype(widened(Value())) Sum;

template <class R> __device__ inline void assign(R& x, Wide z) { x = z.re; }
template <class R> __device__ inline void assign(Complex<R>& x, Wide z) { x = {R(z.re), R(z.im)}; }

__device__ inline Value narrowed(Wide z) {
  Value x;
  assign(x, z);
  return x;
}

__device__ inline Sum inner(Value x, Value y) { return conjugate(widened(x)) * widened(y); }

struct Blocks {
  Value* at[MOST_BLOCKS];
};

// Room for a sum of each column, for each of MOST_SUMS sums and each block of threads. The count starts at 0.
struct Reduction {
  Wide* parts;
  u32* finished_blocks;
};

// Gives the first `width` threads the sums of their columns over the block of threads. All must call.
__device__ inline Sum block_column_sum(Sum sum, u32 width) {
  __shared__ Sum of_warps[WARP][WIDEST_BLOCK];
  for (u32 step = WARP / 2; step >= width; step /= 2) sum = sum + shuffle(sum, lane_id() ^ step);
  __syncthreads();
  if (lane_id() < width) of_warps[warp_id()][lane_id()] = sum;
  __syncthreads();
  if (threadIdx.x < width) {
    for (u32 warp = 1; warp < blockDim.x / WARP; warp++) sum = sum + of_warps[warp][threadIdx.x];
  }
  return sum;
}

// Adds the first `count` sums of all threads of the grid, by columns. All must call. It is true for the first `width`
// threads of the last block to finish, which then have the totals.
template <u32 N> __device__ inline bool grid_column_sums(Sum (&sums)[N], u32 count, u32 width, Reduction room) {
  static_assert(N <= MOST_SUMS, "there is room for each sum");
  __shared__ bool is_last;
  const u32 cells = gridDim.x * width;
#pragma unroll
  for (u32 n = 0; n < N; n++) {
    if (n >= count) break;
    const Sum part = block_column_sum(sums[n], width);
    if (threadIdx.x < width) room.parts[n * cells + blockIdx.x * width + threadIdx.x] = part;
  }
  __threadfence();
  __syncthreads();
  // The count wraps to 0 for the next launch.
  if (threadIdx.x == 0) is_last = atomicInc(room.finished_blocks, gridDim.x - 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return false;
#pragma unroll
  for (u32 n = 0; n < N; n++) {
    if (n >= count) break;
    Sum total = 0;
    for (u32 at = threadIdx.x; at < cells; at += blockDim.x) {
      const Wide* place = room.parts + n * cells + at;
      Sum part;
      assign(part, {__ldcg(&place->re), __ldcg(&place->im)});
      total = total + part;
    }
    sums[n] = block_column_sum(total, width);
  }
  return threadIdx.x < width;
}

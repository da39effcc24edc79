// A step of the Arnoldi process that reads the basis V only twice. Modified Gram-Schmidt finds the shares
// (I + L)^-1 V^H w, where L is the part of V^H V below the diagonal. That part is tiny, so I - L stands for the inverse.
//
// All blocks have `cells` cells, and a launch takes `count` of them, from 1 to MOST_BLOCKS. An array of numbers has one
// for each column of each block. Shared memory is that of `grid_column_sums`.
#include "lib/columns.cuh"

// The products of some blocks of the basis with `next`, and with its `last` block.
extern "C" __global__ void __launch_bounds__(REDUCTION_BLOCK)
    project(Blocks basis, u32 count, const Value* last, const Value* next, u64 cells, u32 width, Wide* products,
            Wide* overlaps, Reduction room) {
  Sum sums[2 * MOST_BLOCKS];
  for (Sum& sum : sums) sum = 0;
  FOR_EACH(i, cells) {
    const Value own = next[i], newest = last[i];
    Value known[MOST_BLOCKS];
#pragma unroll
    for (u32 n = 0; n < MOST_BLOCKS; n++) known[n] = n < count ? load_once(basis.at[n] + i) : Value(0);
#pragma unroll
    for (u32 n = 0; n < MOST_BLOCKS; n++) {
      sums[2 * n] = sums[2 * n] + inner(known[n], own);
      sums[2 * n + 1] = sums[2 * n + 1] + inner(newest, known[n]);
    }
  }
  if (!grid_column_sums(sums, 2 * count, width, room)) return;
#pragma unroll
  for (u32 n = 0; n < MOST_BLOCKS; n++) {
    if (n >= count) break;
    products[n * width + threadIdx.x] = sums[2 * n];
    overlaps[n * width + threadIdx.x] = sums[2 * n + 1];
  }
}

// The shares of a step. `numbers` is laid out as `Hessenberg` of src/backend/arnoldi.rs says, and a step's own numbers are
// its row of L.
extern "C" __global__ void find_shares(const Wide* products, u64 step, u32 width, Wide* numbers) {
  FOR_EACH(i, (step + 1) * width) {
    const u64 row = i / width, column = i % width;
    const Wide* overlaps = numbers + (row * (row + 2) + row + 2) * width;
    Wide share = products[i];
    for (u64 at = column; at < row * width; at += width) share = share - overlaps[at] * products[at];
    numbers[step * (step + 2) * width + i] = share;
  }
}

// Subtracts some blocks times their weights. Any `norms` get those of the result.
extern "C" __global__ void __launch_bounds__(REDUCTION_BLOCK)
    subtract(Blocks basis, u32 count, const Wide* weights, Value* target, u64 cells, u32 width, Wide* norms,
             Reduction room) {
  Value factors[MOST_BLOCKS];
#pragma unroll
  for (u32 n = 0; n < MOST_BLOCKS; n++) factors[n] = narrowed(n < count ? weights[n * width + threadIdx.x % width] : 0);
  Sum square[1] = {0};
  FOR_EACH(i, cells) {
    Value rest = target[i], known[MOST_BLOCKS];
#pragma unroll
    for (u32 n = 0; n < MOST_BLOCKS; n++) known[n] = factors[n] != Value(0) ? load_once(basis.at[n] + i) : Value(0);
#pragma unroll
    for (u32 n = 0; n < MOST_BLOCKS; n++) rest = rest - factors[n] * known[n];
    target[i] = rest;
    square[0] = square[0] + inner(rest, rest);
  }
  if (norms && grid_column_sums(square, 1, width, room)) norms[threadIdx.x] = sqrt(real_part(square[0]));
}

extern "C" __global__ void normalize(Value* block, u64 cells, u32 width, const Wide* norms) {
  const double norm = norms[threadIdx.x % width].re;
  const Value scale = narrowed(norm > 0 ? 1 / norm : 0);
  FOR_EACH(i, cells) block[i] = scale * block[i];
}

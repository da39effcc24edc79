// Moves values of the type `Value`, which the prelude defines. One thread takes one item.
#include "lib/strided.cuh"

// A position that is out of range gives 0.
extern "C" __global__ void gather(const Value* values, u64 length, const u32* positions, u32 count, Value* out) {
  FOR_EACH(i, count) out[i] = positions[i] < length ? values[positions[i]] : Value(0);
}

// out[r] = the sum of run r, from left to right as on the CPU. No run is empty.
extern "C" __global__ void sum_runs(const Value* values, const u32* starts, u32 runs, Value* out) {
  FOR_EACH(r, runs) {
    Value sum = values[starts[r]];
    for (u32 i = starts[r] + 1; i < starts[r + 1]; i++) sum = sum + values[i];
    out[r] = sum;
  }
}

// The coordinates are distinct. Those outside the matrix are passed over.
extern "C" __global__ void scatter(const u32* rows, const u32* cols, const Value* values, u32 count,
                                   Strided<Value> out) {
  FOR_EACH(i, count) {
    if (rows[i] < out.rows && cols[i] < out.cols) out(rows[i], cols[i]) = values[i];
  }
}

// Copies between matrices of one shape. A block of 256 threads takes a square of 32 x 32 cells
// through shared memory, so that both sides move along their own shorter stride.
extern "C" __global__ void copy_matrix(Strided<const Value> from, Strided<Value> to) {
  __shared__ Value square[WARP][WARP + 1];
  const u64 across = (to.cols + WARP - 1) / WARP, squares = across * ((to.rows + WARP - 1) / WARP);
  for (u64 s = blockIdx.x; s < squares; s += gridDim.x) {
    const u32 top = s / across * WARP, left = s % across * WARP;
    const auto visit = [&](bool along_rows, auto move) {
      for (u32 line = warp_id(); line < WARP; line += blockDim.x / WARP) {
        const u32 r = along_rows ? line : lane_id(), c = along_rows ? lane_id() : line;
        if (top + r < to.rows && left + c < to.cols) move(r, c);
      }
      __syncthreads();
    };
    visit(from.rows_are_compact(), [&](u32 r, u32 c) { square[r][c] = from(top + r, left + c); });
    visit(to.rows_are_compact(), [&](u32 r, u32 c) { to(top + r, left + c) = square[r][c]; });
  }
}

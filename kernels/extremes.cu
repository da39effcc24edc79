// The smallest and the largest of real values, of the prelude's type `Value`. Counts are the arrays' own. No shared memory.
#include "lib/scan.cuh"
#include "lib/sparse.cuh"

// The larger value, or else the smaller. It is NaN if either is.
__device__ inline Value extreme(Value a, Value b, u32 is_largest) { return (is_largest ? b > a : b < a) || b != b ? b : a; }

// A thread takes a pair.
extern "C" __global__ void pair_extremes(const Value* a, const Value* b, u32 count, u32 is_largest, Value* out) {
  FOR_EACH(i, count) out[i] = extreme(a[i], b[i], is_largest);
}

// A warp takes a row, whose empty cells count as 0. The matrix has a column.
extern "C" __global__ void row_extremes(Compressed<Value> matrix, u32 is_largest, Value* out) {
  for (u64 r = thread_id() / WARP; r < matrix.pattern.rows; r += thread_count() / WARP) {
    const SparseRow<Value> row = matrix.row(r);
    Value best = row.length < matrix.pattern.cols ? 0 : row.values[0];
    for (u32 i = lane_id(); i < row.length; i += WARP) best = extreme(best, row.values[i], is_largest);
    best = warp_reduce(best, [&](Value a, Value b) { return extreme(a, b, is_largest); });
    if (lane_id() == 0) out[r] = best;
  }
}

// The halves of a key that rises as the value falls. NaN comes last, and the two zeros are equal. A thread takes a value.
extern "C" __global__ void falling_keys(const Value* values, u32 count, u32* low, u32* high) {
  FOR_EACH(i, count) {
    const double value = values[i] == 0 ? 0.0 : values[i];
    const u64 bits = __double_as_longlong(value), key = value != value ? ~0ull : value < 0 ? bits : ~bits ^ 1ull << 63;
    low[i] = u32(key);
    high[i] = key >> 32;
  }
}

// Raises each column's key to `dominance` of src/backend/extremes.rs. A thread takes every `stride`-th cell of a column.
extern "C" __global__ void column_dominance(const Value* cells, u64 rows, u32 cols, u64 stride, u64* keys) {
  FOR_EACH(i, stride * cols) {
    u64 best = 0;
    for (u64 row = i / cols; row < rows; row += stride) {
      const Value cell = cells[row * cols + i % cols];
      best = max(best, u64(__float_as_uint(fabsf(cell))) << 32 | ~u32(row) << 1 | u32(cell < 0));
    }
    atomicMax(keys + i % cols, best);
  }
}

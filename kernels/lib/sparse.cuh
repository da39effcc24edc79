// Views of canonical compressed storage: within a row, columns are in range and strictly rise.
#pragma once
#include "lib/base.cuh"

struct Pattern {
  const u32* offsets;
  const u32* indices;
  u32 rows, cols;

  __device__ bool contains(u32 row, u32 col) const {
    return find_sorted(indices, offsets[row], offsets[row + 1], col) != NONE;
  }
};

template <class T> struct SparseRow {
  const u32* indices;
  const T* values;
  u32 length;

  // The position of a column's entry, or NONE.
  __device__ u32 find(u32 column) const { return find_sorted(indices, 0, length, column); }
  __device__ T value_or_zero(u32 position) const { return position == NONE ? T(0) : values[position]; }
};

template <class T> struct Compressed {
  Pattern pattern;
  const T* values;

  __device__ SparseRow<T> row(u32 r) const {
    const u32 begin = pattern.offsets[r];
    return {pattern.indices + begin, values + begin, pattern.offsets[r + 1] - begin};
  }
};

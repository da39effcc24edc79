// A view of a dense matrix.
#pragma once
#include "lib/base.cuh"

template <class T> struct Strided {
  T* cells;
  u64 row_stride, col_stride;
  u32 rows, cols;

  __device__ T& operator()(u32 row, u32 col) const { return cells[row * row_stride + col * col_stride]; }
  // Whether the cells of a row lie closer together than those of a column.
  __device__ bool rows_are_compact() const { return col_stride <= row_stride; }
};

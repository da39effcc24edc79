// The sum, or the L1, L2 or largest-magnitude norm, of each row of a canonical matrix of `Value`s, in double.
// One warp takes one row; no shared memory. Blocks are whole warps.
// A `norm` is L1_NORM or MAX_NORM of the prelude, or else stands for L2.
#include "lib/scan.cuh"
#include "lib/sparse.cuh"

template <class R> __device__ inline double magnitude(R x) { return fabs(double(x)); }
template <class R> __device__ inline double magnitude(Complex<R> z) { return hypot(double(z.re), double(z.im)); }

template <class R> __device__ inline R over(R x, double norm) { return R(x / norm); }
template <class R> __device__ inline Complex<R> over(Complex<R> z, double norm) {
  return {over(z.re, norm), over(z.im, norm)};
}

// NaN if any value is. Squares are taken of ratios to the largest magnitude, so they cannot overflow.
__device__ inline double norm_of(SparseRow<Value> row, u32 norm) {
  const auto larger = [](double a, double b) { return b > a || b != b ? b : a; };
  double largest = 0, sum = 0;
  for (u32 i = lane_id(); i < row.length; i += WARP) largest = larger(largest, magnitude(row.values[i]));
  largest = warp_reduce(largest, larger);
  if (norm == MAX_NORM || largest == 0 || !isfinite(largest)) return largest;

  for (u32 i = lane_id(); i < row.length; i += WARP) {
    const double size = magnitude(row.values[i]), ratio = size / largest;
    sum += norm == L1_NORM ? size : ratio * ratio;
  }
  sum = warp_sum(sum);
  return norm == L1_NORM ? sum : largest * sqrt(sum);
}

// The sum of every `step`-th number from `first` on, of which there are `count`. All lanes must call.
__device__ inline Magnitude sum_of(const Magnitude* first, u32 count, u32 step) {
  double sum = 0;
  for (u32 i = lane_id(); i < count; i += WARP) sum += first[u64(i) * step];
  return warp_sum(sum);
}

#define FOR_EACH_ROW(r, matrix) \
  for (u64 r = thread_id() / WARP; r < matrix.pattern.rows; r += thread_count() / WARP)

extern "C" __global__ void row_norms(Compressed<Value> matrix, u32 norm, Magnitude* norms) {
  FOR_EACH_ROW(r, matrix) {
    const double size = norm_of(matrix.row(r), norm);
    if (lane_id() == 0) norms[r] = size;
  }
}

// The real and the imaginary parts of complex values are summed apart.
extern "C" __global__ void row_sums(Compressed<Value> matrix, Value* out) {
  Magnitude* const sums = reinterpret_cast<Magnitude*>(out);
  constexpr u32 PARTS = sizeof(Value) / sizeof(Magnitude);
  FOR_EACH_ROW(r, matrix) {
    const SparseRow<Value> row = matrix.row(r);
    for (u32 part = 0; part < PARTS; part++) {
      const Magnitude sum = sum_of(reinterpret_cast<const Magnitude*>(row.values) + part, row.length, PARTS);
      if (lane_id() == 0) sums[r * PARTS + part] = sum;
    }
  }
}

// `out` gets each value over its row's norm, unless that is 0.
extern "C" __global__ void normalize_rows(Compressed<Value> matrix, u32 norm, Value* out) {
  FOR_EACH_ROW(r, matrix) {
    const double size = norm_of(matrix.row(r), norm);
    for (u32 at = matrix.pattern.offsets[r] + lane_id(); at < matrix.pattern.offsets[r + 1]; at += WARP) {
      out[at] = size == 0 ? matrix.values[at] : over(matrix.values[at], size);
    }
  }
}

// The statistics of a corpus that its engine is chosen by. All are integers, so every run gives the same.
// Blocks have BLOCK threads.
#include "lib/scan.cuh"
#include "lib/sparse.cuh"

// All fields start at 0.
struct SurveyCounts {
  // Of all rows:
  u64 squared_lengths;
  u32 longest_row, long_rows, empty_rows;
  // Of the sample: rows with a negative value, rows whose values are too large or too small for terms in
  // float, and rows that differ from another sampled row but point the same way.
  u32 signed_rows, extreme_rows, parallel_rows;
  // Item n is how many columns n + 1 sampled rows have.
  u32 columns_by_count[SAMPLED_ROWS];
};

// One row of each of `samples` equal ranges of the rows, at a hashed place that no period lines up with.
// Only its first LONG_ROW entries are looked at.
__device__ inline SparseRow<Value> sampled_row(const Compressed<Value>& corpus, u32 samples, u32 n) {
  const u32 begin = u64(n) * corpus.pattern.rows / samples, end = u64(n + 1) * corpus.pattern.rows / samples;
  SparseRow<Value> row = corpus.row(begin + __umulhi(n * n * 0x9e3779b9u, end - begin));
  row.length = min(row.length, LONG_ROW);
  return row;
}

// Whether two rows differ, but only by an angle whose cosine is too near 1 for float to rank by.
__device__ inline bool are_parallel(SparseRow<Value> a, SparseRow<Value> b) {
  constexpr double LEAST_COSINE = 1 - 1e-4;
  double aa = 0, bb = 0, ab = 0;
  bool differ = false;
  for (u32 i = lane_id(); i < b.length; i += WARP) bb += double(b.values[i]) * b.values[i];
  for (u32 i = lane_id(); i < a.length; i += WARP) {
    const double other = b.value_or_zero(b.find(a.indices[i]));
    aa += double(a.values[i]) * a.values[i];
    ab += a.values[i] * other;
    differ |= a.values[i] != other;
  }
  aa = warp_sum(aa), bb = warp_sum(bb), ab = warp_sum(ab);
  return __any_sync(ALL_LANES, differ || aa != bb) && fabs(ab) > LEAST_COSINE * sqrt(aa * bb);
}

// The grid has a warp for each of the `samples`, at least. If `counts` is given, it counts the sampled
// rows of each column, modulo `fold`. If `owners` is given, it gets one of the columns of each count.
extern "C" __global__ void survey_rows(Compressed<Value> corpus, u32 samples, double largest_value, u32 fold,
                                       u32* counts, u32* owners, SurveyCounts* found) {
  u32 longest = 0, long_rows = 0, empty_rows = 0;
  u64 squared_lengths = 0;
  FOR_EACH(r, corpus.pattern.rows) {
    const u32 length = corpus.row(r).length;
    longest = max(longest, length);
    squared_lengths += u64(length) * length;
    long_rows += length > LONG_ROW;
    empty_rows += length == 0;
  }
  longest = ~warp_min(~longest), long_rows = warp_sum(long_rows), empty_rows = warp_sum(empty_rows);
  squared_lengths = block_prefix_sum(squared_lengths).total;
  if (threadIdx.x == 0) atomicAdd(&found->squared_lengths, squared_lengths);
  if (lane_id() == 0 && longest > __ldcg(&found->longest_row)) atomicMax(&found->longest_row, longest);
  if (lane_id() == 0 && long_rows) atomicAdd(&found->long_rows, long_rows);
  if (lane_id() == 0 && empty_rows) atomicAdd(&found->empty_rows, empty_rows);

  const u32 n = thread_id() / WARP;
  if (n >= samples) return;
  const SparseRow<Value> row = sampled_row(corpus, samples, n);
  bool negative = false;
  double largest = 0;
  for (u32 i = lane_id(); i < row.length; i += WARP) {
    negative |= row.values[i] < 0;
    largest = fmax(largest, fabs(double(row.values[i])));
    if (counts && row.values[i] != 0) atomicAdd(&counts[row.indices[i] % fold], 1u);
    if (owners && row.values[i] != 0) atomicExch(&owners[row.indices[i] % fold], row.indices[i]);
  }
  negative = __any_sync(ALL_LANES, negative);
  largest = warp_reduce(largest, [](double a, double b) { return fmax(a, b); });
  const bool parallel = are_parallel(row, sampled_row(corpus, samples, (n + samples / 2) % samples));
  if (lane_id() != 0) return;
  if (negative) atomicAdd(&found->signed_rows, 1u);
  if (largest > largest_value || (largest > 0 && largest < 1 / largest_value)) atomicAdd(&found->extreme_rows, 1u);
  if (parallel) atomicAdd(&found->parallel_rows, 1u);
}

// Makes the histogram of the counts. A thread takes a column. Shared memory: a block's own histogram.
extern "C" __global__ void tally_counts(const u32* counts, u32 fold, SurveyCounts* found) {
  __shared__ u32 tally[SAMPLED_ROWS];
  for (u32 n = threadIdx.x; n < SAMPLED_ROWS; n += BLOCK) tally[n] = 0;
  __syncthreads();
  FOR_EACH(column, fold) {
    if (counts[column] > 0) atomicAdd(&tally[min(counts[column], SAMPLED_ROWS) - 1], 1u);
  }
  __syncthreads();
  for (u32 n = threadIdx.x; n < SAMPLED_ROWS; n += BLOCK) {
    if (tally[n] > 0) atomicAdd(&found->columns_by_count[n], tally[n]);
  }
}

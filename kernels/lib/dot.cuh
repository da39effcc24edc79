// Products of two rows in a semiring, each by a team of TEAM neighboring lanes.
// The prelude defines TEAM.
#pragma once
#include "lib/scan.cuh"
#include "lib/semiring.cuh"
#include "lib/sparse.cuh"
#include "lib/strided.cuh"

__device__ inline bool leads_team() { return threadIdx.x % TEAM == 0; }

// Adds up `sum = step(sum, n)` for n below `count`. All lanes of the warp must call.
template <class Step> __device__ inline Value team_sum(const Semiring& ring, u32 count, Step step) {
  Value sum = ring.zero;
#pragma unroll 4
  for (u32 n = threadIdx.x % TEAM; n < count; n += TEAM) sum = step(sum, n);
  return warp_reduce<TEAM>(sum, [&](Value a, Value b) { return ring.add(a, b); });
}

// Row `i` of a dense matrix times a sparse row; if `swapped`, the sparse one is the left factor.
__device__ inline Value dense_dot_sparse(const Semiring& ring, const Strided<const Value>& dense, u32 i,
                                         SparseRow<Value> sparse, bool swapped = false) {
  const Value* row = dense.cells + i * dense.row_stride;
  return team_sum(ring, sparse.length, [&](Value sum, u32 n) {
    const Value a = __ldg(&row[__ldg(&sparse.indices[n]) * dense.col_stride]), b = __ldg(&sparse.values[n]);
    return ring.add(sum, swapped ? ring.multiply(b, a) : ring.multiply(a, b));
  });
}

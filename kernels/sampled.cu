// out[n] = row i of A times row j of B, for each entry n = (i, j) of a pattern. A team takes one
// entry at a time. The prelude defines the semiring; the shapes fit, and the pattern has an entry.
#include "lib/dot.cuh"
#include "lib/held_row.cuh"

// Calls `product(i, j)` in each team, and stores what it returns. No shared memory.
template <class Product> __device__ inline void for_each_entry(Pattern pattern, Value* out, Product product) {
  const u32 entries = pattern.offsets[pattern.rows];
  for (u64 first = thread_id() / WARP * (WARP / TEAM); first < entries; first += thread_count() / TEAM) {
    // Teams past the end repeat the last entry, so that the warp stays together.
    const u32 own = first + lane_id() / TEAM, n = min(own, entries - 1);
    const Value sum = product(segment_of(pattern.offsets, pattern.rows, n), pattern.indices[n]);
    if (own == n && leads_team()) out[n] = sum;
  }
}

extern "C" __global__ void dense_by_dense(const Semiring ring, Strided<const Value> a, Strided<const Value> b,
                                          Pattern pattern, Value* out) {
  for_each_entry(pattern, out, [&](u32 i, u32 j) {
    return team_sum(ring, a.cols, [&](Value sum, u32 col) {
      return ring.add(sum, ring.multiply(a(i, col), b(j, col)));
    });
  });
}

// If `swapped`, the sparse matrix is A.
extern "C" __global__ void dense_by_sparse(const Semiring ring, Strided<const Value> dense, Compressed<Value> sparse,
                                           u32 swapped, Pattern pattern, Value* out) {
  for_each_entry(pattern, out, [&](u32 i, u32 j) {
    return dense_dot_sparse(ring, dense, swapped ? j : i, sparse.row(swapped ? i : j), swapped);
  });
}

// A block holds a row of A. Shared memory: what the bucket's way needs.
extern "C" __global__ void sparse_by_sparse(const Semiring ring, Compressed<Value> a, Compressed<Value> b,
                                            Bucket bucket, Pattern pattern, Value* out) {
  extern __shared__ u32 memory[];
  const u32 i = bucket.row(), begin = pattern.offsets[i], partners = pattern.offsets[i + 1] - begin;
  if (bucket.is_idle(partners, TEAM)) return;
  const SparseRow<Value> left = a.row(i);
  const HeldRow held(bucket.way, bucket.size, left.indices, left.length, memory);

  for (u32 n = bucket.first(TEAM); n - lane_id() / TEAM < partners; n += bucket.stride(TEAM)) {
    const SparseRow<Value> right = n < partners ? b.row(pattern.indices[begin + n]) : SparseRow<Value>{};
    const Value sum = team_sum(ring, right.length, [&](Value sum, u32 entry) {
      const u32 at = held.find(right.indices[entry]);
      return at == NONE ? sum : ring.add(sum, ring.multiply(left.values[at], right.values[entry]));
    });
    if (n < partners && leads_team()) out[begin + n] = sum;
  }
}

// The factors and masks of products. The prelude defines the semiring.
#pragma once
#include "lib/semiring.cuh"
#include "lib/sparse.cuh"

// A factor that may be absent: a semiring need not have a 1.
struct alignas(16) OptionalFactor {
  Value value;
  u32 given;

  __device__ Value times(const Semiring& ring, Value x) const { return given ? ring.multiply(value, x) : x; }
};

// cell = alpha * sum + beta * cell. Without a beta, the cell is not read.
__device__ inline void update(const Semiring& ring, const OptionalFactor& alpha, const OptionalFactor& beta, Value sum,
                              Value& cell) {
  const Value product = alpha.times(ring, sum);
  cell = beta.given ? ring.add(beta.times(ring, cell), product) : product;
}

// The nonzeros of `dense`, or if that is null the `count` sorted indices; or all other rows.
struct VectorMask {
  const Value* dense;
  const u32* indices;
  u32 count, complement;

  __device__ bool allows(u32 row) const {
    const bool listed = dense ? dense[row] != Value(0) : find_sorted(indices, 0, count, row) != NONE;
    return listed != bool(complement);
  }
};

// The cells of a pattern, or all others. Without a mask, the pattern's pointers are null.
struct PatternMask {
  Pattern cells;
  u32 complement;

  __device__ bool allows(u32 row, u32 col) const {
    return !cells.offsets || cells.contains(row, col) != bool(complement);
  }
};

// y[i] = alpha * (the sum over j of A[i, j] * x[j]) + beta * y[i], in the prelude's semiring, for a matrix in slices.
// Every sum has a fixed order. x, y and a dense mask fit the matrix, and there is room for each partial sum.
// The prelude defines CONJUGATED, and STEPS_AT_ONCE of tuning.rs. No shared memory.
#include "lib/product_options.cuh"
#include "lib/slices.cuh"

struct VectorOutput {
  OptionalFactor alpha, beta;
  VectorMask mask;
  Value* y;
  u32 is_new;  // whether the rows outside the mask get the semiring's zero

  __device__ void store(const Semiring& ring, u32 row, Value sum) const {
    if (mask.allows(row)) update(ring, alpha, beta, sum, y[row]);
    else if (is_new) y[row] = ring.zero;
  }
};

// A warp takes one slice.
extern "C" __global__ void multiply_slices(const Semiring ring, Slices a, const Value* x, VectorOutput out,
                                           Value* partials) {
  const u32 number = thread_id() / WARP;
  if (number >= a.count) return;
  const Slice slice = a.slices[number];
  const u32 member = lane_id() >> slice.shift;
  const u32 target = member < slice.pieces ? load_once(a.targets + slice.first_piece + member) : NONE;
  const u64 first = u64(slice.first_step) * WARP + lane_id();
  const Value uniform = CODING == UNIFORM ? a.table[0] : Value(0);

  Value sum = ring.zero;
  for (u32 done = 0; done < slice.steps; done += STEPS_AT_ONCE) {
    Column columns[STEPS_AT_ONCE];
    Value values[STEPS_AT_ONCE], factors[STEPS_AT_ONCE];
    u8 codes[STEPS_AT_ONCE];
#pragma unroll
    for (u32 i = 0; i < STEPS_AT_ONCE; i++) {
      const u64 place = first + (done + i) * WARP;
      const bool is_step = done + i < slice.steps;
      columns[i] = is_step ? load_once(a.column_at(place)) : PADDING;
      if (CODING == CODED) codes[i] = is_step ? load_once(a.values + place) : 0;
      values[i] = CODING == PLAIN && is_step ? load_once(a.value_at(place)) : uniform;
    }
#pragma unroll
    for (u32 i = 0; i < STEPS_AT_ONCE; i++) {
      factors[i] = columns[i] != PADDING ? x[u32(base_column(target) + columns[i])] : Value(0);
      if (CODING == CODED) values[i] = a.table[codes[i]];
    }
#pragma unroll
    for (u32 i = 0; i < STEPS_AT_ONCE; i++) {
      if (columns[i] != PADDING) sum = ring.add_product(sum, CONJUGATED ? conjugate(values[i]) : values[i], factors[i]);
    }
  }
  sum = ring.add_lanes(sum, 1, 1 << slice.shift);
  if (target == NONE || lane_id() != member << slice.shift) return;
  if (target & PARTIAL) partials[target - PARTIAL] = sum;
  else out.store(ring, target, sum);
}

// A warp adds up the partial sums of one split row.
extern "C" __global__ void join_partials(const Semiring ring, const SplitRow* rows, u32 count, const Value* partials,
                                         VectorOutput out) {
  if (thread_id() / WARP >= count) return;
  const SplitRow row = rows[thread_id() / WARP];
  Value sum = ring.zero;
  for (u32 n = lane_id(); n < row.count; n += WARP) sum = ring.add(sum, partials[row.first + n]);
  sum = ring.add_lanes(sum, 1, WARP);
  if (lane_id() == 0) out.store(ring, row.row, sum);
}

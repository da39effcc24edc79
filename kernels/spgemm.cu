// C[i, j] = alpha * (the sum over k of A[i, k] * B[k, j]) for sparse A and B, in the prelude's semiring. Every sum has a
// fixed order. The operands are canonical and their shapes fit. No shared memory.
//
//   products_at             computes the cells of a mask, each as the product of a row and a column
//   list_terms, add_runs    expand all terms, which the host sorts by cell, and then compress them
#include "lib/product_options.cuh"

// A team of TEAM lanes takes one of the `count` cells. It looks each entry of the shorter of its row and column up in
// the longer. marks[n] says whether the cell has a term, and one more mark, 0, ends the list.
extern "C" __global__ void products_at(const Semiring ring, OptionalFactor alpha, Compressed<Value> a,
                                       Compressed<Value> b_transposed, Pattern cells, u32 count, Value* out,
                                       u32* marks) {
  if (thread_id() == 0) marks[count] = 0;
  for (u64 first = thread_id() / WARP * (WARP / TEAM); first < count; first += thread_count() / TEAM) {
    const u32 n = first + lane_id() / TEAM;
    SparseRow<Value> left{}, right{};
    if (n < count) left = a.row(segment_of(cells.offsets, cells.rows, n)), right = b_transposed.row(cells.indices[n]);
    const bool is_swapped = right.length < left.length;
    const SparseRow<Value> walked = is_swapped ? right : left, searched = is_swapped ? left : right;

    Value sum = ring.zero;
    bool has_term = false;
    for (u32 own = threadIdx.x % TEAM, other = 0; own < walked.length; own += TEAM) {
      const u32 inner = walked.indices[own];
      other = lower_bound(searched.indices, other, searched.length, inner);
      if (other == searched.length || searched.indices[other] != inner) continue;
      sum = ring.add_product(sum, left.values[is_swapped ? other : own], right.values[is_swapped ? own : other]);
      has_term = true;
    }
    sum = ring.add_lanes(sum, 1, TEAM);
    const u32 team_has_term = __ballot_sync(ALL_LANES, has_term) >> lane_id() & ((1u << TEAM) - 1);
    if (n < count && threadIdx.x % TEAM == 0) out[n] = alpha.times(ring, sum), marks[n] = team_has_term != 0;
  }
}

// The cell and the value of each term. Its mark says whether the mask allows it, and one more mark, 0, ends the list.
struct Terms {
  u32 *rows, *cols, *marks;
  Value* values;
};

// The terms of entry e of A are numbered from starts[e] on, and there are `count` in all. A thread takes one. The mask's
// rows count from `first_row`.
extern "C" __global__ void list_terms(const Semiring ring, Compressed<Value> a, Compressed<Value> b, const u32* starts,
                                      u32 count, PatternMask mask, u32 first_row, Terms out) {
  if (thread_id() == 0) out.marks[count] = 0;
  const u32 entries = a.pattern.offsets[a.pattern.rows];
  FOR_EACH(n, count) {
    const u32 left = segment_of(starts, entries, n), right = b.pattern.offsets[a.pattern.indices[left]] + n - starts[left];
    const u32 row = segment_of(a.pattern.offsets, a.pattern.rows, left), col = b.pattern.indices[right];
    const bool is_allowed = mask.allows(first_row + row, col);
    out.marks[n] = is_allowed;
    if (is_allowed) out.rows[n] = row, out.cols[n] = col, out.values[n] = ring.multiply(a.values[left], b.values[right]);
  }
}

// out[r] = alpha * the sum of run r, from left to right. A thread takes a run.
extern "C" __global__ void add_runs(const Semiring ring, OptionalFactor alpha, const Value* terms, const u32* starts,
                                    u32 runs, Value* out) {
  FOR_EACH(r, runs) {
    Value sum = ring.zero;
    for (u32 n = starts[r]; n < starts[r + 1]; n++) sum = ring.add(sum, terms[n]);
    out[r] = alpha.times(ring, sum);
  }
}

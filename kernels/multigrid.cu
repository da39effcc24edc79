// The steps of algebraic multigrid that are no product, as src/backend/multigrid.rs defines them. The matrix is square
// and canonical, and each array has an item for each of its rows or entries. One thread takes one row or one cell.
// No shared memory.
#include "lib/sparse.cuh"

__device__ inline double magnitude(double x) { return fabs(x); }
template <class R> __device__ inline double magnitude(Complex<R> z) { return hypot(double(z.re), double(z.im)); }

extern "C" __global__ void row_scales(Compressed<Value> a, u64 longest, Value* scales) {
  FOR_EACH(r, a.pattern.rows) {
    const SparseRow<Value> row = a.row(r);
    const Value diagonal = row.value_or_zero(row.find(r));
    double sum = 0;
    for (u32 at = 0; at < row.length && row.length <= longest; at++) sum += magnitude(row.values[at]);
    const bool has_scale = sum > 0 && diagonal != Value(0);
    scales[r] = has_scale ? reciprocal(diagonal) * Value(magnitude(diagonal) / sum) : Value(0);
  }
}

// ---- Strength of connection ----

__device__ inline double strength(Value value, Value one_diagonal, Value other_diagonal) {
  return magnitude(value) * (rsqrt(magnitude(one_diagonal)) * rsqrt(magnitude(other_diagonal)));
}

extern "C" __global__ void find_strongest(Compressed<Value> a, const Value* diagonal, double* strongest) {
  FOR_EACH(r, a.pattern.rows) {
    const SparseRow<Value> row = a.row(r);
    double most = 0;
    for (u32 at = 0; at < row.length; at++) {
      if (row.indices[at] != r) most = fmax(most, strength(row.values[at], diagonal[r], diagonal[row.indices[at]]));
    }
    strongest[r] = most;
  }
}

extern "C" __global__ void move_weak(Compressed<Value> a, const Value* diagonal, const double* strongest, double share,
                                     Value* values) {
  FOR_EACH(r, a.pattern.rows) {
    Value moved = 0;
    u32 own = NONE;
    for (u32 at = a.pattern.offsets[r]; at < a.pattern.offsets[r + 1]; at++) {
      const u32 column = a.pattern.indices[at];
      const Value value = a.values[at];
      const double least = share * fmin(strongest[r], strongest[column]);
      const bool is_weak = column != r && strength(value, diagonal[r], diagonal[column]) < least;
      if (column == r) own = at;
      if (is_weak) moved = moved + value;
      values[at] = is_weak ? Value(0) : value;
    }
    if (own != NONE) values[own] = a.values[own] + moved;
  }
}

// ---- Roots that lie more than two edges apart, by Luby's method ----

// A vertex's key is a distinct priority while it is undecided.
constexpr u32 COVERED = 0, ROOT = NONE;

extern "C" __global__ void first_keys(Pattern graph, u32* keys) {
  FOR_EACH(v, graph.rows) {
    // Each step is a bijection of 31-bit numbers.
    u32 mixed = u32(v) * 0x9e3779b1u & 0x7fffffffu;
    mixed = (mixed ^ mixed >> 15) * 0x2c1b3c6du & 0x7fffffffu;
    const bool has_neighbor = graph.offsets[v + 1] - graph.offsets[v] > u32(graph.contains(v, v));
    keys[v] = has_neighbor ? (mixed ^ mixed >> 13) + 1 : COVERED;
  }
}

__device__ inline u32 largest_around(Pattern graph, const u32* keys, u32 v) {
  u32 largest = keys[v];
  for (u32 at = graph.offsets[v]; at < graph.offsets[v + 1]; at++) largest = max(largest, keys[graph.indices[at]]);
  return largest;
}

extern "C" __global__ void spread_keys(Pattern graph, const u32* keys, u32* largest) {
  FOR_EACH(v, graph.rows) largest[v] = largest_around(graph, keys, v);
}

// `is_open` starts at 0, and becomes 1 if a vertex is still undecided.
extern "C" __global__ void decide_roots(Pattern graph, const u32* largest, u32* keys, u32* is_open) {
  FOR_EACH(v, graph.rows) {
    if (keys[v] == COVERED || keys[v] == ROOT) continue;
    const u32 best = largest_around(graph, largest, v);
    if (best == keys[v]) keys[v] = ROOT;
    else if (best == ROOT) keys[v] = COVERED;
    else *is_open = 1;
  }
}

// ---- Aggregates, which count from 1 here ----

// One more mark, 0, ends the list.
extern "C" __global__ void mark_roots(const u32* keys, u32 vertices, u32* marks) {
  FOR_EACH(v, u64(vertices) + 1) marks[v] = v < vertices && keys[v] == ROOT;
}

extern "C" __global__ void number_roots(const u32* roots, u32 count, u32* aggregates) {
  FOR_EACH(n, count) aggregates[roots[n]] = n + 1;
}

// `near` has the aggregates of the roots and their neighbors.
extern "C" __global__ void join_aggregates(Pattern graph, const u32* near, u32* columns, Value* values) {
  FOR_EACH(v, graph.rows) {
    const u32 aggregate = near[v] != 0 ? near[v] : largest_around(graph, near, v);
    columns[v] = max(aggregate, 1u) - 1;
    values[v] = Value(aggregate != 0);
  }
}

// ---- Smoothing. `product` may be null. ----

extern "C" __global__ void smooth(Value weight, const Value* scales, const Value* b, const Value* product, u64 cells,
                                  u32 width, Value* x) {
  FOR_EACH(i, cells) {
    const Value scale = weight * scales[width == 1 ? i : i / width];
    x[i] = product ? x[i] + scale * (b[i] - product[i]) : scale * b[i];
  }
}

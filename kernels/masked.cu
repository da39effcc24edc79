// C = A x transpose(B) for dense A and C and sparse B, only where a mask allows.
// The prelude defines the semiring, and the predicate `keeps`. Blocks have BLOCK threads. A warp
// tests SPAN cells of a dense mask, or takes LISTED_SPAN entries of a pattern.
#include "lib/dot.cuh"

constexpr u32 WARPS = BLOCK / WARP;

struct Cell {
  u32 row, col;
};

// Either `values` or `pattern` has null pointers; the shape is always that of `values`.
struct Mask {
  Strided<const Value> values;
  Pattern pattern;
  u64 complement;

  // Whether the wanted cells are just the pattern's entries.
  __device__ bool is_listed() const { return pattern.offsets && !complement; }

  // allowed[i] = whether the cell `locate(i)` is wanted.
  template <u32 count, class Locate> __device__ void test(const Parameters& p, bool* allowed, Locate locate) const {
    if (pattern.offsets) {
#pragma unroll
      for (u32 i = 0; i < count; i++) allowed[i] = pattern.contains(locate(i).row, locate(i).col) != bool(complement);
    } else {
#pragma unroll
      for (u32 i = 0; i < count; i++) {
        allowed[i] = keeps<Value>(p, __ldcs(&values(locate(i).row, locate(i).col))) != bool(complement);
      }
    }
  }
};

struct Product {
  Strided<const Value> a;
  Compressed<Value> b;
  Mask mask;
  Strided<Value> c;
  u32 first_span, spans;  // its part of all the spans of a launch

  // Teams compute the cells `locate(0)` to `locate(count - 1)`. All lanes of the warp must call.
  template <class Locate> __device__ void compute(const Semiring& ring, u32 count, Locate locate) const {
    for (u32 first = 0; first < count; first += WARP / TEAM) {
      const u32 n = first + lane_id() / TEAM;
      const Cell cell = locate(min(n, count - 1));
      const Value sum = dense_dot_sparse(ring, a, cell.row, n < count ? b.row(cell.col) : SparseRow<Value>{});
      if (n < count && leads_team()) c(cell.row, cell.col) = sum;
    }
  }

  __device__ void compute_listed(const Semiring& ring, u32 span) const {
    const Pattern& cells = mask.pattern;
    const u32 first = span * LISTED_SPAN;
    compute(ring, min(LISTED_SPAN, cells.offsets[cells.rows] - first), [&](u32 n) {
      return Cell{segment_of(cells.offsets, cells.rows, first + n), cells.indices[first + n]};
    });
  }

  // A span runs along a row of the mask, or along a column if that is how the mask is stored.
  __device__ void compute_tested(const Semiring& ring, const Parameters& p, u32 span, u16* wanted) const {
    constexpr u32 AHEAD = 8;
    const bool along_rows = mask.values.rows_are_compact();
    const u32 length = along_rows ? c.cols : c.rows, per_line = (length + SPAN - 1) / SPAN;
    const u32 line = span / per_line, first = span % per_line * SPAN, size = min(SPAN, length - first);
    const auto cell_at = [&](u32 n) { return along_rows ? Cell{line, first + n} : Cell{first + n, line}; };

    u32 count = 0;
    for (u32 base = lane_id(); base - lane_id() < size; base += AHEAD * WARP) {
      // Cells past the end repeat the last one, so that no branch keeps the loads from overlapping.
      bool allowed[AHEAD];
      mask.test<AHEAD>(p, allowed, [&](u32 i) { return cell_at(min(base + i * WARP, size - 1)); });
#pragma unroll
      for (u32 i = 0; i < AHEAD; i++) {
        const u32 lanes = __ballot_sync(ALL_LANES, allowed[i] && base + i * WARP < size);
        if (lanes >> lane_id() & 1) wanted[count + __popc(lanes & lanes_below())] = base + i * WARP;
        count += __popc(lanes);
      }
    }
    __syncwarp();
    compute(ring, count, [&](u32 n) { return cell_at(wanted[n]); });
  }
};

// A warp takes one span of one product: `only`, or else one of the `count` in `list`.
// Shared memory: for each warp, the wanted cells of its span.
extern "C" __global__ void __launch_bounds__(BLOCK)
masked_products(const Semiring ring, const Parameters p, const Product only, const Product* list, u32 count) {
  __shared__ u16 wanted[WARPS][SPAN];
  const u32 span = thread_id() / WARP;
  u32 low = 0;
  for (u32 high = count; high - low > 1;) {
    const u32 middle = (low + high) / 2;
    if (list[middle].first_span <= span) low = middle;
    else high = middle;
  }
  const auto take_span = [&](const Product& product) {
    const u32 own = span - product.first_span;
    if (own >= product.spans) return;
    if (product.mask.is_listed()) product.compute_listed(ring, own);
    else product.compute_tested(ring, p, own, wanted[warp_id()]);
  };
  if (list) take_span(list[low]);
  else take_span(only);
}

// Adds to *allowed how many of the launch's threads find their cell allowed. The cells are spread
// by two irrational steps, which no stripe or band of the mask lines up with.
// The mask must not be empty.
extern "C" __global__ void sample_mask(const Parameters p, const Mask mask, u32* allowed) {
  const u32 n = thread_id();
  const Cell cell{__umulhi(n * 0xc13fa9a9u, mask.values.rows), __umulhi(n * 0x91e10da5u, mask.values.cols)};
  bool own;
  mask.test<1>(p, &own, [&](u32) { return cell; });
  const u32 count = __syncthreads_count(own);
  if (threadIdx.x == 0) atomicAdd(allowed, count);
}

// c(top + i, j) = transposed(j, i) where the mask allows. A block takes 32 x 32 cells through
// shared memory.
extern "C" __global__ void copy_masked(const Parameters p, const Mask mask, Strided<const Value> transposed,
                                       Strided<Value> c, u32 top) {
  __shared__ Value square[WARP][WARP + 1];
  const u32 across = (c.cols + WARP - 1) / WARP, left = blockIdx.x % across * WARP, down = blockIdx.x / across * WARP;
  constexpr u32 STEPS = WARP / WARPS;
  const auto line = [](u32 step) { return warp_id() + step * WARPS; };
  const u32 last_i = transposed.cols - 1, last_j = c.cols - 1;

  bool allowed[STEPS];
  mask.test<STEPS>(p, allowed, [&](u32 step) {
    return Cell{top + min(down + line(step), last_i), min(left + lane_id(), last_j)};
  });
#pragma unroll
  for (u32 step = 0; step < STEPS; step++) {
    square[line(step)][lane_id()] = transposed(min(left + line(step), last_j), min(down + lane_id(), last_i));
  }
  __syncthreads();
#pragma unroll
  for (u32 step = 0; step < STEPS; step++) {
    const u32 i = down + line(step), j = left + lane_id();
    if (allowed[step] && i <= last_i && j <= last_j) c(top + i, j) = square[lane_id()][line(step)];
  }
}

// A row that a team of threads shares: a few neighboring lanes for a short row, a block for a long one.
// A team that is a block uses 512 bytes of shared memory for each kind of reduction.
#pragma once
#include "lib/number.cuh"
#include "lib/sparse.cuh"

// ---- Reducers: each thread adds its own terms, and then all absorb each other's ----

// A compensated sum, by Knuth's TwoSum. Its error does not grow with length, so rows that differ only
// in their stored zeros, which fall to other lanes, still get one result.
struct CompensatedSum {
  double sum = 0, lost = 0;

  __device__ void add(double term) {
    const double next = sum + term, taken = next - sum;
    lost += (sum - (next - taken)) + (term - taken);
    sum = next;
  }

  __device__ void absorb_lane(u32 step) {
    lost += __shfl_xor_sync(ALL_LANES, lost, step);
    add(__shfl_xor_sync(ALL_LANES, sum, step));
  }

  __device__ double result() const { return isfinite(lost) ? sum + lost : sum; }
};

template <class T> struct PlainSum {
  T sum = 0;

  __device__ void add(T term) { sum += term; }
  __device__ void absorb_lane(u32 step) { add(__shfl_xor_sync(ALL_LANES, sum, step)); }
  __device__ T result() const { return sum; }
};

struct Largest {
  double value = -number::infinity<double>();

  __device__ void add(double term) { value = fmax(value, term); }
  __device__ void absorb_lane(u32 step) { add(__shfl_xor_sync(ALL_LANES, value, step)); }
  __device__ double result() const { return value; }
};

// Gives each member of a team the result of all their reducers. All lanes of the warp must call, and
// all threads of the block if the team is wider than a warp.
template <class Reducer> __device__ inline auto over_team(Reducer own, u32 width) {
#pragma unroll 1
  for (u32 step = min(width, WARP) / 2; step > 0; step /= 2) own.absorb_lane(step);
  if (width > WARP) {
    __shared__ u64 memory[WARP * 2];
    static_assert(WARP * sizeof(Reducer) <= sizeof memory);
    Reducer* const of_warps = reinterpret_cast<Reducer*>(memory);
    if (lane_id() == 0) of_warps[warp_id()] = own;
    __syncthreads();
    own = of_warps[lane_id() % (width / WARP)];
    __syncthreads();
#pragma unroll 1
    for (u32 step = width / WARP / 2; step > 0; step /= 2) own.absorb_lane(step);
  }
  return own.result();
}

// ---- Rows ----

// `Row` of a formula. A team of `width` neighboring threads, a power of two, shares the row.
struct TeamRow {
  SparseRow<Value> entries;
  u32 width, columns;

  // The same row for this lane alone: for a reduction inside a term, which not all lanes reach.
  __device__ TeamRow alone() const { return {entries, 1, columns}; }

  __device__ u32 member() const { return threadIdx.x & (width - 1); }

  // Visits this member's share of the nonzero entries.
  template <class Visit> __device__ void for_each(Visit visit) const {
#pragma unroll 1
    for (u32 i = member(); i < entries.length; i += width) {
      if (const Value value = entries.values[i]; value != 0) visit(i, value);
    }
  }

  template <class Reducer, class Term> __device__ auto reduce(Term term) const {
    Reducer reducer;
    for_each([&](u32, double value) { reducer.add(term(value)); });
    return over_team(reducer, width);
  }

  template <class Term> __device__ double sum(Term term) const { return reduce<CompensatedSum>(term); }
  template <class Term> __device__ double max(Term term) const { return reduce<Largest>(term); }
  __device__ double count() const {
    return reduce<PlainSum<u32>>([](double) { return 1u; });
  }
};

// Calls `visit(i)` in each team of `width` lanes, for i below `count`. The lanes of a warp stay
// together, so a team past the end is called too, with NONE.
template <class Visit> __device__ inline void for_each_team(u32 count, u32 width, Visit visit) {
  for (u64 first = thread_id() / WARP * WARP / width; first < count; first += thread_count() / width) {
    const u64 i = first + lane_id() / width;
    visit(i < count ? u32(i) : NONE);
  }
}

// How the rows of a matrix are shared out: `width` lanes take a row of up to `longest` entries, and a
// whole block takes a longer one.
struct Teams {
  u32 width, longest;

  // Calls `visit(i, row)` with the row `row_of(i)`, for i below `count`. An idle team is called too,
  // with NONE and an empty row. All threads of the grid must call.
  template <class RowOf, class Visit>
  __device__ __forceinline__ void for_each_row(const Compressed<Value>& matrix, u32 count, RowOf row_of,
                                               Visit visit) const {
    const auto entries_of = [&](u64 i) { return i < count ? matrix.row(row_of(u32(i))) : SparseRow<Value>{}; };

    // Long rows often stand together, so the blocks take turns. Each warp of a block finds the same rows.
    for (u64 first = blockIdx.x; first < count; first += u64(WARP) * gridDim.x) {
      const auto item_of = [&](u32 lane) { return first + u64(lane) * gridDim.x; };
      const bool is_long = entries_of(item_of(lane_id())).length > longest;
      for (u32 lanes = __ballot_sync(ALL_LANES, is_long); lanes; lanes &= lanes - 1) {
        const u32 i = item_of(__ffs(lanes) - 1);
        visit(i, TeamRow{entries_of(i), BLOCK, matrix.pattern.cols});
      }
    }
    for_each_team(count, width, [&](u32 i) {
      const SparseRow<Value> entries = entries_of(i);
      const bool is_short = entries.length <= longest;
      visit(is_short ? i : NONE, TeamRow{is_short ? entries : SparseRow<Value>{}, min(width, WARP), matrix.pattern.cols});
    });
  }
};

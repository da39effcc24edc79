// A metric computed directly from two rows, in double, by a warp: `exact::distance` of the prelude,
// given the reductions that it asks for. No shared memory. All lanes of the warp must call.
#pragma once
#include "lib/number.cuh"
#include "lib/sparse.cuh"

// A sum that carries what each addition rounds off. So its error does not grow with length, and
// rows that differ only in their stored zeros, which fall to other lanes, still get one result.
struct CarefulSum {
  double sum = 0, lost = 0;

  __device__ void add(double term) {
    const double next = sum + term, taken = next - sum;
    lost += (sum - (next - taken)) + (term - taken);
    sum = next;
  }

  __device__ double over_lanes(u32 width) {
#pragma unroll 1
    for (u32 step = width / 2; step > 0; step /= 2) {
      lost += __shfl_xor_sync(ALL_LANES, lost, step);
      add(__shfl_xor_sync(ALL_LANES, sum, step));
    }
    return isfinite(lost) ? sum + lost : sum;
  }
};

struct Largest {
  double value = -number::infinity<double>();

  __device__ void add(double term) { value = fmax(value, term); }

  __device__ double over_lanes(u32 width) {
#pragma unroll 1
    for (u32 step = width / 2; step > 0; step /= 2) add(__shfl_xor_sync(ALL_LANES, value, step));
    return value;
  }
};

// `Row` of a formula. A team of `width` neighboring lanes, a power of two, shares the row.
struct TeamRow {
  SparseRow<Value> entries;
  u32 width, columns;

  // The same row for this lane alone: for a reduction inside a term, which not all lanes reach.
  __device__ TeamRow alone() const { return {entries, 1, columns}; }

  __device__ double count() const {
    u32 nonzero = 0;
    for_each([&](u32, double) { nonzero++; });
    for (u32 step = width / 2; step > 0; step /= 2) nonzero += __shfl_xor_sync(ALL_LANES, nonzero, step);
    return nonzero;
  }

  __device__ u32 member() const { return threadIdx.x & (width - 1); }

  // Visits this lane's share of the nonzero entries.
  template <class Visit> __device__ void for_each(Visit visit) const {
#pragma unroll 1
    for (u32 i = member(); i < entries.length; i += width) {
      if (const Value value = entries.values[i]; value != 0) visit(i, value);
    }
  }

  template <class Reducer, class Term> __device__ double reduce(Term term) const {
    Reducer reducer;
    for_each([&](u32, double value) { reducer.add(term(value)); });
    return reducer.over_lanes(width);
  }

  template <class Term> __device__ double sum(Term term) const { return reduce<CarefulSum>(term); }
  template <class Term> __device__ double max(Term term) const { return reduce<Largest>(term); }
};

template <class Transform> struct PreparedRow {
  TeamRow row;
  Transform transform;
  double statistics[2];
};

__device__ __forceinline__ auto prepare(const Parameters& p, SparseRow<Value> entries, u32 columns) {
  // A short row takes a narrow team, whose reductions have fewer steps; the other lanes repeat it.
  const TeamRow row{entries, entries.length <= 8 ? 8 : WARP, columns};
  auto transform = exact::transform<double>(p, row);
  PreparedRow<decltype(transform)> prepared{row, transform, {}};
  exact::statistics<double>(p, row, prepared.statistics);
  return prepared;
}

// `Pair` of a formula. `in_a.find(column)` gives a position in row a, or NONE.
template <class Prepared, class Finder> struct WarpPair {
  const Prepared &a, &b;
  const Finder& in_a;
  u32 width;

  __device__ WarpPair alone() const { return {a, b, in_a, 1}; }

  template <class Reducer, class Term> __device__ double reduce(Term term) const {
    const SparseRow<Value> a_entries = a.row.entries, b_entries = b.row.entries;
    Reducer reducer;
    TeamRow{b_entries, width}.for_each([&](u32 j, double in_b) {
      const double value = a_entries.value_or_zero(in_a.find(b_entries.indices[j]));
      if (exact::UNION || value != 0) reducer.add(term(a.transform(value), b.transform(in_b)));
    });
    if (exact::UNION) {
      TeamRow{a_entries, width}.for_each([&](u32 i, double value) {
        const bool alone = b_entries.value_or_zero(b_entries.find(a_entries.indices[i])) == 0;
        if (alone) reducer.add(term(a.transform(value), b.transform(0.0)));
      });
    }
    return reducer.over_lanes(width);
  }

  template <class Term> __device__ double sum(Term term) const { return reduce<CarefulSum>(term); }
  template <class Term> __device__ double max(Term term) const { return reduce<Largest>(term); }
};

template <class Prepared, class Finder>
__device__ __forceinline__ Value exact_distance(const Parameters& p, const Prepared& a, const Finder& in_a,
                                                SparseRow<Value> b_entries) {
  const Prepared b = prepare(p, b_entries, a.row.columns);
  const WarpPair<Prepared, Finder> pair{a, b, in_a, max(a.row.width, b.row.width)};
  const Value distance = exact::distance<double>(p, pair);
  return distance + Value(0);  // never -0
}

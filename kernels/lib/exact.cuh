// A metric computed directly from two rows, in double, by a warp: `exact::distance` of the prelude,
// given the reductions that it asks for. No shared memory. All lanes of the warp must call.
#pragma once
#include "lib/team.cuh"

// Finds rising columns in a row. A lane's next column is usually a few dozen entries further on, so
// the search of a long row starts there, among entries that the cache already holds.
struct RisingSearch {
  SparseRow<Value> row;
  u32 from = 0;

  // The position of a column's entry, or NONE.
  __device__ u32 find(u32 column) {
    constexpr u32 NEAR = 4 * WARP;
    const bool is_near = from + NEAR < row.length && row.indices[from + NEAR] > column;
    from = lower_bound(row.indices, from, is_near ? from + NEAR : row.length, column);
    return from < row.length && row.indices[from] == column ? from : NONE;
  }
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

// `Pair` of a formula. A copy of `in_a` gives the positions of rising columns in row a, or NONE.
template <class Prepared, class Finder> struct WarpPair {
  const Prepared &a, &b;
  const Finder& in_a;
  u32 width;

  __device__ WarpPair alone() const { return {a, b, in_a, 1}; }

  template <class Reducer, class Term> __device__ double reduce(Term term) const {
    const SparseRow<Value> a_entries = a.row.entries, b_entries = b.row.entries;
    Reducer reducer;
    Finder a_finder = in_a;
    TeamRow{b_entries, width}.for_each([&](u32 j, double in_b) {
      const double value = a_entries.value_or_zero(a_finder.find(b_entries.indices[j]));
      if (exact::UNION || value != 0) reducer.add(term(a.transform(value), b.transform(in_b)));
    });
    if (exact::UNION) {
      RisingSearch b_finder{b_entries};
      TeamRow{a_entries, width}.for_each([&](u32 i, double value) {
        const bool alone = b_entries.value_or_zero(b_finder.find(a_entries.indices[i])) == 0;
        if (alone) reducer.add(term(a.transform(value), b.transform(0.0)));
      });
    }
    return over_team(reducer, min(width, WARP));
  }

  template <class Term> __device__ double sum(Term term) const { return reduce<CompensatedSum>(term); }
  template <class Term> __device__ double max(Term term) const { return reduce<Largest>(term); }
};

template <class Prepared, class Finder>
__device__ __forceinline__ Value exact_distance(const Parameters& p, const Prepared& a, const Finder& in_a,
                                                SparseRow<Value> b_entries) {
  const Prepared b = prepare(p, b_entries, a.row.columns);
  const WarpPair<Prepared, Finder> pair{a, b, in_a, max(a.row.width, b.row.width)};
  const Value distance = exact::distance<double>(p, pair);
  return distance + Value(0);  // Adding 0 turns -0 into 0.
}

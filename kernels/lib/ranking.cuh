// The order of a search's results: by distance, then by row. Infinity follows all finite distances,
// and NaN comes last. A similarity is negated first, and is then called a cost.
#pragma once
#include "lib/row_numbers.cuh"
#include "lib/scan.cuh"
#include "lib/sparse.cuh"

// Unsigned integers that are ordered as the numbers are.
__device__ inline u32 ordered_bits(float x) {
  const u32 bits = __float_as_uint(x + 0.0f);
  return x != x ? ~0u : bits >> 31 ? ~bits : bits | 1u << 31;
}

__device__ inline u64 ordered_bits(double x) {
  const u64 bits = __double_as_longlong(x + 0.0);
  return x != x ? ~0ull : bits >> 63 ? ~bits : bits | 1ull << 63;
}

__device__ inline float from_ordered_bits(u32 bits) { return __uint_as_float(bits >> 31 ? bits << 1 >> 1 : ~bits); }
__device__ inline double from_ordered_bits(u64 bits) {
  return __longlong_as_double(bits >> 63 ? bits << 1 >> 1 : ~bits);
}

typedef decltype(ordered_bits(Value())) Rank;

// Turns a distance into its cost, and back.
__device__ inline Value oriented(Value x) { return (SIMILARITY ? -x : x) + Value(0); }

struct alignas(2 * sizeof(Rank)) Key {
  u32 row;
  Rank rank;

  __device__ static Key of(Value cost, u32 row) { return {row, ordered_bits(cost)}; }
  // Ranks after every real row.
  __device__ static Key none() { return {NONE, ~Rank(0)}; }

  __device__ Value distance() const { return oriented(from_ordered_bits(rank)); }
  __device__ bool operator<(Key other) const {
    if constexpr (sizeof(Rank) == 4) return (u64(rank) << 32 | row) < (u64(other.rank) << 32 | other.row);
    else return rank != other.rank ? rank < other.rank : row < other.row;
  }
};

// Of the lanes that compete, the lowest with the best rank. All lanes must call, and one must compete.
__device__ inline u32 best_lane(Key key, bool competes) {
  const Rank best = warp_min(competes ? key.rank : ~Rank(0));
  return __ffs(__ballot_sync(ALL_LANES, competes && key.rank == best)) - 1;
}

// What an index of segments asks beside. Its sets hold the index's numbers for the rows.
struct Filter {
  Numbering numbering;
  Bitmap removed, among;
  Compressed<Value> queries, rows;  // null pointers unless a row must share a nonzero column with the query

  // It stays out of line, so that it costs a search without a filter no registers.
  __device__ __noinline__ bool passes(u32 query, u32 row, u32 number) const {
    if (removed.contains(number) || (among.words && !among.contains(number))) return false;
    if (!queries.values) return true;
    const SparseRow<Value> a = queries.row(query), b = rows.row(row);
    const SparseRow<Value> shorter = a.length < b.length ? a : b, longer = a.length < b.length ? b : a;
    for (u32 i = 0; i < shorter.length; i++) {
      if (shorter.values[i] != 0 && longer.value_or_zero(longer.find(shorter.indices[i])) != 0) return true;
    }
    return false;
  }
};

// Which rows a search may return.
struct Selection {
  Pattern excluded;        // null pointers if there is no filter
  Filter filter;
  const Value* radii;      // null, or each query's own radius
  double radius;           // NaN if there is none
  u32 first_excluded;      // the filter's row for query 0
  u32 first_self;          // the corpus row that query 0 is, or NONE to keep all rows
  u32 is_filtered;         // whether `filter` does anything
  u32 needs_shared_entry;  // whether it passes only rows that the query's postings reach

  // Only keys below this one are results.
  __device__ Key threshold(u32 query) const { return Key::of(oriented(radii ? radii[query] : Value(radius)), NONE); }

  __device__ bool allows(u32 query, u32 row) const {
    const u32 number = filter.numbering.of(row);
    if (first_self != NONE && u64(first_self) + query == number) return false;
    if (excluded.offsets && excluded.contains(first_excluded + query, number)) return false;
    return !is_filtered || filter.passes(query, row, number);
  }
};

// An unordered list of results. Past its capacity it only counts.
struct Collector {
  u64* total;
  u32 *counts, *queries, *rows, *low_ranks, *high_ranks;
  u32 first_query, capacity;

  // Adds each lane's key unless it is `Key::none()`. All lanes must call.
  __device__ void add(u32 query, Key key) const {
    const u32 adding = __ballot_sync(ALL_LANES, key.row != NONE);
    if (!adding) return;
    u64 at = 0;
    if (lane_id() == 0) {
      at = atomicAdd(total, u64(__popc(adding)));
      atomicAdd(&counts[query - first_query], u32(__popc(adding)));
    }
    at = __shfl_sync(ALL_LANES, at, 0) + __popc(adding & lanes_below());
    if (key.row == NONE || at >= capacity) return;
    queries[at] = query - first_query;
    rows[at] = key.row;
    low_ranks[at] = u32(key.rank);
    if (sizeof(Rank) == 8) high_ranks[at] = u64(key.rank) >> 32;
  }
};

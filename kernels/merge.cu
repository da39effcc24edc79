// Joins what the segments of an index found into one result. The host sorts between these kernels.
// One thread takes one item; no shared memory. Counts are the arrays' own, and a radius of NaN is none.
#include "lib/ranking.cuh"
#include "lib/row_numbers.cuh"

// The halves of each item's rank. An item past the radius moves to the list after the last query's.
extern "C" __global__ void rank_items(const Value* distances, u32 count, Value radius, u32 queries, u32* lists,
                                      u32* low_ranks, u32* high_ranks) {
  FOR_EACH(i, count) {
    const Rank rank = ordered_bits(oriented(distances[i]));
    if (rank > ordered_bits(oriented(radius))) lists[i] = queries;
    low_ranks[i] = u32(rank);
    high_ranks[i] = u64(rank) >> 32;
  }
}

// How many items each query keeps, given where the sorted lists start; and then a 0.
extern "C" __global__ void cap_lengths(const u32* starts, u32 queries, u32 k, u32* lengths) {
  FOR_EACH(q, u64(queries) + 1) lengths[q] = q < queries ? min(k, starts[q + 1] - starts[q]) : 0;
}

// The item for each of the `total` places of the result. `offsets` sums the capped lengths.
extern "C" __global__ void pick_items(const u32* order, const u32* starts, const u32* offsets, u32 queries, u32 total,
                                      u32* items) {
  FOR_EACH(i, total) {
    const u32 query = segment_of(offsets, queries, i);
    items[i] = order[starts[query] + (i - offsets[query])];
  }
}

// The last distance of each list of k rows, moved outward, and else the radius.
extern "C" __global__ void find_radii(const u32* offsets, const Value* distances, u32 queries, u32 k, Value radius,
                                      double relative, double absolute, Value* radii) {
  FOR_EACH(q, queries) {
    const bool is_full = offsets[q + 1] - offsets[q] == k;
    const double last = is_full ? distances[offsets[q + 1] - 1] : radius;
    radii[q] = is_full && isfinite(last) ? last + fabs(last) * relative + absolute : last;
  }
}

extern "C" __global__ void fill(Value* items, u64 count, Value value) {
  FOR_EACH(i, count) items[i] = value;
}

// Each query has `rows` cells of `own` and `width` cells of `all`. Every row's number is below `width`.
extern "C" __global__ void spread(const Value* own, u64 count, u32 rows, Numbering numbering, Bitmap removed, u32 width,
                                  Value* all) {
  FOR_EACH(i, count) {
    const u32 number = numbering.of(i % rows);
    if (!removed.contains(number)) all[i / rows * width + number] = own[i];
  }
}

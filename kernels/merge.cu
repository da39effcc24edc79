// Joins what the segments of an index found into one result. An item's place in a merged list is the
// number of items that come before it in both lists, so no thread waits for another.
//
// One thread takes one item or one query; no shared memory. Counts are the arrays' own, a query's rows
// within the radius are all different, and a radius of NaN is none.
#include "lib/ranking.cuh"
#include "lib/row_numbers.cuh"

// A list for each query.
struct Lists {
  const u32 *offsets, *ids;
  const Value* distances;
  const u32* order;  // the item at each place once every list is sorted; null if they are already
  u32 queries, total;

  __device__ u32 item_at(u32 place) const { return order ? order[place] : place; }
  __device__ Key key(u32 item) const { return Key::of(oriented(distances[item]), ids[item]); }

  __device__ u32 count_below(u32 query, Key limit) const {
    u32 begin = offsets[query], end = offsets[query + 1];
    while (begin < end) {
      const u32 middle = begin + (end - begin) / 2;
      if (key(item_at(middle)) < limit) begin = middle + 1;
      else end = middle;
    }
    return begin - offsets[query];
  }
};

// Sorts short lists: each item counts those of its list that come before it.
extern "C" __global__ void order_by_counting(Lists lists, u32* order) {
  FOR_EACH(item, lists.total) {
    const u32 query = segment_of(lists.offsets, lists.queries, item);
    const Key own = lists.key(item);
    u32 place = lists.offsets[query];
    for (u32 other = place; other < lists.offsets[query + 1]; other++) place += lists.key(other) < own;
    order[place] = item;
  }
}

// The halves of each item's rank, by which the host sorts long lists.
extern "C" __global__ void rank_items(Lists lists, u32* low_ranks, u32* high_ranks) {
  FOR_EACH(item, lists.total) {
    const Rank rank = lists.key(item).rank;
    low_ranks[item] = u32(rank);
    high_ranks[item] = u64(rank) >> 32;
  }
}

// How many items each query keeps, and then a 0.
extern "C" __global__ void measure_merged(Lists best, Lists found, u32 k, Value radius, u32* lengths) {
  const Key limit = Key::of(oriented(radius), NONE);
  FOR_EACH(q, u64(best.queries) + 1) {
    lengths[q] = q < best.queries ? min(k, best.count_below(q, limit) + found.count_below(q, limit)) : 0;
  }
}

// Stores those items of `own` that have a place in the merged lists. `offsets` sums their lengths.
extern "C" __global__ void place_items(Lists own, Lists other, const u32* offsets, u32* ids, Value* distances) {
  FOR_EACH(at, own.total) {
    const u32 query = segment_of(own.offsets, own.queries, at), item = own.item_at(at);
    const u32 place = at - own.offsets[query] + other.count_below(query, own.key(item));
    if (place >= offsets[query + 1] - offsets[query]) continue;
    ids[offsets[query] + place] = own.ids[item];
    distances[offsets[query] + place] = own.distances[item];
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

// Each query has `rows` cells of `own` and `width` cells of `all`. Every row's number is below `width`.
extern "C" __global__ void spread(const Value* own, u64 count, u32 rows, Numbering numbering, Bitmap removed, u32 width,
                                  Value* all) {
  FOR_EACH(i, count) {
    const u32 number = numbering.of(i % rows);
    if (!removed.contains(number)) all[i / rows * width + number] = own[i];
  }
}

// Gives each list k places, and fills those that it leaves with the row NONE at the worst distance.
extern "C" __global__ void pad(Lists lists, u32 k, Value worst, u32* offsets, u32* ids, Value* distances) {
  FOR_EACH(at, u64(lists.queries) * k + 1) {
    const u32 query = at / k, place = at % k;
    if (place == 0) offsets[query] = at;
    if (query == lists.queries) continue;
    const u32 item = lists.offsets[query] + place;
    const bool is_filled = item < lists.offsets[query + 1];
    ids[at] = is_filled ? lists.ids[item] : NONE;
    distances[at] = is_filled ? lists.distances[item] : worst;
  }
}

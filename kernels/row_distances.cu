// Distances computed directly, for formulas that do not split and for chosen pairs.
//
// A block holds one query, and each of its warps takes one partner row at a time.
// Shared memory: what the bucket's way needs.
#include "lib/exact.cuh"
#include "lib/held_row.cuh"
#include "lib/ranking.cuh"

// With `pairs`, each query meets the rows listed there, and `out` has a value for each. With null
// pointers there, each query meets all rows: `out` is then a dense matrix or, if it is null too,
// the rows that `selection` allows go to `found`.
extern "C" __global__ void row_distances(const __grid_constant__ Parameters p, Compressed<Value> queries,
                                         Compressed<Value> corpus, Bucket bucket, Pattern pairs, Value* out,
                                         const __grid_constant__ Selection selection, Collector found) {
  extern __shared__ u32 memory[];
  const u32 query = bucket.row();
  const u64 first = pairs.offsets ? pairs.offsets[query] : u64(query) * corpus.pattern.rows;
  const u32 partners = pairs.offsets ? pairs.offsets[query + 1] - first : corpus.pattern.rows;
  if (bucket.is_idle(partners, WARP)) return;

  const SparseRow<Value> a = queries.row(query);
  const HeldRow held(bucket.way, bucket.size, a.indices, a.length, memory);
  const auto prepared = prepare(p, a, corpus.pattern.cols);
  for (u32 i = bucket.first(WARP); i < partners; i += bucket.stride(WARP)) {
    const u32 row = pairs.offsets ? pairs.indices[first + i] : i;
    if (!out && !selection.allows(query, row)) continue;
    const Value distance = exact_distance(p, prepared, held, corpus.row(row));
    if (!out) {
      const Key key = Key::of(oriented(distance), row);
      found.add(query, lane_id() == 0 && key < selection.threshold(query) ? key : Key::none());
    } else if (lane_id() == 0) {
      out[first + i] = distance;
    }
  }
}

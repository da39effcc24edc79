// The pattern of the cells that the prelude's `keeps` keeps, and the values at a pattern.
// No shared memory.
#include "lib/sparse.cuh"
#include "lib/strided.cuh"

// Each row is cut into `per_row` spans of SPAN cells, and a warp takes one span at a time. It runs
// twice. Without `indices`, it stores each span's count in `starts` and adds it to *total. With
// them, `starts` holds the exclusive prefix sum of the counts, and it lists the columns.
//
// Whatever `keeps` answers the second time, a span fills exactly the places that it counted, with
// rising columns of its own. So the pattern is always canonical.
extern "C" __global__ void list_kept(const Parameters p, Strided<const Value> cells, u32 per_row, u32* starts,
                                     u64* total, u32* indices) {
  u64 own_total = 0;
  for (u64 n = thread_id() / WARP; n < u64(cells.rows) * per_row; n += thread_count() / WARP) {
    // Neighboring warps read neighboring memory, however the cells are stored.
    const u32 row = cells.rows_are_compact() ? n / per_row : n % cells.rows;
    const u32 part = cells.rows_are_compact() ? n % per_row : n / cells.rows;
    const u32 span = row * per_row + part, end = min(cells.cols, (part + 1) * SPAN);
    const u32 first = indices ? starts[span] : 0, places = indices ? starts[span + 1] - first : 0;
    u32 kept = 0;
    for (u32 col = part * SPAN + lane_id(); col - lane_id() < end; col += WARP) {
      const u32 lanes = __ballot_sync(ALL_LANES, col < end && keeps<Value>(p, cells(row, col)));
      const u32 place = kept + __popc(lanes & lanes_below());
      if ((lanes >> lane_id() & 1) && place < places) indices[first + place] = col;
      kept += __popc(lanes);
    }
    if (kept < places) {
      __syncwarp();
      for (u32 place = lane_id(); place < places; place += WARP) indices[first + place] = part * SPAN + place;
    }
    if (!indices && lane_id() == 0) starts[span] = kept, own_total += kept;
  }
  if (own_total > 0) atomicAdd(total, own_total);
}

// offsets[row] = where the row's first span starts, for each row and one more. A thread takes a row.
extern "C" __global__ void pick_offsets(const u32* starts, u32 rows, u32 per_row, u32* offsets) {
  FOR_EACH(row, u64(rows) + 1) offsets[row] = starts[row * per_row];
}

// The pattern has the shape of `cells`, and `count` entries. A thread takes an entry.
extern "C" __global__ void values_at(Strided<const Value> cells, Pattern pattern, u32 count, Value* out) {
  FOR_EACH(n, count) out[n] = cells(segment_of(pattern.offsets, pattern.rows, n), pattern.indices[n]);
}

// Load balancing: items that lie in segments of any lengths are dealt evenly to all warps of a grid.
#pragma once
#include "lib/base.cuh"

// This warp's neighboring items. `begin` is a multiple of WARP, and there are fewer than 2^31 items.
struct WarpShare {
  u32 begin, end;

  __device__ explicit WarpShare(u32 items) {
    const u32 warps = thread_count() / WARP, rounds = ((items + WARP - 1) / WARP + warps - 1) / warps;
    const u64 first = thread_id() / WARP * rounds * WARP;
    begin = min(first, u64(items));
    end = min(first + rounds * WARP, u64(items));
  }
};

// Finds the segments of rising items. Segment s starts at starts[s], and starts[0] is 0.
struct SegmentCursor {
  const u32* starts;
  u32 count;
  u32 segment = 0;

  // A lane's next item is usually WARP further on, so its segment is among the next WARP.
  __device__ u32 seek(u32 item) {
    u32 end = min(count, segment + WARP + 1);
    if (end < count && starts[end] <= item) end = count;
    return segment = lower_bound(starts, segment + 1, end, item + 1) - 1;
  }
};

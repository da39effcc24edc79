// Load balancing: items that lie in segments of any lengths are dealt evenly to warps.
#pragma once
#include "lib/scan.cuh"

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

// Each lane of a warp holds a range of items. The ranges are cut into pieces of up to SIZE items, which
// are numbered through, so that the warp can take any piece. All lanes must call each function.
template <u32 SIZE> class WarpPieces {
 public:
  struct Piece {
    u32 owner;  // the lane whose range it is from
    u32 begin, end;  // where the piece starts, and where its range ends
  };

  __device__ WarpPieces(u32 begin, u32 end) : end(end) {
    const u32 own = (end - begin + SIZE - 1) / SIZE;
    through = warp_inclusive_sum(own);
    shift = begin - (through - own) * SIZE;
    total = __shfl_sync(ALL_LANES, through, WARP - 1);
  }

  __device__ u32 count() const { return total; }

  // A piece past the last is empty.
  __device__ Piece operator[](u32 n) const {
    const u32 owner = __popc(__ballot_sync(ALL_LANES, through <= n));
    const u32 owner_end = __shfl_sync(ALL_LANES, end, owner);
    return {owner, __shfl_sync(ALL_LANES, shift, owner) + n * SIZE, n < total ? owner_end : 0};
  }

 private:
  u32 end, through, shift, total;
};

// Adds up, for one query and each row of one tile, what their shared columns contribute.
//
// Both ways give the same bits on every run. Fixed-point sums are integers, so any thread may add
// to any of them at any time. Floating-point sums take the query's columns one after another.
#pragma once
#include "lib/index.cuh"
#include "lib/scan.cuh"

__device__ inline void add_term(i32& sum, float term, float scale) { atomicAdd(&sum, __float2int_rn(term * scale)); }

// Shared memory has no quick 64-bit atomic, so the halves are added apart, with the carry.
__device__ inline void add_term(i64& sum, double term, double scale) {
  const u64 fixed = __double2ll_rn(term * scale);
  u32* halves = reinterpret_cast<u32*>(&sum);
  const u32 before = atomicAdd(&halves[0], u32(fixed));
  atomicAdd(&halves[1], u32(fixed >> 32) + (before + u32(fixed) < before));
}

__device__ inline void add_term(double& sum, Work term, Work) { sum += term; }

// The postings `begin..end` of one query entry in one tile, and the entry's value.
struct Run {
  u32 begin, end;
  Work value;

  __device__ Run of_lane(u32 lane) const {
    return {__shfl_sync(ALL_LANES, begin, lane), __shfl_sync(ALL_LANES, end, lane), __shfl_sync(ALL_LANES, value, lane)};
  }
};

class Accumulator {
 public:
  __device__ Accumulator(const Task& task, u32 query, Sum* sums, Work unit)
      : task(task),
        sums(sums),
        scale(1 / unit),
        begin(task.batch.matrix.pattern.offsets[query] - task.batch.first_entry),
        end(task.batch.matrix.pattern.offsets[query + 1] - task.batch.first_entry) {}

  // Returns whether the query shares any column with the tile. All threads of the block must call,
  // after a barrier; if it returns true, it ended with one.
  __device__ bool add_tile(u32 tile) const {
    u32 pieces = 0;
    for (u32 entry = begin + lane_id(); entry - lane_id() < end; entry += WARP) {
      const Run run = entry < end ? find_run(entry, tile) : Run{};
      pieces += split::FIXED_POINT ? add_in_pieces(run, pieces) : add_in_order(run);
    }
    if (split::FIXED_POINT && pieces > 0) __syncthreads();
    return pieces > 0;
  }

 private:
  const Task& task;
  Sum* sums;
  Work scale;
  u32 begin, end;

  __device__ Run find_run(u32 entry, u32 tile) const {
    const Index& index = task.index;
    const Runs runs = task.batch.runs[entry];
    // A column has at most one run in each tile, which narrows the search: to nothing if it has all.
    const u32 count = runs.end - runs.begin, later_tiles = index.tiles - tile;
    const u32 first = runs.begin + count - min(count, later_tiles), last = runs.begin + min(count, tile + 1);
    const u32 at = count == index.tiles ? first : find_sorted(index.run_tiles, first, last, tile);
    return at == NONE ? Run{} : Run{index.run_starts[at], index.run_starts[at + 1], task.batch.values[entry]};
  }

  // Adds this thread's share of the piece of LOADS * team postings that starts at `start`. Most
  // postings lie in whole pieces, which need no test of where the run stops.
  template <u32 team> __device__ __forceinline__ void add_piece(u32 start, u32 stop, Work a) const {
    const u32 first = start + threadIdx.x % team;
    if (stop - start >= LOADS * team) add_postings<team>(first, LOADS * team, a);
    else add_postings<team>(first, stop - first, a);
  }

  // All loads are in flight before the first is used.
  template <i32 stride> __device__ __forceinline__ void add_postings(u32 first, i32 left, Work a) const {
    const u16* slots = task.index.slots + first;
    const Work* values = task.index.values + first;
    u32 slot[LOADS];
    Work b[LOADS];
#pragma unroll
    for (i32 i = 0; i < i32(LOADS); i++) {
      if (i * stride < left) slot[i] = __ldg(slots + i * stride), b[i] = __ldg(values + i * stride);
    }
#pragma unroll
    for (i32 i = 0; i < i32(LOADS); i++) {
      if (i * stride >= left) break;
      Work terms[2];
      split::contribution<Work>(task.parameters, a, b[i], terms);
#pragma unroll
      for (u32 s = 0; s < SUMS; s++) add_term(sums[slot[i] * SUMS + s], terms[s], scale);
    }
  }

  // Each lane holds a run, and every warp holds the same 32. They are cut into pieces, which are
  // dealt round the warps, carrying on from the `dealt` before. Returns the number of pieces.
  __device__ u32 add_in_pieces(Run run, u32 dealt) const {
    constexpr u32 PIECE = LOADS * WARP, WARPS = THREADS / WARP;
    const u32 own = (run.end - run.begin + PIECE - 1) / PIECE, through = warp_inclusive_sum(own);
    const u32 total = __shfl_sync(ALL_LANES, through, WARP - 1);
    run.begin -= (through - own) * PIECE;  // where the run would start if it held all earlier pieces
    for (u32 piece = (warp_id() - dealt) % WARPS; piece < total; piece += WARPS) {
      const Run source = run.of_lane(__popc(__ballot_sync(ALL_LANES, through <= piece)));
      add_piece<WARP>(source.begin + piece * PIECE, source.end, source.value);
    }
    return total;
  }

  // The whole block takes one run at a time; its rows are distinct. Returns the number of runs.
  __device__ u32 add_in_order(Run run) const {
    const u32 present = __ballot_sync(ALL_LANES, run.end > run.begin);
    for (u32 lanes = present; lanes; lanes &= lanes - 1) {
      const Run source = run.of_lane(__ffs(lanes) - 1);
      for (u32 start = source.begin; start < source.end; start += LOADS * THREADS) {
        add_piece<THREADS>(start, source.end, source.value);
      }
      __syncthreads();
    }
    return __popc(present);
  }
};

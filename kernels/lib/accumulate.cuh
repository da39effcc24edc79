// Adds up, for one query and each row of one tile, what their shared columns contribute.
//
// Both ways give the same bits on every run. Fixed-point sums are integers, so any thread may add
// to any of them at any time. Floating-point sums take the query's columns one after another.
#pragma once
#include "lib/judge.cuh"
#include "lib/postings.cuh"
#include "lib/scan.cuh"

__device__ inline void add_term(i32& sum, float term, float scale) { add_atomically(sum, to_fixed(term, scale)); }
__device__ inline void add_term(i64& sum, double term, double scale) { add_atomically(sum, to_fixed(term, scale)); }
__device__ inline void add_term(double& sum, Work term, Work) { sum += term; }

// One lane's part of a piece of postings. A piece is seldom read twice on one multiprocessor, so it
// is kept out of that cache.
struct LanePostings {
  static constexpr u32 SIZE = PIECE / WARP;
  alignas(8) u16 slots[SIZE];
  alignas(16) Work values[SIZE];

  __device__ void load(const Postings& index, u32 piece) {
    const u32 first = piece * PIECE + lane_id() * SIZE;
    const uint2 packed = __ldcg(reinterpret_cast<const uint2*>(index.slots + first));
    memcpy(slots, &packed, sizeof packed);
#pragma unroll
    for (u32 i = 0; i < SIZE; i += sizeof(uint4) / sizeof(Work)) {
      // Doubles take two loads from the same lines, so for them that cache does help.
      const uint4* from = reinterpret_cast<const uint4*>(index.values + first + i);
      const uint4 some = sizeof(Work) == 4 ? __ldcg(from) : __ldg(from);
      memcpy(values + i, &some, sizeof some);
    }
  }
};

// The postings `begin..end` of one query entry in one tile, and the entry's value.
struct Run {
  u32 begin, end;
  Work value;

  __device__ u32 pieces() const { return end > begin ? (end - 1) / PIECE - begin / PIECE + 1 : 0; }

  __device__ Run of_lane(u32 lane) const {
    const auto theirs = [&](auto own) { return __shfl_sync(ALL_LANES, own, lane); };
    return {theirs(begin), theirs(end), theirs(value)};
  }
};

// One posting, with the lane that holds its run and the query's value there.
struct Numbered {
  u32 lane, slot;
  Work a, b;
};

// A warp loads AT_ONCE pieces before it adds any. Two hide more latency, if they fit the registers.
template <u32 AT_ONCE> class Accumulator {
 public:
  __device__ Accumulator(const Judge& judge, const Postings& index, const Jobs& jobs, Sum* sums)
      : task(judge.task),
        index(index),
        jobs(jobs),
        sums(sums),
        scale(1 / judge.unit),
        begin(task.batch.start_of(judge.query)),
        end(task.batch.start_of(judge.query + 1)) {}

  // Returns false only if the query shares no column with the tile. All threads of the block must call.
  // If it returns true, it began and ended its additions with a barrier; if not, it held none.
  __device__ bool add_tile(u32 tile) const {
    if (split::FIXED_POINT && end - begin >= LONG_QUERY) return add_long_query(tile), true;
    u32 dealt = 0;
    for (u32 entry = begin + lane_id(); entry - lane_id() < end; entry += WARP) {
      const Run run = entry < end ? find_run(entry, tile) : Run{};
      const u32 present = __ballot_sync(ALL_LANES, run.end > run.begin);
      if (!present) continue;
      if (dealt == 0) __syncthreads();
      dealt += split::FIXED_POINT ? add_at_once(run, dealt) : add_in_order(run, present);
    }
    if (split::FIXED_POINT && dealt > 0) __syncthreads();
    return dealt > 0;
  }

 private:
  static constexpr u32 WARPS = THREADS / WARP;
  const Task& task;
  const Postings& index;
  const Jobs& jobs;
  Sum* sums;
  Work scale;
  u32 begin, end;

  __device__ Run find_run(u32 entry, u32 tile) const {
    const Runs runs = jobs.runs[entry];
    // A column has at most one run in each tile, which narrows the search: to nothing if it has all.
    const u32 count = runs.end - runs.begin, later_tiles = index.tiles.count - tile;
    const u32 first = runs.begin + count - min(count, later_tiles), last = runs.begin + min(count, tile + 1);
    const u32 at = count == index.tiles.count ? first : find_sorted(index.run_tiles, first, last, tile);
    return at == NONE ? Run{} : Run{index.run_starts[at], index.run_starts[at + 1], task.batch.values[entry]};
  }

  __device__ __forceinline__ void add_terms(u32 slot, const Work* terms) const {
#pragma unroll
    for (u32 s = 0; s < SUMS; s++) add_term(sums[slot * SUMS + s], terms[s], scale);
  }

  __device__ __forceinline__ void add_posting(Work a, u32 slot, Work b) const {
    Work terms[2];
    split::contribution<Work>(task.parameters, a, b, terms);
    add_terms(slot, terms);
  }

  __device__ __forceinline__ void add_posting(Work a, const LanePostings& share, u32 i) const {
    add_posting(a, share.slots[i], share.values[i]);
  }

  // A warp adds the pieces `piece, piece + STRIDE, ...` of a run, and returns the first past its end.
  template <u32 STRIDE> __device__ __forceinline__ u32 add_pieces(u32 piece, Run run) const {
#pragma unroll 1
    while (piece * PIECE < run.end) {
      if (run.begin <= piece * PIECE && (piece + (AT_ONCE - 1) * STRIDE + 1) * PIECE <= run.end) {
        // Most postings lie in whole pieces, which need no tests.
        LanePostings whole[AT_ONCE];
#pragma unroll
        for (u32 n = 0; n < AT_ONCE; n++) whole[n].load(index, piece + n * STRIDE);
#pragma unroll
        for (u32 i = 0; i < AT_ONCE * LanePostings::SIZE; i++) add_posting(run.value, whole[i / LanePostings::SIZE], i % LanePostings::SIZE);
        piece += AT_ONCE * STRIDE;
      } else {
        const u32 first = piece * PIECE + lane_id() - run.begin, length = run.end - run.begin;
        if (first % WARP < length) {
          LanePostings share;
          share.load(index, piece);
#pragma unroll
          for (u32 i = 0; i < LanePostings::SIZE; i++) {
            if (first + i * WARP < length) add_posting(run.value, share, i);
          }
        }
        piece += STRIDE;
      }
    }
    return piece;
  }

  // Each lane holds a run, and every warp holds the same 32. Their pieces are dealt round the warps,
  // carrying on from the `dealt` before. Returns the number of pieces.
  __device__ u32 add_at_once(Run run, u32 dealt) const {
    const u32 own = run.pieces(), through = warp_inclusive_sum(own);
    const u32 total = __shfl_sync(ALL_LANES, through, WARP - 1);
    for (u32 n = (warp_id() - dealt) % WARPS; n < total;) {
      const u32 lane = __popc(__ballot_sync(ALL_LANES, through <= n)), stop = __shfl_sync(ALL_LANES, through, lane);
      const Run source = run.of_lane(lane);
      const u32 shift = (source.end - 1) / PIECE - (stop - 1);
      n = add_pieces<WARPS>(n + shift, source) - shift;
    }
    return total;
  }

  // A long query has entries enough for each warp to take its own. Begins and ends with a barrier.
  __device__ void add_long_query(u32 tile) const {
    __syncthreads();
    for (u32 entry = begin + threadIdx.x; entry - lane_id() < end; entry += THREADS) {
      const Run run = entry < end ? find_run(entry, tile) : Run{};
      const bool is_short = run.end - run.begin <= SHORT_RUN;
      add_short_runs(is_short ? run : Run{});
      for (u32 lanes = __ballot_sync(ALL_LANES, !is_short); lanes; lanes &= lanes - 1) {
        const Run source = run.of_lane(__ffs(lanes) - 1);
        add_pieces<1>(source.begin / PIECE, source);
      }
    }
    __syncthreads();
  }

  // The postings of the lanes' runs are numbered through, and `through` counts those up to this lane's.
  // Loads number `n`, whose run is found by bisection over the lanes. All lanes must call.
  __device__ __forceinline__ Numbered load_numbered(Run run, u32 through, u32 n) const {
    u32 lane = 0;
#pragma unroll
    for (u32 step = WARP / 2; step > 0; step /= 2) lane += __shfl_sync(ALL_LANES, through, lane + step - 1) <= n ? step : 0;
    const u32 place = place_of_posting(__shfl_sync(ALL_LANES, run.end - through, lane) + n);
    return {lane, __ldg(&index.slots[place]), __shfl_sync(ALL_LANES, run.value, lane), __ldg(&index.values[place])};
  }

  // A warp adds each lane's run, which would fill little of a piece.
  __device__ void add_short_runs(Run run) const {
    const u32 through = warp_inclusive_sum(run.end - run.begin), total = __shfl_sync(ALL_LANES, through, WARP - 1);
    for (u32 first = lane_id(); first - lane_id() < total; first += AT_ONCE * WARP) {
      Numbered loaded[AT_ONCE];
#pragma unroll
      for (u32 i = 0; i < AT_ONCE; i++) loaded[i] = load_numbered(run, through, min(first + i * WARP, total - 1));
#pragma unroll
      for (u32 i = 0; i < AT_ONCE; i++) {
        if (first + i * WARP < total) add_posting(loaded[i].a, loaded[i].slot, loaded[i].b);
      }
    }
  }

  // The whole block takes one run at a time; its rows are distinct. Returns the number of runs.
  __device__ u32 add_in_order(Run run, u32 present) const {
    const u32 through = warp_inclusive_sum(run.end - run.begin), total = __shfl_sync(ALL_LANES, through, WARP - 1);
    if (total <= SHORT_RUN * __popc(present)) return add_short_runs_in_order(run, through, total), __popc(present);
    for (u32 lanes = present; lanes; lanes &= lanes - 1) {
      const Run source = run.of_lane(__ffs(lanes) - 1);
      add_pieces<WARPS>(source.begin / PIECE + warp_id(), source);
      __syncthreads();
    }
    return __popc(present);
  }

  // Each thread loads a posting and computes its terms. Only the additions then wait for their run's turn.
  __device__ void add_short_runs_in_order(Run run, u32 through, u32 total) const {
    const u32 before = through - (run.end - run.begin);
    for (u32 first = 0; first < total; first += THREADS) {
      const Numbered own = load_numbered(run, through, min(first + threadIdx.x, total - 1));
      Work terms[2];
      split::contribution<Work>(task.parameters, own.a, own.b, terms);
      const bool has_turn = max(before, first) < min(through, first + THREADS);
      for (u32 lanes = __ballot_sync(ALL_LANES, has_turn); lanes; lanes &= lanes - 1) {
        if (first + threadIdx.x < total && own.lane == __ffs(lanes) - 1) add_terms(own.slot, terms);
        __syncthreads();
      }
    }
  }
};

// *Screening* rules rows out by an upper bound on their gain. Here a block bounds one tile for one query,
// and each warp picks the buckets that are left to score.
//
// Shared memory: a sum for each bucket of the tile. With its bias taken off, and times the query's
// `gain_unit`, it is at least the gain of each of the bucket's rows.
#pragma once
#include "lib/balance.cuh"
#include "lib/bounds.cuh"
#include "lib/judge.cuh"
#include "lib/tensor.cuh"

class Screener {
 public:
  // No row of this thread's group that is yet to be picked has a key below this.
  Key group_bound;

  __device__ Screener(const Judge& judge, const Bounds& index, const BoundedQueries& batch, i32* sums)
      : judge(judge),
        index(index),
        batch(batch),
        sums(sums),
        gain_unit(query_bound().gain_unit),
        has_slack(query_bound().head_slack != 0) {}

  // Bounds a tile whose `head` has these products. All threads of the block must call, after a barrier.
  __device__ __forceinline__ void bound(u32 next_tile, const u16* head) {
    tile = next_tile;
    start_from(head);
    add_tail();
    __syncthreads();
    group_bound = best_key(lane_id(), largest_own_sum());
    if (group_bound.row == NONE) group_bound = Key::none();
  }

  // About how many entries the buckets below `threshold` have. All threads of the block must call.
  __device__ u64 candidate_entries(Key threshold) const {
    u64 entries = 0;
    for (u32 owners = __ballot_sync(ALL_LANES, group_bound < threshold); owners; owners &= owners - 1) {
      const u32 owner = __ffs(owners) - 1;
      const u32 position = (index.group_of(tile, warp_id(), owner) * WARP + lane_id()) << index.bucket_bits;
      if (position < judge.task.rows.count && best_key(owner, sum_of(owner)) < threshold) {
        entries += index.spans[position].end - index.spans[position].begin;
      }
    }
    return block_prefix_sum(entries).total << index.bucket_bits;
  }

  // Picks the warp's most promising buckets that are below `threshold`, `quota` at most, and gives a row of
  // them to each lane. Returns that row's position, or NONE. All lanes must call.
  __device__ __forceinline__ u32 pick(u32 quota, Key threshold) {
    u32 own_bucket = NONE;
    for (u32 picked = 0; picked < quota && __any_sync(ALL_LANES, group_bound < threshold);) {
      const u32 owner = best_lane(group_bound, group_bound < threshold);
      i32& sum = sum_of(owner);
      const Key key = best_key(owner, sum);
      if (lane_id() == owner) group_bound = Key::none();
      const u32 chosen = choose(owner, key, sum != PICKED && key < threshold, quota - picked);
      if (chosen >> lane_id() & 1) sum = PICKED;
      for (u32 lanes = chosen; lanes; lanes &= lanes - 1, picked++) {
        if (lane_id() >> index.bucket_bits == picked) own_bucket = index.group_of(tile, warp_id(), owner) * WARP + __ffs(lanes) - 1;
      }
    }
    const u32 position = own_bucket << index.bucket_bits | (lane_id() & index.last_in_bucket());
    return own_bucket != NONE && position < judge.task.rows.count ? position : NONE;
  }

 private:
  // The bias keeps every real sum far above this.
  static constexpr i32 PICKED = 0;
  // A thread's 32 sums are this many 16-byte loads.
  static constexpr u32 CHUNKS = WARP / 4;

  const Judge& judge;
  const Bounds& index;
  const BoundedQueries& batch;
  i32* const sums;
  const Work gain_unit;
  const bool has_slack;
  u32 tile;

  __device__ const QueryBound& query_bound() const { return batch.bounds[judge.query - judge.task.batch.first]; }

  // The sum of this lane's bucket in the group of a lane of this warp.
  __device__ i32& sum_of(u32 owner) const { return sums[(warp_id() * WARP + owner) * WARP + lane_id()]; }

  // Each lane has the key of a bucket of the owner's group. Returns the lanes of all that pass if there is
  // `room`. If not, it returns those that no other group beats, and renews the owner's bound for the rest.
  __device__ __forceinline__ u32 choose(u32 owner, Key key, bool passes, u32 room) {
    const u32 passing = __ballot_sync(ALL_LANES, passes);
    if (__popc(passing) <= room) return passing;
    const Rank rival = warp_min(group_bound.rank);
    Rank best = warp_min(passes ? key.rank : ~Rank(0));
    u32 chosen = 0;
    do {
      const u32 lane = __ffs(__ballot_sync(ALL_LANES, passes && key.rank == best)) - 1;
      chosen |= 1u << lane;
      passes &= lane_id() != lane;
      best = warp_min(passes ? key.rank : ~Rank(0));
    } while (--room > 0 && best <= rival);
    if (lane_id() == owner) group_bound = {key.row, best};
    return chosen;
  }

  __device__ void start_from(const u16* head) const {
    uint2 halves[CHUNKS];
#pragma unroll
    for (u32 c = 0; c < CHUNKS; c++) halves[c] = __ldcs(reinterpret_cast<const uint2*>(head) + c * blockDim.x + threadIdx.x);
    const float factor = query_bound().head_factor, offset = BIAS + query_bound().head_slack;
    const auto fixed = [&](u16 half) { return __float_as_int(__fmaf_ru(from_half(half), factor, offset)); };
#pragma unroll
    for (u32 c = 0; c < CHUNKS; c++) {
      const int4 four{fixed(halves[c].x), fixed(halves[c].x >> 16), fixed(halves[c].y), fixed(halves[c].y >> 16)};
      reinterpret_cast<int4*>(sums)[c * blockDim.x + threadIdx.x] = four;
    }
  }

  // The warps of a long query each take their own entries. Otherwise all take the same 32 at a time, and
  // the pieces of their postings are dealt round. A barrier comes before the first addition.
  __device__ __forceinline__ void add_tail() const {
    const u32 begin = judge.task.batch.start_of(judge.query), end = judge.task.batch.start_of(judge.query + 1);
    const bool is_long = end - begin >= LONG_QUERY;
    const u32 stride = is_long ? 1 : index.warps;
    const auto postings_of = [&](u32 at, u32& weight) {
      const TailEntry entry = at < end ? batch.tail[at] : TailEntry{NONE, 0};
      const u32* starts = index.starts + entry.line * index.tiles + tile;
      weight = entry.weight;
      return entry.line == NONE ? Span{} : Span{__ldg(&starts[0]), __ldg(&starts[1])};
    };

    u32 at = begin + (is_long ? threadIdx.x : lane_id()), next = is_long ? 0 : warp_id(), weight;
    Span span = postings_of(at, weight);
    __syncthreads();
    while (at - lane_id() < end) {
      const WarpPieces<WARP> pieces(span.begin, span.end);
      const u32 own_weight = weight;
      at += is_long ? blockDim.x : WARP;
      span = postings_of(at, weight);
      for (; next < pieces.count(); next += TAIL_AT_ONCE * stride) add_pieces(pieces, next, stride, own_weight);
      next -= pieces.count();
      while (next >= stride) next -= stride;
    }
  }

  // Adds the pieces `first, first + stride, ...`, each a quad for every lane. All are loaded first, so that
  // their latencies overlap.
  __device__ __forceinline__ void add_pieces(const WarpPieces<WARP>& pieces, u32 first, u32 stride, u32 own_weight) const {
    uint4 quads[TAIL_AT_ONCE];
    u32 weights[TAIL_AT_ONCE];
#pragma unroll
    for (u32 n = 0; n < TAIL_AT_ONCE; n++) {
      const auto piece = pieces[first + n * stride];
      const u32 at = piece.begin + lane_id(), weight = __shfl_sync(ALL_LANES, own_weight, piece.owner);
      weights[n] = at < piece.end ? weight : 0;
      quads[n] = __ldg(reinterpret_cast<const uint4*>(index.postings) + (at < piece.end ? at : 0));
    }
#pragma unroll
    for (u32 n = 0; n < TAIL_AT_ONCE; n++) {
      if (weights[n] == 0) continue;
      // The low half of a posting only raises the product, and adding 1 rounds it up.
      const auto add = [&](u32 posting) {
        atomicAdd(reinterpret_cast<i32*>(reinterpret_cast<u8*>(sums) + u16(posting)), __umulhi(weights[n], posting) + 1);
      };
      add(quads[n].x), add(quads[n].y), add(quads[n].z), add(quads[n].w);
    }
  }

  // Neighboring threads start at different chunks of their groups, and so use different banks.
  __device__ i32 largest_own_sum() const {
    i32 largest = PICKED;
#pragma unroll
    for (u32 c = 0; c < CHUNKS; c++) {
      const int4 four = reinterpret_cast<const int4*>(sums)[threadIdx.x * CHUNKS + (c ^ threadIdx.x % CHUNKS)];
      largest = max(max(largest, max(four.x, four.y)), max(four.z, four.w));
    }
    return largest;
  }

  // No row with this sum in the group of a lane of this warp has a key below this one, as scoring computes it.
  __device__ Key best_key(u32 lane, i32 sum) const {
    Work gain = number::smaller(Work(sum - BIAS_BITS) * gain_unit, judge.summary.bound);
    // Scoring rounds each term to its unit, but counts are exact. A sum of 0 with no slack has no terms,
    // and then ties go by row number here already.
    const bool has_terms = sum != BIAS_BITS || has_slack;
    if (COUNTS) gain = floor(gain);
    else if (has_terms) gain += judge.summary.summary[LENGTH_FIELD] * judge.unit;
    const Work best[2] = {split::GAIN_SIGN * gain};
    return judge.best_in(index.groups, (tile * index.warps + warp_id()) * WARP + lane, best, best);
  }
};

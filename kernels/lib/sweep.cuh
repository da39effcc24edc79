// One block's pass of one query over tiles of the index. For each tile it accumulates, screens each
// group of rows by its best possible result, and examines the rows of groups that might rank.
//
// Shared memory: TILE * SUMS sums, which are zero between tiles. A group's sums take 128 bytes.
#pragma once
#include "lib/accumulate.cuh"

// The rare, slow path stays out of line, so that it costs the loops around it no registers.
__device__ __noinline__ Value recompute(const Task& task, u32 query, u32 row) {
  const SparseRow<Value> a = task.batch.matrix.row(query), b = task.corpus.row(row);
  // Most close pairs are a row and itself, or a copy of it.
  if (split::ZERO_IF_EQUAL && a.length == b.length) {
    bool equal = true;
    for (u32 i = lane_id(); i < a.length; i += WARP) {
      equal &= (a.indices[i] == b.indices[i]) & (a.values[i] == b.values[i]);
    }
    if (__all_sync(ALL_LANES, equal)) return 0;
  }
  const auto prepared = prepare(task.parameters, a, task.corpus.pattern.cols);
  return oriented(exact_distance(task.parameters, prepared, a, b));
}

// What the index says of one pair.
struct Estimate {
  Value cost;  // if it is not certain, the least that it can be
  bool certain;
};

class Sweep {
 public:
  // A barrier must come before another thread's sums are read.
  __device__ Sweep(const Task& task, u32 query, Sum* sums)
      : task(task),
        query(query),
        summary(task.batch.queries[query - task.batch.first]),
        sums(sums),
        unit(split::FIXED_POINT ? split::unit<Work>(task.parameters, summary.bound) : 1) {
    clear_group();
  }

  template <u32 at_once> __device__ bool accumulate(u32 tile) const {
    return Accumulator<at_once>(task, query, sums, unit).add_tile(tile);
  }

  // Calls `visit(tile, promise)` for each of the job's tiles that might hold a key below `limit`, which
  // the visits may lower. No row of this thread's group has a key below its `promise`.
  template <class Visit>
  __device__ __forceinline__ void visit_tiles(const Job& job, const Key& limit, Visit visit) const {
    // The best key that each of 32 tiles could hold: whatever it shares with the query, and if nothing.
    __shared__ Key prospects[2][WARP];
    for (u32 tile = job.part, n = 0; tile < task.index.tiles; tile += job.parts, n = (n + 1) % WARP) {
      if (n == 0) {
        __syncthreads();
        const u32 own = tile + lane_id() * job.parts;
        const Work reach = warp_id() == 0 ? summary.bound : 0, least[2] = {-reach, -reach}, most[2] = {reach, reach};
        if (warp_id() < 2 && own < task.index.tiles) {
          prospects[warp_id()][lane_id()] = assess(task.index.groups + own, least, most);
        }
        __syncthreads();
      }
      if (!(prospects[0][n] < limit)) continue;
      const bool touched = accumulate<sizeof(Work) == 4 ? 2 : 1>(tile);
      if (!touched && !(prospects[1][n] < limit)) continue;
      visit(tile, screen(tile, touched));
      __syncwarp();
      if (touched) clear_group();
      __syncwarp();
    }
  }

  // The key of this lane's row in the group of thread `owner`, or `Key::none()` if the row is no
  // result below `limit`. All lanes of a warp must call, with one owner.
  __device__ Key examine(u32 tile, u32 owner, const Selection& selection, Key limit) const {
    const u32 slot = owner * GROUP + lane_id(), position = tile * TILE + slot;
    Estimate found{0, true};
    u32 row = NONE;
    if (lane_id() < GROUP && position < task.index.rows) {
      row = task.index.id(position);
      found = estimate(position, slot);
      if (!(Key::of(found.cost, row) < limit && selection.allows(query, row))) row = NONE;
    }
    const Key key = Key::of(settle(found, row), row);
    return row != NONE && key < limit ? key : Key::none();
  }

  __device__ Estimate estimate(u32 position, u32 slot) const {
    Work fields[FIELDS], own[2] = {}, cost;
#pragma unroll
    for (u64 f = 0; f < FIELDS; f++) fields[f] = __ldg(&task.index.summaries[f * task.index.rows + position]);
#pragma unroll
    for (u32 s = 0; s < SUMS; s++) own[s] = Work(sums[slot * SUMS + s]) * unit;
    const bool certain = split::assess<Work>(task.parameters, summary, fields, fields, own, own, cost);
    return {Value(cost), certain};
  }

  // The cost of each lane's row, recomputed by the whole warp where the estimate is not certain.
  // Lanes whose row is NONE only help.
  __device__ Value settle(Estimate estimate, u32 row) const {
    for (u32 lanes = __ballot_sync(ALL_LANES, row != NONE && !estimate.certain); lanes; lanes &= lanes - 1) {
      const u32 lane = __ffs(lanes) - 1;
      const Value cost = recompute(task, query, __shfl_sync(ALL_LANES, row, lane));
      if (lane_id() == lane) estimate.cost = cost;
    }
    return estimate.cost;
  }

  __device__ void clear_slot(u32 slot) const {
    for (u32 s = 0; s < SUMS; s++) sums[slot * SUMS + s] = 0;
  }

 private:
  static constexpr u32 PER_CHUNK = 16 / sizeof(Sum), CHUNKS = GROUP * SUMS / PER_CHUNK;
  struct alignas(16) Chunk {
    Sum sums[PER_CHUNK];
  };

  const Task& task;
  const u32 query;
  const Query summary;
  Sum* const sums;
  const Work unit;

  // Neighboring threads start at different chunks of their groups, and so use different banks.
  __device__ Chunk& own_chunk(u32 c) const {
    return reinterpret_cast<Chunk*>(sums)[threadIdx.x * CHUNKS + (c ^ threadIdx.x % CHUNKS)];
  }

  __device__ void clear_group() const {
#pragma unroll
    for (u32 c = 0; c < CHUNKS; c++) own_chunk(c) = {};
  }

  // No row of this thread's group has a key below this, given its sums.
  __device__ Key screen(u32 tile, bool touched) const {
    Work least[2] = {}, most[2] = {};
    if (touched) {
      Sum low[SUMS], high[SUMS];
#pragma unroll
      for (u32 c = 0; c < CHUNKS; c++) {
        const Chunk chunk = own_chunk(c);
#pragma unroll
        for (u32 i = 0; i < PER_CHUNK; i++) {
          const bool first = c == 0 && i < SUMS;
          low[i % SUMS] = first ? chunk.sums[i] : min(low[i % SUMS], chunk.sums[i]);
          high[i % SUMS] = first ? chunk.sums[i] : max(high[i % SUMS], chunk.sums[i]);
        }
      }
#pragma unroll
      for (u32 s = 0; s < SUMS; s++) least[s] = Work(low[s]) * unit, most[s] = Work(high[s]) * unit;
    }
    const u32 group = tile * THREADS + threadIdx.x;
    return group < task.index.groups ? assess(group, least, most) : Key::none();
  }

  // The best key in a group or a tile whose sums lie in these ranges.
  __device__ Key assess(u32 set, const Work* least, const Work* most) const {
    const Index& index = task.index;
    const u32 sets = index.groups + index.tiles;
    Work low[FIELDS], high[FIELDS], cost;
#pragma unroll
    for (u32 f = 0; f < FIELDS; f++) {
      low[f] = __ldg(&index.ranges[2 * f * sets + set]);
      high[f] = __ldg(&index.ranges[(2 * f + 1) * sets + set]);
    }
    split::assess<Work>(task.parameters, summary, low, high, least, most, cost);
    return Key::of(cost, __ldg(&index.first_ids[set]));
  }
};

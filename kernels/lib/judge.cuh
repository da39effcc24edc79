// A *judge* turns one query's sums into what a search ranks by: a row's key, or the best key that a set of
// rows could hold. Both engines add the same integers and end here, so they give the same bits.
#pragma once
#include "lib/task.cuh"

// A term in fixed point, where `scale` is 1 over the unit.
__device__ inline i32 to_fixed(float term, float scale) { return __float2int_rn(term * scale); }
__device__ inline i64 to_fixed(double term, double scale) { return __double2ll_rn(term * scale); }

__device__ inline void add_atomically(i32& sum, i32 term) { atomicAdd(&sum, term); }

// Shared memory has no quick 64-bit atomic, so the halves are added apart, with the carry.
__device__ inline void add_atomically(i64& sum, i64 term) {
  u32* halves = reinterpret_cast<u32*>(&sum);
  const u32 before = atomicAdd(&halves[0], u32(term));
  atomicAdd(&halves[1], u32(u64(term) >> 32) + (before + u32(term) < before));
}

// The cost of a pair, computed directly by a warp. This rare, slow path stays out of line, so that it
// costs the loops around it no registers.
__device__ __noinline__ Value recompute(const Task& task, u32 query, u32 row) {
  const SparseRow<Value> a = task.batch.matrix.row(query), b = task.corpus.row(row);
  // Most close pairs are a row and itself, or a copy of it. Only a constant row can lack a direction.
  if (split::ZERO_IF_EQUAL && a.length == b.length) {
    bool equal = true, varies = false;
    for (u32 i = lane_id(); i < a.length; i += WARP) {
      equal &= (a.indices[i] == b.indices[i]) & (a.values[i] == b.values[i]);
      varies |= a.values[i] != (a.length < task.corpus.pattern.cols ? Value(0) : a.values[0]);
    }
    if (__all_sync(ALL_LANES, equal) && __any_sync(ALL_LANES, varies)) return 0;
  }
  const auto prepared = prepare(task.parameters, a, task.corpus.pattern.cols);
  return oriented(exact_distance(task.parameters, prepared, RisingSearch{a}, b));
}

// Whether this lane's row, unless that is NONE, can still rank by a distance that is at least each column's difference.
// Each lane looks a few of the query's largest values up in its own row, which rules out most rows of counts in a
// fraction of the time that recomputing takes. All lanes of a warp must call.
__device__ __noinline__ bool passes_probes(const Task& task, u32 query, u32 row, Key threshold) {
  const SparseRow<Value> a = task.batch.matrix.row(query), b = row == NONE ? SparseRow<Value>{} : task.corpus.row(row);
  // Each lane offers the largest of its share of the query.
  u32 own = NONE;
  float size = 0;
  for (u32 i = lane_id(); i < a.length; i += WARP) {
    if (own == NONE || fabsf(a.values[i]) > size) own = i, size = fabsf(a.values[i]);
  }
  bool passes = row != NONE;
  // Recomputing a row of this length costs a warp about as much as a probe does.
  constexpr u32 ENTRIES_PER_PROBE = 64;
  while (__any_sync(ALL_LANES, own != NONE) && warp_sum(passes ? i32(min(a.length + b.length, 1u << 20)) : 0) > ENTRIES_PER_PROBE) {
    const u32 rank = own == NONE ? NONE : ~__float_as_uint(size) - 1;
    const u32 lane = __ffs(__ballot_sync(ALL_LANES, rank == warp_min(rank))) - 1, at = __shfl_sync(ALL_LANES, own, lane);
    if (lane_id() == lane) own = NONE;
    if (passes) {
      const double difference = fabs(double(a.values[at]) - b.value_or_zero(b.find(a.indices[at])));
      passes = Key::of(Value(difference), row) < threshold;
    }
  }
  return passes;
}

// What the sums say of one pair.
struct Estimate {
  Value cost;  // if it is not certain, the least that it can be
  bool certain;
};

class Judge {
 public:
  const Task& task;
  const u32 query;
  const Query summary;
  // The value of 1 in a sum.
  const Work unit;

  __device__ Judge(const Task& task, u32 query)
      : task(task),
        query(query),
        summary(task.batch.queries[query - task.batch.first]),
        unit(split::FIXED_POINT ? split::unit<Work>(task.parameters, summary.bound) : 1) {}

  // The key of the row at this lane's position, which has these sums; or `Key::none()` if the position
  // is NONE, or the row is no result below `threshold`. All lanes of a warp must call.
  __device__ Key examine(u32 position, const Sum* sums, const Selection& selection, Key threshold) const {
    Estimate found{0, true};
    u32 row = NONE;
    if (position != NONE) {
      row = task.rows.id(position);
      found = estimate(task.rows, position, sums);
      if (!(Key::of(found.cost, row) < threshold && selection.allows(query, row))) row = NONE;
    }
    if (split::AT_LEAST_EACH_DIFFERENCE && __any_sync(ALL_LANES, row != NONE && !found.certain)) {
      const bool passes = passes_probes(task, query, found.certain ? NONE : row, threshold);
      if (!found.certain && !passes) row = NONE;
    }
    const Key key = Key::of(settle(found, row), row);
    return row != NONE && key < threshold ? key : Key::none();
  }

  __device__ Estimate estimate(const SortedRows& rows, u32 position, const Sum* sums) const {
    Work fields[FIELDS], own[2] = {}, cost;
#pragma unroll
    for (u32 f = 0; f < FIELDS; f++) fields[f] = rows.field(f, position);
#pragma unroll
    for (u32 s = 0; s < SUMS; s++) own[s] = Work(sums[s]) * unit;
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

  // No row of a set whose sums lie in these ranges has a key below this one.
  __device__ Key best_in(const RowRanges& sets, u32 set, const Work* least, const Work* most) const {
    Work low[FIELDS], high[FIELDS], cost;
#pragma unroll
    for (u32 f = 0; f < FIELDS; f++) low[f] = sets.end(f, false, set), high[f] = sets.end(f, true, set);
    split::assess<Work>(task.parameters, summary, low, high, least, most, cost);
    return Key::of(cost, __ldg(&sets.first_ids[set]));
  }
};

// The inverted index, and a batch of queries that is ready to meet it.
//
// The prelude gives the formula (`split::`), the types `Value` of the input, `Work` of terms and
// summaries and `Sum` of accumulators, and the sizes THREADS of a block and GROUP of a group.
// The corpus is sorted so that neighboring rows are alike. Each thread of a block answers for one
// group of rows, and a block's groups make a tile.
#pragma once
#include "lib/exact.cuh"
#include "lib/ranking.cuh"

using split::FIELDS;
using split::SUMS;
constexpr u32 TILE = THREADS * GROUP;

// Postings are stored in pieces, the last one padded. Lane l of a warp takes the postings l, l + 32,
// l + 64 and l + 96 of a piece: neighboring lanes then add to neighboring rows, which lie in different
// banks. Those four are stored side by side, so that they are one aligned load.
static_assert(PIECE == 4 * WARP);
__device__ inline u32 place_of_posting(u32 n) { return n / PIECE * PIECE + n % WARP * 4 + n / WARP % 4; }

struct Index {
  // Column c is `columns[i]`, and has the runs `column_runs[i]..column_runs[i + 1]`.
  const u32 *columns, *column_runs;
  // A run is the postings of one column in one tile: `run_starts[r]..run_starts[r + 1]`.
  const u32 *run_tiles, *run_starts;
  // A posting is a row's slot in its tile, and its transformed value.
  const u16* slots;
  const Work* values;
  const u32* ids;           // the row at each position; null if the corpus kept its order
  const Work* summaries;    // [field][position]
  const Work* ranges;       // [field][low, high][each group, then each tile]
  const u32* first_ids;     // the lowest row of each group, then of each tile
  u32 column_count, rows, groups, tiles;

  __device__ u32 id(u32 position) const { return ids ? ids[position] : position; }
};

struct Query {
  Work summary[FIELDS], bound, columns;
};

// The host sizes arrays and shared memory by these.
static_assert(sizeof(Query) == QUERY_FIELDS * sizeof(Work));
static_assert(sizeof(Key) == KEY_BYTES);
static_assert(GROUP * SUMS * sizeof(Sum) == GROUP_BYTES);

// The runs of a query entry's column.
struct alignas(8) Runs {
  u32 begin, end;
};

// A block's work: the tiles `part, part + parts, ...` of one query.
struct alignas(16) Job {
  u32 query, part, parts;
  u32 slot;  // where a part of a split query leaves its result
};

// Counters that `plan_jobs` fills.
struct Plan {
  u64 work;
  u32 heavy_jobs, light_jobs, slots, split_queries;
};

// The rows `first..first + count` of `matrix`. Arrays count from the batch's first query or entry.
struct Batch {
  Compressed<Value> matrix;
  Query* queries;
  Runs* runs;
  Work* values;
  Plan* plan;
  Job* jobs;  // heavy ones from the front, so that they start first; light ones from the back
  u32 first, count, first_entry, job_capacity;

  // The job of this block, with no parts if it has none.
  __device__ Job job() const {
    if (blockIdx.x < plan->heavy_jobs) return jobs[blockIdx.x];
    const u32 light = blockIdx.x - plan->heavy_jobs;
    return light < plan->light_jobs ? jobs[job_capacity - 1 - light] : Job{};
  }
};

struct Task {
  Parameters parameters;
  Compressed<Value> corpus;
  Index index;
  Batch batch;
};

// Calls `visit(i)` in each team of `width` lanes, for i below `count`. The lanes of a warp stay
// together, so a team past the end is called too, with NONE.
template <class Visit> __device__ inline void for_each_team(u32 count, u32 width, Visit visit) {
  for (u64 first = thread_id() / WARP * WARP / width; first < count; first += thread_count() / width) {
    const u64 i = first + lane_id() / width;
    visit(i < count ? u32(i) : NONE);
  }
}

__device__ inline TeamRow team_row(const Compressed<Value>& matrix, u32 row, u32 width) {
  return {row == NONE ? SparseRow<Value>{} : matrix.row(row), width, matrix.pattern.cols};
}

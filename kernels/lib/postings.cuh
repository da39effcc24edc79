// The postings engine's inverted index, and the jobs that a batch of queries is cut into.
//
// The prelude gives the sizes THREADS of a block and GROUP of a group. Each thread of a block takes
// one group of neighboring rows, and a block's groups make a tile.
#pragma once
#include "lib/task.cuh"

constexpr u32 TILE = THREADS * GROUP;
static_assert(GROUP * SUMS * sizeof(Sum) == GROUP_BYTES);

// Postings are stored in pieces, the last one padded. Lane l of a warp takes the postings l, l + 32,
// l + 64 and l + 96 of a piece: neighboring lanes then add to neighboring rows, which lie in different
// banks. Those four are stored side by side, so that they are one aligned load.
static_assert(PIECE == 4 * WARP);
__device__ inline u32 place_of_posting(u32 n) { return n / PIECE * PIECE + n % WARP * 4 + n / WARP % 4; }

struct Postings {
  // Column c is `columns[i]`, and has the runs `column_runs[i]..column_runs[i + 1]`.
  const u32 *columns, *column_runs;
  // A run is the postings of one column in one tile: `run_starts[r]..run_starts[r + 1]`.
  const u32 *run_tiles, *run_starts;
  // A posting is a row's slot in its tile, and its transformed value.
  const u16* slots;
  const Work* values;
  RowRanges groups, tiles;
  u32 column_count;
};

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
struct JobCounts {
  u64 work;
  u32 heavy_jobs, light_jobs, slots, split_queries;
};

struct Jobs {
  Runs* runs;  // for each entry of the batch
  JobCounts* plan;
  Job* list;    // heavy ones from the front, so that they start first; light ones from the back
  Job* splits;  // the first job of each query that is split
  u32 capacity;

  // The job that is to start as number `n`, with no parts if there are fewer.
  __device__ Job at(u32 n) const {
    if (n < plan->heavy_jobs) return list[n];
    const u32 light = n - plan->heavy_jobs;
    return light < plan->light_jobs ? list[capacity - 1 - light] : Job{};
  }
};

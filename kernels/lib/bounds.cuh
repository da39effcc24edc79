// The bounds engine's index, and a batch of queries that is ready to meet it. docs/engines.md derives
// the bounds.
//
// The formula's lifts turn a query into a vector x and a row into a vector y, whose product bounds what
// the pair gains from its shared columns. The frequent columns are the *head*, and the others the *tail*.
// A *bucket* is a few neighboring rows, and a *group* is 32 neighboring buckets. Each thread of a block
// takes one group, and a block's groups make a *tile*.
#pragma once
#include "lib/task.cuh"

// Lifts are divided by a norm, and multiplied by this for the head. A product then fits a half.
constexpr float HEAD_SCALE = 128;

// A smaller magnitude in the head is raised to this, so that no product rounds to zero.
constexpr float SMALLEST_HALF = 0x1p-12f;

// The bits of this float count in ones, up or down, for 2^22 steps. So one multiply-add turns a product
// into an integer. Sums keep those bits as a bias.
constexpr float BIAS = 0x1.8p23f;
constexpr i32 BIAS_BITS = 0x4b400000;

// Measured over the rows that the formula trusts.
struct LiftRange {
  u64 norm_bits;  // of the largest norm of any y, a double
  u64 negative;   // whether any lift is negative

  __device__ double norm() const { return __longlong_as_double(norm_bits); }
};

// The entries of a row in the corpus's arrays.
struct alignas(8) Span {
  u32 begin, end;
};

// Which columns the head has.
struct HeadColumns {
  // Column c may have the slot `slots[c % fold]`. If columns are folded, it must also be that slot's own.
  u16* slots;
  u32* columns;
  u32 fold, size;

  // A column's slot, or NONE if it is in the tail.
  __device__ u32 slot_of(u32 column, u32 all_columns) const {
    const bool folded = fold < all_columns;
    const u32 slot = slots[folded ? column % fold : column];
    return slot < size && (!folded || columns[slot] == column) ? slot : NONE;
  }
};

struct Bounds {
  HeadColumns head;
  u16* heads;  // [tile][slot][row of the bucket][slot of the head], in halves
  // A *line* is a column of the tail, or several that are folded together.
  // Its postings in one tile are a *list*: the quads from `starts[line * tiles + tile]`
  // up to the next start. A quad is four postings, which one lane loads at once; zeros pad the last.
  u32* starts;
  // The high half of a posting is |y| over the largest norm, in steps of 1 / 65,535 and rounded up. The
  // low half is where its bucket's sum lies in shared memory, in bytes.
  u32* postings;
  Work* values;  // transformed, for each entry of the corpus; NaN for a stored zero
  Span* spans;   // for each position
  LiftRange* lift_range;
  RowRanges groups;  // [tile][thread]; one without rows has the first id NONE
  u32 tiles, warps, bucket_bits;
  u32 tail_fold, signs, longest_row;

  // Columns may share a line, which only loosens a bound. With two `signs`, a column has a line for each.
  __device__ u32 line_of(u32 column, double lift) const {
    return (column < tail_fold ? column : column % tail_fold) * signs + (signs > 1 && lift < 0);
  }

  // Groups are dealt round the tiles, and then round the warps, so that each gets a fair sample of them.
  __device__ u32 group_of(u32 tile, u32 warp, u32 lane) const { return (lane * warps + warp) * tiles + tile; }
  __device__ u32 tile_of(u32 position) const { return (position >> bucket_bits) / WARP % tiles; }

  // The place of a row's bucket in its tile.
  __device__ u32 slot_of(u32 position) const {
    const u32 bucket = position >> bucket_bits, in_tile = bucket / WARP / tiles;
    return (in_tile % warps * WARP + in_tile / warps) * WARP + bucket % WARP;
  }

  __device__ u32 last_in_bucket() const { return (1u << bucket_bits) - 1; }
  __device__ u32 tile_size() const { return warps * WARP * WARP; }
};

static_assert(QUAD * sizeof(u32) == sizeof(uint4));

// An entry of a query in the tail. A posting adds its high half times `weight`, over 2^16.
struct alignas(8) TailEntry {
  u32 line;  // NONE for any other entry
  u32 weight;
};

// How one query's bounds are made and read.
struct QueryBound {
  double gain_unit;   // the gain that 1 in a sum stands for
  float head_factor;  // A bucket's sum starts as its head's product times this, plus the slack.
  float head_slack;
  u32 work;  // its postings in the tail, to start the heavy queries first
  u32 padding;
};

// Totals over the queries of a batch.
struct BatchCounters {
  u64 cost;  // the entries that they scored, and what the deferred ones will cost in the same unit
  u64 deferred_queries;
};

struct BoundedQueries {
  QueryBound* bounds;
  u16* heads;       // [query][slot of the head], in halves
  TailEntry* tail;  // for each entry of the batch
  u32* order;       // the queries, heaviest first
  u32* deferred;    // whether each query is left to the postings engine
  BatchCounters* counters;
};

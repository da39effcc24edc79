// What the postings engine and the bounds engine share: a corpus with a summary of each row, and a
// batch of queries with theirs.
//
// The prelude gives the formula (`split::`), and three types: `Value` of the input, `Work` of terms and
// summaries, and `Sum` of accumulators.
#pragma once
#include "lib/exact.cuh"
#include "lib/ranking.cuh"

using split::FIELDS;
using split::SUMS;

// A field of a summary that the formula leaves at zero is not stored. KEPT_FIELDS has a bit for each other.
__device__ constexpr bool is_kept(u32 field) { return KEPT_FIELDS >> field & 1; }
__device__ inline u64 kept_before(u32 field) { return __popc(KEPT_FIELDS & ((1u << field) - 1)); }

// The corpus in the order of an index, in which neighboring rows are alike. A row's *position* is its
// place in that order.
struct SortedRows {
  const u32* ids;         // the row at each position; null if the corpus kept its order
  const Work* summaries;  // [kept field][position from `first_summary` on]
  u32 count;
  u32 first_summary;  // Empty rows come first, and all share the summary of the last.

  __device__ u32 id(u32 position) const { return ids ? ids[position] : position; }

  __device__ u64 place(u32 field, u32 position) const {
    return kept_before(field) * (count - first_summary) + (max(position, first_summary) - first_summary);
  }

  __device__ Work field(u32 field, u32 position) const {
    return is_kept(field) ? __ldg(&summaries[place(field, position)]) : 0;
  }
};

// The range of each field of the summaries, over each of `count` sets of neighboring rows.
struct RowRanges {
  Work* ranges;    // [kept field][low, high][set]
  u32* first_ids;  // the lowest row of each set
  u32 count;

  __device__ u64 place(u32 field, bool high, u32 set) const { return (2 * kept_before(field) + high) * count + set; }

  __device__ Work end(u32 field, bool high, u32 set) const {
    return is_kept(field) ? __ldg(&ranges[place(field, high, set)]) : 0;
  }
};

struct Query {
  Work summary[FIELDS], bound, columns;
};

// The host sizes arrays and shared memory by these.
static_assert(sizeof(Query) == QUERY_FIELDS * sizeof(Work));
static_assert(sizeof(Key) == KEY_BYTES);

// The rows `first..first + count` of `matrix`. Arrays count from the batch's first query or entry.
struct Batch {
  Compressed<Value> matrix;
  Query* queries;
  Work* values;  // transformed; NaN for a stored zero
  u32 first, count, first_entry;

  // Where a query's entries start in the batch's arrays.
  __device__ u32 start_of(u32 query) const { return matrix.pattern.offsets[query] - first_entry; }
};

struct Task {
  Parameters parameters;
  Compressed<Value> corpus;
  SortedRows rows;
  Batch batch;
};

// Stores the transform of each of a row's values. A stored zero counts as absent, which NaN marks.
__device__ __forceinline__ void store_transformed(const Parameters& p, const TeamRow& row, Work* values) {
  const auto transform = split::transform<double>(p, row);
  for (u32 i = row.member(); i < row.entries.length; i += row.width) {
    const Value value = row.entries.values[i];
    values[i] = value != 0 ? Work(transform(value)) : number::not_a_number<Work>();
  }
}

// Summarizes each query of the batch and transforms its values. Then its team calls
// `visit(q, row, start)` with its number in the batch and where its entries start; an idle team gives NONE.
template <class Visit> __device__ __forceinline__ void summarize_queries(const Task& task, Teams teams, Visit visit) {
  const Parameters& p = task.parameters;
  const Batch& batch = task.batch;
  const auto row_of = [&](u32 q) { return batch.first + q; };
  teams.for_each_row(batch.matrix, batch.count, row_of, [&](u32 q, const TeamRow& row) {
    const u32 start = q == NONE ? 0 : batch.start_of(row_of(q));
    store_transformed(p, row, batch.values + start);
    double summary[FIELDS];
    split::summarize_query<double>(p, row, summary);
    const double bound = split::bound<double>(p, row);
    if (q != NONE && row.member() == 0) {
      for (u32 field = 0; field < FIELDS; field++) batch.queries[q].summary[field] = summary[field];
      batch.queries[q].bound = bound;
      batch.queries[q].columns = row.columns;
    }
    visit(q, row, start);
  });
}

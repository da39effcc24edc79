// Builds the inverted index, and readies batches of queries for it. Kernels that take a `width`
// give each row a team of that many lanes; the others give each item a thread. No shared memory.
#include "lib/index.cuh"
#include "lib/scan.cuh"

// ---- The corpus, in the order of these kernels; the host sorts and scans between them ----

// summaries[field][row], and the key that the row is sorted by.
extern "C" __global__ void summarize_corpus(const __grid_constant__ Parameters p, Compressed<Value> corpus,
                                            u32 width, Work* summaries, u32* keys) {
  const u32 rows = corpus.pattern.rows;
  for_each_team(rows, width, [&](u32 r) {
    const TeamRow row = team_row(corpus, r, width);
    double summary[FIELDS];
    split::summarize_corpus<double>(p, row, summary);
    if (r == NONE || row.member() != 0) return;
    for (u32 field = 0; field < FIELDS; field++) summaries[u64(field) * rows + r] = summary[field];
    keys[r] = ordered_bits(float(SIMILARITY ? -summary[split::ORDER_FIELD] : summary[split::ORDER_FIELD]));
  });
}

// Puts summaries and row lengths in the order of `ids`. One more length, 0, ends the list.
extern "C" __global__ void reorder_rows(Pattern corpus, const u32* ids, const Work* by_row, Work* summaries,
                                        u32* lengths) {
  FOR_EACH(position, u64(corpus.rows) + 1) {
    const u32 r = position < corpus.rows ? ids[position] : NONE;
    lengths[position] = r == NONE ? 0 : corpus.offsets[r + 1] - corpus.offsets[r];
    for (u64 field = 0; field < FIELDS && r != NONE; field++) {
      summaries[field * corpus.rows + position] = by_row[field * corpus.rows + r];
    }
  }
}

// The lowest row, and the range of each field, of each of `count` sets of `size` neighboring items.
// A warp takes a set. For groups the items are rows, whose `lows` and `highs` are their summaries;
// for tiles they are groups. Fields are `stride` apart in the input, and ends `out_stride` in the output.
extern "C" __global__ void summarize_sets(const u32* ids, const Work* lows, const Work* highs, u64 stride, u32 items,
                                          u32 size, u32* first_ids, Work* ranges, u64 out_stride) {
  for_each_team((items + size - 1) / size, WARP, [&](u32 set) {
    const auto reduce = [&](auto item, auto combine) {
      const u32 end = min(items, (set + 1) * size);
      auto value = item(end - 1);
      for (u32 i = set * size + lane_id(); i < end; i += WARP) value = combine(value, item(i));
      return warp_reduce(value, combine);
    };
    const u32 first = reduce([&](u32 i) { return ids ? ids[i] : i; }, [](u32 a, u32 b) { return min(a, b); });
    if (lane_id() == 0) first_ids[set] = first;
#pragma unroll
    for (u32 field = 0; field < FIELDS; field++) {
      const Work low = reduce([&](u32 i) { return lows[field * stride + i]; },
                              [](Work a, Work b) { return number::smaller(a, b); });
      const Work high = reduce([&](u32 i) { return highs[field * stride + i]; },
                               [](Work a, Work b) { return number::larger(a, b); });
      if (lane_id() == 0) ranges[2 * field * out_stride + set] = low, ranges[(2 * field + 1) * out_stride + set] = high;
    }
  });
}

// Lists the entries in the index's order of rows, from `starts[position]` on, with their values
// transformed. A stored zero goes to the column after the last, which no query has.
extern "C" __global__ void list_entries(const __grid_constant__ Parameters p, Compressed<Value> corpus, u32 width,
                                        const u32* ids, const u32* starts, u32* columns, u32* positions,
                                        Work* values) {
  for_each_team(corpus.pattern.rows, width, [&](u32 position) {
    const TeamRow row = team_row(corpus, ids && position != NONE ? ids[position] : position, width);
    const auto transform = split::transform<double>(p, row);
    for (u32 i = row.member(); i < row.entries.length; i += width) {
      const u32 at = starts[position] + i;
      columns[at] = row.entries.values[i] != 0 ? row.entries.indices[i] : corpus.pattern.cols;
      positions[at] = position;
      values[at] = transform(row.entries.values[i]);
    }
  });
}

// Makes the postings from the listed entries, taken in `order`.
extern "C" __global__ void fill_postings(const u32* order, u32 count, const u32* positions, const Work* listed,
                                         u32* tiles, u16* slots, Work* values) {
  FOR_EACH(i, count) {
    const u32 position = positions[order[i]];
    tiles[i] = position / TILE;
    slots[place_of_posting(i)] = position % TILE;
    values[place_of_posting(i)] = listed[order[i]];
  }
}

// ---- A batch of queries, in the order of these kernels ----

// Finds the runs of each of the batch's `entries`, and clears the plan.
extern "C" __global__ void find_columns(const __grid_constant__ Task task, u32 entries) {
  const Index& index = task.index;
  const Batch& batch = task.batch;
  if (thread_id() == 0) *batch.plan = {};
  FOR_EACH(i, entries) {
    const u32 column = batch.matrix.pattern.indices[batch.first_entry + i];
    const bool present = batch.matrix.values[batch.first_entry + i] != 0;
    const u32 at = present ? find_sorted(index.columns, 0, index.column_count, column) : NONE;
    batch.runs[i] = at == NONE ? Runs{} : Runs{index.column_runs[at], index.column_runs[at + 1]};
  }
}

// Summarizes each query and transforms its values. Its work is its products plus `sweep_work`.
extern "C" __global__ void summarize_queries(const __grid_constant__ Task task, u32 width, u64 sweep_work,
                                             u64* work) {
  const Parameters& p = task.parameters;
  const Batch& batch = task.batch;
  for_each_team(batch.count, width, [&](u32 q) {
    const TeamRow row = team_row(batch.matrix, q == NONE ? NONE : batch.first + q, width);
    const auto transform = split::transform<double>(p, row);
    u64 products = 0;
    row.for_each([&](u32 i, double value) {
      const u32 at = batch.matrix.pattern.offsets[batch.first + q] - batch.first_entry + i;
      batch.values[at] = transform(value);
      products += task.index.run_starts[batch.runs[at].end] - task.index.run_starts[batch.runs[at].begin];
    });
    for (u32 step = width / 2; step > 0; step /= 2) products += __shfl_xor_sync(ALL_LANES, products, step);

    double summary[FIELDS];
    split::summarize_query<double>(p, row, summary);
    const double bound = split::bound<double>(p, row);
    if (q == NONE || row.member() != 0) return;
    for (u32 field = 0; field < FIELDS; field++) batch.queries[q].summary[field] = summary[field];
    batch.queries[q].bound = bound;
    batch.queries[q].columns = row.columns;
    work[q] = products + sweep_work;
    atomicAdd(&batch.plan->work, work[q]);
  });
}

// Splits each query into parts of at most 1 / `shares` of all the work, where there are tiles
// enough. That makes at most count + shares jobs and 2 * shares slots. The first job of each split
// query is also listed in `splits`, which has room for min(count, shares).
extern "C" __global__ void plan_jobs(const __grid_constant__ Task task, const u64* work, u32 shares, Job* splits) {
  const Batch& batch = task.batch;
  Plan& plan = *batch.plan;
  const u64 share = plan.work / shares + 1;
  FOR_EACH(q, batch.count) {
    const u32 query = batch.first + q, parts = min(u64(task.index.tiles), (work[q] + share - 1) / share);
    if (parts > 1) {
      const u32 at = atomicAdd(&plan.heavy_jobs, parts), slot = atomicAdd(&plan.slots, parts);
      for (u32 part = 0; part < parts; part++) batch.jobs[at + part] = {query, part, parts, slot + part};
      splits[atomicAdd(&plan.split_queries, 1u)] = {query, 0, parts, slot};
    } else {
      const bool heavy = work[q] > plan.work / batch.count;
      const u32 at = heavy ? atomicAdd(&plan.heavy_jobs, 1u) : batch.job_capacity - 1 - atomicAdd(&plan.light_jobs, 1u);
      batch.jobs[at] = {query, 0, 1, NONE};
    }
  }
}

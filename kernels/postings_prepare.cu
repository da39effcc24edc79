// Builds the inverted index, and readies batches of queries for it. Kernels that take `teams` give
// each row a team; the others give each item a thread. Blocks have BLOCK threads.
#include "lib/postings.cuh"

// ---- The corpus, in the order of these kernels; the host sorts and scans between them ----

// The length of the row at each position. One more length, 0, ends the list.
extern "C" __global__ void measure_sorted_rows(Pattern corpus, const u32* ids, u32* lengths) {
  FOR_EACH(position, u64(corpus.rows) + 1) {
    lengths[position] = position < corpus.rows ? corpus.offsets[ids[position] + 1] - corpus.offsets[ids[position]] : 0;
  }
}

// Lists the entries in the index's order of rows, from `starts[position]` on, with their values
// transformed. A stored zero goes to the column after the last, which no query has.
extern "C" __global__ void list_entries(const __grid_constant__ Parameters p, Compressed<Value> corpus, Teams teams,
                                        SortedRows rows, const u32* starts, u32* columns, u32* positions,
                                        Work* values) {
  const auto row_of = [&](u32 position) { return rows.id(position); };
  teams.for_each_row(corpus, rows.count, row_of, [&](u32 position, const TeamRow& row) {
    const u32 start = position == NONE ? 0 : starts[position];
    store_transformed(p, row, values + start);
    for (u32 i = row.member(); i < row.entries.length; i += row.width) {
      columns[start + i] = row.entries.values[i] != 0 ? row.entries.indices[i] : corpus.pattern.cols;
      positions[start + i] = position;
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
extern "C" __global__ void find_columns(const __grid_constant__ Task task, const __grid_constant__ Postings index,
                                        Jobs jobs, u32 entries) {
  const Batch& batch = task.batch;
  if (thread_id() == 0) *jobs.plan = {};
  FOR_EACH(i, entries) {
    const u32 column = batch.matrix.pattern.indices[batch.first_entry + i];
    const bool present = batch.matrix.values[batch.first_entry + i] != 0;
    const u32 at = present ? find_sorted(index.columns, 0, index.column_count, column) : NONE;
    jobs.runs[i] = at == NONE ? Runs{} : Runs{index.column_runs[at], index.column_runs[at + 1]};
  }
}

// Summarizes each query, and estimates its work in products. If `wanted` is given, a query that is 0
// there gets no work, and so no job.
extern "C" __global__ void weigh_queries(const __grid_constant__ Task task, const __grid_constant__ Postings index,
                                         Jobs jobs, Teams teams, const u32* wanted, u64* work) {
  summarize_queries(task, teams, [&](u32 q, const TeamRow& row, u32 start) {
    PlainSum<u64> products;
    row.for_each([&](u32 i, double) {
      const Runs runs = jobs.runs[start + i];
      products.add(index.run_starts[runs.end] - index.run_starts[runs.begin] + PRODUCTS_PER_LOOKUP * index.tiles.count);
    });
    const u64 own = over_team(products, row.width) + task.rows.count / ROWS_PER_PRODUCT + 1;
    if (q == NONE || row.member() != 0) return;
    work[q] = !wanted || wanted[q] ? own : 0;
    atomicAdd(&jobs.plan->work, work[q]);
  });
}

// Splits each query into parts of at most 1 / `shares` of all the work, where there are tiles
// enough. That makes at most count + shares jobs, 2 * shares slots and min(count, shares) splits.
extern "C" __global__ void plan_jobs(const __grid_constant__ Task task, u32 tiles, Jobs jobs, const u64* work,
                                     u32 shares) {
  const Batch& batch = task.batch;
  JobCounts& plan = *jobs.plan;
  const u64 share = plan.work / shares + 1;
  FOR_EACH(q, batch.count) {
    const u32 query = batch.first + q, parts = min(u64(tiles), (work[q] + share - 1) / share);
    if (parts > 1) {
      const u32 at = atomicAdd(&plan.heavy_jobs, parts), slot = atomicAdd(&plan.slots, parts);
      for (u32 part = 0; part < parts; part++) jobs.list[at + part] = {query, part, parts, slot + part};
      jobs.splits[atomicAdd(&plan.split_queries, 1u)] = {query, 0, parts, slot};
    } else if (parts == 1) {
      const bool heavy = work[q] > plan.work / batch.count;
      const u32 at = heavy ? atomicAdd(&plan.heavy_jobs, 1u) : jobs.capacity - 1 - atomicAdd(&plan.light_jobs, 1u);
      jobs.list[at] = {query, 0, 1, NONE};
    }
  }
}

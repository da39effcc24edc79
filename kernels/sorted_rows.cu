// Summarizes the rows of a corpus, and then sets of them, for either engine. The host sorts the rows
// between the first two kernels. Blocks have BLOCK threads.
#include "lib/scan.cuh"
#include "lib/task.cuh"

// Fills summaries[kept field][row], and the key that the row is sorted by. A team takes a row.
extern "C" __global__ void summarize_corpus(const __grid_constant__ Parameters p, Compressed<Value> corpus,
                                            Teams teams, Work* summaries, u32* keys) {
  const u32 rows = corpus.pattern.rows;
  teams.for_each_row(corpus, rows, [](u32 r) { return r; }, [&](u32 r, const TeamRow& row) {
    double summary[FIELDS];
    split::summarize_corpus<double>(p, row, summary);
    if (r == NONE || row.member() != 0) return;
#pragma unroll
    for (u32 field = 0; field < FIELDS; field++) {
      if (is_kept(field)) summaries[kept_before(field) * rows + r] = summary[field];
    }
    // Only the empty rows have the key 0, so they come first.
    const float order = summary[split::ORDER_FIELD];
    keys[r] = row.entries.length == 0 ? 0 : max(ordered_bits(SIMILARITY ? -order : order) >> (32 - ORDER_BITS), 1u);
  });
}

// Puts the summaries in the order of `rows.ids`. A thread takes a position.
extern "C" __global__ void reorder_summaries(SortedRows rows, const Work* by_row, Work* summaries) {
  FOR_EACH(i, rows.count - rows.first_summary) {
    const u32 position = rows.first_summary + i;
#pragma unroll
    for (u32 field = 0; field < FIELDS; field++) {
      if (is_kept(field)) summaries[rows.place(field, position)] = by_row[kept_before(field) * rows.count + rows.ids[position]];
    }
  }
}

// Summarizes each set of `size` neighboring items, into `out`. A warp takes a set. The items are the
// `parts` if there are any, and else the rows.
extern "C" __global__ void summarize_sets(SortedRows rows, RowRanges parts, u32 size, RowRanges out) {
  const u32 items = parts.count ? parts.count : rows.count;
  for_each_team(out.count, WARP, [&](u32 set) {
    const auto reduce = [&](auto item, auto combine) {
      const u32 end = min(items, (set + 1) * size);
      auto value = item(end - 1);
      for (u32 i = set * size + lane_id(); i < end; i += WARP) value = combine(value, item(i));
      return warp_reduce(value, combine);
    };
    const auto first_id = [&](u32 i) { return parts.count ? parts.first_ids[i] : rows.id(i); };
    const u32 first = reduce(first_id, [](u32 a, u32 b) { return min(a, b); });
    if (lane_id() == 0) out.first_ids[set] = first;
#pragma unroll
    for (u32 n = 0; n < 2 * FIELDS; n++) {
      const u32 field = n / 2, high = n % 2;
      if (!is_kept(field)) continue;
      const Work end = reduce([&](u32 i) { return parts.count ? parts.end(field, high, i) : rows.field(field, i); },
                              [&](Work a, Work b) { return high ? number::larger(a, b) : number::smaller(a, b); });
      if (lane_id() == 0) out.ranges[out.place(field, high, set)] = end;
    }
  });
}

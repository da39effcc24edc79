// Builds the bounds engine's index, and readies batches of queries for it. Kernels that take `teams`
// give each row a team. Blocks have BLOCK threads.
#include "lib/bounds.cuh"
#include "lib/tensor.cuh"

// Covers the rounding of the lifts, the terms and the factors below, which is a few times 2^-24.
constexpr double MARGIN = 1 + 0x1p-16;

// A lift over its norm, as the head holds it.
__device__ inline u16 head_half(double share) {
  return share == 0 ? 0 : to_half(copysignf(fmaxf(fabs(share) * HEAD_SCALE, SMALLEST_HALF), share < 0 ? -1 : 1));
}

// ---- The corpus, in the order of these kernels; the host scans `starts` before the last ----

// Gives a slot to each column whose count in the survey is above `least`, and what slots are left to
// columns whose count equals it. There are `above` of the former. `taken` is two counters that start at
// 0, and `owners` is null unless columns are folded. A thread takes a column.
extern "C" __global__ void choose_head(HeadColumns head, const u32* counts, const u32* owners, u32 least, u32 above,
                                       u32* taken) {
  FOR_EACH(i, head.fold) {
    const u32 count = min(counts[i], SAMPLED_ROWS);
    const u32 slot = count > least ? atomicAdd(&taken[0], 1u) : count == least ? above + atomicAdd(&taken[1], 1u) : NONE;
    head.slots[i] = min(slot, head.size);
    if (slot < head.size) head.columns[slot] = owners ? owners[i] : i;
  }
}

// Puts the summaries of the groups in the order of the threads that take them. A thread takes a group.
extern "C" __global__ void deal_groups(RowRanges sorted, const __grid_constant__ Bounds index) {
  FOR_EACH(i, index.groups.count) {
    const u32 group = index.group_of(i / WARP / index.warps, i / WARP % index.warps, i % WARP);
    index.groups.first_ids[i] = group < sorted.count ? sorted.first_ids[group] : NONE;
#pragma unroll
    for (u32 n = 0; n < 2 * FIELDS; n++) {
      const u32 field = n / 2, high = n % 2;
      if (is_kept(field)) index.groups.ranges[index.groups.place(field, high, i)] = sorted.end(field, high, min(group, sorted.count - 1));
    }
  }
}

// A row that the formula does not trust is left out of the bounds: those of its group are infinite anyway.
__device__ inline bool is_trusted(const Task& task, u32 position) {
  return position != NONE && isfinite(task.rows.field(LENGTH_FIELD, position));
}

// Fills the values and the spans, and measures the range of the lifts, which begins at 0. The task has no batch.
extern "C" __global__ void lift_rows(const __grid_constant__ Task task, const __grid_constant__ Bounds index, Teams teams) {
  const auto row_of = [&](u32 position) { return task.rows.id(position); };
  teams.for_each_row(task.corpus, task.rows.count, row_of, [&](u32 position, const TeamRow& row) {
    const u32 begin = position == NONE ? 0 : row.entries.values - task.corpus.values;
    store_transformed(task.parameters, row, index.values + begin);
    PlainSum<double> squares;
    bool negative = false;
    row.for_each([&](u32 i, double) {
      const double lift = split::lift_corpus<double>(task.parameters, index.values[begin + i]);
      squares.add(lift * lift);
      negative |= lift < 0;
    });
    const u64 norm_bits = __double_as_longlong(sqrt(over_team(squares, row.width)));
    if (position != NONE && row.member() == 0) index.spans[position] = {begin, begin + row.entries.length};
    if (!is_trusted(task, position)) return;
    // Most rows change nothing, and a read is much quicker than an atomic operation on one address.
    if (negative && !index.lift_range->negative) atomicOr(&index.lift_range->negative, 1ull);
    if (row.member() == 0 && norm_bits > index.lift_range->norm_bits) atomicMax(&index.lift_range->norm_bits, norm_bits);
  });
}

// A bucket has one posting for each column of its tail, with the largest magnitude of its rows. The first
// row that has the column makes it. An entry's *note* is that posting's place in its list or, with this bit
// set, the entry that made it.
constexpr u32 FOLLOWS = 1u << 31;

// The first entry in a column and on a line among the earlier rows of a position's bucket, or NONE.
__device__ inline u32 earlier_entry(const Task& task, const Bounds& index, u32 position, u32 column, u32 line) {
  for (u32 other = position >> index.bucket_bits << index.bucket_bits; other < position; other++) {
    const Span span = index.spans[other];
    const u32 at = find_sorted(task.corpus.pattern.indices, span.begin, span.end, column);
    if (at == NONE || task.corpus.values[at] == 0 || !is_trusted(task, other)) continue;
    if (index.line_of(column, split::lift_corpus<double>(task.parameters, index.values[at])) == line) return at;
  }
  return NONE;
}

// Calls `visit(position, entry, column, lift)` for each nonzero entry of a trusted row.
template <class Visit> __device__ inline void for_each_lift(const Task& task, const Bounds& index, Teams teams, Visit visit) {
  const auto row_of = [&](u32 position) { return task.rows.id(position); };
  teams.for_each_row(task.corpus, task.rows.count, row_of, [&](u32 position, const TeamRow& row) {
    if (!is_trusted(task, position)) return;
    const u32 begin = row.entries.values - task.corpus.values;
    row.for_each([&](u32 i, double) {
      visit(position, begin + i, row.entries.indices[i], split::lift_corpus<double>(task.parameters, index.values[begin + i]));
    });
  });
}

// Writes the notes, counts the postings of each list in `lengths`, and counts its quads in its start.
// Both counts begin at 0.
extern "C" __global__ void count_postings(const __grid_constant__ Task task, const __grid_constant__ Bounds index,
                                          Teams teams, u32* lengths, u32* notes) {
  for_each_lift(task, index, teams, [&](u32 position, u32 entry, u32 column, double lift) {
    if (index.head.slot_of(column, task.corpus.pattern.cols) != NONE) return;
    const u32 line = index.line_of(column, lift), list = line * index.tiles + index.tile_of(position);
    const u32 maker = earlier_entry(task, index, position, column, line);
    const u32 note = maker == NONE ? atomicAdd(&lengths[list], 1u) : FOLLOWS | maker;
    if (maker == NONE && note % QUAD == 0) atomicAdd(&index.starts[list], 1u);
    notes[entry] = note;
  });
}

// Fills the heads and the postings, which begin at 0.
extern "C" __global__ void fill_index(const __grid_constant__ Task task, const __grid_constant__ Bounds index,
                                      Teams teams, const u32* notes) {
  const double norm = index.lift_range->norm(), inverse = norm > 0 ? 1 / norm : 0;
  for_each_lift(task, index, teams, [&](u32 position, u32 entry, u32 column, double lift) {
    const u32 tile = index.tile_of(position), slot = index.slot_of(position);
    if (const u32 in_head = index.head.slot_of(column, task.corpus.pattern.cols); in_head != NONE) {
      const u64 row = (u64(tile) * index.tile_size() + slot) << index.bucket_bits | position % (1 << index.bucket_bits);
      index.heads[row * index.head.size + in_head] = head_half(lift * inverse);
      return;
    }
    const u32 place = notes[entry] & FOLLOWS ? notes[notes[entry] ^ FOLLOWS] : notes[entry];
    const u64 start = index.starts[index.line_of(column, lift) * index.tiles + tile];
    const u32 magnitude = fmin(ceil(fabs(lift) * inverse * 65535), 65535.0);
    atomicMax(&index.postings[start * QUAD + place], magnitude << 16 | slot * u32(sizeof(i32)));
  });
}

// ---- A batch of queries, in the order of these kernels ----

// What 1 in a normalized product is worth in a sum: 2^21, unless folded columns could then overflow it.
// The rows of a bucket may each add 1 times the most columns that can share a line.
__device__ inline double fixed_one(const Bounds& index, const TeamRow& row) {
  const double folded = (row.columns + index.tail_fold - 1) / index.tail_fold;
  const double reach = 1 + (1 << index.bucket_bits) * fmin(folded, sqrt(double(row.entries.length) * index.longest_row));
  return fmin(0x1p21, 0x1p29 / reach);
}

// Summarizes each query, and makes its head, its entries in the tail and its QueryBound. The heads begin at 0.
extern "C" __global__ void lift_queries(const __grid_constant__ Task task, const __grid_constant__ Bounds index,
                                        const __grid_constant__ BoundedQueries batch, Teams teams) {
  summarize_queries(task, teams, [&](u32 q, const TeamRow& row, u32 start) {
    const auto lift_of = [&](u32 i) { return split::lift_query<double>(task.parameters, task.batch.values[start + i]); };
    PlainSum<double> squares;
    row.for_each([&](u32 i, double) { squares.add(lift_of(i) * lift_of(i)); });
    const double norm = sqrt(over_team(squares, row.width)), inverse = norm > 0 ? 1 / norm : 0;
    const double one = fixed_one(index, row);

    PlainSum<float> head_squares, head_count, negatives, tail_products;
    for (u32 i = row.member(); i < row.entries.length; i += row.width) {
      const u32 column = row.entries.indices[i], slot = index.head.slot_of(column, row.columns);
      const double share = row.entries.values[i] != 0 ? lift_of(i) * inverse : 0;
      TailEntry entry{NONE, 0};
      if (share != 0 && slot != NONE) {
        batch.heads[u64(q) * index.head.size + slot] = head_half(share);
        head_squares.add(share * share);
        head_count.add(1);
        negatives.add(share < 0);
      } else if (row.entries.values[i] != 0 && slot == NONE) {
        entry = {index.line_of(column, share), u32(fmin(ceil(fabs(share) * one * (MARGIN * 65536 / 65535)), 2 * one))};
        tail_products.add(float(QUAD) * (index.starts[(entry.line + 1) * index.tiles] - index.starts[entry.line * index.tiles]));
      }
      batch.tail[start + i] = entry;
    }
    const double head_norm = sqrt(double(over_team(head_squares, row.width)));
    const double terms = over_team(head_count, row.width);
    const bool is_signed = over_team(negatives, row.width) > 0 || index.lift_range->negative;
    const float tail_work = over_team(tail_products, row.width);
    if (q == NONE || row.member() != 0) return;

    // Both factors and the result are rounded to halves, and a tensor core truncates as it adds.
    const double error = 3.1 * 0x1p-11 + terms * 0x1p-21;
    const double slack = is_signed ? 2.1 * (error * head_norm + SMALLEST_HALF / HEAD_SCALE * sqrt(terms)) : 0;
    const double gain_unit = norm * index.lift_range->norm() / one;
    batch.bounds[q] = {gain_unit,
                       float(one * MARGIN / (1 - error) / (HEAD_SCALE * HEAD_SCALE)),
                       float(ceil(one * slack)),
                       u32(fminf(tail_work + PRODUCTS_PER_LOOKUP * index.tiles * float(row.entries.length), 0x1p31f))};
    const bool trusted = isfinite(task.batch.queries[q].summary[LENGTH_FIELD]) && isfinite(gain_unit);
    batch.deferred[q] = !trusted || row.entries.length > LONGEST_BOUNDED_QUERY;
  });
}

// Orders the queries by their work, roughly, and clears the counters. One block does it, by a counting
// sort with four classes for each power of two.
extern "C" __global__ void order_queries(BoundedQueries batch, u32 count) {
  __shared__ u32 starts[BLOCK];
  const auto class_of = [&](u32 q) { return BLOCK - 1 - ((__float_as_uint(batch.bounds[q].work + 1.0f) >> 21) - 4 * 127); };
  starts[threadIdx.x] = 0;
  __syncthreads();
  if (threadIdx.x == 0) *batch.counters = {};
  for (u32 q = threadIdx.x; q < count; q += BLOCK) atomicAdd(&starts[class_of(q)], 1u);
  __syncthreads();
  starts[threadIdx.x] = block_prefix_sum(starts[threadIdx.x]).before;
  __syncthreads();
  for (u32 q = threadIdx.x; q < count; q += BLOCK) batch.order[atomicAdd(&starts[class_of(q)], 1u)] = q;
}

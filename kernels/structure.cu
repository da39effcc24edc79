// Work on the indices of a matrix. One thread takes one output item; no shared memory.
#include "lib/sparse.cuh"

extern "C" __global__ void sequence(u32* numbers, u32 count) { FOR_EACH(i, count) numbers[i] = i; }

// majors[i] = the row that holds entry i. The offsets rise from 0 to `entries`.
extern "C" __global__ void expand(const u32* offsets, u32 count, u32 entries, u32* majors) {
  FOR_EACH(i, entries) majors[i] = segment_of(offsets, count, i);
}

// offsets[r] = how many of the sorted `majors` are below r, for r up to and including `count`.
extern "C" __global__ void compress(const u32* majors, u32 entries, u32 count, u32* offsets) {
  FOR_EACH(r, u64(count) + 1) offsets[r] = lower_bound(majors, 0, entries, r);
}

// Sets *disordered unless the coordinates strictly rise.
extern "C" __global__ void check_order(const u32* majors, const u32* minors, u32 entries, u32* disordered) {
  FOR_EACH(i, entries) {
    if (i > 0 && (majors[i] != majors[i - 1] ? majors[i] < majors[i - 1] : minors[i] <= minors[i - 1])) *disordered = 1;
  }
}

// marks[i] = 1 where the coordinate differs from the one before it. One more mark, 0, ends the list.
extern "C" __global__ void mark_runs(const u32* majors, const u32* minors, u32 entries, u32* marks) {
  FOR_EACH(i, u64(entries) + 1) {
    marks[i] = i < entries && (i == 0 || majors[i] != majors[i - 1] || minors[i] != minors[i - 1]);
  }
}

// Lists the marked positions, then `count`. `ranks` is the exclusive prefix sum of count + 1 marks.
extern "C" __global__ void list_marked(const u32* ranks, u32 count, u32* positions) {
  FOR_EACH(i, u64(count) + 1) {
    if (i == count || ranks[i + 1] != ranks[i]) positions[ranks[i]] = i;
  }
}

extern "C" __global__ void shift_down(u32* items, u32 count, u32 amount) {
  FOR_EACH(i, count) items[i] -= amount;
}

// The pattern of the Kronecker product of a and b, and the entry of each factor that goes into each of its entries. The
// product is within the limits of size. A thread takes an offset, and then an entry.
extern "C" __global__ void kronecker(Pattern a, Pattern b, u32* offsets, u32* indices, u32* in_a, u32* in_b) {
  const u32 a_entries = a.offsets[a.rows], b_entries = b.offsets[b.rows];
  const auto length = [](const Pattern& factor, u32 row) { return factor.offsets[row + 1] - factor.offsets[row]; };
  if (thread_id() == 0) offsets[a.rows * b.rows] = a_entries * b_entries;
  FOR_EACH(row, a.rows * b.rows) {
    offsets[row] = a.offsets[row / b.rows] * b_entries + length(a, row / b.rows) * b.offsets[row % b.rows];
  }
  FOR_EACH(n, a_entries * b_entries) {
    const u32 i = segment_of(a.offsets, a.rows, u32(n) / b_entries), in_block = n - a.offsets[i] * b_entries;
    const u32 k = segment_of(b.offsets, b.rows, in_block / length(a, i)), in_row = in_block - length(a, i) * b.offsets[k];
    in_a[n] = a.offsets[i] + in_row / length(b, k);
    in_b[n] = b.offsets[k] + in_row % length(b, k);
    indices[n] = a.indices[in_a[n]] * b.cols + b.indices[in_b[n]];
  }
}

// Sorts rows by the way that a block holds them. One thread takes one row; no shared memory.
#include "lib/sparse.cuh"

// The longest row of each bucket but the last.
struct LongestRows {
  u32 lengths[4];
};

// For the rows from `first` on: rows[i] is the row, and buckets[i] how many of the `limits` its
// length passes. *most_partners, which starts at 0, becomes the longest row of `pairs`, if given.
extern "C" __global__ void classify_rows(Pattern held, u32 first, u32 count, LongestRows limits, Pattern pairs,
                                         u32* rows, u32* buckets, u32* most_partners) {
  FOR_EACH(i, count) {
    const u32 row = first + i, length = held.offsets[row + 1] - held.offsets[row];
    rows[i] = row;
    u32 bucket = 0;
    for (const u32 longest : limits.lengths) bucket += length > longest;
    buckets[i] = bucket;
    if (pairs.offsets) atomicMax(most_partners, pairs.offsets[row + 1] - pairs.offsets[row]);
  }
}

// Choosing entries by their coordinates, and checking indices that other code made.
// One thread takes one item; no shared memory.
#include "lib/sparse.cuh"

// marks[i] = 1 where lowest <= column - row <= highest. One more mark, 0, ends the list.
extern "C" __global__ void mark_band(const u32* rows, const u32* cols, u32 count, i32 lowest, i32 highest,
                                     u32* marks) {
  FOR_EACH(i, u64(count) + 1) {
    marks[i] = i < count && lowest <= i32(cols[i] - rows[i]) && i32(cols[i] - rows[i]) <= highest;
  }
}

// places[i] = where the sorted `list` holds keys[i], and marks[i] = 1 if it does. One more mark, 0,
// ends the marks.
extern "C" __global__ void mark_found(const u32* keys, u32 count, const u32* list, u32 length, u32* places,
                                      u32* marks) {
  if (thread_id() == 0) marks[count] = 0;
  FOR_EACH(i, count) {
    places[i] = find_sorted(list, 0, length, keys[i]);
    marks[i] = places[i] != NONE;
  }
}

// places[i] = where the pattern holds cell i, which is in its range. marks[i] = 1 if it does, or with `complement` if it
// does not. One more mark, 0, ends the marks.
extern "C" __global__ void mark_cells(const u32* rows, const u32* cols, u32 count, Pattern pattern, u32 complement,
                                      u32* places, u32* marks) {
  if (thread_id() == 0) marks[count] = 0;
  FOR_EACH(i, count) {
    places[i] = find_sorted(pattern.indices, pattern.offsets[rows[i]], pattern.offsets[rows[i] + 1], cols[i]);
    marks[i] = (places[i] != NONE) != complement;
  }
}

// `order` lists the entries of each row, best first. marks[entry] = 1 for the first k of each, and one more mark is 0.
extern "C" __global__ void mark_leading(Pattern pattern, const u32* rows, const u32* order, u32 count, u32 k,
                                        u32* marks) {
  if (thread_id() == 0) marks[count] = 0;
  FOR_EACH(i, count) marks[order[i]] = i - pattern.offsets[rows[i]] < k;
}

// The length of each chosen row, then a 0. Adds them all to *total. The rows are in range.
extern "C" __global__ void measure_rows(Pattern pattern, const u32* chosen, u32 count, u32* lengths, u64* total) {
  u64 sum = 0;
  FOR_EACH(i, u64(count) + 1) {
    sum += lengths[i] = i < count ? pattern.offsets[chosen[i] + 1] - pattern.offsets[chosen[i]] : 0;
  }
  if (sum > 0) atomicAdd(total, sum);
}

// The position in `pattern` of each entry of the chosen rows. `offsets` sums their lengths, up to `entries`.
extern "C" __global__ void locate_rows(Pattern pattern, const u32* chosen, u32 count, const u32* offsets, u32 entries,
                                       u32* positions) {
  FOR_EACH(i, entries) {
    const u32 row = segment_of(offsets, count, i);
    positions[i] = pattern.offsets[chosen[row]] + (i - offsets[row]);
  }
}

// Copies integers of 4 or 8 `bytes`, and sets *bad unless all lie in [0, bound). Read as unsigned, a
// negative one is past any bound.
extern "C" __global__ void narrow(const void* given, u32 bytes, u32 count, u32 bound, u32* out, u32* bad) {
  FOR_EACH(i, count) {
    const u64 index = bytes == 4 ? ((const u32*)given)[i] : ((const u64*)given)[i];
    out[i] = index;
    if (index >= bound) *bad = 1;
  }
}

// Sets *bad unless the offsets rise from 0 to `entries`.
extern "C" __global__ void check_offsets(const u32* offsets, u32 count, u32 entries, u32* bad) {
  FOR_EACH(i, count) {
    if ((i == 0 ? offsets[i] != 0 : offsets[i] < offsets[i - 1]) || (i == count - 1 && offsets[i] != entries)) *bad = 1;
  }
}

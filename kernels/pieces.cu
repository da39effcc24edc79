// Cuts the rows of a canonical pattern into pieces, and gives each piece the key that it is sorted by.
// One thread takes one row or one piece; no shared memory. The prelude defines MOST_STEPS and PANELS.
#include "lib/pieces.cuh"
#include "lib/sparse.cuh"

// What `cut_rows` counts. Each starts at 0.
struct PieceCounts {
  u32 split_rows, partials;
  u32 farthest;  // from the diagonal, of any entry
};

// A row of over `longest` entries is cut evenly. Its first piece has the row's own number, and the others follow all
// rows. Without `pieces`, this only counts; with them, there is room for what it counted.
extern "C" __global__ void cut_rows(Pattern pattern, u32 longest, PieceCounts* counts, Piece* pieces, SplitRow* split) {
  u64* const both_counts = reinterpret_cast<u64*>(counts);
  FOR_EACH(r, pattern.rows) {
    const u32 row = r, begin = pattern.offsets[r], length = pattern.offsets[r + 1] - begin;
    if (!pieces && length > 0) {
      const u32 far = max(abs(i32(pattern.indices[begin] - row)), abs(i32(pattern.indices[begin + length - 1] - row)));
      if (far > *(volatile u32*)&counts->farthest) atomicMax(&counts->farthest, far);
    }
    if (length <= longest) {
      if (pieces) pieces[row] = {begin, begin + length, row, row};
      continue;
    }
    // One addition takes places in both lists, so the pieces before this row's follow from it too.
    const u32 count = (length - 1) / longest + 1;
    const u64 before = atomicAdd(both_counts, u64(count) << 32 | 1);
    if (!pieces) continue;
    const u32 number = u32(before), first = before >> 32;
    split[number] = {row, first, count};
    for (u32 n = 0; n < count; n++) {
      const u32 from = begin + u64(length) * n / count, to = begin + u64(length) * (n + 1) / count;
      pieces[n == 0 ? row : pattern.rows + first - number + n - 1] = {from, to, row, PARTIAL | (first + n)};
    }
  }
}

// For SpMV, a piece gets the fewest lanes that take it in MOST_STEPS steps. The key names both numbers, longest first.
extern "C" __global__ void key_by_class(const Piece* pieces, u32 count, u32 last_key, u32* keys) {
  FOR_EACH(i, count) {
    const u32 length = pieces[i].end - pieces[i].begin;
    u32 shift = 0;
    while (length > MOST_STEPS << shift) shift++;
    keys[i] = last_key - (shift * (MOST_STEPS + 1) + ((length + (1 << shift) - 1) >> shift));
  }
}

// For SpMM, whole rows go by length, longest first. The pieces of split rows come before them, by the panel of columns
// that they start in, so that those which run together read the same rows of B.
extern "C" __global__ void key_by_panel(Pattern pattern, const Piece* pieces, u32 count, u32 longest, u32* keys) {
  FOR_EACH(i, count) {
    const Piece piece = pieces[i];
    keys[i] = piece.target & PARTIAL ? u64(pattern.indices[piece.begin]) * PANELS / pattern.cols
                                     : PANELS + longest - (piece.end - piece.begin);
  }
}

extern "C" __global__ void gather_pieces(const Piece* pieces, const u32* order, u32 count, Piece* out) {
  FOR_EACH(i, count) out[i] = pieces[order[i]];
}

// A matrix in sliced ELLPACK form. A slice is the work of one warp: WARP >> shift pieces, each of which has 1 << shift
// lanes. At each step, every lane reads one entry, and the warp's entries lie side by side.
//
// The prelude defines `Value`, and how entries are stored:
//   Column   u16 or u32. Its largest number marks padding.
//   BANDED   whether a stored column counts from REACH to the left of the diagonal
//   CODING   PLAIN for the values themselves, CODED for a byte that picks from a table, or UNIFORM for nothing
#pragma once
#include "lib/pieces.cuh"

constexpr Column PADDING = Column(NONE);

struct alignas(16) Slice {
  u32 first_step;  // among those of all slices
  u32 first_piece;
  u16 pieces, steps;
  u32 shift;
};

static_assert(sizeof(Slice) == 4 * sizeof(u32), "the host allocates this much for each");

struct Slices {
  Slice* slices;
  u32* targets;  // of each piece
  u8 *columns, *values;
  const Value* table;
  u32 count, table_length;

  __device__ Column* column_at(u64 place) const { return reinterpret_cast<Column*>(columns) + place; }
  __device__ Value* value_at(u64 place) const { return reinterpret_cast<Value*>(values) + place; }
};

// What is added to the stored columns of a row.
__device__ inline u32 base_column(u32 row) { return BANDED ? row - REACH : 0; }

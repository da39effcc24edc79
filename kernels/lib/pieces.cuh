// Rows that are cut into pieces of bounded length, so that no row holds a product up.
#pragma once
#include "lib/base.cuh"

// Marks a target that is the number of a partial sum, and not of a row.
constexpr u32 PARTIAL = 1u << 31;

// Some neighboring entries of one row. Their sum goes to the `target`.
struct alignas(16) Piece {
  u32 begin, end, row, target;
};

// A row of several pieces, whose `count` partial sums are numbered from `first` on.
struct SplitRow {
  u32 row, first, count;
};

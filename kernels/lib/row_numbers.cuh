// The numbers that an index gives its rows: sets of them, and those of one segment.
#pragma once
#include "lib/base.cuh"

// Number n is bit n % 32 of word n / 32. Numbers past the last word are not in the set.
struct Bitmap {
  const u32* words;  // null if there is no set
  u32 length;

  __device__ bool contains(u32 number) const { return number / 32 < length && words[number / 32] >> number % 32 & 1; }
};

struct Numbering {
  const u32* listed;  // null if the numbers have no gaps
  u32 first;

  __device__ u32 of(u32 row) const { return listed ? listed[row] : first + row; }
};

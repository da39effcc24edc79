// The row engine: a block holds one row in shared memory while other rows stream past it.
#pragma once
#include "lib/sparse.cuh"

// How a row is held. The host picks for each row, and gives the shared memory that it needs.
// The prelude defines the ways:
//   DENSE    a u16 position for each of `size` columns; the row has fewer than 65,535 entries
//   HASHED   `size` (column, position) slots, a power of two and at least twice the row's entries
//   CHUNKED  the first column of each of `size` chunks; the chunk itself stays in global memory
typedef u32 Way;

// Rows that are held alike, and how many blocks share the partners of each.
struct Bucket {
  const u32* rows;
  Way way;
  u32 size, splits;

  __device__ u32 row() const { return rows[blockIdx.x / splits]; }

  // The block's teams of `width` lanes take the partners `first(width) + n * stride(width)`.
  __device__ u32 first(u32 width) const { return (blockIdx.x % splits * blockDim.x + threadIdx.x) / width; }
  __device__ u32 stride(u32 width) const { return splits * (blockDim.x / width); }
  __device__ bool is_idle(u32 partners, u32 width) const {
    return blockIdx.x % splits * (blockDim.x / width) >= partners;
  }
};

class HeldRow {
 public:
  // All threads of the block must call. Ends with a barrier.
  __device__ HeldRow(const Bucket& bucket, const u32* indices, u32 length, u32* memory)
      : indices(indices), memory(memory), length(length), size(bucket.size), way(bucket.way) {
    if (way == CHUNKED) {
      for (u32 c = threadIdx.x; c < size; c += blockDim.x) {
        memory[c] = c * chunk() < length ? indices[c * chunk()] : NONE;
      }
    } else {
      const u32 words = way == DENSE ? (size + 1) / 2 : size;
      for (u32 i = threadIdx.x; i < words; i += blockDim.x) memory[i] = NONE;
      __syncthreads();
      for (u32 i = threadIdx.x; i < length; i += blockDim.x) insert(indices[i], i);
    }
    __syncthreads();
  }

  // The position of a column's entry, or NONE.
  __device__ u32 find(u32 column) const {
    if (way == DENSE) {
      const u16 position = reinterpret_cast<const u16*>(memory)[column];
      return position == u16(NONE) ? NONE : position;
    }
    if (way == HASHED) {
      u32 slot = home(column);
      while (memory[slot] != column && memory[slot] != NONE) slot = (slot + 1) & (size - 1);
      return memory[slot] == NONE ? NONE : memory[size + slot];
    }
    const u32 after = lower_bound(memory, 0, size, column + 1);
    return after == 0 ? NONE : find_sorted(indices, (after - 1) * chunk(), min(length, after * chunk()), column);
  }

 private:
  const u32* indices;
  u32* memory;
  u32 length, size;
  Way way;

  __device__ u32 chunk() const { return (length + size - 1) / size; }

  // Fibonacci hashing spreads neighboring columns, and columns that are a power of two apart.
  __device__ u32 home(u32 column) const { return __umulhi(column * 0x9e3779b9u, size); }

  __device__ void insert(u32 column, u32 position) {
    if (way == DENSE) {
      reinterpret_cast<u16*>(memory)[column] = position;
      return;
    }
    u32 slot = home(column);
    while (atomicCAS(&memory[slot], NONE, column) != NONE) slot = (slot + 1) & (size - 1);
    memory[size + slot] = position;
  }
};

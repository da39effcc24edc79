// A block holds one row in shared memory, to look up the columns of other rows that stream past it.
#pragma once
#include "lib/sparse.cuh"

// How a row is held. The host picks, and gives the shared memory that it needs. The prelude defines the ways:
//   DENSE    `size` words with a bit for each column, and then the position of each word's first entry
//   HASHED   a cuckoo table of `size` columns, and then their positions. A row that does not fit is CHUNKED.
//   CHUNKED  the first column of each of `size` chunks; the chunk itself stays in global memory
typedef u32 Way;

// Rows that the direct engine holds alike, and how many blocks share the partners of each.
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
  __device__ HeldRow(Way wanted, u32 size, const u32* indices, u32 length, u32* memory)
      : indices(indices), memory(memory), length(length), size(size), way(wanted) {
    if (way == DENSE) set_bits();
    if (way == HASHED && !fill_table()) way = CHUNKED;
    if (way == CHUNKED) {
      for (u32 c = threadIdx.x; c < size; c += blockDim.x) memory[c] = c * chunk() < length ? indices[c * chunk()] : NONE;
    }
    __syncthreads();
  }

  // Whether a hash table of this size is tried for a row of this length.
  __device__ static bool may_fit(u32 length, u32 size) { return length <= size / 2; }

  // Replaces each column by the position of its entry, or NONE. Only chunks need a branch for each, so
  // the other ways overlap their reads.
  template <u32 COUNT> __device__ __forceinline__ void find_each(u32 (&columns)[COUNT]) const {
    if (way == DENSE) {
#pragma unroll
      for (u32& column : columns) {
        const u32 word = memory[column / 32], bit = 1u << column % 32;
        column = word & bit ? memory[size + column / 32] + __popc(word & (bit - 1)) : NONE;
      }
    } else if (way == HASHED) {
#pragma unroll
      for (u32& column : columns) {
        const u32 slot = slot_of(column);
        column = slot != NONE ? memory[size + slot] : NONE;
      }
    } else {
#pragma unroll
      for (u32& column : columns) {
        const u32 after = lower_bound(memory, 0, size, column + 1);
        column = after == 0 ? NONE : find_sorted(indices, (after - 1) * chunk(), min(length, after * chunk()), column);
      }
    }
  }

  // The position of a column's entry, or NONE.
  __device__ u32 find(u32 column) const {
    u32 one[1] = {column};
    find_each(one);
    return one[0];
  }

 private:
  // In a table that is under half full, a longer chain of evictions is nearly always a cycle.
  static constexpr u32 MOST_EVICTIONS = 64;

  const u32* indices;
  u32* memory;
  u32 length, size;
  Way way;

  __device__ u32 chunk() const { return (length + size - 1) / size; }

  // A column lies in one of two slots. Multiplying by an irrational fraction spreads neighboring columns,
  // and columns that are a power of two apart.
  __device__ u32 first_home(u32 column) const { return __umulhi(column * 0x9e3779b9u, size); }
  __device__ u32 second_home(u32 column) const { return __umulhi(column * 0x6a09e667u, size); }

  __device__ u32 slot_of(u32 column) const {
    const u32 first = first_home(column), second = second_home(column);
    const bool in_first = memory[first] == column, in_second = memory[second] == column;
    return in_first ? first : in_second ? second : NONE;
  }

  __device__ void clear(u32 word) const {
    for (u32 i = threadIdx.x; i < size; i += blockDim.x) memory[i] = word;
    __syncthreads();
  }

  __device__ void set_bits() const {
    clear(0);
    for (u32 i = threadIdx.x; i < length; i += blockDim.x) {
      const u32 word = indices[i] / 32;
      atomicOr(&memory[word], 1u << indices[i] % 32);
      if (i == 0 || indices[i - 1] / 32 != word) memory[size + word] = i;
    }
  }

  // Returns whether every column found a slot.
  __device__ bool fill_table() const {
    if (!may_fit(length, size)) return false;
    clear(NONE);
    u32 homeless = NONE;
    for (u32 i = threadIdx.x; i < length && homeless == NONE; i += blockDim.x) {
      homeless = indices[i];
      for (u32 slot = first_home(homeless), n = 0; homeless != NONE && n < MOST_EVICTIONS; n++) {
        homeless = atomicExch(&memory[slot], homeless);
        slot ^= first_home(homeless) ^ second_home(homeless);
      }
    }
    if (__syncthreads_or(homeless != NONE)) return false;
    for (u32 i = threadIdx.x; i < length; i += blockDim.x) memory[size + slot_of(indices[i])] = i;
    return true;
  }
};

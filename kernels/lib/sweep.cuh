// One block's pass of one query over tiles of the index. For each tile it accumulates, *screens* each
// group of rows by holding its best possible key against the threshold, and examines the groups that pass.
//
// Shared memory: TILE * SUMS sums, which are zero between tiles. A group's sums take 128 bytes.
#pragma once
#include "lib/accumulate.cuh"

class Sweep : public Judge {
 public:
  // A barrier must come before another thread's sums are read.
  __device__ Sweep(const Task& task, const Postings& index, const Jobs& jobs, u32 query, Sum* sums)
      : Judge(task, query), index(index), jobs(jobs), sums(sums) {
    clear_group();
  }

  template <u32 at_once> __device__ bool accumulate(u32 tile) const {
    return Accumulator<at_once>(*this, index, jobs, sums).add_tile(tile);
  }

  // Calls `visit(tile, group_bound)` for each of the job's tiles that might hold a key below `threshold`, which
  // the visits may lower. No row of this thread's group has a key below its `group_bound`.
  template <class Visit>
  __device__ __forceinline__ void visit_tiles(const Job& job, const Selection& selection, const Key& threshold,
                                              Visit visit) const {
    // The best key that each of 32 tiles could hold: whatever it shares with the query, and if nothing.
    __shared__ Key tile_bounds[2][WARP];
    for (u32 tile = job.part, n = 0; tile < index.tiles.count; tile += job.parts, n = (n + 1) % WARP) {
      if (n == 0) {
        __syncthreads();
        const u32 own = tile + lane_id() * job.parts;
        const Work reach = warp_id() == 0 ? summary.bound : 0, least[2] = {-reach, -reach}, most[2] = {reach, reach};
        if (warp_id() < 2 && own < index.tiles.count) {
          tile_bounds[warp_id()][lane_id()] = best_in(index.tiles, own, least, most);
        }
        __syncthreads();
      }
      if (!(tile_bounds[0][n] < threshold)) continue;
      const bool touched = accumulate<sizeof(Work) == 4 ? 2 : 1>(tile);
      if (!touched && (selection.needs_shared_entry || !(tile_bounds[1][n] < threshold))) continue;
      visit(tile, screen(tile, touched));
      __syncwarp();
      if (touched) clear_group();
      __syncwarp();
    }
  }

  // The key of this lane's row in the group of thread `owner`, or `Key::none()` if the row is no
  // result below `threshold`. All lanes of a warp must call, with one owner.
  __device__ Key examine(u32 tile, u32 owner, const Selection& selection, Key threshold) const {
    const u32 slot = owner * GROUP + lane_id(), position = tile * TILE + slot;
    const bool is_row = lane_id() < GROUP && position < task.rows.count;
    return Judge::examine(is_row ? position : NONE, sums + slot * SUMS, selection, threshold);
  }

 private:
  static constexpr u32 PER_CHUNK = 16 / sizeof(Sum), CHUNKS = GROUP * SUMS / PER_CHUNK;
  struct alignas(16) Chunk {
    Sum sums[PER_CHUNK];
  };

  const Postings& index;
  const Jobs& jobs;
  Sum* const sums;

  // Neighboring threads start at different chunks of their groups, and so use different banks.
  __device__ Chunk& own_chunk(u32 c) const {
    return reinterpret_cast<Chunk*>(sums)[threadIdx.x * CHUNKS + (c ^ threadIdx.x % CHUNKS)];
  }

  __device__ void clear_group() const {
#pragma unroll
    for (u32 c = 0; c < CHUNKS; c++) own_chunk(c) = {};
  }

  // No row of this thread's group has a key below this, given its sums.
  __device__ Key screen(u32 tile, bool touched) const {
    Work least[2] = {}, most[2] = {};
    if (touched) {
      Sum low[SUMS], high[SUMS];
#pragma unroll
      for (u32 c = 0; c < CHUNKS; c++) {
        const Chunk chunk = own_chunk(c);
#pragma unroll
        for (u32 i = 0; i < PER_CHUNK; i++) {
          const bool first = c == 0 && i < SUMS;
          low[i % SUMS] = first ? chunk.sums[i] : min(low[i % SUMS], chunk.sums[i]);
          high[i % SUMS] = first ? chunk.sums[i] : max(high[i % SUMS], chunk.sums[i]);
        }
      }
#pragma unroll
      for (u32 s = 0; s < SUMS; s++) least[s] = Work(low[s]) * unit, most[s] = Work(high[s]) * unit;
    }
    const u32 group = tile * THREADS + threadIdx.x;
    return group < index.groups.count ? best_in(index.groups, group, least, most) : Key::none();
  }
};

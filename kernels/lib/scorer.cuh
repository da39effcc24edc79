// Adds up the rows that a block's warps have picked, exactly as the postings engine would.
//
// The rows go into one queue, since a few warps often pick them all. Each bucket is cut into pieces with
// SCORED_AT_ONCE entries for each lane, which are dealt round the warps. A bucket's rows share a warp's lanes.
// Shared memory: a span and a sum for each thread.
#pragma once
#include "lib/balance.cuh"
#include "lib/bounds.cuh"
#include "lib/held_row.cuh"
#include "lib/judge.cuh"

class Scorer {
 public:
  // How many entries the block has had room for so far. All threads count alike.
  u32 spent = 0;

  // A barrier must come before the first call of `score`, and between two.
  __device__ Scorer(const Judge& judge, const Bounds& index, const HeldRow& query)
      : task(judge.task),
        index(index),
        query(query),
        query_start(task.batch.start_of(judge.query)),
        scale(1 / judge.unit) {
    if (threadIdx.x == 0) queue().length = 0;
  }

  // The sum of the row at this thread's position, unless that is NONE. Neighboring lanes have the rows of
  // a bucket. Work that would take `spent` past the budget is counted but not done, and the sums are then
  // meaningless. All threads of the block must call.
  __device__ __forceinline__ Sum score(u32 position, u32 budget) {
    const u32 place = enqueue(position);
    __syncthreads();
    // This loop is a few percent quicker for knowing the rows in a bucket.
    static_assert(LARGEST_BUCKET == 4);
    if (index.bucket_bits == 0) add_buckets<1>(budget);
    else if (index.bucket_bits == 1) add_buckets<2>(budget);
    else add_buckets<4>(budget);
    __syncthreads();
    if (threadIdx.x == 0) queue().length = 0;
    return position == NONE ? 0 : queue().sums[place];
  }

 private:
  struct Queue {
    Span spans[MOST_THREADS];
    Sum sums[MOST_THREADS];
    u32 length;
  };

  const Task& task;
  const Bounds& index;
  const HeldRow& query;
  const u32 query_start;
  const Work scale;

  __device__ static Queue& queue() {
    __shared__ Queue queue;
    return queue;
  }

  // Appends the warp's rows in whole buckets, and returns the place of this lane's.
  __device__ u32 enqueue(u32 position) const {
    const u32 rows = (WARP - __clz(__ballot_sync(ALL_LANES, position != NONE)) + index.last_in_bucket()) & ~index.last_in_bucket();
    if (rows == 0) return NONE;
    const Span span = position == NONE ? Span{} : index.spans[position];
    const u32 first = lane_id() == 0 ? atomicAdd(&queue().length, rows) : 0;
    const u32 place = __shfl_sync(ALL_LANES, first, 0) + lane_id();
    if (lane_id() < rows) queue().spans[place] = span, queue().sums[place] = 0;
    return place;
  }

  template <u32 BUCKET> __device__ __forceinline__ void add_buckets(u32 budget) {
    const u32 buckets = queue().length / BUCKET;
    for (u32 first = 0, next = warp_id(); first < buckets; first += WARP) {
      const u32 own = first + lane_id();
      const WarpPieces<SCORED_AT_ONCE * WARP> pieces(0, own < buckets ? room_of<BUCKET>(own) : 0);
      spent += pieces.count() * SCORED_AT_ONCE * WARP;
      if (spent > budget) break;
      for (; next < pieces.count(); next += index.warps) {
        const auto piece = pieces[next];
        add_piece<WARP / BUCKET>((first + piece.owner) * BUCKET + lane_id() / (WARP / BUCKET), piece.begin / BUCKET);
      }
      next -= pieces.count();
    }
  }

  // The entries that a bucket would have if all its rows were as long as the longest.
  template <u32 BUCKET> __device__ u32 room_of(u32 bucket) const {
    u32 longest = 0;
#pragma unroll
    for (u32 row = bucket * BUCKET; row < (bucket + 1) * BUCKET; row++) {
      longest = max(longest, queue().spans[row].end - queue().spans[row].begin);
    }
    return longest * BUCKET;
  }

  // The WIDTH lanes of a row add its entries from `offset` on. A lane without an entry reads the first of the
  // array in its place, which spares branches.
  template <u32 WIDTH> __device__ __forceinline__ void add_piece(u32 row, u32 offset) const {
    const Span span = queue().spans[row];
    const u32 first = span.begin + offset + lane_id() % WIDTH;
    u32 found[SCORED_AT_ONCE];
    Work b[SCORED_AT_ONCE];
#pragma unroll
    for (u32 n = 0; n < SCORED_AT_ONCE; n++) {
      const u32 at = first + n * WIDTH < span.end ? first + n * WIDTH : 0;
      found[n] = __ldg(&task.corpus.pattern.indices[at]);
      b[n] = __ldg(&index.values[at]);
    }
    query.find_each(found);
    Sum sum = 0;
#pragma unroll
    for (u32 n = 0; n < SCORED_AT_ONCE; n++) {
      const bool is_shared = first + n * WIDTH < span.end && found[n] != NONE;
      const Work a = __ldg(&task.batch.values[is_shared ? query_start + found[n] : 0]);
      Work terms[2];
      split::contribution<Work>(task.parameters, a, b[n], terms);
      // NaN marks a stored zero.
      sum += is_shared && a == a && b[n] == b[n] ? to_fixed(terms[0], scale) : 0;
    }
    sum = WIDTH == WARP ? warp_sum(sum) : warp_reduce<WIDTH>(sum, [](Sum a, Sum b) { return a + b; });
    if (lane_id() % WIDTH == 0) add_atomically(queue().sums[row], sum);
  }
};

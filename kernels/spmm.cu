// C[i, j] = alpha * (the sum over k of A[i, k] * B[k, j]) + beta * C[i, j], in the prelude's semiring, at the cells of a
// mask. A's rows are in pieces, and every sum has a fixed order. No shared memory.
//
// A team of LANES lanes takes one piece and a strip of columns, VECTOR for each lane. The team loads the piece's entries
// together and hands them round. A lane with no wanted cell reads nothing of B.
//
// B, C and the partial sums have one width and are stored by rows. That width, and the address of each of their rows,
// is a multiple of VECTOR values. The prelude also defines MASKED, CONJUGATED, and ROWS_AT_ONCE of tuning.rs.
#include "lib/pieces.cuh"
#include "lib/product_options.cuh"
#include "lib/scan.cuh"
#include "lib/strided.cuh"

struct alignas(VECTOR * sizeof(Value)) Cells {
  Value at[VECTOR];
};

struct MatrixOutput {
  OptionalFactor alpha, beta;
  PatternMask mask;
  Strided<Value> c;
  u32 first_column;  // of C, in the mask

  __device__ bool wants(u32 row, u32 col) const { return !MASKED || mask.allows(row, first_column + col); }
};

constexpr u32 STRIP = LANES * VECTOR;
// A team loads this many entries at a time.
constexpr u32 BATCH = LANES > 2 * ROWS_AT_ONCE ? LANES : 2 * ROWS_AT_ONCE;

// The sums of a piece at the columns from `b` on. All lanes of the warp must call.
__device__ inline Cells sum_piece(const Semiring& ring, const Compressed<Value>& a, Piece piece, const Value* b,
                                  u64 pitch, bool is_wanted) {
  const u32 lane = threadIdx.x % LANES;
  const u32 longest = ~warp_min(~(piece.end - piece.begin));
  Cells sums;
  for (Value& sum : sums.at) sum = ring.zero;
  for (u32 done = 0; done < longest; done += BATCH) {
    u32 columns[BATCH / LANES];
    Value values[BATCH / LANES];
#pragma unroll
    for (u32 i = 0; i < BATCH / LANES; i++) {
      const u32 at = piece.begin + done + i * LANES + lane;
      columns[i] = at < piece.end ? load_once(a.pattern.indices + at) : NONE;
      values[i] = at < piece.end ? load_once(a.values + at) : Value(0);
    }
#pragma unroll
    for (u32 first = 0; first < BATCH; first += ROWS_AT_ONCE) {
      if (done + first >= longest) break;
      Cells rows[ROWS_AT_ONCE];
      bool is_term[ROWS_AT_ONCE];
#pragma unroll
      for (u32 i = 0; i < ROWS_AT_ONCE; i++) {
        const u32 inner = shuffle(columns[(first + i) / LANES], (first + i) % LANES, LANES);
        is_term[i] = is_wanted && inner != NONE;
        if (is_term[i]) rows[i] = *reinterpret_cast<const Cells*>(b + inner * pitch);
      }
#pragma unroll
      for (u32 i = 0; i < ROWS_AT_ONCE; i++) {
        const Value stored = shuffle(values[(first + i) / LANES], (first + i) % LANES, LANES);
        const Value value = CONJUGATED ? conjugate(stored) : stored;
#pragma unroll
        for (u32 n = 0; n < VECTOR; n++) {
          if (is_term[i]) sums.at[n] = ring.add_product(sums.at[n], value, rows[i].at[n]);
        }
      }
    }
  }
  return sums;
}

// Each of the `strips` has as many blocks, which have a team for each piece.
extern "C" __global__ void multiply_pieces(const Semiring ring, Compressed<Value> a, const Piece* pieces, u32 count,
                                           u32 strips, Strided<const Value> b, MatrixOutput out, Value* partials) {
  const u32 blocks = gridDim.x / strips;
  const u64 number = (u64(blockIdx.x % blocks) * blockDim.x + threadIdx.x) / LANES;
  const u32 col = blockIdx.x / blocks * STRIP + threadIdx.x % LANES * VECTOR;
  Piece piece = number < count ? pieces[number] : Piece{};
  u32 wanted = 0;
#pragma unroll
  for (u32 n = 0; n < VECTOR; n++) wanted |= u32(number < count && col < b.cols && out.wants(piece.row, col + n)) << n;
  if (MASKED && warp_reduce<LANES>(wanted, [](u32 x, u32 y) { return x | y; }) == 0) piece.end = piece.begin;

  const Cells sums = sum_piece(ring, a, piece, b.cells + col, b.row_stride, wanted != 0);
  if (wanted == 0) return;
  if (piece.target & PARTIAL) {
    *reinterpret_cast<Cells*>(partials + u64(piece.target - PARTIAL) * b.cols + col) = sums;
    return;
  }
  Cells& target = *reinterpret_cast<Cells*>(out.c.cells + piece.row * out.c.row_stride + col);
  Cells cells{};
  if (MASKED || out.beta.given) cells = target;
#pragma unroll
  for (u32 n = 0; n < VECTOR; n++) {
    if (wanted >> n & 1) update(ring, out.alpha, out.beta, sums.at[n], cells.at[n]);
  }
  target = cells;
}

// A warp adds up the partial sums of one split row, at JOINED_COLUMNS columns.
extern "C" __global__ void join_partials(const Semiring ring, const SplitRow* rows, u32 count, const Value* partials,
                                         MatrixOutput out) {
  const u32 width = out.c.cols, groups = (width + JOINED_COLUMNS - 1) / JOINED_COLUMNS;
  for (u64 task = thread_id() / WARP; task < u64(count) * groups; task += thread_count() / WARP) {
    const SplitRow row = rows[task / groups];
    const u32 col = task % groups * JOINED_COLUMNS + lane_id() % JOINED_COLUMNS;
    const bool is_wanted = col < width && out.wants(row.row, col);
    Value sum = ring.zero;
#pragma unroll 8
    for (u32 n = lane_id() / JOINED_COLUMNS; n < (is_wanted ? row.count : 0); n += WARP / JOINED_COLUMNS) {
      sum = ring.add(sum, partials[u64(row.first + n) * width + col]);
    }
    sum = ring.add_lanes(sum, JOINED_COLUMNS, WARP);
    if (is_wanted && lane_id() < JOINED_COLUMNS) update(ring, out.alpha, out.beta, sum, out.c(row.row, col));
  }
}

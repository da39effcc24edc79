// The steps of k-means, as src/backend/clustering.rs defines them. The centers are the columns of a matrix that is stored
// by rows, and that has a row for each column of the data. Blocks are whole warps; no shared memory.
//
// A team of `lanes` neighboring threads, a power of two up to WARP, compares one row with all centers. Each lane takes
// CENTERS_PER_LANE of them at a time.
#include "lib/number.cuh"
#include "lib/pieces.cuh"
#include "lib/sparse.cuh"

constexpr double EPSILON = sizeof(Value) == 4 ? 0x1p-23 : 0x1p-52;
constexpr double SMALLEST_NORMAL = sizeof(Value) == 4 ? 0x1p-126 : 0x1p-1022;

struct Centers {
  const Value* cells;
  const double* squares;  // a rounded sum and its error, for each
  u32 count;
};

// A rounded sum and its error. No multiplication may be fused into it.
struct Compensated {
  double sum = 0, error = 0;

  __device__ void add(double term) {
    const double next = sum + term, taken = next - sum;
    error += (sum - (next - taken)) + (term - taken);
    sum = next;
  }
};

// A thread adds the squares of one center over `span` rows. There is a pair of numbers for each center and span.
extern "C" __global__ void add_squares(const Value* cells, u64 rows, u32 count, u64 span, u64 spans, double* parts) {
  FOR_EACH(i, spans * count) {
    const u64 first = i / count * span;
    Compensated total;
#pragma unroll 8
    for (u64 row = first; row < min(rows, first + span); row++) {
      const double cell = cells[row * count + i % count];
      total.add(__dmul_rn(cell, cell));
    }
    parts[2 * i] = total.sum, parts[2 * i + 1] = total.error;
  }
}

extern "C" __global__ void join_squares(const double* parts, u32 count, u64 spans, double* squares) {
  FOR_EACH(center, count) {
    Compensated total;
#pragma unroll 8
    for (u64 span = 0; span < spans; span++) {
      total.error += parts[2 * (span * count + center) + 1];
      total.add(parts[2 * (span * count + center)]);
    }
    squares[2 * center] = total.sum, squares[2 * center + 1] = total.error;
  }
}

__device__ inline double exact_distance(SparseRow<Value> row, Centers centers, u32 center) {
  double differences = 0;
  Compensated covered;
#pragma unroll 4
  for (u32 at = 0; at < row.length; at++) {
    const double cell = centers.cells[u64(row.indices[at]) * centers.count + center], gap = row.values[at] - cell;
    differences += gap * gap;
    covered.add(__dmul_rn(cell, cell));
  }
  const double square = centers.squares[2 * center];
  const double rest = (square - covered.sum) + (centers.squares[2 * center + 1] - covered.error);
  return differences + (rest < 1e-30 * square ? 0 : rest);
}

// Calls `visit(center, estimate, error)` for each center of this lane, in rising order. An overflow makes the error NaN.
template <class Visit> __device__ inline void estimate(SparseRow<Value> row, Centers centers, u32 lanes, Visit visit) {
  const double slack = EPSILON * (ROUNDINGS + 4 * sqrt(double(row.length)));
  for (u32 first = threadIdx.x % lanes; first < centers.count; first += lanes * CENTERS_PER_LANE) {
    Value products[CENTERS_PER_LANE] = {};
    double own_square = 0;
#pragma unroll 4
    for (u32 at = 0; at < row.length; at++) {
      const Value value = row.values[at], *cells = centers.cells + u64(row.indices[at]) * centers.count + first;
      own_square += double(value) * value;
#pragma unroll
      for (u32 n = 0; n < CENTERS_PER_LANE; n++) {
        if (first + n * lanes < centers.count) products[n] += value * cells[n * lanes];
      }
    }
#pragma unroll
    for (u32 n = 0; n < CENTERS_PER_LANE; n++) {
      const u32 center = first + n * lanes;
      if (center >= centers.count) break;
      const double squares = own_square + centers.squares[2 * center];
      visit(center, squares - 2.0 * products[n], slack * (squares + SMALLEST_NORMAL) + 0.0 * products[n]);
    }
  }
}

// `caps` may be null.
extern "C" __global__ void squared_distances(Compressed<Value> rows, Centers centers, u32 lanes, const double* caps,
                                             double* distances) {
  FOR_EACH(i, u64(rows.pattern.rows) * lanes) {
    const u64 r = i / lanes;
    estimate(rows.row(r), centers, lanes, [&](u32 center, double value, double error) {
      if (!(value > TRUSTED_RATIO * error)) value = exact_distance(rows.row(r), centers, center);
      distances[r * centers.count + center] = caps ? fmin(value, caps[r]) : value;
    });
  }
}

// The least number of a team. All lanes of the warp must call.
template <class N> __device__ inline N team_min(N number, u32 lanes) {
  for (u32 step = lanes / 2; step > 0; step /= 2) number = min(number, shuffle(number, lane_id() ^ step));
  return number;
}

// The grid has a team for each row.
extern "C" __global__ void nearest_centers(Compressed<Value> rows, Centers centers, u32 lanes, u32* labels,
                                           double* distances) {
  const u64 r = thread_id() / lanes;
  const bool is_row = r < rows.pattern.rows;
  const SparseRow<Value> row = is_row ? rows.row(r) : SparseRow<Value>{};
  // The center of this lane with the least lower bound, and the least such bound of its others.
  u32 best = NONE;
  const double far = number::infinity<double>();
  double floor = far, other_floor = far, ceiling = far, distance = far, doubt = 0;
  estimate(row, centers, lanes, [&](u32 center, double value, double error) {
    const double lower = error == error ? value - error : -far;
    ceiling = fmin(ceiling, value + error);
    other_floor = fmin(other_floor, fmax(floor, lower));
    if (lower < floor) best = center, floor = lower, distance = value, doubt = error;
  });
  ceiling = team_min(ceiling, lanes);
  const u32 first = team_min(floor <= ceiling ? best : NONE, lanes);
  const bool is_alone = team_min(best == first ? other_floor : floor, lanes) > ceiling;

  if (floor > ceiling || !is_row) {
    distance = far;
  } else if (other_floor <= ceiling) {
    best = NONE;
    for (u32 center = threadIdx.x % lanes; center < centers.count; center += lanes) {
      const double exact = exact_distance(row, centers, center);
      if (best == NONE || exact < distance) best = center, distance = exact;
    }
  } else if (!is_alone || !(distance > TRUSTED_RATIO * doubt)) {
    distance = exact_distance(row, centers, best);
  }
  const double least = team_min(distance, lanes);
  best = team_min(distance == least ? best : NONE, lanes);
  if (is_row && threadIdx.x % lanes == 0) labels[r] = best < centers.count ? best : 0, distances[r] = least;
}

// A warp takes one piece of a row of the data's transpose. It hands the entries round, and each lane adds those of its own
// centers. There is room for `count` numbers for each partial sum.
extern "C" __global__ void sum_pieces(Compressed<Value> columns, const Piece* pieces, u32 piece_count, const u32* labels,
                                      const double* weights, const double* divisors, u32 count, Value* cells,
                                      double* partials) {
  if (thread_id() / WARP >= piece_count) return;
  const Piece piece = pieces[thread_id() / WARP];
  for (u32 first = 0; first < count; first += WARP * CENTERS_PER_LANE) {
    double sums[CENTERS_PER_LANE] = {};
    for (u32 begin = piece.begin; begin < piece.end; begin += WARP) {
      const u32 at = min(begin + lane_id(), piece.end - 1), row = columns.pattern.indices[at], label = labels[row];
      const double term = weights[row] * columns.values[at];
      for (u32 lane = 0; lane < min(WARP, piece.end - begin); lane++) {
        const u32 offset = shuffle(label, lane) - first - lane_id();
        const double offered = shuffle(term, lane);
#pragma unroll
        for (u32 n = 0; n < CENTERS_PER_LANE; n++) sums[n] += offset == n * WARP ? offered : 0;
      }
    }
#pragma unroll
    for (u32 n = 0; n < CENTERS_PER_LANE; n++) {
      const u32 center = first + n * WARP + lane_id();
      if (center >= count) break;
      if (piece.target & PARTIAL) partials[u64(piece.target - PARTIAL) * count + center] = sums[n];
      else cells[u64(piece.row) * count + center] = sums[n] == 0 ? 0 : sums[n] / divisors[center];
    }
  }
}

extern "C" __global__ void join_pieces(const SplitRow* rows, u32 row_count, const double* partials,
                                       const double* divisors, u32 count, Value* cells) {
  FOR_EACH(i, u64(row_count) * count) {
    const SplitRow row = rows[i / count];
    const u32 center = i % count;
    double sum = 0;
#pragma unroll 8
    for (u32 n = 0; n < row.count; n++) sum += partials[u64(row.first + n) * count + center];
    cells[u64(row.row) * count + center] = sum == 0 ? 0 : sum / divisors[center];
  }
}

// The rounds of a search through a graph, whose cell (u, v) is an edge from u to v. No shared memory.
//
// A push gives a thread to each edge that leaves the frontier, however those fall among the vertices. A pull gives a
// thread to each vertex. rounds[v] is the last round that reached v, or NONE. Each vertex joins the next frontier at most
// once in a round, so that needs a place for each vertex. The prelude defines the real type `Value`.
#include "lib/scan.cuh"
#include "lib/sparse.cuh"

// Vertices that have edges, and the number of edges before each. *size counts the vertices in its high half and their
// edges in its low half, and starts at 0.
struct Frontier {
  u32 *vertices, *starts;
  u64* size;

  // Adds each lane's vertex, unless that is NONE. All lanes of the warp must call.
  __device__ void add(const Pattern& graph, u32 vertex) const {
    if (__all_sync(ALL_LANES, vertex == NONE)) return;
    const u32 degree = vertex == NONE ? 0 : graph.offsets[vertex + 1] - graph.offsets[vertex];
    const u64 own = degree > 0 ? 1ull << 32 | degree : 0, through = warp_inclusive_sum(own);
    const u64 first = lane_id() == WARP - 1 && through > 0 ? atomicAdd(size, through) : 0;
    const u64 before = __shfl_sync(ALL_LANES, first, WARP - 1) + through - own;
    if (degree > 0) vertices[before >> 32] = vertex, starts[before >> 32] = u32(before);
  }
};

// Calls `follow(u, entry)` for each edge that leaves `now`, and adds the vertex that it returns to `next`.
template <class Follow> __device__ inline void push(const Pattern& graph, Frontier now, Frontier next, Follow follow) {
  const u32 count = *now.size >> 32, edges = u32(*now.size);
  for (u64 edge = thread_id(); edge - lane_id() < edges; edge += thread_count()) {
    u32 reached = NONE;
    if (edge < edges) {
      const u32 at = segment_of(now.starts, count, edge), from = now.vertices[at];
      reached = follow(from, graph.offsets[from] + (edge - now.starts[at]));
    }
    next.add(graph, reached);
  }
}

// One warp starts a search. Every distance is infinite so far.
extern "C" __global__ void start(Pattern graph, u32 source, u32* rounds, Value* distances, Frontier next) {
  if (lane_id() == 0) rounds[source] = 0, distances[source] = 0;
  next.add(graph, lane_id() == 0 ? source : NONE);
}

extern "C" __global__ void push_level(Pattern graph, Frontier now, u32 level, u32* rounds, Value* distances,
                                      Frontier next) {
  push(graph, now, next, [&](u32, u32 entry) {
    const u32 to = graph.indices[entry];
    if (rounds[to] != NONE || atomicCAS(rounds + to, NONE, level) != NONE) return NONE;
    distances[to] = level;
    return to;
  });
}

// A vertex stops at the first neighbor that an earlier level reached. Past its first LANE_EDGES edges, its whole warp
// looks for one. `incoming` is the graph's transpose.
extern "C" __global__ void pull_level(Pattern graph, Pattern incoming, u32 level, u32* rounds, Value* distances,
                                      Frontier next) {
  constexpr u32 LANE_EDGES = 16;
  const auto is_reached = [&](u32 entry) { return rounds[incoming.indices[entry]] < level; };
  for (u64 vertex = thread_id(); vertex - lane_id() < graph.rows; vertex += thread_count()) {
    const bool is_open = vertex < graph.rows && rounds[vertex] == NONE;
    u32 at = is_open ? incoming.offsets[vertex] : 0;
    const u32 end = is_open ? incoming.offsets[vertex + 1] : 0;
    bool found = false;
    for (const u32 own_end = min(end, at + LANE_EDGES); at < own_end && !found; at++) found = is_reached(at);

    for (u32 lanes = __ballot_sync(ALL_LANES, !found && at < end); lanes != 0; lanes &= lanes - 1) {
      const u32 owner = __ffs(lanes) - 1, last = __shfl_sync(ALL_LANES, end, owner);
      bool any = false;
      for (u32 first = __shfl_sync(ALL_LANES, at, owner); first < last && !any; first += WARP) {
        any = __any_sync(ALL_LANES, first + lane_id() < last && is_reached(first + lane_id()));
      }
      if (lane_id() == owner) found = any;
    }
    if (found) rounds[vertex] = level, distances[vertex] = level;
    next.add(graph, found ? u32(vertex) : NONE);
  }
}

// Numbers that are not negative have the order of their bits.
__device__ inline bool lower(float* at, float x) { return atomicMin((u32*)at, __float_as_uint(x)) > __float_as_uint(x); }
__device__ inline bool lower(double* at, double x) {
  return atomicMin((u64*)at, u64(__double_as_longlong(x))) > u64(__double_as_longlong(x));
}

// A round of Bellman and Ford's method. No weight is negative or NaN.
extern "C" __global__ void relax_edges(Compressed<Value> graph, Frontier now, u32 round, u32* rounds, Value* distances,
                                       Frontier next) {
  push(graph.pattern, now, next, [&](u32 from, u32 entry) {
    const u32 to = graph.pattern.indices[entry];
    const Value distance = distances[from] + graph.values[entry];
    const bool is_shorter = distance < distances[to] && lower(distances + to, distance);
    return is_shorter && atomicExch(rounds + to, round) != round ? to : NONE;
  });
}

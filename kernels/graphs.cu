// The steps of graph algorithms that are no product and no search. A graph is a square canonical pattern with `edges`
// entries, and each array has an item for each vertex or each edge. One thread takes one of those.
#include "lib/scan.cuh"
#include "lib/sparse.cuh"

// ---- Connected components, by a union-find in which each vertex points to a lower one, or to itself ----

// Halves the path as it goes. Another thread may change a parent meanwhile, but only to one of its ancestors.
__device__ inline u32 root_of(volatile u32* parents, u32 vertex) {
  for (u32 parent; (parent = parents[vertex]) != vertex;) {
    const u32 grandparent = parents[parent];
    if (grandparent != parent) parents[vertex] = grandparent;
    vertex = grandparent;
  }
  return vertex;
}

extern "C" __global__ void join_ends(Pattern graph, u32 edges, u32* parents) {
  FOR_EACH(edge, edges) {
    u32 one = segment_of(graph.offsets, graph.rows, edge), other = graph.indices[edge];
    // Vertices that share a parent need not wait for their root, which all threads would read.
    if (parents[one] == parents[other]) continue;
    while ((one = root_of(parents, one)) != (other = root_of(parents, other))) {
      if (atomicCAS(parents + max(one, other), max(one, other), min(one, other)) == max(one, other)) break;
    }
  }
}

extern "C" __global__ void find_roots(u32* parents, u32 vertices, u32* roots) {
  FOR_EACH(vertex, vertices) roots[vertex] = root_of(parents, vertex);
}

// ---- Orienting edges. The degrees start at 0. ----

extern "C" __global__ void count_incoming(Pattern graph, u32 edges, u32* incoming) {
  FOR_EACH(edge, edges) atomicAdd(incoming + graph.indices[edge], 1u);
}

// Points each edge to its end of higher degree. A loop leads from one more vertex to the first.
extern "C" __global__ void orient_edges(Pattern graph, u32 edges, const u32* incoming, u32* from, u32* to) {
  const auto rank = [&](u32 v) { return u64(incoming[v] + graph.offsets[v + 1] - graph.offsets[v]) << 32 | v; };
  FOR_EACH(edge, edges) {
    const u64 one = rank(segment_of(graph.offsets, graph.rows, edge)), other = rank(graph.indices[edge]);
    from[edge] = one == other ? graph.rows : u32(min(one, other));
    to[edge] = one == other ? 0 : u32(max(one, other));
  }
}

// ---- A step of PageRank. Both kernels have the same grid, and each block writes one sum. ----

extern "C" __global__ void sum_ranks(const double* followed, u32 vertices, double* sums) {
  double sum = 0;
  FOR_EACH(vertex, vertices) sum += followed[vertex];
  sum = block_prefix_sum(sum).total;
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// ranks = damping * followed + (what that lacks of 1) * jumps. `changes` sums how far the ranks moved.
extern "C" __global__ void update_ranks(const double* followed, u32 vertices, const double* sums, double damping,
                                        const double* jumps, double* ranks, double* changes) {
  double sum = 0, change = 0;
  for (u32 block = threadIdx.x; block < gridDim.x; block += blockDim.x) sum += sums[block];
  const double lacking = fmax(1 - damping * block_prefix_sum(sum).total, 0.0);
  FOR_EACH(vertex, vertices) {
    const double rank = damping * followed[vertex] + lacking * jumps[vertex];
    change += fabs(rank - ranks[vertex]);
    ranks[vertex] = rank;
  }
  change = block_prefix_sum(change).total;
  if (threadIdx.x == 0) changes[blockIdx.x] = change;
}

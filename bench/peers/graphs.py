"""Graph algorithms and masked products: sparring's, beside SciPy's and GraphBLAS's on every core.

Each library has the graph in its own form before the clock starts. GraphBLAS also has the
transpose, and follows the methods of LAGraph.
"""

from collections.abc import Callable
from functools import cache, partial

import graphblas as gb
import numpy as np
import scipy.sparse as sp
import sparring
from graphblas import binary, monoid, semiring
from scipy.sparse import csgraph

from bench.harness.store import Array, read_csr
from bench.harness.worker import Figures
from bench.peers.serve import timed

DAMPING, TOLERANCE = 0.85, 1e-6
"""PageRank stops at a change whose L1 norm bounds the error by the tolerance."""
LEAST_CHANGE = TOLERANCE * (1 - DAMPING) / DAMPING


class Graph:
    """A workload whose weights are made positive. Searches start at its vertex of most edges."""

    def __init__(self, folder: str) -> None:
        self.scipy = sp.csr_matrix(abs(read_csr(folder)), dtype=np.float64)
        self.size = self.scipy.shape[0]
        self.source = int(np.diff(self.scipy.indptr).argmax())
        self.matrix = gb.io.from_scipy_sparse(self.scipy)
        self.transpose = self.matrix.T.new()

    def start(self, value: object) -> gb.Vector:
        return gb.Vector.from_coo([self.source], [value], size=self.size)


def levels_of(order: Array, parents: Array) -> Array:
    """Each vertex's depth in SciPy's tree, by pointer jumping. This is not timed."""
    ancestors, levels = np.maximum(parents, 0), np.full(len(parents), np.inf)
    levels[order] = 1
    levels[order[0]], ancestors[order[0]] = 0, order[0]
    while (ancestors[order] != order[0]).any():
        levels[order] += levels[ancestors[order]]
        ancestors[order] = ancestors[ancestors[order]]
    return levels


def masked_search(graph: Graph) -> gb.Vector:
    levels, frontier = gb.Vector(np.int32, graph.size), graph.start(True)
    for level in range(graph.size):
        levels(frontier.S) << level
        is_large = frontier.nvals > graph.size / 50
        step = graph.transpose.mxv if is_large else graph.matrix.T.mxv
        frontier(~levels.S, replace=True) << step(frontier, semiring.any_pair[bool])
        if not frontier.nvals:
            break
    return levels


def bellman_ford(graph: Graph) -> gb.Vector:
    distances = gb.Vector.from_dense(np.full(graph.size, np.inf))
    frontier = graph.start(0.0)
    while frontier.nvals:
        distances(binary.min) << frontier
        offers = frontier.vxm(graph.matrix, semiring.min_plus).new()
        frontier = offers.dup(mask=offers.ewise_mult(distances, binary.lt).new().V)
    return distances


def power_method(follow: Callable[[Array], Array], totals: Array) -> Array:
    shares = np.divide(DAMPING, totals, out=np.zeros_like(totals), where=totals > 0)
    ranks, change = np.full(len(totals), 1 / len(totals)), np.inf
    while change > LEAST_CHANGE:
        followed = follow(ranks * shares)
        followed += (1 - followed.sum()) / len(totals)
        ranks, change = followed, abs(followed - ranks).sum()
    return ranks


def scipy_ranks(graph: Graph) -> Array:
    return power_method(lambda x: graph.scipy.T @ x, graph.scipy @ np.ones(graph.size))


def graphblas_ranks(graph: Graph) -> Array:
    totals = graph.matrix.reduce_rowwise().new().to_dense(0)
    return power_method(
        lambda x: graph.transpose.mxv(gb.Vector.from_dense(x)).new().to_dense(0), totals
    )


def fast_sv(graph: Graph) -> Array:
    parents = np.arange(graph.size)
    while True:
        grandparents = parents[parents]
        labels = gb.Vector.from_dense(grandparents)
        least = labels.dup()
        for edges in (graph.matrix, graph.transpose):
            least(binary.min) << edges.mxv(labels, semiring.min_second)
        offers = least.to_dense()
        if np.array_equal(offers, parents):
            return parents
        np.minimum.at(parents, parents.copy(), offers)
        parents = np.minimum(parents, offers)


def sandia_triangles(graph: Graph) -> int:
    lower = graph.matrix.select("tril", -1).ewise_add(graph.transpose.select("tril", -1)).new()
    closed = lower.mxm(lower.T, semiring.plus_pair[np.int64]).new(mask=lower.S)
    return int(closed.reduce_scalar(monoid.plus, allow_empty=False).value)


def masked(graph: Graph, right: gb.Matrix) -> gb.Matrix:
    return graph.matrix.mxm(right).new(mask=graph.matrix.S).wait()


def lowest_of(labels: Array) -> Array:
    return np.unique(labels, return_index=True)[1][labels]


Work = Callable[[Graph], object]

PEERS: dict[str, list[Work]] = {
    "breadth_first": [lambda g: csgraph.breadth_first_order(g.scipy, g.source), masked_search],
    "shortest_paths": [lambda g: csgraph.dijkstra(g.scipy, indices=g.source), bellman_ford],
    "page_rank": [scipy_ranks, graphblas_ranks],
    "components": [lambda g: csgraph.connected_components(g.scipy, connection="weak"), fast_sv],
    "triangles": [sandia_triangles],
    "sampled_product": [lambda g: masked(g, g.matrix.T)],
    "masked_spgemm": [lambda g: masked(g, g.matrix)],
}

ANSWERS: dict[str, Callable[[Array], Array]] = {
    "breadth_first": lambda tree: levels_of(*tree),
    "components": lambda found: lowest_of(found[1]),
    "sampled_product": gb.io.to_scipy_sparse,
    "masked_spgemm": gb.io.to_scipy_sparse,
}
"""What turns the first peer's result into the form of ours."""


def ours(algorithm: str, graph: Graph, device: str) -> Callable[[], Array]:
    matrix = sparring.Matrix(graph.scipy, device)
    if algorithm == "sampled_product":
        return lambda: sparring.sampled_product(matrix, matrix, matrix)
    if algorithm == "masked_spgemm":
        return lambda: sparring.spgemm(matrix, matrix, mask=matrix)
    source = [graph.source] if algorithm in ("breadth_first", "shortest_paths") else []
    return lambda: getattr(sparring.graph, algorithm)(matrix, *source)


graph_in = cache(Graph)


@cache
def peer_results(algorithm: str, folder: str) -> tuple[list[float], Array]:
    graph = graph_in(folder)
    times, results = zip(*(timed(partial(peer, graph)) for peer in PEERS[algorithm]), strict=True)
    return list(times), ANSWERS.get(algorithm, np.asarray)(results[0])


def compare(algorithm: str, folder: str, device: str) -> tuple[Figures, float]:
    """The times, and how far our result is from the first peer's, in the L1 norm."""
    ms, found = timed(ours(algorithm, graph_in(folder), device), compiles=device != "cpu")
    times, expected = peer_results(algorithm, folder)
    found = found.to_scipy() if isinstance(found, sparring.Matrix) else found
    if sp.issparse(found):
        error = abs(found - expected).sum()
    else:
        error = abs(np.nan_to_num(found, posinf=-1) - np.nan_to_num(expected, posinf=-1)).sum()
    return {"ms": ms, "peer_ms": min(times), "slower_peer_ms": max(times)}, error

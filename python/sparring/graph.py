"""Graph algorithms, on a GPU or the CPU.

A graph is a square matrix, whose cell `(u, v)` is an edge from `u` to `v`. Every entry that a
sparse matrix stores is an edge, even a 0. Results are arrays of the graph's library. Make the graph
a `sparring.Matrix` to use it many times, and see there for `device`.
"""

from sparring import _native, _results
from sparring._arguments import Array, count, value_type
from sparring._libraries import NUMPY
from sparring._native import Data
from sparring._operands import PASSES_FOR_CELLS, Operand, Stored, choose_device_once

__all__ = ["breadth_first", "components", "page_rank", "shortest_paths", "triangles"]

_PAGE_RANK_PASSES = 50


def breadth_first(graph: Array, source: int, *, device: str = "auto") -> Array:
    """The fewest edges that lead from the source to each vertex, or infinity if none do."""
    stored = _stored(Operand("the graph", graph), device)
    levels = _native.breadth_first(stored.data, stored.is_transposed, count("source", source))
    return _vector(levels, stored)


def shortest_paths(graph: Array, source: int, *, device: str = "auto") -> Array:
    """The least sum of weights on a path from the source to each vertex, or else infinity.

    Weights must be finite. They may be negative, but a negative cycle that the source reaches is a
    ValueError. Of repeated entries, as a COO matrix may hold, a path takes the lightest.
    """
    given = Operand("the graph", graph)
    stored = _stored(given, device)
    rows = stored.rows()
    if given.is_sparse and rows.size < given.entries and rows.shape[0] == rows.shape[1]:
        *ends, weights = given.cells()
        ends = [NUMPY.contiguous(each, "int64") for each in ends]
        weights = NUMPY.contiguous(weights, value_type(rows.is_double))
        rows = _native.graph_from_edges(rows.shape[0], ends, weights, rows.is_double, rows.device)
    return _vector(_native.shortest_paths(rows, count("source", source)), stored)


def page_rank(
    graph: Array,
    *,
    damping: float = 0.85,
    personalization: Array | None = None,
    tolerance: float = 1e-6,
    device: str = "auto",
) -> Array:
    """The share of its time that a random surfer spends at each vertex. The ranks add up to 1.

    Args:
        graph: The surfer follows a vertex's edges in proportion to their weights, which must be
            finite and not negative. From a vertex whose edges weigh nothing, it always jumps.
        damping: The chance that it follows an edge and does not jump, from 0 to 0.9999.
        personalization: A dense vector, in proportion to which it jumps to each vertex. By
            default, it jumps to all alike.
        tolerance: The most that the errors of all ranks add up to, apart from rounding.
        device: Where to compute, as for `Matrix`.
    """
    stored = _stored(Operand("the graph", graph), device, _PAGE_RANK_PASSES)
    rows, jumps = stored.rows(), None
    if personalization is not None:
        weights = Operand("the personalization", personalization)
        jumps = weights.vector(rows.device, rows.is_double)
    return _vector(_native.page_rank(rows, float(damping), float(tolerance), jumps), stored)


def components(graph: Array, *, device: str = "auto") -> Array:
    """For each vertex, the lowest one of its connected component, as int64.

    An edge connects its ends in both directions.
    """
    stored = _stored(Operand("the graph", graph), device)
    return _results.numbers(_native.components(stored.data), stored.library)


def triangles(graph: Array, *, device: str = "auto") -> int:
    """The number of sets of three vertices that are all joined, by edges of either direction."""
    return _native.triangles(_stored(Operand("the graph", graph), device, PASSES_FOR_CELLS).data)


def _stored(graph: Operand, device: str, passes: int = 1) -> Stored:
    return graph.stored(choose_device_once(device, graph, passes=passes), graph.is_double)


def _vector(data: Data, graph: Stored) -> Array:
    return _results.dense(data, graph.library, (data.size,))

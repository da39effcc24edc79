"""Exact nearest neighbors, distances and products of sparse matrices, on a GPU or the CPU.

Operands come from SciPy, NumPy, CuPy or PyTorch, and results go back to the same library. Start at
`NeighborIndex`, `match`, `link`, `svd`, `solve`, `Matrix` or `graph`, at `sparring.sklearn` for scikit-learn, UMAP and scanpy, or at
`sparring.dask` for many GPUs and machines.
"""

import logging as _logging

from sparring import _native, graph
from sparring._clusters import Clusters, k_means
from sparring._decompositions import eigen, svd
from sparring._distances import distances_at, matmul_topn, pairwise_distances
from sparring._files import read, write
from sparring._index import NeighborIndex, RowSet
from sparring._links import Links, link
from sparring._matrix import Matrix
from sparring._names import match
from sparring._operators import ConvergenceError
from sparring._products import gemv, masked_product, sampled_product, solve_triangular, spgemm, spmm
from sparring._solvers import Solution, Solver, solve
from sparring._vectorizer import Vectorizer
from sparring._weights import Weighting

__all__ = [
    "Clusters",
    "ConvergenceError",
    "Links",
    "Matrix",
    "NeighborIndex",
    "RowSet",
    "Solution",
    "Solver",
    "Vectorizer",
    "Weighting",
    "devices",
    "distances_at",
    "eigen",
    "gemv",
    "graph",
    "k_means",
    "link",
    "masked_product",
    "match",
    "matmul_topn",
    "pairwise_distances",
    "read",
    "sampled_product",
    "solve",
    "solve_triangular",
    "spgemm",
    "spmm",
    "svd",
    "write",
]
__version__: str = _native.VERSION


def devices() -> list[str]:
    """The names of the usable devices, best first, such as `["cuda:0", "cpu"]`."""
    return [*_native.gpus(), "cpu"]


_native.forward_logs(_logging.getLogger(__name__))
# Pickles name a class by its module, and must outlive the private ones.
Matrix.__module__ = NeighborIndex.__module__ = RowSet.__module__ = __name__
Clusters.__module__ = Solution.__module__ = Vectorizer.__module__ = Weighting.__module__ = __name__

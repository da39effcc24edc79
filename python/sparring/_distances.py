"""Distances and top products in one call."""

import math

import numpy as np
from numpy.typing import DTypeLike

from sparring import _native, _results
from sparring._arguments import Array, count, wants_double
from sparring._index import NeighborIndex
from sparring._libraries import Library
from sparring._matrix import Matrix
from sparring._operands import Operand, choose_device


def pairwise_distances(
    X: Array,
    Y: Array | None = None,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    dtype: DTypeLike | None = None,
    device: str = "auto",
    progress: bool = False,
) -> Array:
    """The distance from each row of `X` to each row of `Y`, as a dense matrix of X's library.

    `Y` defaults to `X`, and `progress` shows a progress bar. The other arguments are those of
    `NeighborIndex`.
    """
    Y = X if Y is None else Y
    operands = (Operand("X", X), Operand("Y", Y))
    is_double = wants_double(dtype, any(each.is_double for each in operands))
    device = choose_device(device, *operands)
    index = NeighborIndex(Y, metric, p=p, dtype="f8" if is_double else "f4", device=device)
    return index.distances(X, progress=progress)


def distances_at(
    X: Array,
    Y: Array,
    pairs: Array,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    dtype: DTypeLike | None = None,
    device: str = "auto",
) -> Array:
    """The distances of chosen pairs only, as a CSR matrix of X's library that stores its zeros.

    Each cell `(i, j)` that `pairs` stores, or has nonzero if it is dense, asks for the distance from
    row `i` of `X` to row `j` of `Y`. The other arguments are those of `NeighborIndex`.
    """
    operands = (Operand("X", X), Operand("Y", Y), Operand("pairs", pairs))
    is_double = wants_double(dtype, any(each.is_double for each in operands[:2]))
    device = choose_device(device, *operands)
    left, right, cells = (each.rows(device, is_double) for each in operands)
    return _results.sparse(_native.distances_at(left, right, cells, metric, p), operands[0].library)


def matmul_topn(
    A: Array,
    B: Array,
    top_n: int,
    threshold: float | None = None,
    sort: bool = False,
    density: float | None = None,
    n_threads: int | None = None,
    idx_dtype: DTypeLike | None = None,
    *,
    device: str = "auto",
    progress: bool = False,
) -> Array:
    """Keeps the largest values of each row of `A @ B`, as `sparse_dot_topn.sp_matmul_topn` does.

    Pairs that share no nonzero never appear, and negative values do. Ties go by column.

    Args:
        A: A matrix of queries x features.
        B: A matrix of features x items. If only its transpose fits, that is used.
        top_n: The most values to keep in a row.
        threshold: Keeps only values strictly above it. For integers it is rounded.
        sort: Has no effect: rows are always largest first, except in PyTorch.
        density: Has no effect: memory follows the result.
        n_threads: Has no effect: `RAYON_NUM_THREADS` sets the number of threads.
        idx_dtype: int32 or int64, for the indices of a SciPy result.
        device: Where to compute, as for `Matrix`.
        progress: Shows a progress bar.

    Returns:
        A CSR matrix of the library of `A`. The product of 32- or 64-bit integers is computed in
        float64, and is integer again.
    """
    left = Operand("A", A)
    right = Operand("B", B)
    if left.shape[1] not in right.shape:
        raise ValueError(f"A of shape {left.shape} and B of shape {right.shape} do not fit")
    if idx_dtype is not None and np.dtype(idx_dtype).name not in ("int32", "int64"):
        raise ValueError(f"idx_dtype must be int32 or int64, not {np.dtype(idx_dtype)}")
    top_n = count("top_n", top_n, 1)
    real = np.float64 if left.is_double or right.is_double else np.float32
    dtypes = {left.dtype, right.dtype}
    integer = max(dtypes) if dtypes <= {"int32", "int64"} else None

    radius = -math.inf
    if threshold is not None:
        least = real(np.rint(threshold) if integer else threshold)
        radius = float(np.nextafter(least, real(math.inf)))
    factor = Matrix(B, choose_device(device, left, right), dtype=real)
    items = factor.T if left.shape[1] == right.shape[0] else factor
    index = NeighborIndex(items, "inner_product")
    lists, _ = index._search(A, top_n, radius, overlapping=True, progress=progress)

    product = lists.graph(items.shape[0], integer)
    if idx_dtype is not None and type(left.library) is Library:
        product.indices = product.indices.astype(idx_dtype, copy=False)
        product.indptr = product.indptr.astype(idx_dtype, copy=False)
    return product

"""Distances and top products in one call."""

import operator
from collections.abc import Sequence

import numpy as np
import scipy.sparse
from numpy.typing import DTypeLike

from sparring import _native, _results
from sparring._arguments import Array, count, progress_bar, thread_limit, value_type, wants_double
from sparring._index import NeighborIndex
from sparring._libraries import NUMPY, CuPy, Library, Torch
from sparring._native import Data
from sparring._operands import PASSES_FOR_CELLS, Operand, choose_device_once, rows_in_order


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
    device = choose_device_once(device, *operands, compared=[each.size for each in operands])
    index = NeighborIndex(Y, metric, p=p, dtype=value_type(is_double), device=device)
    return index._distances(operands[0], progress, are_own_rows=X is Y)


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
    first = Operand("X", X)
    operands = (first, Operand("Y", Y).align(first.labels), Operand("pairs", pairs))
    is_double = wants_double(dtype, any(each.is_double for each in operands[:2]))
    device = choose_device_once(device, *operands, passes=PASSES_FOR_CELLS)
    left, cells = (each.rows(device, is_double) for each in operands[::2])
    right = left if X is Y else operands[1].rows(device, is_double)
    return _results.sparse(_native.distances_at(left, right, cells, metric, p), first.library)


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
        B: A matrix of features x items. If only its transpose fits, that is used. Two CSC matrices
            whose transposes fit are both transposed.
        top_n: The most values to keep in a row.
        threshold: Keeps only values strictly above it. As in sparse_dot_topn, it is rounded
            for int32 and int64.
        sort: Insists on rows that are largest first. They are so anyway, except in PyTorch, which
            requires the order of columns and so refuses this.
        density: A hint that is not needed, since memory follows the result.
        n_threads: The most threads to use. The default is all cores, and -1 is all but one.
        idx_dtype: int32 or int64, for the indices of the result.
        device: Where to compute, as for `Matrix`.
        progress: Shows a progress bar.

    Returns:
        A CSR matrix of the library of `A`. The product of integers is exact: int32 if that holds
        them and it, and else int64, or in CuPy float64. If it could reach 2**53, it is a ValueError.
    """
    if _are_both_transposed(A, B):
        A, B = A.T, B.T
    left = Operand("A", A)
    right = Operand("B", B)
    if left.shape[1] not in right.shape:
        raise ValueError(f"A of shape {left.shape} and B of shape {right.shape} do not fit")
    index_type = None if idx_dtype is None else np.dtype(idx_dtype).name
    if index_type not in (None, "int32", "int64"):
        raise ValueError(f"idx_dtype must be int32 or int64, not {index_type}")
    if sort and isinstance(left.library, Torch):
        raise ValueError("sort=True is not possible in PyTorch, whose rows go by column")
    top_n = count("top_n", top_n, 1)
    threads = n_threads and operator.index(n_threads)
    dtypes = {left.dtype, right.dtype}
    are_integers = dtypes != {"bool"} and not any("float" in each for each in dtypes)
    is_double = are_integers or left.is_double or right.is_double
    if threshold is not None:
        threshold = float(np.rint(threshold) if dtypes <= {"int32", "int64"} else threshold)
    library = left.library
    blocks: list[Sequence[Array]] = []

    def take(found: Data) -> None:
        blocks.append(_results.compressed(found, library))

    with thread_limit(-2 if threads and threads < 0 else threads or None):
        items = right.shape[::-1] if left.shape[1] == right.shape[0] else right.shape
        sizes = [left.size, (items, right.entries)]
        device = choose_device_once(device, left, right, compared=sizes)
        if left.shape[1] == right.shape[0]:
            right = Operand("B", rows_in_order("B", B, left.labels))
            stored = right.stored(device, is_double)
            b, by_columns, width = [stored.data], stored.is_transposed, right.shape[1]
        else:
            left.align(right.labels)
            b, by_columns = list(right.pieces(right.entrance(device), is_double)), True
            width = right.shape[0]
        is_square = A is B and not by_columns and not left.labels
        a = b if is_square else list(left.pieces("cpu" if left.is_huge else device, is_double))
        if are_integers:
            columns = b if by_columns else [_native.transposed(b[0])]
            if _longest(a) * _longest(columns) >= 2**53:
                raise ValueError(
                    "the product of these integers could reach 2**53, from where it is not exact; "
                    "if it may be rounded, convert them to float64"
                )
        with progress_bar(left.shape[0], progress) as show:
            _native.top_products(a, b, by_columns, (top_n, threshold), device, (take, show))

    with library.active():
        offsets, ids, values = _results.stack(library, blocks)
        if are_integers and not isinstance(library, CuPy):
            fits = len(values) == 0 or float(abs(values).max()) < 2**31
            is_narrow = fits and np.can_cast(np.result_type(*dtypes), np.int32)
            values = library.contiguous(values.round(), "int32" if is_narrow else "int64")
    product = _results.graph(library, (offsets, ids, values), width)
    if index_type:
        _set_index_type(product, library, index_type)
    return product


def _are_both_transposed(A: Array, B: Array) -> bool:
    """sparse_dot_topn's rule. It takes only `csc_matrix`, so others try `B.T` first."""
    if not all(hasattr(each, "nnz") and each.format == "csc" for each in (A, B)):
        return False
    is_legacy = all(isinstance(each, scipy.sparse.csc_matrix) for each in (A, B))
    fits = A.shape[1] == B.shape[0] or (A.shape[1] == B.shape[1] and not is_legacy)
    return bool(A.shape[0] == B.shape[1] and not fits)


def _longest(pieces: list[Data]) -> float:
    """The largest Euclidean norm of a row."""
    norms = (_native.row_norms(piece, "l2") for piece in pieces)
    return max(_results.dense(each, NUMPY, (each.size,)).max(initial=0) for each in norms)


def _set_index_type(product: Array, library: Library, name: str) -> None:
    if type(library) is not Library:
        if name != (own := "int64" if isinstance(library, Torch) else "int32"):
            raise ValueError(f"idx_dtype must be {own} for {type(library).__name__}, not {name}")
    elif product.nnz > np.iinfo(name).max:
        raise ValueError(f"the result has {product.nnz} entries, too many for idx_dtype={name}")
    else:
        product.indices = product.indices.astype(name, copy=False)
        product.indptr = product.indptr.astype(name, copy=False)

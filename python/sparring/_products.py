"""Products in a semiring, and triangular solves.

Work is in float64 if an operand needs that, and else in float32.
"""

from sparring import _native, _results
from sparring._arguments import Array, Semiring, value_type
from sparring._libraries import library_of
from sparring._native import Data
from sparring._operands import (
    PASSES_FOR_CELLS,
    Operand,
    Resident,
    Stored,
    choose_device_once,
    rows_in_order,
)


def multiply_directly(matrix: Stored, other: Array) -> Array | None:
    """The product with a dense array that suits the matrix as it is, without a copy. Else None."""
    library, dtype = library_of(other), value_type(matrix.data.is_double)
    kind: object = type(other)
    if kind is not library.dense_type or library.is_sparse(other):
        return None
    (rows, columns), shape = matrix.shape, tuple(other.shape)
    if len(shape) not in (1, 2) or shape[0] != columns or library.dtype(other) != dtype:
        return None
    if library.device != matrix.data.device:
        return None
    with library.active():
        product = library.empty((rows, *shape[1:]), dtype)
        arrays = library.contiguous(other, dtype), product
        x, y = map(library.to_numpy, arrays) if library.gpu is None else arrays
        data, width = matrix.prepared or matrix.data, shape[1] if len(shape) == 2 else 1
        return product if _native.multiply_into(data, matrix.is_transposed, x, y, width) else None


def gemv(
    A: Array,
    x: Array,
    *,
    semiring: Semiring = "plus_times",
    mask: Array | None = None,
    complement: bool = False,
    alpha: float | None = None,
    device: str = "auto",
) -> Array:
    """Multiplies a sparse matrix by a sparse or dense vector.

    Args:
        A: The matrix. Make it a `Matrix` to use it many times. With a sparse `x`, CSC is quickest,
            since only the columns that `x` chooses are read.
        x: A vector, or a matrix of one row or one column.
        semiring: How to add and multiply: "plus_times", "min_plus", "max_min" or "or_and".
        mask: A vector. Only the rows that it stores or, if it is dense, its nonzeros are computed.
            The others are missing from a sparse result, and the semiring's zero in a dense one.
        complement: Computes the rows that the mask leaves out instead.
        alpha: Multiplies each row's sum, in the semiring.
        device: Where to compute, as for `Matrix`.

    Returns:
        A vector with the library and orientation of `x`. If `x` is sparse, it is COO and stores
        every row that met an entry of `x`.
    """
    if complement and mask is None:
        raise ValueError("complement needs a mask")
    matrix = Operand("A", A)
    vector = Operand("x", x)
    if len(vector.dimensions) == 2 and vector.shape[0] == 1:
        vector.align(matrix.labels)
    elif matrix.labels:
        vector = Operand("x", rows_in_order("x", x, matrix.labels))
    device = choose_device_once(device, matrix, vector)
    is_double = matrix.is_double or vector.is_double
    stored = matrix.stored(device, is_double)
    wanted = None if mask is None else Operand("the mask", mask).vector(device, is_double)
    factor = vector.vector(device, is_double)
    is_plain = semiring == "plus_times" and not vector.is_sparse
    data = (stored.prepared if is_plain else None) or stored.data
    y = _native.gemv(data, stored.is_transposed, factor, alpha, wanted, bool(complement), semiring)
    shape: tuple[int, ...] = matrix.shape[:1]
    if len(vector.dimensions) == 2:
        shape = (*shape, 1) if vector.shape[1] == 1 else (1, *shape)
    return (_results.sparse_vector if vector.is_sparse else _results.dense)(
        y, vector.library, shape
    )


def spmm(
    A: Array,
    B: Array,
    *,
    semiring: Semiring = "plus_times",
    mask: Array | None = None,
    complement: bool = False,
    device: str = "auto",
) -> Array:
    """Multiplies a sparse matrix by a dense one, and gives a dense one of the library of `B`.

    The arguments are those of `spgemm`. Cells that are not computed hold the semiring's zero.
    """
    left = Operand("A", A)
    right = Operand("B", rows_in_order("B", B, left.labels))
    device = choose_device_once(device, left, right, passes=right.shape[1])
    is_double = left.is_double or right.is_double
    stored, cells = left.stored(device, is_double), _cells(mask, complement, device, is_double)
    data, factor = stored.prepared or stored.data, right.dense(device, is_double)
    product = _native.spmm(data, stored.is_transposed, factor, cells, semiring)
    return _results.dense(product, right.library, product.shape)


def spgemm(
    A: Array,
    B: Array,
    *,
    semiring: Semiring = "plus_times",
    mask: Array | None = None,
    complement: bool = False,
    device: str = "auto",
) -> Array:
    """Multiplies two sparse matrices.

    Args:
        A: The left factor.
        B: The right factor.
        semiring: As for `gemv`.
        mask: A matrix of the product's shape. Only the cells that it stores or, if it is dense,
            its nonzeros are computed.
        complement: Computes the cells that the mask leaves out instead.
        device: Where to compute, as for `Matrix`.

    Returns:
        A `Matrix` if `A` is one, and else a CSR matrix of the library of `A`. It stores each
        computed cell that has a term, even if its terms cancel.
    """
    left = Operand("A", A)
    right = Operand("B", rows_in_order("B", B, left.labels))
    device = choose_device_once(device, left, right, passes=PASSES_FOR_CELLS)
    is_double = left.is_double or right.is_double
    factors = left.rows(device, is_double), right.rows(device, is_double)
    product = _native.spgemm(*factors, _cells(mask, complement, device, is_double), semiring)
    return A._derive(product) if isinstance(A, Resident) else _results.sparse(product, left.library)


def _cells(
    mask: Array | None, complement: bool, device: str, is_double: bool
) -> tuple[Data, bool] | None:
    if mask is not None:
        return Operand("the mask", mask).rows(device, is_double), bool(complement)
    if complement:
        raise ValueError("complement needs a mask")
    return None


def masked_product(
    A: Array,
    B: Array,
    mask: Array,
    *,
    semiring: Semiring = "plus_times",
    complement: bool = False,
    fill: float | None = None,
    device: str = "auto",
) -> Array:
    """Computes `A @ B.T` only where a mask allows, as a dense matrix of the library of `A`.

    Args:
        A: A dense matrix.
        B: A sparse matrix with the same columns.
        mask: A matrix with a row for each row of `A`, and a column for each row of `B`. The cells
            that it stores or, if it is dense, its nonzeros are computed.
        semiring: As for `gemv`.
        complement: Computes the cells that the mask leaves out instead.
        fill: The value of the cells that are not computed. The default is the semiring's zero.
        device: Where to compute, as for `Matrix`.
    """
    left = Operand("A", A)
    right = Operand("B", B).align(left.labels)
    cells = Operand("the mask", mask)
    device = choose_device_once(device, left, right, cells, compared=[left.size, right.size])
    is_double = left.is_double or right.is_double
    others = None
    if (fill := _native.semiring_zero(semiring) if fill is None else fill) != 0:
        with left.library.active():
            filled = left.library.empty(cells.shape, value_type(is_double))
            filled[...] = fill
        others = Operand("fill", filled).dense(device, is_double)
    factors = (left.dense(device, is_double), right.rows(device, is_double))
    wanted = cells.matrix(device, is_double)
    product = _native.masked_product(*factors, wanted, bool(complement), others, semiring)
    return _results.dense(product, left.library, product.shape)


def sampled_product(
    A: Array, B: Array, cells: Array, *, semiring: Semiring = "plus_times", device: str = "auto"
) -> Array:
    """Computes `A @ B.T` at chosen cells, as a CSR matrix of the library of `A`.

    Args:
        A: A sparse or dense matrix.
        B: A sparse or dense matrix with the same columns.
        cells: A matrix that stores the wanted cells or, if it is dense, has nonzeros there.
        semiring: As for `gemv`. A cell without terms holds its zero.
        device: Where to compute, as for `Matrix`.
    """
    left = Operand("A", A)
    right = Operand("B", B).align(left.labels)
    wanted = Operand("cells", cells)
    device = choose_device_once(device, left, right, wanted, passes=PASSES_FOR_CELLS)
    is_double = left.is_double or right.is_double
    factors = (left.matrix(device, is_double), right.matrix(device, is_double))
    product = _native.sampled_product(*factors, wanted.rows(device, is_double), semiring)
    return _results.sparse(product, left.library)


def solve_triangular(
    A: Array, b: Array, *, lower: bool = True, unit_diagonal: bool = False, device: str = "auto"
) -> Array:
    """Solves `A @ x = b` for one triangle of `A`, and gives `x` in the library of `b`.

    Args:
        A: A square sparse matrix. The entries of the other triangle are ignored.
        b: A dense vector or matrix.
        lower: Whether to use the lower triangle, not the upper one.
        unit_diagonal: Takes the diagonal for ones. Otherwise a zero there is a ValueError.
        device: Where to compute, as for `Matrix`.
    """
    matrix = Operand("A", A)
    given = Operand("b", b)
    if given.is_sparse:
        raise TypeError("b must be dense, not sparse")
    device = choose_device_once(device, matrix, given)
    is_double = matrix.is_double or given.is_double
    right = (given.vector if len(given.dimensions) == 1 else given.dense)(device, is_double)
    rows = matrix.rows(device, is_double)
    x = _native.solve_triangular(rows, right, bool(lower), bool(unit_diagonal))
    return _results.dense(x, given.library, given.dimensions)

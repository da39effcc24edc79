"""Singular triplets, principal components and eigenpairs."""

from dataclasses import dataclass
from typing import Literal

from sparring import _native, _results
from sparring._arguments import Array, count, optional_count
from sparring._libraries import Library
from sparring._native import Data
from sparring._operands import Operand, choose_device_once
from sparring._operators import Products, is_operator, not_converged

PASSES_FOR_EACH_VECTOR = 4
"""A decomposition takes about as long as this many products for each vector that it finds."""


@dataclass(frozen=True)
class DecompositionSettings:
    k: int
    is_double: bool
    seed: int
    tolerance: float | None = None
    max_iterations: int | None = None


def svd(
    A: Array,
    k: int,
    *,
    center: bool = False,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> tuple[Array, Array, Array]:
    """The `k` largest singular values of a real matrix, with their vectors.

    Args:
        A: A sparse or dense matrix, or a `LinearOperator` of SciPy or CuPy that has `rmatvec`.
        k: From 1 to the smaller side of the matrix.
        center: Subtracts the mean of each column, as a PCA does. A sparse matrix stays sparse.
        tolerance: The largest residual of a result, over its value. The default is 3e-4 in float32,
            and 1.5e-8 in float64. The error of a value is then about its square.
        max_iterations: The most products with a block of vectors, by default 100,000. Past that, a
            `ConvergenceError` holds the result so far as its `best`.
        seed: Chooses other random vectors to start from.
        device: Where to compute, as for `Matrix`.

    Returns:
        `U`, `s` and `Vt`, with the largest value first, in the library of `A`. The entry of the
        largest magnitude in each row of `Vt` is positive, as in scikit-learn.
    """
    operator, library, settings = _problem(A, k, tolerance, max_iterations, seed, device)
    (left, values, right), failure = _native.svd(operator, bool(center), settings)
    found = (matrix(left, library), vector(values, library), matrix(right, library).T)
    if failure:
        raise not_converged(failure, found)
    return found


def eigen(
    A: Array,
    k: int,
    which: Literal["largest", "smallest", "magnitude"] = "largest",
    *,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> tuple[Array, Array]:
    """`k` eigenvalues of a real symmetric matrix, the most wanted first, and their vectors as columns.

    `which` asks for the largest, the smallest, or the largest in magnitude. A repeated value stands
    as often as it occurs. `svd` explains the other arguments.
    """
    operator, library, settings = _problem(A, k, tolerance, max_iterations, seed, device)
    (values, vectors), failure = _native.eigen(operator, which, settings)
    found = (vector(values, library), matrix(vectors, library))
    if failure:
        raise not_converged(failure, found)
    return found


def _problem(
    A: Array, k: int, tolerance: float | None, most: int | None, seed: int, device: str
) -> tuple[Products | tuple[Data, None], Library, DecompositionSettings]:
    k = count("k", k, 1)
    limits = (count("seed", seed), tolerance, optional_count("max_iterations", most))
    if is_operator(A):
        products = Products("A", A, str(device))
        if products.dtype.kind == "c":
            raise TypeError(f"A must be real, not {products.dtype}")
        settings = DecompositionSettings(k, products.dtype.itemsize > 4, *limits)
        return products, products.library, settings
    given = Operand("A", A)
    data = given.matrix(
        choose_device_once(device, given, passes=PASSES_FOR_EACH_VECTOR * k), given.is_double
    )
    return (data, None), given.library, DecompositionSettings(k, data.is_double, *limits)


def matrix(data: Data, library: Library) -> Array:
    return _results.dense(data, library, data.shape)


def vector(data: Data, library: Library) -> Array:
    return _results.dense(data, library, (data.size,))

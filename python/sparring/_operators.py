"""Operators for solvers and decompositions: matrices, and objects that only multiply."""

import sys
from typing import Any, TypeAlias

import numpy as np

from sparring import _native, _results
from sparring._arguments import Array, Shape
from sparring._libraries import NUMPY, CuPy, Library
from sparring._native import Data
from sparring._operands import Operand, Resident

Parts: TypeAlias = tuple[Data, Data | None]
"""A real part, and an imaginary one if the values are complex."""


class ConvergenceError(ValueError):
    """A solve, a decomposition or k-means did not reach its tolerance.

    `best` is what the call would have returned, as far as it got. After a solve, the error also has
    the attributes of that `Solution`, for the `x` with the lowest residual that was found.
    """

    __module__ = "sparring"

    best: Any
    x: Array
    iterations: int
    residual: float
    relative_residual: float


def not_converged(message: str, best: object) -> ConvergenceError:
    error = ConvergenceError(message)
    error.best = best
    return error


def is_operator(given: object) -> bool:
    """Whether it is known only by its products, as a `LinearOperator` of SciPy or CuPy is."""
    return hasattr(given, "matvec") and not isinstance(given, Resident)


class Products:
    """A `LinearOperator`, which the extension calls with the cells of a block of vectors."""

    def __init__(self, name: str, operator: Array, device: str) -> None:
        cupys = sys.modules.get("cupyx.scipy.sparse.linalg")
        if cupys and isinstance(operator, cupys.LinearOperator):
            self.library: Library = CuPy(sys.modules["cupy"].cuda.Device().id)
        else:
            from scipy.sparse.linalg import aslinearoperator  # Here, since it takes 50 ms.

            self.library, operator = NUMPY, aslinearoperator(operator)
        self.device = _native.find_device(self.library.device if device == "auto" else device)
        self.shape: Shape = (int(operator.shape[0]), int(operator.shape[1]))
        self.dtype = np.result_type(operator.dtype or float, np.float32)
        self._name, self._operator = name, operator

    def __call__(self, x: Parts, width: int, is_adjoint: bool) -> Parts:
        rows, columns = self.shape[::-1] if is_adjoint else self.shape
        block = from_parts(x, self.library, (columns,) if width == 1 else (columns, width))
        method = f"{'r' * is_adjoint}mat{'vec' if width == 1 else 'mat'}"
        with self.library.active():
            image = parts_of(self._name, getattr(self._operator, method)(block))
        if len(image) == 2 and x[1] is None:
            raise TypeError(f"{self._name} gave complex values, so its dtype must be complex")
        if image[0].entries != rows * width:
            raise ValueError(f"{self._name} gave a product of shape {image[0].dimensions}")
        return to_parts(image, self.device, x[0].is_double)


def parts_of(name: str, given: Array) -> list[Operand]:
    """The real part and, if the values are complex, the imaginary one."""
    real = Operand(name, given, "real")
    return [real, Operand(name, given, "imag")] if real.part else [real]


def dtype_of(parts: list[Operand]) -> np.dtype:
    names = ("float64", "complex128") if parts[0].is_double else ("float32", "complex64")
    return np.dtype(names[len(parts) - 1])


def to_parts(parts: list[Operand], device: str, is_double: bool) -> Parts:
    """The cells of a dense array as vectors, row after row."""
    real, *imaginary = (part.flattened(device, is_double) for part in parts)
    return real, next(iter(imaginary), None)


def from_parts(parts: Parts, library: Library, shape: tuple[int, ...]) -> Array:
    real, *imaginary = (_results.dense(part, library, shape) for part in parts if part)
    with library.active():
        return real + 1j * imaginary[0] if imaginary else real

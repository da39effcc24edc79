"""Iterative solves of `A @ x = b`, in real or complex values."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from sparring import _native, _results
from sparring._arguments import Array, count, optional_count
from sparring._native import Data
from sparring._operands import Operand, choose_device

Method = Literal["cg", "gmres"]
Preconditioner = Literal["jacobi", "ilu0", "ic0"]


@dataclass(frozen=True)
class Solution:
    """The answer of a solve that reached its tolerance."""

    x: Array
    """In the library and shape of `b`."""
    iterations: int
    residual: float
    """The Euclidean norm of `b - A @ x`, computed from `x` itself."""
    relative_residual: float
    """That over the norm of `b`."""


@dataclass(frozen=True)
class _Settings:
    method: str
    tolerance: float | None
    max_iterations: int | None
    restart: int


class Solver:
    """A square matrix on a device with its preconditioner, for any number of right-hand sides.

    Args:
        A: The matrix, real or complex.
        preconditioner: "jacobi", "ilu0", or "ic0", which reads the lower triangle of a Hermitian
            matrix. A pivot that it cannot use is a ValueError that names the row.
        dtype: float32, float64, complex64 or complex128. The default follows `A`.
        device: Where to compute, as for `Matrix`.
    """

    def __init__(
        self,
        A: Array,
        preconditioner: Preconditioner | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: str = "auto",
    ) -> None:
        parts = _parts("A", A)
        self._dtype = _dtype_of(parts) if dtype is None else np.dtype(dtype)
        if self._dtype.name not in ("float32", "float64", "complex64", "complex128"):
            raise ValueError(f"dtype must be real or complex, in single or double, not {dtype}")
        self._check_kind(parts)
        self._is_double = self._dtype.name in ("float64", "complex128")
        self._device = choose_device(device, parts[0])
        real, *imaginary = (part.rows(self._device, self._is_double) for part in parts)
        if self._dtype.kind == "c" and not imaginary:
            imaginary = [_native.scaled(real, 0)]
        self._system = _native.System((real, next(iter(imaginary), None)), preconditioner)

    def solve(
        self,
        b: Array,
        method: Method = "gmres",
        *,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        restart: int = 30,
        x0: Array | None = None,
    ) -> Solution:
        """Solves `A @ x = b`, or raises `ConvergenceError`.

        Args:
            b: A dense vector. It is cast to the solver's dtype.
            method: "gmres" for any matrix, or "cg" for one that is Hermitian and positive definite.
            tolerance: The largest relative residual. The default is 1e-5 in single precision, and
                1e-8 in double.
            max_iterations: The default is ten for each row, and at least 100.
            restart: The iterations after which GMRES restarts. It keeps a vector for each.
            x0: Where to start. The default is zeros.
        """
        given = _parts("b", b)
        guess = None if x0 is None else self._vector(_parts("x0", x0))
        most = optional_count("max_iterations", max_iterations)
        settings = _Settings(method, tolerance, most, count("restart", restart, 1))
        (real, imaginary), *figures = self._system.solve(self._vector(given), guess, settings)
        library, shape = given[0].library, given[0].dimensions
        x = _results.dense(real, library, shape)
        if imaginary is not None:
            x = x + 1j * _results.dense(imaginary, library, shape)
        return Solution(x, int(figures[0]), *figures[1:])

    def _vector(self, parts: list[Operand]) -> tuple[Data, Data | None]:
        if parts[0].is_sparse:
            raise TypeError(f"{parts[0].name} must be dense, not sparse")
        self._check_kind(parts)
        real, *imaginary = (part.vector(self._device, self._is_double) for part in parts)
        return real, next(iter(imaginary), None)

    def _check_kind(self, parts: list[Operand]) -> None:
        if len(parts) == 2 and self._dtype.kind != "c":
            raise TypeError(f"{parts[0].name} is complex, but the solver's dtype is {self._dtype}")


def solve(
    A: Array,
    b: Array,
    method: Method = "gmres",
    *,
    preconditioner: Preconditioner | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    restart: int = 30,
    x0: Array | None = None,
    device: str = "auto",
) -> Solution:
    """Solves `A @ x = b` once, in a dtype that holds both. `Solver` explains the arguments."""
    parts = [_parts("A", A), _parts("b", b)]
    dtype = np.result_type(*map(_dtype_of, parts))
    device = choose_device(device, *(each[0] for each in parts))
    return Solver(A, preconditioner, dtype=dtype, device=device).solve(
        b, method, tolerance=tolerance, max_iterations=max_iterations, restart=restart, x0=x0
    )


def _parts(name: str, given: Array) -> list[Operand]:
    """The real part and, if the values are complex, the imaginary one."""
    real = Operand(name, given, "real")
    return [real, Operand(name, given, "imag")] if real.part else [real]


def _dtype_of(parts: list[Operand]) -> np.dtype:
    names = ("float64", "complex128") if parts[0].is_double else ("float32", "complex64")
    return np.dtype(names[len(parts) - 1])

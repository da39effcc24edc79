"""Iterative solves of `A @ x = b`, in real or complex values."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from sparring import _native, _results
from sparring._arguments import Array, optional_count
from sparring._libraries import NUMPY, library_of
from sparring._native import Data
from sparring._operands import Operand, choose_device, choose_device_once

Method = Literal["cg", "gmres"]
Preconditioner = Literal["jacobi", "ilu0", "ic0"]

_LIKELY_ITERATIONS = 100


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


class ConvergenceError(ValueError):
    """A solve did not reach its tolerance.

    It has the attributes of a `Solution`, for the `x` with the lowest residual that was found.
    """

    __module__ = "sparring"

    x: Array
    iterations: int
    residual: float
    relative_residual: float


@dataclass(frozen=True)
class _Settings:
    method: str
    tolerance: float | None
    max_iterations: int | None
    restart: int | None


class Solver:
    """A square matrix on a device with its preconditioner, for any number of right-hand sides.

    A pickle holds the matrix, and the preconditioner is made again from that.

    Args:
        A: The matrix, real or complex.
        preconditioner: "jacobi", "ilu0", or "ic0", which reads the lower triangle of a Hermitian
            matrix. A pivot that it cannot use is a ValueError that names the row.
        dtype: float32, float64, complex64 or complex128. By default it follows `A`, except that a
            `b` or an `x0` in double precision is solved in double precision.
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
        self._can_widen = dtype is None
        self._preconditioner = preconditioner
        self._asked_device = str(device)
        self._prepare(parts)

    @property
    def _is_double(self) -> bool:
        return self._dtype.name in ("float64", "complex128")

    def _prepare(self, parts: list[Operand]) -> None:
        self._device = choose_device(self._asked_device, parts[0])
        self._matrix = [part.rows(self._device, self._is_double) for part in parts]
        self._systems: dict[bool, _native.System] = {}
        self._system(self._is_double)

    def _system(self, is_double: bool) -> _native.System:
        """The matrix and its preconditioner in one precision. Each is made once."""
        if is_double not in self._systems:
            is_same = is_double == self._is_double
            real, *imaginary = (part if is_same else _native.cast(part) for part in self._matrix)
            if self._dtype.kind == "c" and not imaginary:
                imaginary = [_native.scaled(real, 0)]
            parts = (real, next(iter(imaginary), None))
            self._systems[is_double] = _native.System(parts, self._preconditioner)
        return self._systems[is_double]

    def __getstate__(self) -> dict[str, Any]:
        matrix = [_results.sparse(part, NUMPY) for part in self._matrix]
        return {**vars(self), "_matrix": matrix, "_systems": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare([Operand("A", part) for part in state["_matrix"]])

    def __copy__(self) -> "Solver":
        return self

    def __deepcopy__(self, memo: object) -> "Solver":
        return self

    def solve(
        self,
        b: Array,
        method: Method = "gmres",
        *,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        restart: int | None = None,
        x0: Array | None = None,
    ) -> Solution:
        """Solves `A @ x = b`, or raises a `ConvergenceError` that holds the best `x`.

        Args:
            b: A dense vector.
            method: "gmres" for any matrix, or "cg" for one that is Hermitian and positive definite.
            tolerance: The largest relative residual. The default is 1e-5 in single precision, and
                1e-8 in double. If `max_iterations` is left out too, a solve that cannot reach 1e-8
                still succeeds at 1e-5, which is SciPy's default.
            max_iterations: The default is 20 for each row under "cg", and 400 under "gmres".
            restart: The iterations after which GMRES restarts, by default 30. It keeps a vector for
                each. "cg" refuses this.
            x0: Where to start. The default is zeros.
        """
        given = _parts("b", b)
        start = [] if x0 is None else _parts("x0", x0)
        is_wide = any(part.is_double for part in given + start)
        is_double = self._is_double or (is_wide and self._can_widen)
        side = self._vector(given, is_double)
        guess = self._vector(start, is_double) if start else None
        if given[0].is_double and not is_double:
            _check_rounding(b, self._dtype, tolerance)
        most = optional_count("max_iterations", max_iterations)
        settings = _Settings(method, tolerance, most, optional_count("restart", restart, 1))
        (real, imaginary), *figures, failure = self._system(is_double).solve(side, guess, settings)
        library, shape = given[0].library, given[0].dimensions
        x = _results.dense(real, library, shape)
        if imaginary is not None:
            x = x + 1j * _results.dense(imaginary, library, shape)
        solution = Solution(x, int(figures[0]), *figures[1:])
        if failure is None:
            return solution
        error = ConvergenceError(failure)
        vars(error).update(vars(solution))
        raise error

    def _vector(self, parts: list[Operand], is_double: bool) -> tuple[Data, Data | None]:
        if parts[0].is_sparse:
            raise TypeError(f"{parts[0].name} must be dense, not sparse")
        self._check_kind(parts)
        real, *imaginary = (part.vector(self._device, is_double) for part in parts)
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
    restart: int | None = None,
    x0: Array | None = None,
    device: str = "auto",
) -> Solution:
    """Solves `A @ x = b` once, in a dtype that holds all. `Solver` explains the arguments."""
    parts = [_parts("A", A), _parts("b", b), *([] if x0 is None else [_parts("x0", x0)])]
    dtype = np.result_type(*map(_dtype_of, parts))
    device = choose_device_once(device, *(each[0] for each in parts), passes=_LIKELY_ITERATIONS)
    return Solver(A, preconditioner, dtype=dtype, device=device).solve(
        b, method, tolerance=tolerance, max_iterations=max_iterations, restart=restart, x0=x0
    )


def _check_rounding(b: Array, dtype: np.dtype, tolerance: float | None) -> None:
    """Refuses a `b` that single precision changes by more than a tenth of the tolerance."""
    exact = np.asarray(library_of(b).to_numpy(b), np.complex128)
    largest = np.abs(exact).max(initial=np.finfo(float).tiny)
    with np.errstate(all="ignore"):
        change = np.linalg.norm((exact - exact.astype(np.complex64)) / largest)
        share = change / np.linalg.norm(exact / largest)
    if share > 0.1 * (1e-5 if tolerance is None else abs(tolerance)):
        raise ValueError(
            f"rounding b to {dtype} changes it by a share of {share:.1e}, which is too much for "
            "the tolerance; give the solver a dtype of double precision"
        )


def _parts(name: str, given: Array) -> list[Operand]:
    """The real part and, if the values are complex, the imaginary one."""
    real = Operand(name, given, "real")
    return [real, Operand(name, given, "imag")] if real.part else [real]


def _dtype_of(parts: list[Operand]) -> np.dtype:
    names = ("float64", "complex128") if parts[0].is_double else ("float32", "complex64")
    return np.dtype(names[len(parts) - 1])

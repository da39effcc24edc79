"""Solves of `A @ x = b` and of least squares, in real or complex values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from sparring import _native, _results
from sparring._arguments import Array, optional_count
from sparring._libraries import NUMPY, library_of
from sparring._native import Data
from sparring._operands import Operand, choose_device, choose_device_once
from sparring._operators import (
    Parts,
    Products,
    dtype_of,
    from_parts,
    is_operator,
    not_converged,
    parts_of,
    to_parts,
)

Method: TypeAlias = Literal["cg", "minres", "gmres", "bicgstab", "lsmr", "direct"]
Preconditioner: TypeAlias = Literal["jacobi", "ic0", "ilu0", "ilut", "multigrid"] | Array
Watch: TypeAlias = Callable[[int, float], object]

_LIKELY_ITERATIONS = 100


@dataclass(frozen=True)
class Solution:
    """The answer of a solve that reached its tolerance. Of several sides, each figure is the largest."""

    x: Array
    """In the library of `b`, with a column for each of its own."""
    iterations: int
    residual: float
    """The Euclidean norm of `b - A @ x`, computed from `x` itself."""
    relative_residual: float
    """That over the norm of `b`."""


@dataclass(frozen=True)
class _Settings:
    method: str
    sides: int
    tolerance: float | None
    max_iterations: int | None
    restart: int | None
    damping: float | None


class Solver:
    """A matrix on a device with its preconditioner, for any number of right-hand sides.

    It also keeps the factors of its first direct solve. A pickle holds the matrix, and the rest is
    made again from that.

    Args:
        A: The matrix, real or complex, or a `LinearOperator` of SciPy or CuPy.
        preconditioner: "jacobi", "ilu0", "ilut", "multigrid", or "ic0", which reads the lower
            triangle of a Hermitian matrix. A pivot that it cannot use is a ValueError that names the
            row. It may also be a matrix or a `LinearOperator` that is near the inverse of `A`.
        dtype: float32, float64, complex64 or complex128. By default it follows `A`, except that a
            `b` or an `x0` in double precision is solved in double precision.
        device: Where to compute, as for `Matrix`. Under "auto", that is where the arrays of any
            `LinearOperator` lie.
    """

    _is_reused = True

    def __init__(
        self,
        A: Array,
        preconditioner: Preconditioner | None = None,
        *,
        dtype: DTypeLike | None = None,
        device: str = "auto",
    ) -> None:
        self._given = {"A": A, "the preconditioner": preconditioner}
        self._dtype = _dtype_for(self._given) if dtype is None else np.dtype(dtype)
        if self._dtype.name not in ("float32", "float64", "complex64", "complex128"):
            raise ValueError(f"dtype must be real or complex, in single or double, not {dtype}")
        self._can_widen = dtype is None
        self._asked_device = str(device)
        self._prepare()

    @property
    def _is_double(self) -> bool:
        return self._dtype.name in ("float64", "complex128")

    def _prepare(self) -> None:
        """Copies the matrices to the device, and keeps no array of the caller's."""
        operators = (each for each in self._given.items() if is_operator(each[1]))
        devices = (Products(*each, self._asked_device).device for each in operators)
        self._device = next(devices, None) or choose_device(
            self._asked_device, parts_of("A", self._given["A"])[0]
        )
        self._matrices: dict[str, list[Data]] = {}
        for name, given in self._given.items():
            if _is_array(given):
                parts = self._checked(parts_of(name, given))
                self._matrices[name] = [part.rows(self._device, self._is_double) for part in parts]
                self._given[name] = None
        self._systems: dict[bool, _native.System] = {}
        self._system(self._is_double)

    def _operator(self, name: str, is_double: bool) -> Array:
        if name not in self._matrices:
            given = self._given[name]
            return Products(name, given, self._device) if is_operator(given) else given
        real, *imaginary = (
            part if part.is_double == is_double else _native.cast(part)
            for part in self._matrices[name]
        )
        return real, next(iter(imaginary), None)

    def _system(self, is_double: bool) -> _native.System:
        """The matrix and its preconditioner in one precision. Each is made once."""
        if is_double not in self._systems:
            a, preconditioner = (self._operator(name, is_double) for name in self._given)
            self._shape = (a if isinstance(a, Products) else a[0]).shape
            kind = (is_double, self._dtype.kind == "c")
            self._systems[is_double] = _native.System(a, preconditioner, *kind, self._is_reused)
        return self._systems[is_double]

    def __getstate__(self) -> dict[str, Any]:
        given = dict(self._given)
        for name, parts in self._matrices.items():
            real, *imaginary = (_results.sparse(part, NUMPY) for part in parts)
            given[name] = real.astype(self._dtype) if imaginary else real
            if imaginary:
                given[name].data.imag = imaginary[0].data
        return {**vars(self), "_given": given, "_matrices": {}, "_systems": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._prepare()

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
        damping: float | None = None,
        x0: Array | None = None,
        watch: Watch | None = None,
    ) -> Solution:
        """Solves `A @ x = b`, or raises a `ConvergenceError` that holds the best `x`.

        Args:
            b: A dense vector, or a matrix with a right-hand side in each column.
            method: "gmres" or "bicgstab" for any square matrix; "minres" for a Hermitian one, and
                "cg" if it is positive definite too; "lsmr" for least squares; or "direct".
            tolerance: The largest relative residual. The default is 1e-5 in single precision, and
                1e-8 in double. If `max_iterations` is left out too, a solve that cannot reach 1e-8
                still succeeds at 1e-5, which is SciPy's default.
            max_iterations: The default is 400 for each row under "gmres", and else 20.
            restart: The iterations after which "gmres" restarts, by default 30. It keeps a vector
                for each. The other methods refuse this.
            damping: Has "lsmr" minimize `|b - A @ x|**2 + damping**2 * |x|**2`.
            x0: Where to start. The default is zeros.
            watch: Gets the number of each iteration, and its estimate of the relative residual. An
                exception that it raises ends the solve, and is raised again.
        """
        given = self._checked(parts_of("b", b))
        start = [] if x0 is None else self._checked(parts_of("x0", x0))
        is_wide = any(part.is_double for part in given + start)
        is_double = self._is_double or (is_wide and self._can_widen)
        (rows, columns), sizes = self._shape, given[0].dimensions
        sides = _sides(given[0], rows)
        if start and _sides(start[0], columns) != sides:
            raise ValueError(f"b has shape {sizes}, but x0 has shape {start[0].dimensions}")
        side = to_parts(given, self._device, is_double)
        guess: Parts | None = to_parts(start, self._device, is_double) if start else None
        if given[0].is_double and not is_double:
            _check_rounding(b, self._dtype, tolerance)
        most = optional_count("max_iterations", max_iterations)
        every = optional_count("restart", restart, 1)
        settings = _Settings(method, sides, tolerance, most, every, damping)
        x, iterations, *residuals, failure = self._system(is_double).solve(
            side, guess, settings, watch
        )
        shape = (columns, *sizes[1:]) if sizes[0] == rows else (1, columns)
        solution = Solution(from_parts(x, given[0].library, shape), iterations, *residuals)
        if failure is None:
            return solution
        error = not_converged(failure, solution)
        vars(error).update(vars(solution))
        raise error

    def _checked(self, parts: list[Operand]) -> list[Operand]:
        if len(parts) == 2 and self._dtype.kind != "c":
            raise TypeError(f"{parts[0].name} is complex, but the solver's dtype is {self._dtype}")
        return parts


class _SingleUse(Solver):
    _is_reused = False


def solve(
    A: Array,
    b: Array,
    method: Method = "gmres",
    *,
    preconditioner: Preconditioner | None = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    restart: int | None = None,
    damping: float | None = None,
    x0: Array | None = None,
    watch: Watch | None = None,
    device: str = "auto",
) -> Solution:
    """Solves `A @ x = b` once, in a dtype that holds all. `Solver` explains the arguments."""
    given = {"A": A, "the preconditioner": preconditioner, "b": b, "x0": x0}
    if not any(map(is_operator, given.values())):
        arrays = (parts_of(*each)[0] for each in given.items() if _is_array(each[1]))
        passes = 1 if method == "direct" else _LIKELY_ITERATIONS
        device = choose_device_once(device, *arrays, passes=passes)
    return _SingleUse(A, preconditioner, dtype=_dtype_for(given), device=device).solve(
        b,
        method,
        tolerance=tolerance,
        max_iterations=max_iterations,
        restart=restart,
        damping=damping,
        x0=x0,
        watch=watch,
    )


def _is_array(given: object) -> bool:
    return not (given is None or isinstance(given, str) or is_operator(given))


def _dtype_for(given: dict[str, Any]) -> np.dtype:
    """The one that holds all arrays and operators."""
    dtypes = [dtype_of(parts_of(*each)) for each in given.items() if _is_array(each[1])]
    dtypes += [Products(*each, "cpu").dtype for each in given.items() if is_operator(each[1])]
    return np.result_type(np.float32, *dtypes)


def _sides(given: Operand, rows: int) -> int:
    """The columns of a dense operand that needs so many rows. One may also be given as a row."""
    sizes = given.dimensions
    if sizes[:1] == (rows,) and len(sizes) <= 2:
        return sizes[1] if len(sizes) == 2 else 1
    if sizes == (1, rows):
        return 1
    raise ValueError(
        f"{given.name} must have {rows} rows, as the matrix needs, but has shape {sizes}"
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

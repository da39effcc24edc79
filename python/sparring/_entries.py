"""What a `Matrix` does entry by entry, and its reductions."""

from numbers import Real
from typing import Any, Self

import numpy as np

from sparring import _native, _results
from sparring._arguments import MAX_SIZE, Array, count, value_type
from sparring._native import Data
from sparring._operands import Operand, Resident


def _is_number(value: object) -> bool:
    return isinstance(value, Real | np.bool_) or getattr(value, "shape", None) == ()


def _refuse_dense(operation: str) -> NotImplementedError:
    return NotImplementedError(f"{operation} would fill every empty cell; call toarray() first")


class Entries(Resident):
    """A part of `Matrix`. As in SciPy, only stored entries are computed, so 0 times NaN stays 0."""

    def _changed(self, data: Data) -> Self:
        """A matrix that is stored as this one is."""
        return self._derive(data, self._stored.is_transposed)

    def _mapped(self, operation: str, number: float = 0) -> Self:
        return self._changed(_native.mapped(self._stored.data, operation, float(number)))

    def _combined(self, operation: str, other: Array) -> Self:
        left, right = self._beside(Operand("the right operand", other))
        return self._derive(_native.combined(left, operation, right))

    def _vector(self, data: Data) -> Array:
        return _results.dense(data, self._stored.library, (data.size,))

    def _number(self, value: float) -> np.floating[Any]:
        return np.dtype(value_type(self._stored.data.is_double)).type(value)

    @property
    def data(self) -> Array:
        """A copy of the stored values, in the order of the matrix's format."""
        return self._vector(_native.values(self._stored.data))

    def with_values(self, values: Array) -> Self:
        """The same cells with other values, which come in the order of `data`."""
        given, device = Operand("the values", values), self._stored.data.device
        own = Operand("the matrix", self).stored(device, given.is_double)
        return self._changed(_native.with_values(own.data, given.vector(device, given.is_double)))

    def __neg__(self) -> Self:
        return self._mapped("multiply", -1)

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        return self._mapped("absolute")

    def sqrt(self) -> Self:
        """The square root of each entry."""
        return self._mapped("sqrt")

    def log1p(self) -> Self:
        """The logarithm of 1 plus each entry."""
        return self._mapped("log1p")

    def power(self, exponent: float) -> Self:
        """Each entry to a power that is above 0."""
        if not _is_number(exponent):
            raise TypeError(f"the exponent must be a real number, not {exponent!r}")
        if not exponent > 0:
            raise _refuse_dense(f"the power {exponent}")
        return self._mapped("power", exponent)

    def __add__(self, other: Array) -> Self:
        return self._unless_added(other) if _is_number(other) else self._combined("add", other)

    def __sub__(self, other: Array) -> Self:
        return self._unless_added(other) if _is_number(other) else self._combined("subtract", other)

    def __rsub__(self, other: Array) -> Self:
        if _is_number(other):
            return -self._unless_added(other)
        own, left = self._beside(Operand("the left operand", other))
        return self._derive(_native.combined(left, "subtract", own))

    def _unless_added(self, number: float) -> Self:
        if number != 0:
            raise _refuse_dense("adding a number")
        return self

    def multiply(self, other: Array) -> Self:
        """The product cell by cell, with a number, a matrix, or a row or a column to repeat."""
        if _is_number(other):
            return self._mapped("multiply", other)
        factor, (rows, columns) = Operand("the right operand", other), self._stored.shape
        is_repeated = factor.dimensions in [(rows, 1), (1, columns), (columns,)]
        if factor.dimensions == (rows, columns) or not is_repeated:
            return self._combined("multiply", other)
        of_rows = (factor.dimensions == (rows, 1)) != self._stored.is_transposed
        if factor.is_sparse:
            factor = Operand(
                factor.name, other.toarray() if hasattr(other, "toarray") else other.to_dense()
            )
        device, is_double = (
            self._stored.data.device,
            self._stored.data.is_double or factor.is_double,
        )
        own = Operand("the left operand", self).stored(device, is_double).data
        return self._changed(_native.scaled_along(own, factor.vector(device, is_double), of_rows))

    def __truediv__(self, divisor: Array) -> Self:
        if _is_number(divisor):
            if divisor == 0:
                raise _refuse_dense("dividing by 0")
            return self._mapped("divide", divisor)
        given = Operand("the divisor", divisor)
        if given.is_sparse:
            raise _refuse_dense("dividing by a sparse matrix")
        with given.library.active(), np.errstate(divide="ignore"):
            return self.multiply(1 / given.library.xp.asarray(divisor))

    __pow__ = power
    __radd__ = __add__
    __mul__ = __rmul__ = multiply

    def minimum(self, other: Array) -> Self:
        """The smaller value in each cell, beside a matrix or a number that is not negative."""
        if _is_number(other) and not other >= 0:
            raise _refuse_dense(f"the minimum with {other}")
        return self._extreme("minimum", other)

    def maximum(self, other: Array) -> Self:
        """The larger value in each cell, beside a matrix or a number that is not positive."""
        if _is_number(other) and not other <= 0:
            raise _refuse_dense(f"the maximum with {other}")
        return self._extreme("maximum", other)

    def _extreme(self, operation: str, other: Array) -> Self:
        change = self._mapped if _is_number(other) else self._combined
        return change(operation, other).without_zeros()

    def __gt__(self, number: float) -> Self:
        """A matrix that stores 1 where that is true, so `a.masked(a > 0.5)` filters entries."""
        return self._compared(">", number)

    def __ge__(self, number: float) -> Self:
        return self._compared(">=", number)

    def __lt__(self, number: float) -> Self:
        return self._compared("<", number)

    def __le__(self, number: float) -> Self:
        return self._compared("<=", number)

    def _compared(self, sign: str, number: float) -> Self:
        if not _is_number(number):
            raise TypeError("a Matrix is compared with a number; for two, write `a - b > 0`")
        is_above, or_equal, bound = sign[0] == ">", sign[-1] == "=", self._number(float(number))
        if (bound < 0 if is_above else bound > 0) or (or_equal and bound == 0):
            raise _refuse_dense(f"`{sign} {number}`")
        kept = _native.compared(self._stored.data, is_above, or_equal, float(bound))
        return self._changed(kept)._mapped("one")

    def masked(self, cells: Array, *, complement: bool = False) -> Self:
        """The entries in the cells that a matrix stores or, if it is dense, has nonzeros in.

        With `complement`, they are the entries in all other cells.
        """
        own = self._stored.rows()
        mask = Operand("the mask", cells).rows(own.device, own.is_double)
        operation = "masked_complement" if complement else "masked"
        return self._derive(_native.combined(own, operation, mask))

    def without_zeros(self) -> Self:
        """The same matrix without its stored zeros."""
        return self._changed(_native.without_zeros(self._stored.data))

    def largest_in_rows(self, k: int) -> Self:
        """The `k` largest entries of each row. Ties go to the lower column, and NaN comes last."""
        return self._derive(_native.largest_in_rows(self._stored.rows(), count("k", k)))

    def tril(self, k: int = 0) -> Self:
        """The entries on and below a diagonal. Those above the main one have a positive `k`."""
        return self._triangle(True, k)

    def triu(self, k: int = 0) -> Self:
        """The entries on and above a diagonal."""
        return self._triangle(False, k)

    def _triangle(self, is_lower: bool, k: int) -> Self:
        offset = max(-MAX_SIZE, min(count("k", k, -(2**63)), MAX_SIZE))
        return self._derive(_native.triangle(self._stored.rows(), is_lower, offset))

    def kron(self, other: Array) -> Self:
        """The Kronecker product with another matrix."""
        return self._combined("kron", other)

    def diagonal(self) -> Array:
        """The main diagonal, with zeros where nothing is stored."""
        return self._vector(_native.diagonal(self._stored.data))

    def trace(self) -> np.floating[Any]:
        """The sum of the main diagonal."""
        return self.tril().triu().sum()

    def count_nonzero(self) -> int:
        """The number of entries that are not 0."""
        return self.without_zeros()._stored.data.size

    def sum(self, axis: int | None = None) -> Array:
        """The sum of all cells, or a vector of those of each column (axis 0) or row (axis 1)."""
        if axis is None:
            return self._number(_native.total(self._stored.data))
        return self._reduced("sum", axis)

    def mean(self, axis: int | None = None) -> Array:
        """As `sum`, over the number of cells."""
        rows, columns = self._stored.shape
        return self.sum(axis) / (rows * columns if axis is None else (rows, columns)[axis])

    def min(self, axis: int | None = None) -> Array:
        """As `sum`, for the smallest value. An empty cell counts as 0."""
        return self._extreme_of("min", axis)

    def max(self, axis: int | None = None) -> Array:
        """As `sum`, for the largest value. An empty cell counts as 0."""
        return self._extreme_of("max", axis)

    def _extreme_of(self, operation: str, axis: int | None) -> Array:
        if axis is not None:
            return self._reduced(operation, axis)
        each = self._reduced(operation, 0 if self._stored.is_transposed else 1)
        if not len(each):
            raise ValueError(f"a matrix without cells has no {operation}")
        return self._number(float(getattr(each, operation)()))

    def _reduced(self, operation: str, axis: int) -> Array:
        if axis not in (-2, -1, 0, 1):
            raise ValueError(f"axis must be 0, 1, -1, -2 or None, not {axis!r}")
        of_rows = (axis % 2 == 1) != self._stored.is_transposed
        return self._vector(_native.reduced(self._stored.data, operation, of_rows))

"""A sparse matrix that stays on a device."""

from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from sparring import _native, _results
from sparring._arguments import Array, Norm, value_type, wants_double
from sparring._frames import as_array
from sparring._libraries import NUMPY, CuPy, Library, Torch
from sparring._native import Data
from sparring._operands import Operand, Resident, Stored, choose_device, row_numbers
from sparring._products import gemv


class Matrix(Resident):
    """A sparse matrix that is copied to a device once, to be an operand many times.

    It never changes. Results that are arrays go to the library that it came from. `a @ b`, `a + b`,
    `a - b`, `2 * a`, `a.T` and `a[rows]` give a `Matrix` on the same device, except that the
    product with a dense array or with a vector is an array of that one's library. The `Matrix`
    may stand on either side.

    Args:
        matrix: A sparse or dense matrix, or another `Matrix`. Duplicate entries are summed.
        device: "cpu", "cuda", "cuda:N", or "auto": where the matrix lies if it is on a device, and
            else a GPU if there is one.
        dtype: float32 or float64. The default is float32 if that holds the matrix's dtype exactly.
        format: "csr" suits search and distances, and "csc" suits `gemv` with a sparse vector.
            By default, only CSC input is kept as CSC.
    """

    __array_ufunc__ = None

    def __init__(
        self,
        matrix: Array,
        device: str = "auto",
        *,
        dtype: DTypeLike | None = None,
        format: Literal["csr", "csc"] | None = None,
    ) -> None:
        if format not in (None, "csr", "csc"):
            raise ValueError(f"format must be 'csr' or 'csc', not {format!r}")
        given = Operand("the matrix", matrix)
        stored = given.stored(choose_device(device, given), wants_double(dtype, given.is_double))
        if format and stored.is_transposed != (format == "csc"):
            stored = Stored(_native.transposed(stored.data), format == "csc", stored.library)
        self._stored = stored
        self._asked_device = str(device)

    def _derive(self, data: Data, is_transposed: bool = False) -> "Matrix":
        derived = Matrix.__new__(Matrix)
        derived._stored = replace(self._stored, data=data, is_transposed=is_transposed)
        derived._asked_device = self._asked_device
        return derived

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self._stored.shape

    @property
    def nnz(self) -> int:
        """The number of stored entries, zeros included."""
        return self._stored.data.size

    @property
    def dtype(self) -> np.dtype[Any]:
        """float32 or float64."""
        return np.dtype(value_type(self._stored.data.is_double))

    @property
    def device(self) -> str:
        """Where it lives: "cpu" or "cuda:N"."""
        return self._stored.data.device

    @property
    def format(self) -> Literal["csr", "csc"]:
        """Whether it is stored by rows or by columns."""
        return "csc" if self._stored.is_transposed else "csr"

    @property
    def T(self) -> "Matrix":
        """The transpose. It shares this matrix's arrays, so it costs nothing."""
        return self._derive(self._stored.data, not self._stored.is_transposed)

    def to_scipy(self) -> Array:
        """A copy as SciPy's `csr_array`."""
        return _results.sparse(self._stored.rows(), NUMPY)

    def to_cupy(self) -> Array:
        """A copy as CuPy's `csr_matrix`, on the matrix's GPU or else on CuPy's current one."""
        import cupy

        gpu = cupy.cuda.Device().id if self._gpu is None else self._gpu
        return _results.sparse(self._stored.rows(), CuPy(gpu))

    def to_torch(self) -> Array:
        """A copy as a sparse CSR tensor, on the matrix's device."""
        import torch  # noqa: F401  `Torch` finds it among the loaded modules.

        return _results.sparse(self._stored.rows(), Torch(self._gpu))

    @property
    def _gpu(self) -> int | None:
        return None if self.device == "cpu" else int(self.device.removeprefix("cuda:"))

    def row_norms(self, norm: Norm = "l2") -> Array:
        """The norm of each row, as a dense vector."""
        norms = _native.row_norms(self._stored.rows(), norm)
        return _results.dense(norms, self._stored.library, self.shape[:1])

    def normalized_rows(self, norm: Norm = "l2") -> "Matrix":
        """The matrix with each row scaled to norm 1. A row of zeros stays so."""
        return self._derive(_native.normalized_rows(self._stored.rows(), norm))

    def __getitem__(self, rows: int | slice | Array) -> "Matrix":
        """Some rows: a slice, their numbers, or a boolean for each."""
        height = self.shape[0]
        if isinstance(rows, tuple):
            raise TypeError(
                "a Matrix is indexed by rows only; for columns, use matrix.T[columns].T"
            )
        if isinstance(rows, slice):
            rows = range(height)[rows]
            if rows and rows.step == 1:
                return self._derive(_native.slice_rows(self._stored.rows(), rows.start, rows.stop))
        numbers = row_numbers("rows", rows, height)
        if (outside := numbers[(numbers < -height) | (numbers >= height)]).size:
            raise IndexError(f"row {outside[0]} is outside a matrix of {height} rows")
        return self._derive(_native.select_rows(self._stored.rows(), numbers % max(height, 1)))

    def __matmul__(self, other: Array) -> "Matrix | Array":
        right = Operand("the right operand", other)
        if len(right.dimensions) == 1:
            return gemv(self, other)
        if right.is_sparse:
            return self._derive(_native.spgemm(*self._beside(right)))
        is_double = self._stored.data.is_double or right.is_double
        left = Operand("the left operand", self).stored(self.device, is_double)
        product = _native.spmm(left.data, left.is_transposed, right.dense(self.device, is_double))
        return _results.dense(product, right.library, product.shape)

    def __rmatmul__(self, other: Array) -> "Matrix | Array":
        left = Operand("the left operand", other)
        if len(left.dimensions) == 1:
            return gemv(self.T, other)
        if left.is_sparse:
            return self._derive(_native.spgemm(*reversed(self._beside(left))))
        return (self.T @ (other.T if hasattr(other, "T") else as_array(left.name, other).T)).T

    def __add__(self, other: Array) -> "Matrix":
        return self._derive(_native.add(*self._beside(Operand("the right operand", other)), 1))

    def __sub__(self, other: Array) -> "Matrix":
        return self._derive(_native.add(*self._beside(Operand("the right operand", other)), -1))

    def __rsub__(self, other: Array) -> "Matrix":
        own, left = self._beside(Operand("the left operand", other))
        return self._derive(_native.add(left, own, -1))

    def __mul__(self, factor: float) -> "Matrix":
        if not isinstance(factor, Real):
            return NotImplemented
        scaled = _native.scaled(self._stored.data, float(factor))
        return self._derive(scaled, self._stored.is_transposed)

    __radd__ = __add__
    __rmul__ = __mul__

    def _beside(self, other: Operand) -> tuple[Data, Data]:
        """The rows of both, on this matrix's device and in one value type."""
        is_double = self._stored.data.is_double or other.is_double
        own = Operand("the left operand", self)
        return own.rows(self.device, is_double), other.rows(self.device, is_double)

    def __repr__(self) -> str:
        size = f"{self.shape[0]} x {self.shape[1]} {self.dtype}"
        return f"<sparring.Matrix of {size}, {self.nnz} entries in {self.format} on {self.device}>"

    def __copy__(self) -> "Matrix":
        return self

    def __deepcopy__(self, memo: object) -> "Matrix":
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle holds a SciPy matrix, so its results go to SciPy and NumPy."""
        library = Library(is_legacy=self._stored.library.is_legacy)
        stored = _results.sparse(self._stored.data, library)
        return Matrix, (stored.T if self._stored.is_transposed else stored, self._asked_device)

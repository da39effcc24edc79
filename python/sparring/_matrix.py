"""A sparse matrix that stays on a device."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from sparring import _native, _results
from sparring._arguments import Array, Norm, Shape, count, value_type, wants_double
from sparring._entries import Entries
from sparring._frames import as_array
from sparring._libraries import NUMPY, CuPy, Library, Torch
from sparring._operands import Operand, Stored, choose_device, row_numbers
from sparring._products import gemv, multiply_directly, spmm


class Matrix(Entries):
    """A sparse matrix that is copied to a device once, to be an operand many times.

    It behaves as a two-dimensional sparse array of SciPy does, and serves as a `LinearOperator`,
    but never changes. Sparse results are a `Matrix` on the same device. Dense ones go to the
    library of a dense operand, or else to the one that the matrix came from. The `Matrix` may
    stand on either side of an operator.

    Args:
        matrix: A sparse or dense matrix, or another `Matrix`. Duplicate entries are summed.
        device: "cpu", "cuda", "cuda:N", or "auto": where the matrix lies if it is on a device, and
            else a GPU if there is one.
        dtype: float32 or float64. The default is float32 if that holds the matrix's dtype exactly.
        format: "csr" suits search and distances, and "csc" suits `gemv` with a sparse vector.
            By default, only CSC input is kept as CSC.
    """

    __array_ufunc__ = None
    ndim = 2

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

    @classmethod
    def banded(
        cls,
        diagonals: Sequence[Array],
        offsets: Sequence[int],
        shape: Shape,
        device: str = "auto",
    ) -> "Matrix":
        """A matrix of some diagonals, as SciPy's `diags_array`. A number fills its diagonal."""
        if len(diagonals) != len(offsets) or not len(offsets):
            raise ValueError(f"there are {len(diagonals)} diagonals and {len(offsets)} offsets")
        given = [Operand("a diagonal", [each] if np.isscalar(each) else each) for each in diagonals]
        chosen, is_double = choose_device(device, *given), any(each.is_double for each in given)
        data = _native.banded(
            (count("the rows", shape[0]), count("the columns", shape[1])),
            list(map(operator.index, offsets)),
            [each.vector(chosen, is_double) for each in given],
        )
        matrix = cls.__new__(cls)
        matrix._stored, matrix._asked_device = Stored(data, False, given[0].library), str(device)
        return matrix

    def prepared(self) -> "Matrix":
        """The same matrix, laid out for many products with dense arrays.

        Those are then quicker, and give the same bits on every run. So are those of its `T`.
        """
        data, is_transposed = self._stored.data, self._stored.is_transposed
        layout = self._stored.prepared or _native.prepared(data, is_transposed)
        return self._with(replace(self._stored, prepared=layout))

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
        return self._with(replace(self._stored, is_transposed=not self._stored.is_transposed))

    size = nnz

    def transpose(self) -> "Matrix":
        """The same as `T`."""
        return self.T

    def copy(self) -> "Matrix":
        """The matrix itself, since it never changes and is real."""
        return self

    conj = conjugate = copy

    def astype(self, dtype: DTypeLike) -> "Matrix":
        """The same matrix in float32 or float64."""
        return self._with(
            Operand("the matrix", self).stored(self.device, wants_double(dtype, True))
        )

    def toarray(self) -> Array:
        """A dense copy."""
        return _results.dense(
            _native.to_dense(self._stored.rows()), self._stored.library, self.shape
        )

    def tocsr(self) -> "Matrix":
        """The same matrix, stored by rows. `to_scipy` gives SciPy's."""
        return self._derive(self._stored.rows()) if self._stored.is_transposed else self

    def tocsc(self) -> "Matrix":
        """The same matrix, stored by columns."""
        return self.T.tocsr().T

    @property
    def indptr(self) -> Array:
        """A copy of where each row starts in `indices` and `data`; in CSC, each column."""
        return _results.compressed(self._stored.data, self._stored.library)[0]

    @property
    def indices(self) -> Array:
        """A copy of each entry's column; in CSC, its row."""
        return _results.entries(self._stored.data, self._stored.library)[0]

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

    def __getitem__(self, key: int | slice | Array) -> "Matrix | Array":
        """Some rows, or some rows and columns. Each is a slice, numbers, or a boolean for each.

        The result has two dimensions. But two numbers give one value, and two lists of numbers a
        vector of the values in those cells.
        """
        if not isinstance(key, tuple):
            return self._rows("row", key)
        if len(key) != 2:
            raise IndexError(f"a Matrix has 2 dimensions, but {len(key)} indices were given")
        rows, columns = key
        # `numpy.ix_` makes a column of rows and a row of columns.
        is_outer = getattr(rows, "ndim", 1) == 2 and rows.shape[1] == 1
        if is_outer:
            rows, columns = (each.reshape(-1) if hasattr(each, "ndim") else each for each in key)
        are_numbers = [isinstance(each, int | np.integer) for each in key]
        is_sliced = any(isinstance(each, slice) for each in key)
        if not (is_outer or is_sliced or any(are_numbers)):
            return self._cells(rows, columns)
        block = self._rows("row", rows).T._rows("column", columns).T.tocsr()
        return block.sum() if all(are_numbers) else block

    def _rows(self, axis: str, rows: int | slice | Array) -> "Matrix":
        height = self.shape[0]
        if isinstance(rows, slice):
            rows = range(height)[rows]
            if rows == range(height):
                return self
            if rows and rows.step == 1:
                return self._derive(_native.slice_rows(self._stored.rows(), rows.start, rows.stop))
        return self._derive(_native.select_rows(self._stored.rows(), _numbers(axis, rows, height)))

    def _cells(self, rows: Array, columns: Array) -> Array:
        chosen, columns = self._rows("row", rows), _numbers("column", columns, self.shape[1])
        if len(columns) != chosen.shape[0]:
            raise IndexError(f"there are {chosen.shape[0]} rows but {len(columns)} columns")
        ones = np.ones(len(columns), np.float32)
        return chosen.masked(NUMPY.csr(np.arange(len(ones) + 1), columns, ones, chosen.shape)).sum(
            1
        )

    def __iter__(self) -> Iterator["Matrix"]:
        rows = self.tocsr()
        return (rows[row : row + 1] for row in range(self.shape[0]))

    def __matmul__(self, other: Array) -> "Matrix | Array":
        if (product := multiply_directly(self._stored, other)) is not None:
            return product
        right = Operand("the right operand", other)
        if len(right.dimensions) == 1:
            return gemv(self, other)
        if right.is_sparse:
            return self._derive(_native.spgemm(*self._beside(right), None, "plus_times"))
        return spmm(self, other)

    def __rmatmul__(self, other: Array) -> "Matrix | Array":
        left = Operand("the left operand", other)
        if len(left.dimensions) == 1:
            return self.T @ other
        if left.is_sparse:
            own, first = self._beside(left)
            return self._derive(_native.spgemm(first, own, None, "plus_times"))
        return (self.T @ (other.T if hasattr(other, "T") else as_array(left.name, other).T)).T

    dot = matvec = matmat = __matmul__

    def rmatvec(self, other: Array) -> Array:
        """`a.T @ other`, as a `LinearOperator` has it."""
        return self.T @ other

    rmatmat = rmatvec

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
        arguments = (stored.T if self._stored.is_transposed else stored, self._asked_device)
        return (Matrix, arguments, "prepared") if self._stored.prepared else (Matrix, arguments)

    def __setstate__(self, _: Literal["prepared"]) -> None:
        self._stored = self.prepared()._stored


def _numbers(axis: str, given: Array, length: int) -> Array:
    """Numbers along an axis, of which negative ones counted from its end."""
    numbers = row_numbers(f"{axis}s", given, length)
    if (outside := numbers[(numbers < -length) | (numbers >= length)]).size:
        raise IndexError(f"{axis} {outside[0]} is outside a matrix of {length} {axis}s")
    return numbers % max(length, 1)

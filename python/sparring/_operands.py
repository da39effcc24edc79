"""Copies the caller's arrays to a device. It never changes them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from sparring import _frames, _native, _results
from sparring._arguments import MAX_SIZE, Array, Shape, check_exact, value_type
from sparring._frames import Labels
from sparring._libraries import NUMPY, Library, Parts, library_of
from sparring._native import Data

PIECE_ENTRIES = 2**28
"""A larger matrix on the host is taken in pieces, so that no copy of the whole is made."""

PASSES_FOR_CELLS = 20
"""Computing chosen cells reads a row once for each of its cells, which are about this many."""

_FIT_FLOAT32 = {"bool", "int8", "uint8", "int16", "uint16", "float16", "bfloat16", "float32"}
_WIDE_INTEGERS = {"int32", "uint32", "int64", "uint64"}
_NEED_FLOAT64 = {*_WIDE_INTEGERS, "float64", "float96", "float128"}
_PARTS_OF_COMPLEX = {"complex64": "float32", "complex128": "float64"}

Part = Literal["real", "imag"]


@dataclass(frozen=True)
class Stored:
    """A sparse matrix on a device."""

    data: Data
    is_transposed: bool
    """Whether the data's rows are the matrix's columns, as in CSC."""
    library: Library
    """Where its results go."""
    prepared: Data | None = None
    """The same data, laid out for many products."""

    @property
    def shape(self) -> Shape:
        rows, columns = self.data.shape
        return (columns, rows) if self.is_transposed else (rows, columns)

    def rows(self) -> Data:
        return _native.transposed(self.data) if self.is_transposed else self.data


class Resident:
    """The base of `Matrix`, which this module cannot import."""

    _stored: Stored
    _asked_device: str

    def _with(self, stored: Stored) -> Self:
        derived = type(self).__new__(type(self))
        derived._stored = stored
        derived._asked_device = self._asked_device
        return derived

    def _derive(self, data: Data, is_transposed: bool = False) -> Self:
        return self._with(Stored(data, is_transposed, self._stored.library))

    def _beside(self, other: "Operand") -> tuple[Data, Data]:
        """The rows of both, on this matrix's device and in one value type."""
        device, is_double = self._stored.data.device, self._stored.data.is_double or other.is_double
        own = Operand("the left operand", self)
        return own.rows(device, is_double), other.rows(device, is_double)


class Operand:
    """An argument that is a matrix or a vector, of any library.

    Complex values are refused, unless the operand stands for one `part` of them.
    """

    def __init__(self, name: str, given: object, part: Part | None = None) -> None:
        self.name = name
        self.part: Part | None = None
        self.labels: Labels | None = None
        """The names of its columns, if it is a data frame."""
        self.may_round = True
        """Whether a cast to float32 may lose what `_check_cast` guards. One to float64 never may."""
        self._stored = given._stored if isinstance(given, Resident) else None
        if self._stored:
            self.library = self._stored.library
            self.is_sparse = True
            self.dimensions: tuple[int, ...] = self._stored.shape
            self.dtype = value_type(self._stored.data.is_double)
            return
        self.library = library_of(given)
        self._array: Array = given
        is_plain = type(given) is np.ndarray and given.dtype != object
        if self.library is NUMPY and not is_plain and not NUMPY.is_sparse(given):
            self._array = _frames.as_array(name, given)
            self.labels = _frames.column_labels(given)
        self.is_sparse = self.library.is_sparse(self._array)
        self.dimensions = tuple(self._array.shape)
        self.dtype = self.library.dtype(self._array)
        if part and self.dtype in _PARTS_OF_COMPLEX:
            self.part = part
            self.dtype = _PARTS_OF_COMPLEX[self.dtype]
            self._array = self._array if self.is_sparse else getattr(self._array, part)
        if self.dtype not in _FIT_FLOAT32 and self.dtype not in _NEED_FLOAT64:
            raise TypeError(
                f"{name} must be an array of real or boolean values, "
                f"not a {type(given).__name__} of {self.dtype}"
            )

    @property
    def is_double(self) -> bool:
        return self.dtype in _NEED_FLOAT64

    @property
    def shape(self) -> Shape:
        """That of a matrix."""
        if len(self.dimensions) != 2:
            raise ValueError(f"{self.name} must have 2 dimensions, but has shape {self.dimensions}")
        return self.dimensions[0], self.dimensions[1]

    @property
    def entries(self) -> int:
        """The number of values that it stores."""
        if self._stored:
            return self._stored.data.size
        if not self.is_sparse:
            return math.prod(self.dimensions)
        return int(self._array.nnz if hasattr(self._array, "nnz") else self._array._nnz())

    @property
    def size(self) -> tuple[Shape, int]:
        """The shape and entries of a matrix."""
        return self.shape, self.entries

    @property
    def home(self) -> str | None:
        """The device that it was put on, unless it is an array on the host."""
        if self._stored:
            return self._stored.data.device
        return None if self.library.gpu is None else self.library.device

    def entrance(self, device: str) -> str:
        """Rows that are not on an index's device go to the CPU, from where it takes what fits."""
        return device if self.home == device else "cpu"

    def align(self, known: Labels | None) -> Self:
        """Puts a frame's columns in the order of another frame's."""
        if self.labels and (order := _frames.order_of(self.name, self.labels, known)):
            self._array = self._array[:, order]
            self.labels = tuple(self.labels[position] for position in order)
        return self

    def stored(self, device: str, is_double: bool) -> Stored:
        """As a sparse matrix, by columns if it is CSC and else by rows."""
        shape = self.shape
        if self._stored:
            if (self.home, self.is_double) == (device, is_double):
                return self._stored
            data = _moved(self._stored.data, device)
            data = data if data.is_double == is_double else _native.cast(data)
            return Stored(data, self._stored.is_transposed, self.library)
        if not self.is_sparse:
            return Stored(_native.nonzeros(self.dense(device, is_double)), False, self.library)

        layout, indices, values = self._parts()
        is_transposed = layout == "csc"
        if is_transposed:
            layout = "csr"
            shape = (shape[1], shape[0])
        data = self._upload(layout, shape, indices, values, device, is_double)
        if self.dtype == "bool" and data.size < len(values):
            # Duplicates were summed, but True and True is True.
            *indices, sums = _results.compressed(data, self.library)
            data = self._upload("csr", shape, indices, sums != 0, device, is_double)
        return Stored(data, is_transposed, self.library)

    def rows(self, device: str, is_double: bool) -> Data:
        return self.stored(device, is_double).rows()

    def columns(self, device: str, is_double: bool) -> Data:
        """The rows of the transpose."""
        stored = self.stored(device, is_double)
        return stored.data if stored.is_transposed else _native.transposed(stored.data)

    def dense(self, device: str, is_double: bool) -> Data:
        if self.is_sparse:
            raise TypeError(f"{self.name} must be dense, not sparse")
        return self._upload("dense", self.shape, [], self._array, device, is_double)

    def matrix(self, device: str, is_double: bool) -> Data:
        """As sparse rows if it is sparse, and else as a dense matrix."""
        return self.rows(device, is_double) if self.is_sparse else self.dense(device, is_double)

    def flattened(self, device: str, is_double: bool) -> Data:
        """The cells of a dense array of any shape as one vector, row after row."""
        if self.is_sparse:
            raise TypeError(f"{self.name} must be dense, not sparse")
        return self._upload("dense_vector", (1, self.entries), [], self._array, device, is_double)

    def vector(self, device: str, is_double: bool) -> Data:
        """A matrix of one row or one column is a vector too."""
        sizes = self.dimensions
        if not (len(sizes) == 1 or (len(sizes) == 2 and 1 in sizes)):
            raise ValueError(f"{self.name} must be a vector, but has shape {sizes}")
        shape = (1, math.prod(sizes))
        if not self.is_sparse:
            return self.flattened(device, is_double)
        if len(sizes) == 1:
            _, indices, values = self._parts()
        else:
            as_row = self.rows if sizes[0] == 1 else self.columns
            _, *indices, values = _results.compressed(as_row(device, is_double), self.library)
        data = self._upload("sparse_vector", shape, indices[-1:], values, device, is_double)
        if self.dtype == "bool" and data.size < len(values):
            *indices, sums = _results.entries(data, self.library)
            data = self._upload("sparse_vector", shape, indices, sums != 0, device, is_double)
        return data

    @property
    def is_huge(self) -> bool:
        """Whether it is an array of NumPy or SciPy that is taken in several pieces."""
        is_scipys = self.home is None and type(self.library) is Library
        return is_scipys and bool(self._array.size > PIECE_ENTRIES)

    def pieces(self, device: str, is_double: bool) -> Iterator[Data]:
        """Its rows as one or more sparse matrices, so that it may have any number of entries."""
        rows, columns = self.shape
        if not self.is_huge:
            yield self.rows(device, is_double)
            return
        array = (
            self._array.tocsr(copy=self._array.format == "bsr") if self.is_sparse else self._array
        )
        if self.is_sparse and self._array.format in ("bsr", "dia"):
            array.eliminate_zeros()
        starts = array.indptr[:-1] if self.is_sparse else np.arange(rows) * columns
        cuts = np.flatnonzero(np.diff(starts // PIECE_ENTRIES)) + 1
        for start, stop in pairwise([0, *cuts.tolist(), rows]):
            piece = Operand(self.name, array[start:stop])
            piece.may_round = self.may_round
            yield piece.rows(device, is_double)

    def cells(self) -> tuple[Array, Array, Array]:
        """The row, the column and the value of each entry of a sparse array, repeats too, in NumPy."""
        layout, indices, values = self._parts()
        major, minor, values = map(self.library.to_numpy, (*indices, values))
        if layout != "coo":
            major = np.repeat(np.arange(len(major) - 1), np.diff(major))
        return (minor, major, values) if layout == "csc" else (major, minor, values)

    def _parts(self) -> Parts:
        with self.library.active():
            layout, indices, values = self.library.parts(self._array)
            return layout, indices, getattr(values, self.part) if self.part else values

    def _upload(
        self,
        layout: str,
        shape: Shape,
        indices: list[Array],
        values: Array,
        device: str,
        is_double: bool,
    ) -> Data:
        if max(shape) > MAX_SIZE:
            raise ValueError(f"the shape {shape} is past the limit of {MAX_SIZE} rows or columns")
        library = self.library
        is_wide = any(library.dtype(each) != "int32" for each in indices)
        on_gpu = library.gpu is not None
        with library.active():
            indices = [
                library.contiguous(each, "int64" if is_wide else "int32") for each in indices
            ]
            reals = library.contiguous(values, value_type(is_double))
            if self.is_double and (is_double or not self.may_round):
                self._check_cast(values, reals, is_double)
            if not on_gpu:
                indices, reals = list(map(library.to_numpy, indices)), library.to_numpy(reals)
            first = library.device if on_gpu else device
            data = _native.upload(layout, shape, indices, reals, is_wide, is_double, on_gpu, first)
        return _moved(data, device)

    def _check_cast(self, values: Array, reals: Array, is_double: bool) -> None:
        """Refuses a cast that rounds an integer, or turns a value into 0."""
        library = self.library
        if self.dtype in _WIDE_INTEGERS and 0 not in reals.shape:
            if max(-float(reals.min()), float(reals.max())) >= (2**53 if is_double else 2**24):
                check_exact(self.name, library.to_numpy(values), library.to_numpy(reals))
        elif not is_double and library.xp.count_nonzero(reals) != library.xp.count_nonzero(values):
            raise ValueError(
                f"{self.name} must fit float32, but some values are too small; "
                "give the index dtype=float64"
            )


def rows_in_order(name: str, given: Array, known: Labels | None) -> Array:
    """A right factor of pandas, with its rows in the order of the left factor's columns."""
    order = known and _frames.order_of(name, _frames.row_labels(given), known)
    return given.iloc[order] if order else given


def choose_device(device: str, *operands: Operand) -> str:
    """Under "auto", that is where the first operand on a device lies, or else the best one."""
    if device == "auto":
        device = next((each.home for each in operands if each.home), device)
    return _native.find_device(str(device))


def choose_device_once(
    device: str,
    *operands: Operand,
    passes: int = 1,
    compared: Sequence[tuple[Shape, int]] | None = None,
) -> str:
    """As `choose_device`, for a call that keeps nothing there. So a small one can stay on the CPU.

    It goes `passes` times over all entries, and compares each pair of rows of any two matrices whose
    shapes and entries are given.
    """
    if device == "auto" and not any(each.home for each in operands):
        entries = min(passes * sum(each.entries for each in operands), 2**62)
        if _native.is_small_job(entries, compared):
            return "cpu"
    return choose_device(device, *operands)


def row_numbers(name: str, given: object, rows: int) -> Array:
    """Row numbers as int64 on the host, from integers or from a boolean for each of the rows."""
    _frames.refuse_masked(name, given)
    array = np.asarray(
        list(given) if isinstance(given, set | frozenset) else library_of(given).to_numpy(given)
    )
    if array.ndim > 1:
        raise ValueError(f"{name} must be a list of row numbers, but has shape {array.shape}")
    if array.dtype == bool:
        if array.shape != (rows,):
            raise ValueError(f"{name} has {array.size} booleans for {rows} rows")
        array = np.flatnonzero(array)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers or booleans, not {array.dtype}")
    if array.dtype == np.uint64 and array.max(initial=0) >= 2**63:
        raise ValueError(f"there is no row {array.max()}")
    return NUMPY.contiguous(array.ravel(), "int64")


def _moved(data: Data, device: str) -> Data:
    return data if data.device == device else _native.to_device(data, device)

"""Matrices on disk."""

import pathlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from numpy.typing import DTypeLike

from sparring import _native, _results
from sparring._arguments import Array, Path, optional_count, wants_double
from sparring._libraries import NUMPY
from sparring._operands import Operand


def read(
    path: Path,
    *,
    dtype: DTypeLike | None = None,
    format: Literal["mtx", "libsvm", "npz", "npy"] | None = None,
    zero_based: bool | None = None,
    columns: int | None = None,
) -> Array:
    """Reads a Matrix Market, LIBSVM, SciPy or NumPy file as SciPy's `csr_array`.

    A damaged file is a ValueError that names its line and cause.

    Args:
        path: Its extension gives the format. Text may be compressed, as `.gz` or `.bz2`.
            A 10x folder is read as cells by genes.
        dtype: float32 or float64. The default is float64, unless the file holds float32.
        format: The format of a file whose name states none.
        zero_based: Whether a LIBSVM file counts columns from 0. By default it does if it uses
            index 0 or says so.
        columns: The width of a LIBSVM file, which need not state its own. Any file of another
            width is a ValueError.
    """
    is_double = None if dtype is None else wants_double(dtype, True)
    columns = optional_count("columns", columns)
    data, _ = _native.read(path, format, zero_based, columns, is_double, False)
    return _results.sparse(data, NUMPY)


def write(path: Path, matrix: Array, *, zero_based: bool = False) -> None:
    """Writes a matrix as float32 or float64, whole or not at all.

    An integer that float64 cannot hold exactly is a ValueError.

    Args:
        path: Its extension gives the format: `.mtx`, `.svm`, `.npz` or `.npy`.
        matrix: A sparse or dense matrix.
        zero_based: Whether a LIBSVM file counts columns from 0.
    """
    given = Operand("the matrix", matrix)
    _native.write(path, given.matrix("cpu", given.is_double), True if zero_based else None)


@contextmanager
def scratch_file() -> Iterator[pathlib.Path]:
    """A path whose file is deleted afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        yield pathlib.Path(folder, "index.sparring")

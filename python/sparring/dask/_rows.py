"""Rows that only the workers read: a Dask array, or a list of files."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, TypeGuard

import dask.array as da
import numpy as np
import scipy.sparse as sp
from dask import delayed
from dask.task_spec import List, Task, TaskRef
from dask.typing import Key
from distributed import Client

from sparring._arguments import Array, Path
from sparring._files import read
from sparring._matrix import Matrix


class Rows:
    """A Dask array, from which any range of rows can be cut."""

    def __init__(self, name: str, array: da.Array) -> None:
        if array.ndim != 2:
            raise ValueError(f"{name} must have 2 dimensions, but has shape {array.shape}")
        self.array: Array = array.copy().compute_chunk_sizes() if np.isnan(array.size) else array
        self.shape: tuple[int, int] = (int(self.array.shape[0]), int(self.array.shape[1]))
        self._starts = [0, *accumulate(self.array.chunks[0])]

    def cut(self, key: Key | None, rows: range) -> Task:
        """The task that joins those rows into one CSR matrix."""
        bands = []
        first = bisect_right(self._starts, rows.start) - 1
        for band in range(first, bisect_left(self._starts, rows.stop)):
            top, bottom = self._starts[band : band + 2]
            across = range(self.array.numblocks[1])
            chunks = List(*(TaskRef((self.array.name, band, column)) for column in across))
            bands.append(Task(None, _trim, chunks, top, bottom, rows))
        return Task(key, _stack, List(*bands), self.shape[1])


def _trim(chunks: list[Array], top: int, bottom: int, wanted: range) -> sp.csr_array:
    """The wanted rows of the chunks that hold the rows from `top` to `bottom`."""
    parts = [_as_csr(chunk) for chunk in chunks]
    band = parts[0] if len(parts) == 1 else sp.hstack(parts, "csr")
    if band.shape[0] != bottom - top:
        raise ValueError(
            f"the chunk at row {top} has {band.shape[0]} rows, but its array states {bottom - top}"
        )
    if wanted.start <= top and bottom <= wanted.stop:
        return band
    return band[max(wanted.start - top, 0) : wanted.stop - top]


def _as_csr(chunk: Array) -> sp.csr_array:
    return sp.csr_array(chunk) if sp.issparse(chunk) else Matrix(chunk, "cpu").to_scipy()


def _stack(bands: list[sp.csr_array], columns: int) -> sp.csr_array:
    if not bands:
        return sp.csr_array((0, columns))
    return bands[0] if len(bands) == 1 else sp.vstack(bands, "csr")


def from_memory(matrix: Array, height: int) -> da.Array:
    """A matrix of the client's, in chunks of so many rows."""
    rows = Matrix(matrix, "cpu").to_scipy()
    return da.from_array(sp.csr_matrix(rows), (height, -1), asarray=False, name=False)


class Layout(NamedTuple):
    """What the files of one matrix share, as LIBSVM files need not state it."""

    columns: int = 0
    zero_based: bool = False


def are_files(given: object) -> TypeGuard[Sequence[Path]]:
    if not isinstance(given, list | tuple):
        return False
    return len(given) > 0 and all(isinstance(each, str | os.PathLike) for each in given)


def open_files(client: Client, files: Sequence[Path], least: Layout) -> tuple[da.Array, Layout]:
    """The rows of each file after those of the one before. Each is read once now, for its shape."""
    paths = [os.fspath(each) for each in files]
    found = client.gather(client.map(_describe, paths, pure=False))
    zero_based = least.zero_based or any(is_zero_based for _, _, is_zero_based in found)
    if zero_based and not all(is_zero_based for _, _, is_zero_based in found):
        found = client.gather(client.map(_describe, paths, zero_based=True, pure=False))
    layout = Layout(max(least.columns, *(shape[1] for shape, _, _ in found)), zero_based)

    def chunk(path: str, rows: int, dtype: np.dtype) -> da.Array:
        meta = sp.csr_matrix((0, 0), dtype=dtype)
        return da.from_delayed(delayed(_load)(path, layout), (rows, layout.columns), meta=meta)

    dtype = np.result_type(*(dtype for _, dtype, _ in found))
    chunks = [
        chunk(path, shape[0], dtype) for path, (shape, _, _) in zip(paths, found, strict=True)
    ]
    return da.concatenate(chunks), layout


def _describe(path: str, zero_based: bool = False) -> tuple[tuple[int, int], np.dtype, bool]:
    """A file's shape and dtype, and whether it counts its columns from 0."""
    try:
        matrix = read(path, zero_based=_base(path, zero_based))
    except ValueError:
        # Only a LIBSVM file that uses index 0 does not fail again.
        matrix, zero_based = read(path, zero_based=True), True
    return matrix.shape, matrix.dtype, zero_based


def _load(path: str, layout: Layout) -> sp.csr_array:
    return read(path, zero_based=_base(path, layout.zero_based), columns=layout.columns)


def _base(path: str, zero_based: bool) -> bool | None:
    return zero_based if "svm" in os.path.basename(path).lower() else None

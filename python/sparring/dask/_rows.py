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

from sparring import _native, _results
from sparring._arguments import Array, Path, value_type
from sparring._libraries import NUMPY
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
    """The base of a LIBSVM file that neither uses index 0 nor states its own."""
    paths: Sequence[str] = ()


def are_files(given: object) -> TypeGuard[Sequence[Path]]:
    if not isinstance(given, list | tuple):
        return False
    return len(given) > 0 and all(isinstance(each, str | os.PathLike) for each in given)


def open_files(client: Client, files: Sequence[Path], corpus: Layout) -> tuple[da.Array, Layout]:
    """The rows of each file after those of the one before. Each is read once now, for its shape.

    Queries follow the layout of their corpus.
    """

    def describe(paths: Sequence[str], zero_based: bool) -> list[_Description]:
        return client.gather(client.map(_describe, paths, zero_based=zero_based, pure=False))

    paths = [os.fspath(each) for each in files]
    found = describe(paths, corpus.zero_based)
    zero_based = corpus.zero_based or any(each.zero_based for each in found)
    if zero_based and not corpus.zero_based:
        if any(each.zero_based for each in describe(corpus.paths, True)):
            raise ValueError(
                "the queries count their columns from 0, but the corpus states no base and was "
                "read from 1; start its files with '# Column indices are zero-based', or one-based"
            )
        if not all(each.zero_based for each in found):
            found = describe(paths, True)
    layout = Layout(max(corpus.columns, *(each.shape[1] for each in found)), zero_based, paths)

    meta = sp.csr_matrix((0, 0), dtype=value_type(any(each.is_double for each in found)))
    chunks = [
        da.from_delayed(
            delayed(_load)(path, layout.columns, zero_based),
            (each.shape[0], layout.columns),
            meta=meta,
        )
        for path, each in zip(paths, found, strict=True)
    ]
    return da.concatenate(chunks), layout


class _Description(NamedTuple):
    shape: tuple[int, int]
    is_double: bool
    zero_based: bool


def _describe(path: str, zero_based: bool) -> _Description:
    matrix, zero_based = _native.read(path, None, None, None, None, zero_based)
    return _Description(matrix.shape, matrix.is_double, zero_based)


def _load(path: str, columns: int, zero_based: bool) -> sp.csr_array:
    return _results.sparse(_native.read(path, None, None, columns, None, zero_based)[0], NUMPY)

"""Copies the extension's data into new arrays of the caller's library."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from sparring import _native
from sparring._arguments import MAX_SIZE, Array, value_type
from sparring._libraries import NUMPY, Library
from sparring._native import Data


def _owner(data: Data, library: Library) -> Library:
    """The library whose arrays take the data: the caller's if that is on the data's GPU."""
    return library if library.gpu is not None and library.device == data.device else NUMPY


def _fetch(data: Data, library: Library, lengths: list[int], shape: tuple[int, ...]) -> list[Array]:
    """Arrays of indices with those lengths, and then the values in that shape."""
    owner = _owner(data, library)
    on_gpu = owner.gpu is not None
    with library.active():
        indices = [owner.empty((length,), "int32") for length in lengths]
        values = owner.empty(shape, value_type(data.is_double))
        _native.download(data, indices, values, on_gpu)
        return [each if on_gpu else library.from_numpy(each) for each in (*indices, values)]


def compressed(data: Data, library: Library) -> list[Array]:
    """The offsets, indices and values of a sparse matrix, or of the lists of a search."""
    return _fetch(data, library, [data.shape[0] + 1, data.size], (data.size,))


def entries(data: Data, library: Library) -> list[Array]:
    """The indices and values alone."""
    return _fetch(data, library, [data.size], (data.size,))


def sparse(data: Data, library: Library) -> Array:
    return graph(library, compressed(data, library), data.shape[1])


def dense(data: Data, library: Library, shape: tuple[int, ...]) -> Array:
    return _fetch(data, library, [], shape)[0]


def numbers(items: bytes, library: Library) -> Array:
    """The extension's 32-bit row numbers or labels, as int64."""
    with library.active():
        return library.from_numpy(np.frombuffer(items, np.int32).astype(np.int64))


def sparse_vector(data: Data, library: Library, shape: tuple[int, ...]) -> Array:
    indices, values = entries(data, library)
    with library.active():
        return library.sparse_vector(indices, values, shape)


def stack(library: Library, blocks: Sequence[Sequence[Array]]) -> Sequence[Array]:
    """The offsets, indices and values of blocks of rows, each below the one before."""
    if len(blocks) == 1:
        return blocks[0]
    offsets, indices, values = zip(*blocks, strict=True)
    *starts, total = accumulate(map(len, values), initial=0)
    dtype = "int64" if total > MAX_SIZE else "int32"
    with library.active():
        ends = [
            library.contiguous(each[1:], dtype) + at
            for each, at in zip(offsets, starts, strict=True)
        ]
        first = library.contiguous(offsets[0][:1], dtype)
        return [library.concatenate(each) for each in ([first, *ends], indices, values)]


def graph(library: Library, lists: Sequence[Array], columns: int) -> Array:
    """The CSR matrix of offsets, indices and values."""
    offsets, indices, values = lists
    with library.active():
        return library.csr(offsets, indices, values, (len(offsets) - 1, columns))


class Graph:
    """Joins the lists of a search, block by block, into a CSR matrix."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._blocks: list[list[Array]] = []

    def take(self, found: Data) -> None:
        self._blocks.append(compressed(found, self._library))

    def matrix(self, columns: int) -> Array:
        return graph(self._library, stack(self._library, self._blocks), columns)


class DenseRows:
    """Fills a dense array, block by block: with distances, or with padded lists and their `ids`."""

    def __init__(self, library: Library, shape: tuple[int, int], has_ids: bool) -> None:
        self._library = library
        self._shape = shape
        self._has_ids = has_ids
        self._done = 0

    def take(self, found: Data) -> None:
        owner, rows = _owner(found, self._library), slice(self._done, self._done + found.shape[0])
        with self._library.active():
            # The first block shows that the call's arguments are sound, and so is this size.
            if not self._done:
                self._is_on_gpu = owner.gpu is not None
                self._values = owner.empty(self._shape, value_type(found.is_double))
                self._ids = [owner.empty(self._shape, "int64")] if self._has_ids else []
            ids = [owner.empty((found.shape[0], self._shape[1]), "int32") for _ in self._ids]
            _native.download(found, ids, self._values[rows], self._is_on_gpu)
            for whole, block in zip(self._ids, ids, strict=True):
                whole[rows] = block
        self._done = rows.stop

    def arrays(self) -> list[Array]:
        """The values, and any ids."""
        arrays = [self._values, *self._ids]
        with self._library.active():
            return arrays if self._is_on_gpu else list(map(self._library.from_numpy, arrays))

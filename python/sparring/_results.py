"""Copies the extension's data into new arrays of the caller's library."""

from collections.abc import Sequence

from sparring import _native
from sparring._arguments import Array, value_type
from sparring._libraries import NUMPY, Library
from sparring._native import Data


def _fetch(data: Data, library: Library, lengths: list[int], shape: tuple[int, ...]) -> list[Array]:
    """Arrays of indices with those lengths, and then the values in that shape."""
    on_gpu = library.gpu is not None and library.device == data.device
    owner = library if on_gpu else NUMPY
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
    offsets, indices, values = compressed(data, library)
    with library.active():
        return library.csr(offsets, indices, values, data.shape)


def dense(data: Data, library: Library, shape: tuple[int, ...]) -> Array:
    return _fetch(data, library, [], shape)[0]


def sparse_vector(data: Data, library: Library, shape: tuple[int, ...]) -> Array:
    indices, values = entries(data, library)
    with library.active():
        return library.sparse_vector(indices, values, shape)


def keep(library: Library, lists: Sequence[Array], is_kept: Array) -> Sequence[Array]:
    """The offsets, indices and values of only some entries."""
    if bool(is_kept.all()):
        return lists
    offsets, indices, values = lists
    before = library.empty((len(values) + 1,), "int64")
    before[0] = 0
    before[1:] = is_kept.cumsum(0)
    return before[library.contiguous(offsets, "int64")], indices[is_kept], values[is_kept]

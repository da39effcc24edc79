"""Works through queries in blocks, which bounds memory and lets Ctrl-C and a progress bar in.

A block's height depends on sizes and never on the clock, so the same call gives the same bits.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sparring import _native, _results
from sparring._arguments import MAX_SIZE, Array
from sparring._libraries import Library
from sparring._native import Data, Index
from sparring._operands import Operand

MAX_GPU_QUERIES = 16_384
MAX_CPU_QUERIES = 4_096
"""This many queries fill the device."""
MIN_QUERIES = 256
"""With fewer, a search would mostly pay for reading the index."""
GPU_BYTES_PER_BLOCK = 2**40
CPU_BYTES_PER_BLOCK = 2**37
"""At worst each query reads the whole index. This bounds that reading."""


def height(index: Index, results_per_query: int, max_results: int = MAX_SIZE) -> int:
    """The number of queries in a block."""
    on_cpu = index.device == "cpu"
    most = MAX_CPU_QUERIES if on_cpu else MAX_GPU_QUERIES
    budget = CPU_BYTES_PER_BLOCK if on_cpu else GPU_BYTES_PER_BLOCK
    by_work = max(budget // max(index.memory_bytes, 1), MIN_QUERIES)
    return max(1, min(most, by_work, max_results // max(results_per_query, 1)))


@contextmanager
def progress_bar(rows: int, is_wanted: bool) -> Iterator[Callable[[int], object]]:
    """Gives the function that counts finished rows."""
    if not is_wanted:
        yield lambda _: None
        return
    from tqdm.auto import tqdm

    with tqdm(total=rows, unit=" rows") as bar:
        yield bar.update


def slice_rows(data: Data, start: int, stop: int) -> Data:
    return data if stop - start == data.shape[0] else _native.slice_rows(data, start, stop)


def for_each(
    index: Index, queries: Operand, rows: int, progress: bool, work: Callable[[int, Data], None]
) -> None:
    """Calls `work` with each block's first row and its queries. No queries make one empty block."""
    if queries.shape[1] != index.shape[1]:
        raise ValueError(
            f"the queries have {queries.shape[1]} columns, but the corpus has {index.shape[1]}"
        )
    first = 0
    with progress_bar(queries.shape[0], progress) as advance:
        for piece in queries.pieces(index.device, index.is_double):
            for start in range(0, max(piece.shape[0], 1), rows):
                block = slice_rows(piece, start, min(start + rows, piece.shape[0]))
                work(first, block)
                first += block.shape[0]
                advance(block.shape[0])


class Lists:
    """The lists of a search, gathered block by block in the queries' library."""

    def __init__(self, library: Library, k: int | None) -> None:
        self._library = library
        self._k = k or 0
        self._rows = 0
        # A block whose lists are all full has its height here, as its offsets are seldom needed.
        self._offsets: list[Array | int] = []
        self._ids: list[Array] = []
        self._distances: list[Array] = []

    def append(self, found: Data) -> None:
        offsets: Array | int = found.shape[0]
        if found.size == offsets * self._k:
            ids, distances = _results.entries(found, self._library)
        else:
            offsets, ids, distances = _results.compressed(found, self._library)
        self._rows += found.shape[0]
        self._offsets.append(offsets)
        self._ids.append(ids)
        self._distances.append(distances)

    def padded(self, worst: float) -> tuple[Array, Array]:
        """Distances and ids with `k` columns. A short list ends in `worst` and -1."""
        library = self._library
        k = self._k
        shape = (self._rows, k)
        with library.active():
            ids = library.contiguous(library.concatenate(self._ids), "int64")
            distances = library.concatenate(self._distances)
            if len(ids) == shape[0] * k:
                return distances.reshape(shape), ids.reshape(shape)

            offsets = self._joined_offsets()
            is_filled = library.arange(k) < (offsets[1:] - offsets[:-1])[:, None]

            def pad(items: Array, filler: float) -> Array:
                table = library.empty(shape, library.dtype(items))
                table[...] = filler
                table[is_filled] = items
                return table

            return pad(distances, worst), pad(ids, -1)

    def compressed(self) -> list[Array]:
        with self._library.active():
            return [
                self._joined_offsets(),
                *map(self._library.concatenate, (self._ids, self._distances)),
            ]

    def graph(self, columns: int, dtype: str | None = None) -> Array:
        library = self._library
        with library.active():
            offsets = self._joined_offsets()
            values = library.concatenate(self._distances)
            values = library.contiguous(values, dtype) if dtype else values
            shape = (len(offsets) - 1, columns)
            return library.csr(offsets, library.concatenate(self._ids), values, shape)

    def _joined_offsets(self) -> Array:
        dtype = "int64" if sum(map(len, self._ids)) > MAX_SIZE else "int32"
        parts: list[Array] = []
        total = 0
        for offsets, ids in zip(self._offsets, self._ids, strict=True):
            if isinstance(offsets, int):
                offsets = self._library.arange(offsets + 1) * self._k
            parts.append(self._library.contiguous(offsets[1:] if parts else offsets, dtype) + total)
            total += len(ids)
        return self._library.concatenate(parts)

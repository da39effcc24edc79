"""Exact nearest neighbors."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from sparring import _native, _results
from sparring._arguments import (
    Array,
    Path,
    count,
    optional_count,
    progress_bar,
    value_type,
    wants_double,
)
from sparring._files import scratch_file
from sparring._frames import Labels, append_labels, saved_labels
from sparring._libraries import NUMPY, Library, library_of
from sparring._native import Data, IndexSnapshot
from sparring._operands import Operand, choose_device, row_numbers
from sparring._weights import Scheme, Weighting


@dataclass(frozen=True)
class _Settings:
    """What a pickle holds beside the index's file."""

    device: str
    """As it was asked for."""
    memory_limit: int | None
    may_round: bool = False
    """Whether the dtype was chosen, and so may round integers."""
    labels: Labels | None = None
    """The names of the columns, if rows came from a data frame."""


class RowSet:
    """Row numbers that are ready for any number of searches `among` them.

    `NeighborIndex.row_set` makes one.
    """

    _rows: _native.PreparedRows

    def __init__(self) -> None:
        raise TypeError("make a RowSet with NeighborIndex.row_set")

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<sparring.RowSet of {len(self)} rows>"


class NeighborIndex:
    """The rows of a matrix, ready for exact search under one metric.

    Rows keep their numbers for ever. Any thread may search while another updates, and a failed
    update changes nothing. An index can be pickled, and `copy.copy` gives a cheap snapshot.

    Args:
        corpus: A sparse or dense matrix, which is copied. It may have no rows yet.
        metric: The name of a metric, such as "cosine", "euclidean", "manhattan", "jaccard" or
            "hellinger". "inner_product" is a similarity: the largest value ranks first. The
            default is "cosine", or "inner_product" under BM25.
        p: The exponent of "minkowski", by default 2.
        weight: Has the index take counts, and weigh its rows and queries itself. It is a scheme's
            name, such as "bm25" or "tfidf", or a `Weighting`. Unless that was fitted, it is fitted
            on the corpus. Rows that are added later do not change the weights.
        dtype: float32 or float64. The default is float32 if that holds the corpus's dtype exactly.
        device: "cpu", "cuda", "cuda:N", or "auto": where the corpus lies if it is on a device, and
            else a GPU if there is one.
        memory_limit: The most bytes of the device's memory to take. Rows that do not fit wait in
            host memory, and each search loads them. On a GPU, the default follows the free memory.
    """

    def __init__(
        self,
        corpus: Array,
        metric: str | None = None,
        *,
        p: float | None = None,
        weight: Scheme | Weighting | None = None,
        dtype: DTypeLike | None = None,
        device: str = "auto",
        memory_limit: int | None = None,
    ) -> None:
        rows = Operand("the corpus", corpus)
        memory_limit = optional_count("memory_limit", memory_limit)
        chosen = choose_device(device, rows)
        weighting = Weighting(weight) if isinstance(weight, str) else weight
        if not isinstance(weighting, Weighting | None):
            raise TypeError(f"weight must be a scheme's name or a Weighting, not {weight!r}")
        weights = labels = None
        if weighting:
            weights, labels = weighting._for_index(rows, rows.entrance(chosen))
            dtype = weighting.dtype if dtype is None else dtype
        if metric is None:
            metric = weights.metric if weights else "cosine"
        is_double = wants_double(dtype, rows.is_double)
        self._adopt(
            IndexSnapshot.empty(rows.shape[1], metric, p, is_double, chosen, memory_limit, weights),
            _Settings(str(device), memory_limit, dtype is not None, labels),
            rows.library,
        )
        self._add(rows)

    def _adopt(self, index: IndexSnapshot, settings: _Settings, library: Library = NUMPY) -> Self:
        self._index = index
        self._library = library
        self._settings = settings
        self._locks: dict[int, threading.Lock] = {}
        return self

    @property
    def _updating(self) -> threading.Lock:
        """Each process has its own lock, since a forked child would inherit a held one."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def _conform(self, rows: Operand) -> Operand:
        """Readies queries or new rows for the corpus's columns and dtype."""
        rows.may_round = self._settings.may_round
        return rows.align(self._settings.labels)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows that were ever added, removed ones too, and the number of columns."""
        return self._index.shape

    @property
    def metric(self) -> str:
        """The metric's main name."""
        return self._index.metric

    @property
    def p(self) -> float | None:
        """The exponent of "minkowski", or None under another metric."""
        return self._index.p

    @property
    def weight(self) -> Weighting | None:
        """A copy of the fitted weighting that it applies to new rows and to queries, if any."""
        weights = self._index.weights
        return weights and Weighting._of(weights, self._settings.labels, self.shape[1])

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its values and distances. Queries and new rows are cast to it."""
        return np.dtype(value_type(self._index.is_double))

    @property
    def device(self) -> str:
        """Where it is searched: "cpu" or "cuda:N"."""
        return self._index.device

    @property
    def live_rows(self) -> int:
        """The number of rows that were added and not removed."""
        return self._index.live_rows

    def __contains__(self, row: object) -> bool:
        """Whether the row with this number was added and not removed."""
        is_issued = isinstance(row, int | np.integer) and 0 <= row < self.shape[0]
        return bool(is_issued) and self._index.contains(count("row", row))  # type: ignore[arg-type]

    def __repr__(self) -> str:
        size = f"{self.live_rows} x {self.shape[1]} {self.dtype}"
        return f"<sparring.NeighborIndex of {size} by {self.metric} on {self.device}>"

    def search(
        self,
        queries: Array | None = None,
        k: int | None = None,
        *,
        radius: float | None = None,
        exclude_self: bool = False,
        self_first: bool = False,
        exclude: Array | None = None,
        among: RowSet | Array | None = None,
        overlapping: bool = False,
        first_query_row: int | None = None,
        progress: bool = False,
    ) -> tuple[Array, Array]:
        """Finds the `k` nearest rows of each query.

        Args:
            queries: A sparse or dense matrix with the corpus's columns. Without one, the queries
                are the index's own rows, and the results are in the library of its corpus.
            k: The length of a list. Without a radius, it may not exceed the live rows.
            radius: Keeps only rows this near or nearer; for a similarity, with at least this value.
            exclude_self: Leaves out, for each query, the row with the query's own number. The
                queries must be the corpus's rows, or a block of them.
            self_first: Starts each list with that row instead, even among its copies.
            exclude: A matrix of queries x rows. Row `j` is left out for query `i` wherever it
                stores cell `(i, j)` or, if it is dense, has a nonzero there.
            among: The only rows that may be found: their numbers, a boolean for each row, or a
                `RowSet`, which is quicker if it is used again.
            overlapping: Keeps only rows that share a nonzero column with the query.
            first_query_row: The first query's number, if the queries are a later block of the
                corpus's rows.
            progress: Shows a progress bar.

        Returns:
            Distances and int64 row numbers, each of queries x `k`, in the queries' library. Lists
            are nearest first, with ties by row number. A short one is padded with the number -1
            and an infinite distance, which is negative for a similarity.
        """
        if k is None:
            raise TypeError("search needs k, the length of a list")
        k = count("k", k, 1)
        rows = None if queries is None else Operand("the queries", queries)
        filters = (exclude_self, self_first, exclude, among, overlapping, first_query_row)
        library = self._library if rows is None else rows.library
        index = self._index
        lists = _results.DenseRows(library, ((index if rows is None else rows).shape[0], k), True)
        self._search(
            index, lists.take, rows, k, radius, *filters, progress=progress, is_padded=True
        )
        distances, ids = lists.arrays()
        return distances, ids

    def within(
        self,
        queries: Array,
        radius: float,
        *,
        k: int | None = None,
        exclude_self: bool = False,
        self_first: bool = False,
        exclude: Array | None = None,
        among: RowSet | Array | None = None,
        overlapping: bool = False,
        first_query_row: int | None = None,
        progress: bool = False,
    ) -> Array:
        """Finds all rows within a radius of each query, or the nearest `k` of them.

        The arguments are those of `search`.

        Returns:
            A CSR matrix of distances, of queries x rows. Zero distances are stored. Each row is
            nearest first, except in PyTorch, which requires the order of columns.
        """
        k = optional_count("k", k, 1)
        rows = Operand("the queries", queries)
        filters = (exclude_self, self_first, exclude, among, overlapping, first_query_row)
        index, found = self._index, _results.Graph(rows.library)
        self._search(index, found.take, rows, k, float(radius), *filters, progress=progress)
        return found.matrix(index.shape[0])

    def pairs(self, radius: float, *, progress: bool = False) -> Array:
        """Finds all pairs of the index's own rows within a radius.

        Returns:
            A CSR matrix of distances, of rows x rows, in the library of the corpus. Each pair
            stands once, above the diagonal. Zero distances are stored, and rows are ordered as by
            `within`.
        """
        index, found = self._index, _results.Graph(self._library)
        self._search(index, found.take, None, None, radius, progress=progress, each_pair_once=True)
        return found.matrix(index.shape[0])

    def groups(self, radius: float) -> Array:
        """For each row, the lowest row that a chain of `pairs` within the radius connects it to.

        No list of the pairs is held, so it stays quick among many near-copies. The result is int64,
        in the library of the corpus.
        """
        return _results.numbers(self._index.groups(float(radius)), self._library)

    def dbscan(
        self, radius: float, min_rows: int, *, weights: Array | None = None
    ) -> tuple[Array, Array]:
        """Clusters the rows by DBSCAN, in memory that follows the rows and not the pairs.

        A core row has at least `min_rows` rows within the radius, itself included. Each counts as
        often as any `weights` say.

        Returns:
            Each row's cluster or -1, as scikit-learn numbers them, and the core rows. Both are
            int64, in the library of the corpus.
        """
        counts = None if weights is None else library_of(weights).to_numpy(weights)
        counts = None if counts is None else np.asarray(counts, float).tolist()
        labels, cores = self._index.dbscan(float(radius), count("min_rows", min_rows, 1), counts)
        return _results.numbers(labels, self._library), _results.numbers(cores, self._library)

    def _search(
        self,
        index: IndexSnapshot,
        take: Callable[[Data], None],
        queries: Operand | None,
        k: int | None,
        radius: float | None,
        exclude_self: bool = False,
        self_first: bool = False,
        exclude: Array | None = None,
        among: RowSet | Array | None = None,
        overlapping: bool = False,
        first_query_row: int | None = None,
        *,
        progress: bool,
        is_padded: bool = False,
        each_pair_once: bool = False,
    ) -> None:
        """Gives `take` the lists of each block of queries."""
        height = index.shape[0] if queries is None else queries.shape[0]
        arguments = {
            "k": k,
            "radius": None if radius is None else float(radius),
            "exclude_self": bool(exclude_self),
            "self_first": bool(self_first),
            "each_pair_once": each_pair_once,
            "exclude": None if exclude is None else _excluded_cells(index, height, exclude),
            "among": None if among is None else _members(index, among),
            "overlapping": bool(overlapping),
            "first_query_row": optional_count("first_query_row", first_query_row),
        }
        pieces = None if queries is None else self._pieces(index, queries)
        with progress_bar(height, progress) as show:
            index.search(pieces, arguments, is_padded, (take, show))

    def _door(self, index: IndexSnapshot, rows: Operand) -> str:
        """An array on the host goes straight to a GPU, unless its memory could run short."""
        may_not_fit = rows.is_huge or rows.home == "cpu" or self._settings.memory_limit is not None
        return rows.entrance(index.device) if may_not_fit else index.device

    def _pieces(self, index: IndexSnapshot, queries: Operand) -> list[Data]:
        return list(self._conform(queries).pieces(self._door(index, queries), index.is_double))

    def distances(self, queries: Array, *, progress: bool = False) -> Array:
        """The dense matrix of distances from each query to each row.

        A removed row is at infinity, or at its negative under a similarity.
        """
        return self._distances(Operand("the queries", queries), progress, are_own_rows=False)

    def _distances(self, queries: Operand, progress: bool, are_own_rows: bool) -> Array:
        index = self._index
        pieces = None if are_own_rows else self._pieces(index, queries)
        cells = _results.DenseRows(queries.library, (queries.shape[0], index.shape[0]), False)
        with progress_bar(queries.shape[0], progress) as show:
            index.distances(pieces, (cells.take, show))
        return cells.arrays()[0]

    def row_set(self, rows: Array) -> RowSet:
        """Prepares row numbers, or a boolean for each row, for many searches `among` them."""
        prepared = RowSet.__new__(RowSet)
        prepared._rows = _members(self._index, rows)
        return prepared

    def add(self, rows: Array) -> range:
        """Adds the rows of a matrix, and returns their numbers."""
        return self._add(Operand("the rows", rows))

    @staticmethod
    def _with_pieces(index: IndexSnapshot, rows: Operand, device: str) -> IndexSnapshot:
        for piece in rows.pieces(device, index.is_double):
            index = index.add(piece)
        return index

    def _add(self, rows: Operand) -> range:
        with self._updating:
            index = self._index
            first = index.shape[0]
            self._conform(rows)
            try:
                index = self._with_pieces(index, rows, self._door(index, rows))
            except MemoryError:
                index = self._with_pieces(index, rows, rows.entrance(index.device))
            self._settings = replace(self._settings, labels=rows.labels or self._settings.labels)
            self._index = index
        return range(first, index.shape[0])

    def remove(self, rows: Array) -> int:
        """Removes rows, given by number or by a boolean for each, and counts those that were live.

        A number that was never issued is a ValueError, and then no row is removed.
        """
        with self._updating:
            before = self._index
            self._index = before.remove(row_numbers("rows", rows, before.shape[0]))
            return before.live_rows - self._index.live_rows

    def widen(self, columns: int) -> None:
        """Raises the number of columns, to make room for new terms."""
        with self._updating:
            self._index = self._index.widen(count("columns", columns))

    def save(self, path: Path) -> None:
        """Writes the index to a file, whole or not at all. Rust and the command open it too."""
        index, labels = self._index, self._settings.labels
        if not labels:
            index.save(path)
            return
        with scratch_file() as scratch:
            index.save(scratch)
            append_labels(scratch, labels)
            _native.copy_whole(scratch, path)

    @classmethod
    def open(cls, path: Path, *, device: str = "auto", memory_limit: int | None = None) -> Self:
        """Reads a saved index, on any device. The keywords are those of the constructor."""
        memory_limit = optional_count("memory_limit", memory_limit)
        index = IndexSnapshot.open(path, str(device), memory_limit)
        return cls.__new__(cls)._adopt(
            index, _Settings(str(device), memory_limit, labels=saved_labels(path))
        )

    def __copy__(self) -> Self:
        return self.__new__(type(self))._adopt(self._index, self._settings, self._library)

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        with scratch_file() as path:
            self._index.save(path)
            file = path.read_bytes()
        return {"file": file, **vars(self._settings)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with scratch_file() as path:
            path.write_bytes(state["file"])
            index = IndexSnapshot.open(path, state["device"], state["memory_limit"])
        self._adopt(index, _Settings(**{name: state[name] for name in state.keys() - {"file"}}))


def _members(index: IndexSnapshot, among: RowSet | Array) -> _native.PreparedRows:
    if isinstance(among, RowSet):
        return among._rows
    return index.row_set(row_numbers("among", among, index.shape[0]))


def _excluded_cells(index: IndexSnapshot, queries: int, exclude: Array) -> Data:
    cells = Operand("exclude", exclude)
    needed = (queries, index.shape[0])
    if cells.shape != needed:
        raise ValueError(f"exclude must be queries x rows, {needed}, but has shape {cells.shape}")
    return cells.rows(index.device, cells.is_double)

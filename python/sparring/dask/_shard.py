"""Some rows of the corpus, as an index on a worker. It speaks in global row numbers."""

import re
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparring._arguments import Array
from sparring._index import NeighborIndex, RowSet
from sparring.dask._cluster import own_device
from sparring.dask._merge import Listed, Padded, Request


@dataclass(frozen=True)
class Scope:
    """What one search expects of one shard."""

    token: str
    checksum: int
    """That of the shard's rows when the index was built."""
    among: Array | None
    """The rows that may be found, by their local numbers."""


class Shard:
    def __init__(self, rows: sp.csr_array, first: int, options: dict[str, Any]) -> None:
        self._first = first
        self._device: str = options["device"]
        self._bytes = self.checksum = 0
        for array in (rows.indptr, rows.indices, rows.data):
            self._bytes += array.nbytes
            self.checksum = zlib.crc32(np.ascontiguousarray(array).data, self.checksum)
        self._latest_set: tuple[str, RowSet] | None = None
        options = {**options, "device": own_device(self._device)}
        try:
            self._index: NeighborIndex | dict[str, Any] = NeighborIndex(rows, **options)
            """A copy from another worker holds only the index's state, until it is searched."""
        except ValueError as error:
            message = re.sub(r"(?<=at row )\d+", lambda row: str(first + int(row[0])), str(error))
            raise ValueError(message) from None

    def __sizeof__(self) -> int:
        """Dask weighs moving a shard by this, and counts it toward the worker's memory."""
        return self._bytes

    def nearest(
        self, queries: sp.csr_array, first_query: int, request: Request, scope: Scope
    ) -> Padded:
        assert request.k_of_a_shard is not None
        index, filters = self._prepare(first_query, request, scope)
        k, radius = request.k_of_a_shard, request.radius
        if radius is None and k > index.live_rows:
            radius = request.sign * np.inf
        distances, ids = index.search(queries, k, radius=radius, **filters)
        return distances, np.add(ids, self._first, out=ids, where=ids >= 0)

    def within(
        self, queries: sp.csr_array, first_query: int, request: Request, scope: Scope
    ) -> Listed:
        assert request.radius is not None
        index, filters = self._prepare(first_query, request, scope)
        found = index.within(queries, request.radius, k=request.k_of_a_shard, **filters)
        owners = np.repeat(np.arange(found.shape[0]), np.diff(found.indptr))
        return Listed(
            owners, found.indices.astype(np.int64) + self._first, found.data, found.shape[0]
        )

    def _prepare(
        self, first_query: int, request: Request, scope: Scope
    ) -> tuple[NeighborIndex, dict[str, Any]]:
        """The index on this worker's device, and the keywords of its search."""
        if scope.checksum != self.checksum:
            raise ValueError(
                f"the shard from row {self._first} on was lost, and its input has changed since "
                "the index was built; build the index again"
            )
        index = self._index
        if isinstance(index, dict):
            state, index = index, NeighborIndex.__new__(NeighborIndex)
            index.__setstate__(state | {"device": own_device(self._device)})
            self._index = index
        filters = {"first_query_row": first_query, "overlapping": request.overlapping}
        if scope.among is None:
            return index, filters
        latest = self._latest_set
        if latest is None or latest[0] != scope.token:
            latest = self._latest_set = (scope.token, index.row_set(scope.among))
        return index, filters | {"among": latest[1]}

    def __getstate__(self) -> dict[str, Any]:
        index = self._index
        state = index if isinstance(index, dict) else index.__getstate__()
        return vars(self) | {"_index": state, "_latest_set": None}

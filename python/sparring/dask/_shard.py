"""Some rows of the corpus, as an index on a worker. It speaks in global row numbers."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparring._arguments import Array
from sparring._index import NeighborIndex, RowSet
from sparring.dask._cluster import own_device
from sparring.dask._merge import Listed, Padded, Request


@dataclass(frozen=True)
class Members:
    """The rows of one shard that a search is `among`, by their local numbers."""

    token: str
    rows: Array


class Shard:
    def __init__(self, rows: sp.csr_array, first: int, options: dict[str, Any]) -> None:
        self._first = first
        self._device: str = options["device"]
        self._bytes = rows.data.nbytes + rows.indices.nbytes + rows.indptr.nbytes
        self._latest_set: tuple[str, RowSet] | None = None
        options = {**options, "device": own_device(self._device)}
        try:
            self._index = NeighborIndex(rows, **options)
        except ValueError as error:
            message = re.sub(r"(?<=at row )\d+", lambda row: str(first + int(row[0])), str(error))
            raise ValueError(message) from None

    def __sizeof__(self) -> int:
        """Dask weighs moving a shard by this, and counts it toward the worker's memory."""
        return self._bytes

    def nearest(
        self, queries: sp.csr_array, first_query: int, request: Request, among: Members | None
    ) -> Padded:
        """The lists have no more columns than the shard has rows."""
        assert request.k_of_a_shard is not None
        k = min(request.k_of_a_shard, self._index.live_rows)
        filters = self._filters(first_query, request, among)
        distances, ids = self._index.search(queries, k, radius=request.radius, **filters)
        return distances, np.add(ids, self._first, out=ids, where=ids >= 0)

    def within(
        self, queries: sp.csr_array, first_query: int, request: Request, among: Members | None
    ) -> Listed:
        assert request.radius is not None
        filters = self._filters(first_query, request, among)
        found = self._index.within(queries, request.radius, k=request.k_of_a_shard, **filters)
        owners = np.repeat(np.arange(found.shape[0]), np.diff(found.indptr))
        return Listed(
            owners, found.indices.astype(np.int64) + self._first, found.data, found.shape[0]
        )

    def _filters(self, first_query: int, request: Request, among: Members | None) -> dict[str, Any]:
        filters = {"first_query_row": first_query, "overlapping": request.overlapping}
        if among is None:
            return filters
        latest = self._latest_set
        if latest is None or latest[0] != among.token:
            latest = self._latest_set = (among.token, self._index.row_set(among.rows))
        return filters | {"among": latest[1]}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_index": self._index.__getstate__(), "_latest_set": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy goes to the device of the worker that receives it."""
        vars(self).update(state)
        self._index = NeighborIndex.__new__(NeighborIndex)
        self._index.__setstate__(state["_index"] | {"device": own_device(self._device)})

"""Merges the lists of shards.

Parts come in the order of their rows, and every sort is stable, so equal distances stay in order of
global row number.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from sparring._arguments import Array


@dataclass(frozen=True)
class Request:
    """What a search looks for."""

    k: int | None
    radius: float | None
    overlapping: bool
    exclude_self: bool
    metric: str
    first_query_row: int | None

    @property
    def k_of_a_shard(self) -> int | None:
        """A query's own row is dropped only in the merge, so a shard lists one more."""
        return self.k and self.k + self.exclude_self

    @property
    def sign(self) -> int:
        """A distance times this is least for the best row."""
        return -1 if self.metric == "inner_product" else 1


Padded = tuple[Array, Array]
"""Distances and ids, with a row for each query. A short list ends in ids of -1."""


class Listed(NamedTuple):
    """The query, the id and the distance of each neighbor in a block of `height` queries."""

    queries: Array
    ids: Array
    distances: Array
    height: int


def merge_padded(parts: list[Padded], first_query: int, request: Request) -> Padded:
    """Each part has `k` columns or more, and the result has `k`."""
    distances, ids = (np.concatenate(each, axis=1) for each in zip(*parts, strict=True))
    if request.exclude_self:
        is_self = ids == first_query + np.arange(len(ids))[:, None]
        distances[is_self], ids[is_self] = request.sign * np.inf, -1
    # NaN sorts last, so padding comes after the rows that really are at infinity.
    keys = np.where(ids < 0, np.nan, request.sign * distances)
    best = keys.argsort(axis=1, kind="stable")[:, : request.k]
    return np.take_along_axis(distances, best, 1), np.take_along_axis(ids, best, 1)


def merge_listed(parts: list[Listed], first_query: int, request: Request) -> Listed:
    """The result is in order of query, and then best first."""
    queries, ids, distances = (np.concatenate([part[at] for part in parts]) for at in range(3))
    kept = np.lexsort((request.sign * distances, queries))
    if request.exclude_self:
        kept = kept[ids[kept] != first_query + queries[kept]]
    if request.k is not None:
        owners = queries[kept]
        kept = kept[np.arange(len(kept)) - np.searchsorted(owners, owners) < request.k]
    return Listed(queries[kept], ids[kept], distances[kept], parts[0].height)


def as_graph(found: Listed, columns: int) -> sp.csr_array:
    offsets = np.searchsorted(found.queries, np.arange(found.height + 1))
    return sp.csr_array((found.distances, found.ids, offsets), (found.height, columns))

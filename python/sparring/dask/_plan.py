"""The task graph of one search: each block of queries meets each shard, and a tree merges them."""

import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, List, Task, TaskRef
from distributed import Future

from sparring._arguments import Array
from sparring.dask._merge import Request
from sparring.dask._rows import Rows
from sparring.dask._shard import Scope

MERGED_AT_ONCE = 8
"""A merge holds the lists of at most this many shards."""


class Built(NamedTuple):
    """A shard on the cluster."""

    rows: range
    shard: Future
    checksum: int


class Plan:
    def __init__(
        self,
        shards: list[Built],
        queries: Rows,
        height: int,
        request: Request,
        among: Array | None,
    ) -> None:
        self._token = uuid.uuid4().hex
        self._queries = queries
        self._request = request
        # A task may keep only the key of a future, and the graph must hold the shards itself, since
        # it can outlive the index.
        self._tasks: dict[Any, Any] = {each.shard.key: each.shard for each in shards}
        total = queries.shape[0]
        self._blocks = [range(at, min(at + height, total)) for at in range(0, total or 1, height)]
        self._shards = [(each.shard, self._scope(each, among)) for each in shards]
        self._merged: list[TaskRef] = []

    def _key(self, step: str, *place: int) -> tuple[Any, ...]:
        return (f"sparring-{step}-{self._token}", *place)

    def _add(self, task: Task | DataNode) -> TaskRef:
        self._tasks[task.key] = task
        return TaskRef(task.key)

    def _scope(self, built: Built, among: Array | None) -> TaskRef:
        span = built.rows
        if among is not None:
            among = among[slice(*np.searchsorted(among, [span.start, span.stop]))] - span.start
        scope = Scope(self._token, built.checksum, among)
        return self._add(DataNode(self._key("scope", span.start), scope))

    def add_searches(self, search: Callable[..., object], merge: Callable[..., object]) -> None:
        """`search` is a method of `Shard`, and `merge` joins what it gives."""
        for block, span in enumerate(self._blocks):
            queries = self._add(self._queries.cut(self._key("queries", block), span))
            common = ((self._request.first_query_row or 0) + span.start, self._request)
            parts = [
                self._add(
                    Task(self._key("search", block, at), search, shard, queries, *common, scope)
                )
                for at, (shard, scope) in enumerate(self._shards)
            ]
            level = 0
            while level == 0 or len(parts) > 1:
                starts = range(0, len(parts), MERGED_AT_ONCE)
                groups = [List(*parts[at : at + MERGED_AT_ONCE]) for at in starts]
                parts = [
                    self._add(Task(self._key("merge", block, level, at), merge, group, *common))
                    for at, group in enumerate(groups)
                ]
                level += 1
            self._merged += parts

    def array(self, step: str, columns: int, meta: Array, pick: Callable[..., Array]) -> da.Array:
        """The array whose chunks `pick` makes of the merged lists."""
        keys = [self._key(step, block, 0) for block in range(len(self._blocks))]
        picks: dict[Any, Any] = {
            key: Task(key, pick, lists) for key, lists in zip(keys, self._merged, strict=True)
        }
        name, searches = keys[0][0], self._key("lists")[0]
        below = HighLevelGraph.from_collections(searches, self._tasks, [self._queries.array])
        graph = HighLevelGraph(
            {**below.layers, name: picks}, {**below.dependencies, name: {searches}}
        )
        return da.Array(graph, name, (tuple(map(len, self._blocks)), (columns,)), meta=meta)

"""The sharded index."""

import math
import uuid
from collections.abc import Sequence
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any

import dask.array as da
import numpy as np
import scipy.sparse as sp
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task
from distributed import Client, get_client
from numpy.typing import DTypeLike

import sparring
from sparring._arguments import MAX_SIZE, Array, Path, count, optional_count
from sparring._operands import row_numbers
from sparring.dask import _cluster
from sparring.dask._merge import Request, as_graph, merge_listed, merge_padded
from sparring.dask._plan import Built, Plan
from sparring.dask._rows import Layout, Rows, are_files, from_memory, open_files
from sparring.dask._shard import Shard

SHARD_ROWS = 2**22
"""A worker holds a shard's rows about three times over while it builds it."""
BLOCK_ROWS = 2**15
"""So many queries keep a GPU busy for far longer than Dask takes to place a task."""
BLOCK_RESULTS = 2**20
"""A block's lists from one shard then take about 12 MB."""


class NeighborIndex:
    """The rows of a matrix, sharded over the workers of a cluster. It returns once they are built.

    Args:
        rows: A Dask array of sparse or dense chunks, as anndata gives, or a list of matrix files
            that every worker can read. Rows are numbered through.
        metric: As for `sparring.NeighborIndex`, and so are `p`, `dtype` and `memory_limit`, which
            holds for each shard.
        device: "auto" gives each worker a GPU of its machine in turn, or else its CPU. "cuda" does
            the same but insists on a GPU, and "cpu" uses none.
        shard_rows: The most rows of a shard. Each worker gets equally many shards of equal size.
        client: By default, the current one.
    """

    def __init__(
        self,
        rows: da.Array | Sequence[Path],
        metric: str = "cosine",
        *,
        p: float | None = None,
        dtype: DTypeLike | None = None,
        device: str = "auto",
        memory_limit: int | None = None,
        shard_rows: int = SHARD_ROWS,
        client: Client | None = None,
    ) -> None:
        self._client = client or get_client()
        self._client.wait_for_workers(1)
        _cluster.prepare(self._client)
        self._layout = Layout()
        if are_files(rows):
            rows, self._layout = open_files(self._client, rows, self._layout)
        if not isinstance(rows, da.Array):
            raise TypeError(f"rows must be a Dask array or a list of files, not {type(rows)}")
        corpus = Rows("the corpus", rows)
        self._shape = corpus.shape
        if corpus.shape[0] == 0:
            raise ValueError("the corpus has no rows")

        # An index without rows checks the arguments, and settles the defaults.
        no_rows = np.empty((0, corpus.shape[1]), corpus.array.dtype)
        self._sample = sparring.NeighborIndex(no_rows, metric, p=p, dtype=dtype, device="cpu")
        options = {"metric": metric, "p": p, "dtype": self.dtype, "device": str(device)}
        options["memory_limit"] = optional_count("memory_limit", memory_limit)
        self._shards = self._build(corpus, count("shard_rows", shard_rows, 1), options)

    def _build(self, corpus: Rows, most: int, options: dict[str, Any]) -> list[Built]:
        workers = list(self._client.nthreads())
        total = corpus.shape[0]
        rounds = math.ceil(total / min(most, MAX_SIZE) / len(workers))
        shards = min(rounds * len(workers), total)
        spans = [range(total * at // shards, total * (at + 1) // shards) for at in range(shards)]

        name = f"{_cluster.SHARD}-{uuid.uuid4().hex}"
        built = []
        for at, span in enumerate(spans):
            task = Task((name, at), Shard, corpus.cut(None, span), span.start, options)
            graph = HighLevelGraph.from_collections(name, {task.key: task}, [corpus.array])
            joined = Delayed(task.key, graph, layer=name)
            home = workers[at % len(workers)]
            built.append(self._client.compute(joined, workers=[home], allow_other_workers=True))
        checksums = self._client.gather(self._client.map(attrgetter("checksum"), built))
        return list(map(Built, spans, built, checksums))

    @property
    def shape(self) -> tuple[int, int]:
        """The corpus's rows and columns."""
        return self._shape

    @property
    def metric(self) -> str:
        """The metric's main name."""
        return self._sample.metric

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its values and distances."""
        return self._sample.dtype

    def __repr__(self) -> str:
        size = f"{self.shape[0]} x {self.shape[1]} {self.dtype}"
        return f"<sparring.dask.NeighborIndex of {size} in {len(self._shards)} shards>"

    def search(
        self,
        queries: da.Array | Sequence[Path] | Array,
        k: int,
        *,
        radius: float | None = None,
        exclude_self: bool = False,
        among: Array | None = None,
        overlapping: bool = False,
        first_query_row: int | None = None,
        block_rows: int | None = None,
    ) -> tuple[da.Array, da.Array]:
        """Finds the `k` nearest rows of each query, lazily.

        The arguments and results are those of `sparring.NeighborIndex.search`, by global row number.
        Compute or store both arrays in one call, or the search runs twice.

        Args:
            queries: A Dask array, a list of files, or a matrix in the client's memory.
            block_rows: The queries of one task, and so the rows of a chunk of the result.
        """
        k = count("k", k, 1)
        candidates = self.shape[0] - bool(exclude_self)
        if radius is None and k > candidates:
            less = ", less the query itself" if exclude_self else ""
            raise ValueError(f"k = {k} is more than the corpus has: {self.shape[0]} rows{less}")
        request = Request(k, radius, overlapping, bool(exclude_self), self.metric, first_query_row)
        plan = self._plan(queries, request, among, block_rows)
        plan.add_searches(Shard.nearest, merge_padded)
        distances = plan.array("distances", k, np.empty((0, 0), self.dtype), itemgetter(0))
        return distances, plan.array("ids", k, np.empty((0, 0), np.int64), itemgetter(1))

    def within(
        self,
        queries: da.Array | Sequence[Path] | Array,
        radius: float,
        *,
        k: int | None = None,
        exclude_self: bool = False,
        among: Array | None = None,
        overlapping: bool = False,
        first_query_row: int | None = None,
        block_rows: int | None = None,
    ) -> da.Array:
        """Finds all rows within a radius of each query, or the nearest `k` of them, lazily.

        The arguments are those of `search`. A block holds all its matches, so lower `block_rows` if
        each query has thousands.

        Returns:
            A Dask array of queries x rows, whose chunks are CSR matrices of distances. Each row is
            nearest first, and zero distances are stored.
        """
        k, radius = optional_count("k", k, 1), float(radius)
        request = Request(k, radius, overlapping, bool(exclude_self), self.metric, first_query_row)
        plan = self._plan(queries, request, among, block_rows)
        plan.add_searches(Shard.within, merge_listed)
        rows = self.shape[0]
        empty = sp.csr_array((0, 0), dtype=self.dtype)
        return plan.array("graph", rows, empty, partial(as_graph, columns=rows))

    def _plan(
        self, queries: Array, request: Request, among: Array | None, block_rows: int | None
    ) -> Plan:
        if request.radius is not None:
            self._sample.within(sp.csr_array(self._sample.shape), request.radius)
        height = optional_count("block_rows", block_rows, 1)
        height = height or max(1, min(BLOCK_ROWS, BLOCK_RESULTS // (request.k or 1)))
        if are_files(queries):
            queries, _ = open_files(
                self._client, queries, self._layout._replace(columns=self.shape[1])
            )
        elif not isinstance(queries, da.Array):
            queries = from_memory(queries, height)
        rows = Rows("the queries", queries)
        if rows.shape[1] != self.shape[1]:
            raise ValueError(
                f"the queries have {rows.shape[1]} columns, but the corpus has {self.shape[1]}"
            )
        first = optional_count("first_query_row", request.first_query_row)
        spare = self.shape[0] - (first or 0) - rows.shape[0]
        if request.exclude_self and (spare < 0 or (spare > 0 and first is None)):
            raise ValueError(
                f"exclude_self needs all {self.shape[0]} rows of the corpus as queries, or a block "
                f"of them and first_query_row, but got {rows.shape[0]} from row {first or 0} on"
            )
        members = None if among is None else np.unique(row_numbers("among", among, self.shape[0]))
        if (
            members is not None
            and (outside := members[(members < 0) | (members >= self.shape[0])]).size
        ):
            raise ValueError(f"there is no row {outside[0]}: the corpus has {self.shape[0]}")
        return Plan(self._shards, rows, height, request, members)

"""Exact search across many GPUs and machines, on dask.distributed.

The corpus is cut into shards, which stay on the workers as ordinary indexes. Every shard gets each
block of queries, and their lists are merged by distance and global row number.
"""

from sparring.dask._index import NeighborIndex

__all__ = ["NeighborIndex"]

NeighborIndex.__module__ = __name__

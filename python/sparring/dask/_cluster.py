"""Tells a cluster which GPU each worker has, and that a search belongs where its shard is."""

import logging
import os
import socket
from collections import Counter

from dask.typing import Key
from distributed import Client, Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker

from sparring import _native

SHARD = "sparring-shard"
"""The key of each shard is a tuple whose first item starts with this."""
_RANK = "sparring_rank"
"""The attribute that gives a worker's place among those that see the same GPUs."""


def prepare(client: Client) -> None:
    places = client.run(_place)
    seen: Counter[object] = Counter()
    ranks = {}
    for name, view in sorted(places.values(), key=str):
        ranks[name] = seen[view]
        seen[view] += 1
    client.register_plugin(_Ranks(ranks), name="sparring-ranks")
    client.register_plugin(_Affinity(), name="sparring-affinity")


def own_device(asked: str) -> str:
    """Under "auto" or "cuda", the workers of a machine take its GPUs in turn, and start no other."""
    gpus = _native.gpu_count() if asked in ("auto", "cuda") else 0
    if not gpus:
        return asked
    try:
        return _native.find_device(f"cuda:{getattr(get_worker(), _RANK) % gpus}")
    except OSError as error:
        if asked == "cuda":
            raise
        logging.getLogger("sparring").warning("using the CPU: %s", error)
        return "cpu"


def _place(dask_worker: Worker) -> tuple[object, object]:
    """dask-cuda gives each worker another order of the GPUs, so each of those has the rank 0."""
    return dask_worker.name, (socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES"))


class _Ranks(WorkerPlugin):
    """It goes by name, which a worker keeps when it is restarted."""

    def __init__(self, ranks: dict[object, int]) -> None:
        self._ranks = ranks

    def setup(self, worker: Worker) -> None:
        setattr(worker, _RANK, self._ranks.get(worker.name, os.getpid()))
        # A worker in a process of its own keeps to its share of the cores.
        if worker.nanny:
            os.environ.setdefault("RAYON_NUM_THREADS", str(worker.state.nthreads))


class _Affinity(SchedulerPlugin):
    """Asks for each search to run beside its shard, which Dask would otherwise often copy.

    Annotations could say the same, but an array's optimization drops them, and they would not
    follow a shard that is built again. The wish is loose, so a lost worker blocks nothing.
    """

    idempotent = True

    async def start(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def transition(
        self, key: Key, start: str, finish: str, *args: object, **kwargs: object
    ) -> None:
        task = self._scheduler.tasks.get(key)
        if task is None:
            return
        if finish == "no-worker" and task.loose_restrictions:
            # Dask wakes such a task only for a worker that it asked for, though a restarted one has
            # a new address. That holds up a shard's input too, which asks for the shard's worker.
            task.worker_restrictions = None
        if finish == "waiting":
            pairs = [(shard, task) for shard in task.dependencies if _is_shard(shard.key)]
        elif finish == "memory" and _is_shard(key):
            pairs = [(task, search) for search in task.dependents]
        else:
            return
        for shard, search in pairs:
            search.worker_restrictions = {worker.address for worker in shard.who_has or ()}
            search.loose_restrictions = True


def _is_shard(key: Key) -> bool:
    return isinstance(key, tuple) and str(key[0]).startswith(SHARD)

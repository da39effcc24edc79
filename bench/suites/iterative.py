"""Breadth-first search and conjugate gradients: sparring's, and the peers'."""

from pathlib import Path

import numpy as np

from bench.harness.runner import Measurement, job
from bench.harness.store import Input, Store, read_array
from bench.inputs import products, workloads
from bench.suites import checks

TOLERANCE = 0.5
"""On the Poisson matrix, this takes about a thousand iterations."""


def bfs_operands(workload: str) -> dict[str, Input]:
    return {
        "matrix": Input(workloads.matrix, workload),
        "reference": Input(products.bfs_result, workload),
    }


def bfs(workload: str, dense: bool = False) -> Measurement:
    """With a `dense` frontier, each step is our own masked SpMV, and the job counts as a peer."""
    operands = bfs_operands(workload)

    def check(store: Store, answers: Path) -> None:
        exact = store.array(operands["reference"], "levels")
        checks.require(read_array(answers, "levels") == exact, "a level is wrong")

    name = f"{'dense-' * dense}bfs-{workload}"
    return job(name, "sparring", {"job": "bfs", **operands, "dense": dense}, check, is_peer=dense)


def cupy_bfs(workload: str) -> Measurement:
    return job(f"cupy-bfs-{workload}", "GPU peers", {"job": "bfs", **bfs_operands(workload)})


def cg(workload: str) -> tuple[Measurement, Measurement]:
    """Ours and CuPy's. `ms` is the time of a whole solve over its iterations."""
    matrix = Input(workloads.matrix, workload)

    def check(store: Store, answers: Path) -> None:
        residual = 1 - store.csr(matrix) @ read_array(answers, "x")
        checks.require(np.sqrt(np.mean(residual**2)) <= TOLERANCE, "the residual is too large")

    fields = {"job": "cg", "matrix": matrix, "tolerance": TOLERANCE}
    ours = job(f"cg-{workload}", "sparring", fields, check)
    return ours, job(f"cupy-cg-{workload}", "GPU peers", fields)

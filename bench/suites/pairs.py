"""The similar pairs of a workload's rows, and its largest products: ours, and the CPU peers'."""

from pathlib import Path

import numpy as np
from sklearn.utils.extmath import row_norms

from bench.harness.runner import Measurement, WorkerName, job
from bench.harness.store import Input, Store, read_array
from bench.inputs import workloads
from bench.suites import checks

TOP = 10


def pairs(workload: str, least: float, worker: WorkerName = "sparring") -> Measurement:
    """Gives `ms`, which counts the index's build, `build_ms` and `pairs`."""
    corpus = Input(workloads.matrix, workload)

    def check(store: Store, answers: Path) -> None:
        matrix = store.csr(corpus).astype(np.float64)
        offsets, ids, got = (read_array(answers, name) for name in ("offsets", "ids", "distances"))
        norms = np.maximum(row_norms(matrix), 1e-300)
        # Few rows have a pair, so half of the sample is taken from those that do.
        paired = np.flatnonzero(np.diff(offsets))
        spread = workloads.sampled_rows(matrix.shape[0])[::2]
        rows = np.concatenate([spread, paired[workloads.sampled_rows(len(paired))[::2]]])
        products = matrix @ matrix[rows].T.toarray()
        for row, exact in zip(rows, 1 - products.T / norms / norms[rows, None], strict=True):
            own = slice(offsets[row], offsets[row + 1])
            allowed = checks.RELATIVE["f32"] * abs(exact[ids[own]]) + checks.ABSOLUTE["f32"]
            checks.require_close(got[own], exact[ids[own]], allowed)
            checks.require(ids[own] > row, "a pair stands under its higher row")
            checks.require(got[own] <= np.float32(1 - least), "a pair is outside the radius")
            is_lost = exact <= 1 - least
            is_lost[: row + 1] = is_lost[ids[own]] = False
            checks.require(~is_lost, f"row {row} lacks {is_lost.sum()} of its pairs")

    name = f"{'pairs' if worker == 'sparring' else 'cpu-pairs'}-{workload}-{least}"
    return job(name, worker, {"job": "pairs", "corpus": corpus, "least": least}, check)


def peer_pairs(workload: str, least: float) -> Measurement:
    fields = {"job": "peer_pairs", "corpus": Input(workloads.matrix, workload), "least": least}
    return job(f"sp_matmul_rs-pairs-{workload}-{least}", "CPU peers", fields)


def top_products(workload: str, transposed: bool, peer: str | None = None) -> Measurement:
    """The ten largest values of each row of a graph times itself or its transpose, on the CPU."""
    corpus = Input(workloads.matrix, workload)

    def check(store: Store, answers: Path) -> None:
        matrix = store.csr(corpus).astype(np.float64)
        offsets, ids, got = (read_array(answers, name) for name in ("offsets", "ids", "values"))
        rows = workloads.sampled_rows(matrix.shape[0])
        for row, exact in zip(
            rows, matrix[rows] @ (matrix.T if transposed else matrix), strict=True
        ):
            own = slice(offsets[row], offsets[row + 1])
            best = -np.sort(-exact.data)[:TOP]
            checks.require(len(best) == len(got[own]), f"row {row} has {len(got[own])} values")
            for expected in (best, exact.toarray()[0, ids[own]]):
                checks.require_close(got[own], expected, checks.RELATIVE["f32"] * abs(expected))

    name = f"top-products-{workload}{'-transposed' * transposed}"
    fields = {"corpus": corpus, "transposed": transposed, "k": TOP}
    if peer:
        return job(
            f"{peer}-{name}", "CPU peers", {"job": "peer_top_products", "peer": peer, **fields}
        )
    return job(name, "sparring in Python", {"job": "top_products", **fields}, check)

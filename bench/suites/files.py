"""From a file to an answer: reading Matrix Market, and starting the `sparring` command."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.io

from bench.harness.runner import Measurement, Runner, job
from bench.harness.store import Input, Store, read_array
from bench.harness.worker import Figures, JobFailed
from bench.inputs import files
from bench.suites import checks
from bench.suites.neighbors import Case

WARM_STARTS = 3


def read(workload: str) -> Measurement:
    file = Input(files.matrix_market, workload)

    def check(store: Store, answers: Path) -> None:
        exact = scipy.io.mmread(store.folder(file) / "matrix.mtx").tocsr()
        parts = {"offsets": exact.indptr, "indices": exact.indices, "values": exact.data}
        for name, part in parts.items():
            checks.require(np.array_equal(read_array(answers, name), part), f"the {name} differ")

    return job(f"read-{workload}", "sparring on the CPU", {"job": "read", "folder": file}, check)


def mmread(workload: str) -> Measurement:
    fields = {"job": "mmread", "folder": Input(files.matrix_market, workload)}
    return job(f"mmread-{workload}", "CPU peers", fields)


def start(workload: str) -> Measurement:
    """`sparring knn` with one query, from launch to exit.

    Gives `cold_ms`, with no kernel compiled yet, and `warm_ms`, with the cache that run leaves.
    """
    case, inputs = Case(workload, "cosine", queries=1), Input(files.npz, workload)

    def once(runner: Runner, cache: str) -> float:
        settings, folder = runner.settings, runner.store.folder(inputs)
        command = [str(settings.programs / "sparring"), "knn", str(folder / "corpus.npz")]
        command += ["--queries", str(folder / "query.npz"), "--device", settings.device]
        command += ["--metric", case.metric, "-k", str(case.k)]
        environment = os.environ | {"SPARRING_CACHE_DIR": cache}
        began = time.perf_counter()
        done = subprocess.run(
            command,
            env=environment,
            capture_output=True,
            text=True,
            timeout=settings.timeout,
            check=False,
        )
        elapsed = (time.perf_counter() - began) * 1e3
        if done.returncode:
            raise JobFailed(done.stderr.strip())
        _, ids, distances = np.loadtxt(done.stdout.splitlines(), skiprows=1, unpack=True)
        case.check_neighbors(runner.store, ids, distances)
        return elapsed

    def take(runner: Runner) -> Figures:
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (once(runner, cache) for _ in range(1 + WARM_STARTS))
        return {"cold_ms": cold, "warm_ms": statistics.median(warm)}

    return Measurement(f"start-{workload}", take, (inputs, case.reference))

"""From a file to an answer: reading Matrix Market, and running the `sparring` command."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from bench.harness.runner import Measurement, Runner, job
from bench.harness.store import Input, Store, read_array
from bench.harness.worker import Figures, JobFailed
from bench.inputs import files
from bench.inputs.workloads import ALL_ROWS
from bench.suites import checks
from bench.suites.neighbors import Case

RUNS = 3
WARM_STARTS = 3
SLOW_COMMAND_MS = 10_000
"""A quicker first run is only a warm-up, since it may have compiled kernels."""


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


def knn(
    runner: Runner, corpus: Path, flags: list[str], variables: dict[str, str]
) -> tuple[float, str]:
    device = ["--device", runner.settings.device]
    return run(runner, ["knn", str(corpus), *device, "--metric", "cosine", *flags], variables)


def run(runner: Runner, arguments: list[str], variables: dict[str, str]) -> tuple[float, str]:
    """Runs the command, and gives its time in ms and what it printed."""
    settings = runner.settings
    began = time.perf_counter()
    done = subprocess.run(
        [str(settings.programs / "sparring"), *arguments],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=settings.timeout,
        check=False,
    )
    elapsed = (time.perf_counter() - began) * 1e3
    if done.returncode:
        raise JobFailed(done.stderr.strip())
    return elapsed, done.stdout


def caches_in(folder: str) -> dict[str, str]:
    """The variables that leave the command no compiled kernels but those in a folder."""
    # From 12.9 on, NVRTC has a cache of its own, which earlier rows would have filled.
    return {"SPARRING_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}


def median_run(runner: Runner, arguments: list[str], is_cold: bool = False) -> float:
    """The median time after a warm-up. Each cold run starts with an empty kernel cache."""
    times = []
    for _ in range(1 + RUNS):
        with tempfile.TemporaryDirectory() as cache:
            times.append(run(runner, arguments, caches_in(cache) if is_cold else {})[0])
    return statistics.median(times[1:])


def self_join(workload: str, radius: float | None = None) -> Measurement:
    """`sparring knn`, writing every row's 15 nearest, or all within a radius."""
    case = Case(workload, "cosine", queries=ALL_ROWS, k=15)
    inputs = Input(files.npz, workload)
    flag = f"-k{case.k}" if radius is None else f"--radius={radius}"

    def take(runner: Runner) -> Figures:
        corpus = runner.store.folder(inputs) / "corpus.npz"
        with tempfile.TemporaryDirectory() as folder:
            output = f"{folder}/graph.npz"
            elapsed, _ = knn(runner, corpus, [flag, "-o", output], {})
            if elapsed < SLOW_COMMAND_MS:
                elapsed, _ = knn(runner, corpus, [flag, "-o", output], {})
            graph = scipy.sparse.load_npz(output)
        if runner.settings.checks:
            case.check_graph(runner.store, graph, radius)
        return {"ms": elapsed, "neighbors": graph.nnz}

    return Measurement(f"self-join-{workload}{flag}", take, (inputs, case.reference))


def start(workload: str, others: tuple[str, ...]) -> Measurement:
    """`sparring knn` with one query, from launch to exit.

    Gives `cold_ms`, with no kernel compiled yet, and `warm_ms`, with the cache that run leaves.
    `compiled` counts the programs that the other workloads then add to that cache.
    """
    cases = {name: Case(name, "cosine", queries=1) for name in (workload, *others)}

    def once(runner: Runner, cache: str, name: str = workload) -> float:
        folder = runner.store.folder(Input(files.npz, name))
        flags = ["--queries", str(folder / "query.npz"), "-k", str(cases[name].k)]
        elapsed, printed = knn(runner, folder / "corpus.npz", flags, caches_in(cache))
        _, ids, distances = np.loadtxt(printed.splitlines(), skiprows=1, unpack=True)
        if runner.settings.checks:
            cases[name].check_neighbors(runner.store, ids, distances)
        return elapsed

    def take(runner: Runner) -> Figures:
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (once(runner, cache) for _ in range(1 + WARM_STARTS))
            before = len(list(Path(cache).rglob("*")))
            for name in others:
                once(runner, cache, name)
            compiled = len(list(Path(cache).rglob("*"))) - before
        return {"cold_ms": cold, "warm_ms": statistics.median(warm), "compiled": compiled}

    inputs = [
        each for name, case in cases.items() for each in (Input(files.npz, name), case.reference)
    ]
    return Measurement(f"start-{workload}", take, tuple(inputs))

"""Whole jobs, from the launch of the command or the call in Python to the result in hand."""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.sparse

from bench.harness.runner import ROOT, Measurement, Runner, job
from bench.harness.store import Input, Store, read_array
from bench.harness.worker import Figures
from bench.inputs import files, workloads
from bench.suites import checks, names
from bench.suites.files import RUNS, median_run
from bench.suites.neighbors import Case

LONGEST_CHECKED = 300_000
"""scikit-learn takes minutes for the trigrams of more names, so only their copies are checked."""

PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""A child's peak counts that of its parent, so a small process stands between."""


def match(workload: str, device: str | None = None, is_cold: bool = False) -> Measurement:
    """`sparring match` of one list. Gives `ms`, `pairs`, and `mb` of host memory at its peak."""
    listed = Input(files.text_list, workload)

    def take(runner: Runner) -> Figures:
        path = runner.store.folder(listed) / "names.txt"
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "pairs.csv")
            flags = ["--device", device or runner.settings.device, "-o", str(output)]
            ms = median_run(runner, ["match", str(path), *flags], is_cold)
            command = [str(runner.settings.programs / "sparring"), "match", str(path), *flags]
            peak = subprocess.check_output([sys.executable, "-S", "-c", PEAK_MEMORY, *command])
            pairs = names.read_pairs(output)
        if runner.settings.checks:
            texts = path.read_text("utf-8").splitlines()
            check_copies(texts, pairs)
            if len(texts) <= LONGEST_CHECKED:
                names.check(texts, pairs)
        return {"ms": ms, "mb": int(peak) * 1024 / 1e6, "pairs": len(pairs)}

    return Measurement(f"match-{workload}-{device or 'device'}", take, (listed,))


def check_copies(texts: list[str], pairs: np.ndarray) -> None:
    """Each later copy of a name must be paired with the first."""
    first: dict[str, int] = {}
    copies = {(first.setdefault(text, row), row) for row, text in enumerate(texts)}
    lost = {pair for pair in copies if pair[0] != pair[1] and any(map(str.isalnum, texts[pair[0]]))}
    lost -= set(map(tuple, pairs[pairs[:, 2] == 1, :2].astype(int).tolist()))
    checks.require(not lost, f"{len(lost)} copies are not paired")


def knn(workload: str, device: str | None) -> Measurement:
    """`sparring knn`, writing every row's 15 nearest."""
    case = Case(workload, "cosine", queries=workloads.ALL_ROWS, k=15)
    inputs = Input(files.npz, workload)

    def take(runner: Runner) -> Figures:
        corpus = str(runner.store.folder(inputs) / "corpus.npz")
        with tempfile.TemporaryDirectory() as folder:
            output = f"{folder}/graph.npz"
            flags = ["--device", device or runner.settings.device, "-o", output]
            ms = median_run(runner, ["knn", corpus, f"-k{case.k}", *flags])
            graph = scipy.sparse.load_npz(output)
        if runner.settings.checks:
            case.check_graph(runner.store, graph, None)
        return {"ms": ms}

    return Measurement(f"knn-{workload}-{device or 'device'}", take, (inputs, case.reference))


def python_graph(workload: str) -> Measurement:
    """Every row's 15 nearest, from SciPy to NumPy, with the index's build."""
    case = Case(workload, "cosine", queries=workloads.ALL_ROWS, k=15)

    def check(store: Store, answers: Path) -> None:
        case.check_neighbors(store, read_array(answers, "ids"), read_array(answers, "distances"))

    fields = {"job": "graph", "corpus": Input(workloads.matrix, workload), "k": case.k}
    return job(f"python-graph-{workload}", "sparring in Python", fields, check, (case.reference,))


def vectorize(workload: str, analyzer: str, longest: int) -> Measurement:
    """`fit_transform` on one thread. Gives our `ms`, and scikit-learn's `peer_ms`."""
    lengths = (longest if analyzer == "char_wb" else 1, longest)
    fields = {"folder": Input(files.text_list, workload), "analyzer": analyzer, "lengths": lengths}

    def check(_: Store, answers: Path) -> None:
        checks.require(read_array(answers, "errors") <= 1e-6, "the weights differ from the peer's")

    name = f"vectorize-{workload}-{analyzer}-{longest}"
    return job(name, "sparring in Python", {"job": "vectorize", **fields}, check)


def rebuild() -> Measurement:
    """`cargo build --release` of the README's program, after a change to that program alone."""

    def take(runner: Runner) -> Figures:
        folder = runner.folder("rebuild")
        (folder / "src").mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / "Cargo.lock", folder)
        package = '[workspace]\n[package]\nname = "user"\nedition = "2024"\n'
        (folder / "Cargo.toml").write_text(f"{package}[dependencies]\nsparring.path = '{ROOT}'\n")
        (program,) = re.findall(
            "```rust\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL
        )
        variables = os.environ | {"CARGO_TARGET_DIR": str(folder / "target")}
        times = []
        for change in range(1 + RUNS):
            (folder / "src/main.rs").write_text(f"{program}// Change {change}.\n")
            began = time.perf_counter()
            subprocess.run(
                ["cargo", "build", "-q", "--release"], cwd=folder, env=variables, check=True
            )
            times.append((time.perf_counter() - began) * 1e3)
        return {"ms": statistics.median(times[1:])}

    return Measurement("rebuild", take)

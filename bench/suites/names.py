"""Matching the IEEE's names with themselves: `sparring match` on the CPU, and string_grouper."""

import csv
import re
import statistics
import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from bench.harness.runner import Measurement, Runner, job
from bench.harness.store import Input
from bench.harness.worker import Figures
from bench.inputs import files
from bench.inputs.workloads import sampled_rows
from bench.suites import checks
from bench.suites.files import run

TABLE = Input(files.companies)
LEAST_SIMILARITY = 0.8
RUNS = 3
SLACK = 0.01
"""The reference folds only ASCII, which changes the weights a little."""


def match() -> Measurement:
    """The whole command, from its launch until every pair is on the disk."""

    def take(runner: Runner) -> Figures:
        table = runner.store.folder(TABLE) / "companies.csv"
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "pairs.csv")
            arguments = ["match", str(table), "--device", "cpu", "-o", str(output)]
            times = [run(runner, arguments, {})[0] for _ in range(1 + RUNS)]
            pairs = np.array([(row[0], row[2], row[4]) for row in read_rows(output)], float)
        check([name for (name,) in read_rows(table)], pairs)
        return {"ms": statistics.median(times[1:]), "pairs": len(pairs)}

    return Measurement("match", take, (TABLE,))


def read_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.reader(file) if "".join(row).strip()][1:]


def check(names: list[str], pairs: np.ndarray) -> None:
    folded = [re.sub(r"[\W_]", "", name.lower()) for name in names]
    rows = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit_transform(folded)
    is_ascii = np.array([name.isascii() for name in names])
    for row in sampled_rows(len(names)):
        own = pairs[pairs[:, 0] == row]
        listed = np.zeros(len(names))
        listed[own[:, 1].astype(int)] = own[:, 2]
        exact = (rows @ rows[row].T).toarray().ravel() * (np.arange(len(names)) > row)
        is_right = np.where(
            listed > 0, abs(listed - exact) < SLACK, exact < LEAST_SIMILARITY + SLACK
        )
        checks.require(is_right | ~is_ascii | ~is_ascii[row], f"the pairs of row {row} are wrong")


def string_grouper() -> Measurement:
    return job("string_grouper", "CPU peers", {"job": "string_grouper", "folder": TABLE})

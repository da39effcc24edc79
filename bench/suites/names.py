"""Matching the IEEE's names with themselves: `sparring match` on the CPU, and string_grouper."""

import csv
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer

from bench.harness.runner import Measurement, Runner, job
from bench.harness.store import Input
from bench.harness.worker import Figures
from bench.inputs import files
from bench.inputs.workloads import sampled_rows
from bench.suites import checks
from bench.suites.files import median_run

TABLE = Input(files.companies)
LEAST_SIMILARITY = 0.8
SLACK = 0.01
"""The reference folds only plain letters, which changes the weights a little."""


def match() -> Measurement:
    """The whole command, from its launch until every pair is on the disk."""

    def take(runner: Runner) -> Figures:
        table = runner.store.folder(TABLE) / "companies.csv"
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "pairs.csv")
            arguments = ["match", str(table), "--device", "cpu", "-o", str(output)]
            ms = median_run(runner, arguments)
            pairs = read_pairs(output)
        if runner.settings.checks:
            check([name for (name,) in read_rows(table)], pairs)
        return {"ms": ms, "pairs": len(pairs)}

    return Measurement("match", take, (TABLE,))


def read_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.reader(file) if "".join(row).strip()][1:]


def read_pairs(path: Path) -> np.ndarray:
    """The two rows and the similarity of each match."""
    return np.array([(row[0], row[2], row[4]) for row in read_rows(path)], float).reshape(-1, 3)


def trigrams(folded: list[str], text_of: Callable[[str], str]) -> sp.csr_matrix:
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), preprocessor=text_of)
    return vectorizer.fit(set(folded)).transform(folded)


def check(names: list[str], pairs: np.ndarray) -> None:
    """Checks the names of plain letters, whose folding is simple."""
    folded = [" ".join(re.findall(r"[^\W_]+", name.lower().replace("'", ""))) for name in names]
    kinds = [trigrams(folded, str), trigrams(folded, lambda name: name.replace(" ", ""))]
    is_plain = np.array([name.isascii() and not re.search(r"\d", name) for name in names])
    for row in sampled_rows(len(names)):
        own = pairs[pairs[:, 0] == row]
        listed = np.zeros(len(names))
        listed[own[:, 1].astype(int)] = own[:, 2]
        cosines = [(rows @ rows[row].T).toarray().ravel() for rows in kinds]
        exact = np.maximum(*cosines) * (np.arange(len(names)) > row)
        is_right = np.where(
            listed > 0, abs(listed - exact) < SLACK, exact < LEAST_SIMILARITY + SLACK
        )
        checks.require(is_right | ~is_plain | ~is_plain[row], f"the pairs of row {row} are wrong")


def string_grouper() -> Measurement:
    return job("string_grouper", "CPU peers", {"job": "string_grouper", "folder": TABLE})

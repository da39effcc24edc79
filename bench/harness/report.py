"""The results of a run: what the JSON file holds, and the table for a terminal."""

import os
import platform
import shutil
import subprocess
from collections import Counter
from importlib import metadata
from itertools import groupby
from pathlib import Path
from typing import TypedDict

from bench.harness.rows import Outcome
from bench.harness.runner import THREADS
from bench.harness.worker import Figures

PACKAGES = (
    "cupy-cuda13x",
    "dask",
    "torch",
    "nvidia-cusparse",
    "scipy",
    "scikit-learn",
    "similaripy",
    "sp_matmul_rs",
    "sparse_dot_topn",
    "string_grouper",
)
COLUMNS = ("ours", "against", "ratio", "target")


class Report(TypedDict):
    command: str
    shrink: int
    machine: dict[str, str]
    rows: list[Outcome]
    measurements: dict[str, Figures]
    errors: dict[str, str]


def describe_machine(device: str) -> dict[str, str]:
    machine = {}
    if device != "cpu" and shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        cards = subprocess.run(query, capture_output=True, text=True, check=False).stdout
        machine["GPU"] = cards.partition("\n")[0].replace(", ", ", driver ")
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    machine["CPU"] = f"{next(models, platform.machine())}, {THREADS} threads"
    for package in PACKAGES:
        for found in metadata.distributions(name=package):
            machine.setdefault(package, found.version)
    return machine


def replace_text(path: Path, text: str) -> None:
    """A run that is killed leaves the file whole."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(text, "utf-8")
    os.replace(partial, path)


def number(value: float | None) -> str:
    """Three significant digits, or all the whole ones."""
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def cells(row: Outcome) -> list[str]:
    """The text under each of `COLUMNS`."""
    bound = "<=" if row["at_most"] and row["target"] is not None else ""
    figures = [number(value) for value in (row["ours"], row["against"], row["ratio"])]
    return [*figures, bound + number(row["target"])]


def table(report: Report) -> str:
    def line(case: str, texts: list[str], verdict: str = "") -> str:
        columns = " ".join(map(str.rjust, texts, (6, 7, 6, 6)))
        return f" {case:26} {columns} {verdict}".rstrip()

    lines = [line("", list(COLUMNS))]
    for (group, title), rows in groupby(report["rows"], lambda row: (row["group"], row["title"])):
        lines.append(f"{group}: {title}")
        lines += [line(row["case"], cells(row), row["verdict"]) for row in rows]
    # One cause, such as a missing package, often fails many measurements.
    for error, count in Counter(report["errors"].values()).most_common(3):
        first = next(name for name, text in report["errors"].items() if text == error)
        lines.append(f"{first}{f' and {count - 1} more' if count > 1 else ''}: {error}"[:160])
    verdicts = Counter(row["verdict"] for row in report["rows"] if row["verdict"])
    lines.append(", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    return "\n".join(lines)

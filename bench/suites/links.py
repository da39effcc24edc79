"""`sparring link` with its defaults: how right it is, and how long it takes."""

import csv
import json
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from bench.harness.runner import Measurement, Runner
from bench.harness.store import Input
from bench.harness.worker import Figures
from bench.suites import checks
from bench.suites.files import run

LEAST_F1 = 0.95
"""A timing of invented people counts only with this."""


def link(tables: Input, on_one_core: bool = False, is_timed: bool = False) -> Measurement:
    """Gives `ms`, the pairwise `f1`, and for two tables the `share` of the smaller that is linked."""

    def take(runner: Runner) -> Figures:
        folder = runner.store.folder(tables)
        paths, true = sorted(folder.glob("*.csv")), json.loads((folder / "true.json").read_text())
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "links.csv")
            device = "cpu" if on_one_core else runner.settings.device if is_timed else "auto"
            arguments = [
                "link",
                *map(str, paths),
                "--id",
                "id",
                "--device",
                device,
                "-o",
                str(output),
            ]
            variables = {"RAYON_NUM_THREADS": "1"} if on_one_core else {}
            ms = [run(runner, arguments, variables)[0] for _ in range(1 + is_timed)][-1]
            found = rows_of(output)
        if len(paths) == 1:
            groups = [row["group"] for row in found]
            both = pairs_within(zip(groups, true, strict=True))
            return {"ms": ms, "f1": 2 * both / (pairs_within(groups) + pairs_within(true))}
        both = len({(row["left_id"], row["right_id"]) for row in found} & set(map(tuple, true)))
        f1 = 2 * both / max(len(found) + len(true), 1)
        checks.require(f1 >= LEAST_F1 or not is_timed, f"the F1 is only {f1:.3f}")
        if true:
            return {"ms": ms, "f1": f1}
        return {"ms": ms, "share": len(found) / min(len(rows_of(path)) for path in paths)}

    return Measurement(f"link-{tables.name}", take, (tables,))


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def pairs_within(groups: Iterable[object]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(groups).values())

"""The rows of an index that changes, is filtered, or takes turns."""

from bench.harness.rows import Group, Row, figure
from bench.harness.runner import WorkerName
from bench.suites.living import Scenario, living
from bench.suites.neighbors import Case
from bench.targets.cases import TEXTS

QUERIES_FOR_TURNS = 65_536


def row(scenario: Scenario, case: Case, worker: WorkerName, target: float | None) -> Row:
    measured = living(scenario, case, worker)
    name = f"{scenario}/{case.workload}"
    return Row(name, figure(measured), figure(measured, "against_ms"), target)


def rows(worker: WorkerName, add_one: float | None) -> list[Row]:
    texts = [Case(workload, "cosine") for workload in TEXTS]
    return [
        *(row("churn", case, worker, 0.7) for case in [*texts, Case("tenfold", "cosine")]),
        *(row("among", case, worker, 0.8) for case in texts),
        row("add_one", texts[0], worker, add_one),
    ]


TURNS = [
    row("memory_limit", Case(workload, "cosine", queries=QUERIES_FOR_TURNS), "sparring", 0.7)
    for workload in ("tenfold", "ratings")
]
TITLE = "an index that was changed, filtered or limited, against a fresh and plain one (ms)"
GROUPS = [
    Group("index", TITLE, [*rows("sparring", None), *TURNS]),
    Group("cpu-index", TITLE, rows("sparring on the CPU", 50)),
]

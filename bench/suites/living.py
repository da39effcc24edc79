"""An index that changes, is filtered, or takes turns."""

from pathlib import Path
from typing import Literal

import numpy as np

from bench.harness.runner import Measurement, WorkerName, job
from bench.harness.store import Store, read_array
from bench.suites import checks
from bench.suites.neighbors import Case

Scenario = Literal["churn", "add_one", "among", "memory_limit"]

STEPS: dict[Scenario, int] = {"churn": 10, "among": 100}
"""Churn removes the rows whose numbers this divides, and among keeps only those."""


def living(scenario: Scenario, case: Case, worker: WorkerName) -> Measurement:
    """Gives `ms` and `against_ms`. The case's metric is a distance."""
    step = STEPS.get(scenario, 1)

    def check(store: Store, answers: Path) -> None:
        rows, exact, allowed = case.expected(store)
        stepped = np.arange(exact.shape[1]) % step == 0
        wanted = ~stepped if scenario == "churn" else stepped
        ids = read_array(answers, "ids").astype(np.int64).reshape(-1, case.k)
        got = read_array(answers, "distances").reshape(ids.shape)
        checks.require_ranked(ids, got, exact.shape[1])
        checks.require(wanted[ids], "a neighbor was removed, or is not in the set")
        checks.require_neighbors(ids[rows], got[rows], np.where(wanted, exact, np.inf), allowed)

    fields = {"job": "living", "scenario": scenario, **case.fields, "k": case.k, "step": step}
    prefix = scenario if worker == "sparring" else f"cpu-{scenario}"
    return job(case.name(prefix), worker, fields, check, (case.reference,))

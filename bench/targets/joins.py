"""The rows of joins."""

from pathlib import Path

from bench.harness.rows import Group, Row, constant, figure
from bench.inputs.workloads import COMPANIES_FILE
from bench.suites.pairs import pairs, peer_pairs

BUDGETS_MS = {
    ("firms-1m", 0.8): 30,
    ("firms-1m", 0.6): 100,
    ("firms-10m", 0.8): 1000,
    ("gcide", 0.8): 5,
    ("molecules", 0.8): 8,
}
CPU_LEAST = 0.8


def groups(real: Path | None) -> list[Group]:
    on_gpu = [
        Row(f"{workload}/{least}", figure(pairs(workload, least)), constant(budget), 1)
        for (workload, least), budget in BUDGETS_MS.items()
    ]
    targets = {"firms-300k": 40}
    if real and (real / COMPANIES_FILE).exists():
        targets["companies"] = 20
    on_cpu = [
        Row(
            workload,
            figure(pairs(workload, CPU_LEAST, "sparring on the CPU")),
            figure(peer_pairs(workload, CPU_LEAST)),
            target,
        )
        for workload, target in targets.items()
    ]
    return [
        Group("join", "build and all pairs by least cosine, against a budget (ms)", on_gpu),
        Group("cpu-join", "build and all pairs at cosine 0.8, against sp_matmul_rs (ms)", on_cpu),
    ]

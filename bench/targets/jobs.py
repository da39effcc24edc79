"""The rows of whole jobs."""

import shutil
from pathlib import Path

from bench.harness.rows import Group, Row, constant, fastest, figure, mean_row, worst_row
from bench.inputs.workloads import COMPANIES_FILE
from bench.suites import jobs
from bench.suites.pairs import peer_pairs
from bench.targets.joins import CPU_LEAST

MATCH_BUDGETS = {"firms-1m": (1000, 700), "firms-10m": (8000, 5000)}
"""In milliseconds, and in megabytes of host memory."""
VECTORIZERS = (("char_wb", 3), ("word", 1), ("word", 2))


def groups(real: Path | None) -> list[Group]:
    lists = {"firms-300k": 25}
    if real and (real / COMPANIES_FILE).exists():
        lists["companies"] = 12
    times, memory = (
        [
            Row(f"match/{name}", figure(jobs.match(name), unit), constant(budgets[at]), 1)
            for name, budgets in MATCH_BUDGETS.items()
        ]
        for at, unit in enumerate(("ms", "mb"))
    )
    times += [
        Row("match/firms-20", figure(jobs.match("firms-20", "auto", True)), constant(50), 1),
        Row("python-graph/gcide", figure(jobs.python_graph("gcide")), constant(35), 1),
    ]
    if shutil.which("cargo"):
        times.append(Row("rebuild", figure(jobs.rebuild()), constant(5000), 1))
    on_cpu = [
        Row(name, figure(jobs.match(name, "cpu")), figure(peer_pairs(name, CPU_LEAST)), target)
        for name, target in lists.items()
    ]
    cases = [
        *(("match", jobs.match, name) for name in lists),
        *(("knn", jobs.knn, name) for name in ("names", "molecules", "gcide")),
    ]
    auto = [
        Row(
            f"{command}/{name}",
            figure(on(name, "auto")),
            fastest(on(name, "cpu"), on(name, None)),
            0.8,
        )
        for command, on, name in cases
    ]
    vectorizers = [
        Row(f"{name}/{analyzer}/{longest}", figure(each), figure(each, "peer_ms"), 10)
        for name in lists
        for analyzer, longest in VECTORIZERS
        for each in [jobs.vectorize(name, analyzer, longest)]
    ]
    vectorizers += [mean_row(vectorizers), worst_row(vectorizers)]
    return [
        Group("job", "whole jobs, against a budget (ms)", times),
        Group("job-memory", "their peak of host memory, against a budget (MB)", memory),
        Group("cpu-job", "`sparring match`, against sp_matmul_rs's product alone (ms)", on_cpu),
        Group("auto", "`--device auto`, against the better of the two devices (ms)", auto),
        Group("vectorizer", "one thread, against TfidfVectorizer (ms)", vectorizers),
    ]

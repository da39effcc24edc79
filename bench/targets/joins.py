"""The rows of joins, and of the searches that real data makes hard."""

from pathlib import Path

from bench.harness.rows import Group, Row, constant, fastest, figure
from bench.inputs.workloads import CELLS_FILE, COMPANIES_FILE, WEB_FILE
from bench.suites.neighbors import Case, raft_search, search
from bench.suites.pairs import pairs, peer_pairs, top_products

BUDGETS_MS = {
    ("firms-1m", 0.8): 30,
    ("firms-1m", 0.6): 100,
    ("firms-10m", 0.8): 1000,
    ("gcide", 0.8): 5,
    ("molecules", 0.8): 8,
}
CPU_LEAST = 0.8
TOP_N_PEERS = ("sp_matmul_rs", "sparse_dot_topn")


def cliff_groups(real: Path | None) -> list[Group]:
    graphs, cases = {"wordnet": 1.0}, [Case("gcide-counts", "chebyshev")]
    if real and (real / WEB_FILE).exists():
        graphs["web"] = 1.5
    if real and (real / CELLS_FILE).exists():
        cases.append(Case("genes", "euclidean"))
    products = [
        Row(
            workload + "/transposed" * transposed,
            figure(top_products(workload, transposed)),
            fastest(*(top_products(workload, transposed, peer) for peer in TOP_N_PEERS)),
            target,
        )
        for workload, target in graphs.items()
        for transposed in (False, True)
    ]
    searches = [
        Row(f"{case.workload}/{case.metric}", figure(search(case)), figure(raft_search(case)), 20)
        for case in cases
    ]
    return [
        Group("cliff", "search among counts, against RAFT (ms)", searches),
        Group("cpu-top-n", "`matmul_topn` of a graph, against the best CPU peer (ms)", products),
    ]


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
        *cliff_groups(real),
    ]

"""The rows of products with dense operands, and of graph algorithms."""

from pathlib import Path

from bench.harness.rows import Group, Row, combined, constant, figure, mean_row, worst_row
from bench.inputs.workloads import WEB_FILE
from bench.suites import products
from bench.suites.products import spmm

WORKLOADS = ("gcide", "words", "molecules", "ratings", "cells", "graph", "poisson")
MEAN_TARGETS = {1: 1.3, 16: 2.0, 64: 1.6}
"""By the columns of the dense operand."""
ALGORITHMS = ("breadth_first", "shortest_paths", "page_rank", "components", "triangles")
SPMVS_PER_PREPARATION = 30


def prepared_group(cols: int) -> Group:
    rows = [
        Row(name, figure(spmm(name, cols, "prepared")), figure(spmm(name, cols, "raw")), 0.95)
        for name in WORKLOADS
    ]
    title = f"a prepared matrix by {cols} columns, against cuSPARSE's best (ms)"
    return Group(
        f"prepared-{cols}", title, [*rows, mean_row(rows, MEAN_TARGETS[cols]), worst_row(rows)]
    )


def preparation_groups() -> list[Group]:
    times, sizes = [], []
    for name in WORKLOADS:
        ours, spmv = spmm(name, 1, "prepared"), figure(spmm(name, 1, "raw"))
        budget = combined(lambda ms: SPMVS_PER_PREPARATION * ms[0], [spmv])
        times.append(Row(name, figure(ours, "prepare_ms"), budget, 1))
        sizes.append(Row(name, figure(ours, "bytes_share"), constant(1), 1.5))
    return [
        Group("prepare", "`prepared()`, against 30 of cuSPARSE's SpMVs (ms)", times),
        Group("prepare-memory", "its bytes, over those of the matrix", sizes, at_most=True),
    ]


def cusparse_group() -> Group:
    rows = [
        Row(case, figure(spmm(name, cols, "safe")), figure(spmm(name, cols, "raw")), 0.95)
        for case, name, cols in [
            ("spmv", "graph", 1),
            *((f"spmm/{name}/{cols}", name, cols) for name in WORKLOADS for cols in (16, 64)),
        ]
    ]
    safe, raw = (products.spgemm("graph", 250_000, form) for form in ("safe", "raw"))
    rows.append(Row("spgemm", figure(safe), figure(raw), 0.95))
    return Group("cusparse", "safe calls, against cuSPARSE's best (ms)", rows)


def cpu_group(prepared: bool) -> Group:
    kinds = {"gemv": (0, False), "gemv-transposed": (0, True), "spmm-16": (16, False)}
    rows = [
        Row(f"{kind}/{workload}", figure(each), figure(each, "peer_ms"), 1.3 if prepared else 1)
        for kind, (columns, transposed) in kinds.items()
        for workload in ("gcide", "wordnet", "molecules", "poisson")
        for each in [products.beside_scipy(workload, columns, transposed, prepared)]
    ]
    title = f"`Matrix{'.prepared()' * prepared} @ x` on one thread, against SciPy (ms)"
    name = "cpu-prepared" if prepared else "cpu-products"
    return Group(name, title, [*rows, mean_row(rows), worst_row(rows)])


def graph_groups(real: Path | None) -> list[Group]:
    def row(algorithm: str, workload: str, device: str | None, target: float) -> Row:
        each = products.graph_algorithm(algorithm, workload, device)
        return Row(f"{algorithm}/{workload}", figure(each), figure(each, "peer_ms"), target)

    has_web = bool(real and (real / WEB_FILE).exists())
    on_cpu = [
        row(each, name, "cpu", 1) for name in ["web"] * has_web + ["graph"] for each in ALGORITHMS
    ]
    on_cpu += [
        row(each, "web", "cpu", 1) for each in ("sampled_product", "masked_spgemm") if has_web
    ]
    on_gpu = [row(each, "graph", None, 10) for each in ALGORITHMS]
    return [
        Group("graphs", "graph algorithms, against the best of SciPy and GraphBLAS (ms)", on_gpu),
        Group("cpu-graphs", "the same on the CPU, and masked products (ms)", on_cpu),
    ]


def groups(real: Path | None) -> list[Group]:
    call = products.beside_cupy("gcide")
    calls = [Row("gcide", figure(call), figure(call, "peer_ms"), 1.2)]
    return [
        *map(prepared_group, MEAN_TARGETS),
        *preparation_groups(),
        cusparse_group(),
        Group("python-gemv", "`Matrix @ x` from Python, against CuPy (ms)", calls),
        *map(cpu_group, (False, True)),
        *graph_groups(real),
    ]

"""The rows of decompositions, clusters and solvers. Each times a call from Python beside its peer."""

from pathlib import Path

from bench.harness.rows import Group, Row, figure, mean_row, worst_row
from bench.harness.runner import job
from bench.harness.store import Input, Store, read_array
from bench.inputs import workloads
from bench.inputs.workloads import CELLS_FILE, WEB_FILE
from bench.suites import checks

SVD_WORKLOADS = ("gcide", "molecules", "ratings", "cells")
METHODS = ("cg", "minres", "gmres", "bicgstab", "lsmr")
CPU_SOLVES = {
    "poisson-40k": METHODS,
    "apache1": ("cg", "minres", "bicgstab"),
    "bcsstk13": ("cg", "minres"),
    "cage11": ("gmres", "bicgstab", "lsmr"),
}
"""The methods that suit each system."""


def is_accurate(_: Store, answers: Path) -> None:
    checks.require(read_array(answers, "errors") <= 1, "a result is not accurate enough")


def row(case: str, target: float | None, function: str, workload: str, **fields: object) -> Row:
    name = "-".join([function, workload, *map(str, fields.values())])
    fields |= {"job": function, "corpus": Input(workloads.matrix, workload)}
    each = job(name, "sparring in Python", fields, is_accurate)
    return Row(case, figure(each), figure(each, "peer_ms"), target)


def decomposition_groups(has: set[str], on_cpu: bool) -> list[Group]:
    def own(
        case: str, targets: tuple[float, float], kind: str, workload: str, **fields: object
    ) -> Row:
        target = targets[on_cpu] or None
        return row(case, target, "decomposition", workload, kind=kind, on_cpu=on_cpu, **fields)

    svds = [own(name, (4, 1.5), "svd", name, center=False) for name in SVD_WORKLOADS]
    svds += [mean_row(svds), worst_row(svds)]
    clusters = [own("k-means/gcide", (30, 2), "k_means", "gcide")]
    if "pbmc" in has:
        svds.append(own("pca/pbmc", (0, 1.5), "svd", "pbmc-log", center=True))
        clusters.append(own("whole-job/pbmc", (0, 0), "cells", "pbmc"))
    ends = [("web", "largest")] * ("web" in has)
    ends += [("poisson-90k", which) for which in ("largest", "smallest")]
    pairs = [own(f"{name}/{which}", (3, 1), "eigen", name, which=which) for name, which in ends]
    prefix, peer = ("cpu-", "SciPy") if on_cpu else ("", "CuPy")
    return [
        Group(f"{prefix}svd", f"50 singular triplets, against {peer}'s best (ms)", svds),
        Group(f"{prefix}eigen", f"20 eigenpairs of a Laplacian, against {peer} (ms)", pairs),
        Group(f"{prefix}clusters", "clusters, against scikit-learn on all cores (ms)", clusters),
    ]


def solver_groups(has: set[str]) -> list[Group]:
    def own(target: float, workload: str, method: str, on_cpu: bool, sides: int = 1) -> Row:
        fields = {"method": method, "on_cpu": on_cpu, "sides": sides}
        return row(f"{method}/{workload}", target, "solve", workload, **fields)

    def known(*names: str) -> list[str]:
        return [name for name in names if name.startswith("poisson") or name in has]

    on_cpu = [
        own(1.2, name, each, True) for name in known(*CPU_SOLVES) for each in CPU_SOLVES[name]
    ]
    on_cpu += [mean_row(on_cpu), worst_row(on_cpu)]
    on_cpu += [own(1.5, name, "multigrid", True) for name in known("poisson-1m", "apache1")]
    iterations = [own(2, "poisson", method, False) for method in METHODS]
    whole = [own(10, "poisson", "multigrid", False)]
    blocks = [
        own(4, name, "cg", False, 16) for name in known("poisson-90k", "poisson-1m", "apache1")
    ]
    return [
        Group("cpu-solve", "a solve on one thread, against SciPy or PyAMG (ms)", on_cpu),
        Group("iteration", "an iteration in f64, against CuPy (ms)", iterations),
        Group("solve", "CG with multigrid, against CuPy's CG (ms)", whole),
        Group("solve-block", "16 right-hand sides at once, against one after another (ms)", blocks),
    ]


def groups(real: Path | None) -> list[Group]:
    files = [WEB_FILE, CELLS_FILE, *(f"{name}.npz" for name in workloads.SYSTEMS)]
    has = {file.removesuffix(".npz") for file in files if real and (real / file).exists()}
    return [
        *decomposition_groups(has, False),
        *decomposition_groups(has, True),
        *solver_groups(has),
    ]

"""The rows of all distances and of products, and of every operation's floor."""

from bench.harness.rows import Group, Row, fastest, figure
from bench.suites import floors, iterative, products
from bench.suites.neighbors import Case, all_distances, raft_distances, search
from bench.targets.cases import CORPORA, cases

MASK_SHARES = (0.001, 0.01, 0.1, 1.0)


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def distance_group() -> Group:
    rows = [
        Row(name, figure(all_distances(case)), figure(raft_distances(case)), 20)
        for name, case in cases(CORPORA).items()
    ]
    return Group("distances", "all distances of 4,096 rows, against RAFT (ms)", rows)


def gemv_groups() -> list[Group]:
    def against_spmv(workload: str, share: float, target: float | None, format: str = "csc") -> Row:
        raw = products.spmm(workload, 1, "raw")
        ours, spmv = figure(products.gemv(workload, share, format)), products.cupy_spmv(workload)
        name = f"{workload}/{percent(share)}" + f"/{format}" * (format != "csc")
        return Row(name, ours, fastest(raw, spmv), target)

    def against_spgemm(share: float) -> Row:
        ours, peer = products.gemv("graph", share), products.spgemm_as_gemv("graph", share)
        return Row(f"graph/{percent(share)}", figure(ours), figure(peer), 5)

    targets = {1e-4: 10, 1e-3: 10, 1e-2: 2.5, 1e-1: 1}
    spmv = [against_spmv("graph", share, target) for share, target in targets.items()]
    spmv += [against_spmv("hubs", 1e-4, 2), against_spmv("wordnet", 1e-3, None)]
    spmv += [against_spmv("graph", 1e-3, None, format) for format in ("csr", "coo")]
    spgemm = [against_spgemm(share) for share in (1e-4, 1e-3)]
    return [
        Group("gemv", "a sparse vector by share set, in CSC unless named, against SpMV (ms)", spmv),
        Group("gemv-spgemm", "the same, against SpGEMM (ms)", spgemm),
    ]


def iterative_groups() -> list[Group]:
    def bfs(workload: str, target: float | None) -> Row:
        masked_spmv = fastest(iterative.bfs(workload, dense=True), iterative.cupy_bfs(workload))
        return Row(workload, figure(iterative.bfs(workload)), masked_spmv, target)

    ours, cupy = iterative.cg("poisson")
    cg = Row("poisson", figure(ours), figure(cupy), 1.3)
    searches = [bfs("graph", 3), bfs("wordnet", None)]
    return [
        Group("bfs", "a whole breadth-first search, against the best masked SpMV (ms)", searches),
        Group("cg", "an iteration of conjugate gradients in f64, against CuPy (ms)", [cg]),
    ]


def masked_groups() -> list[Group]:
    def row(share: float, peer_share: float | None, target: float) -> Row:
        ours, peer = products.masked("names", share), products.masked_spmm("names", peer_share)
        return Row(percent(share), figure(ours), figure(peer), target)

    unmasked = [row(0.001, None, 5), row(0.01, None, 3)]
    any_share = [row(share, share, 0.9) for share in MASK_SHARES]
    batched, singly = (figure(products.masked("batch", 0.1, flag)) for flag in (True, False))
    batch = [Row("256", batched, singly, 3)]
    return [
        Group("masked", "masked product by share kept, against SpMM (ms)", unmasked),
        Group("masked-any", "the same, against SpMM and a masking pass (ms)", any_share),
        Group("batch", "small masked products, against one at a time (ms)", batch),
    ]


def floor_groups() -> list[Group]:
    corpora = {name: Case(name, "cosine") for name in CORPORA}
    searches = [
        Row(name, figure(search(case)), floors.neighbors(case, all_distances=False))
        for name, case in corpora.items()
    ]
    builds = [
        Row(name, figure(search(case), "build_ms"), floors.build(name))
        for name, case in corpora.items()
    ]
    others = [
        Row(f"distances/{name}", figure(all_distances(c)), floors.neighbors(c, all_distances=True))
        for name, c in corpora.items()
    ]
    for name, share in (("graph", 0.001), ("graph", 0.1), ("hubs", 1e-4)):
        ours = figure(products.gemv(name, share))
        others.append(Row(f"gemv/{name}/{percent(share)}", ours, floors.gemv(name, share)))
    for share in (0.001, 0.1):
        ours = figure(products.masked("names", share))
        others.append(Row(f"masked/{percent(share)}", ours, floors.masked("names", share)))
    return [
        Group("build", "the index build alone, over its floor (ms)", builds, at_most=True),
        Group("search-floor", "cosine search, over its floor (ms)", searches, at_most=True),
        Group("floor", "other operations, over their floors (ms)", others, at_most=True),
    ]


GROUPS = [
    distance_group(),
    *gemv_groups(),
    *iterative_groups(),
    *masked_groups(),
    *floor_groups(),
]

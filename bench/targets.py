"""Every row of the table, and the ratio that it must reach."""

from statistics import geometric_mean

from bench.harness.rows import Group, Quantity, Row, combined, constant, fastest, figure
from bench.inputs.distances import METRICS
from bench.suites import files, floors, products
from bench.suites.neighbors import (
    Case,
    all_distances,
    peer_search,
    raft_distances,
    raft_search,
    search,
)

TEXTS = ("gcide", "names")
CORPORA = (*TEXTS, "wordnet", "ratings", "cells")
MAIN_METRICS = ("cosine", "manhattan")
MASK_SHARES = (0.001, 0.01, 0.1, 1.0)


def cases(workloads: tuple[str, ...], metrics: tuple[str, ...] = MAIN_METRICS) -> dict[str, Case]:
    return {f"{name}/{metric}": Case(name, metric) for name in workloads for metric in metrics}


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def search_groups() -> list[Group]:
    def against_raft(name: str, case: Case, target: float, ours: str = "ms") -> Row:
        return Row(name, figure(search(case), ours), figure(raft_search(case)), target)

    def against_best_peer(case: Case) -> Row:
        best = fastest(raft_search(case), peer_search("product_search", "GPU peers", case))
        return Row(
            case.workload, figure(search(case)), best, 1.5 if case.workload == "cells" else 10
        )

    main = cases(CORPORA)
    rows = [against_raft(name, case, 40) for name, case in main.items()]
    ours = combined(geometric_mean, [figure(search(case)) for case in main.values()])
    raft = combined(geometric_mean, [figure(raft_search(case)) for case in main.values()])
    rows.append(Row("geometric-mean", ours, raft, 80))
    with_build = [against_raft(name, case, 15, "with_build_ms") for name, case in main.items()]
    best_peer = [against_best_peer(Case(name, "cosine")) for name in CORPORA]
    others = cases(TEXTS, tuple(metric for metric in METRICS if metric not in MAIN_METRICS))
    metrics = [against_raft(n, c, 5 if c.metric == "chebyshev" else 30) for n, c in others.items()]
    single = [against_raft(m, Case("gcide", m, queries=1), 20) for m in MAIN_METRICS]
    return [
        Group("search", "4,096 queries, k = 10, against RAFT (ms)", rows),
        Group("with-build", "the same with the index build, against RAFT (ms)", with_build),
        Group("best-peer", "cosine search, against the best GPU peer (ms)", best_peer),
        Group("metric", "search by the other metrics, against RAFT (ms)", metrics),
        Group("one-query", "search on gcide, against RAFT (ms)", single),
    ]


def variant_groups() -> list[Group]:
    """Searches held against sparring's own usual one."""

    def against_usual(variants: list[Case], target: float) -> list[Row]:
        return [
            Row(c.metric, figure(search(c)), figure(search(Case(c.workload, c.metric))), target)
            for c in variants
        ]

    def own_formula(case: Case) -> Row:
        return Row(case.workload, figure(search(case, by_formula=True)), figure(search(case)), 0.5)

    def tenfold(metric: str) -> Row:
        large, usual = (figure(search(Case(name, metric))) for name in ("tenfold", "gcide"))
        return Row(metric, large, usual, 10)

    formula = [own_formula(Case(name, "manhattan")) for name in TEXTS]
    large_k = against_usual([Case("gcide", m, k=100) for m in MAIN_METRICS], 1 / 2)
    double = against_usual([Case("gcide", m, precision="f64") for m in MAIN_METRICS], 1 / 3)
    scale = [tenfold(metric) for metric in MAIN_METRICS]
    return [
        Group("formula", "a user's manhattan, against the built-in (ms)", formula),
        Group("k100", "k = 100 on gcide, against k = 10 (ms)", large_k),
        Group("f64", "f64 on gcide, against f32 (ms)", double),
        Group("scale", "ten times gcide's rows, over gcide (ms)", scale, at_most=True),
    ]


def memory_groups() -> list[Group]:
    def largest(workload: str, name: str) -> Quantity:
        return combined(max, [figure(search(Case(workload, m)), name) for m in MAIN_METRICS])

    corpora = (*CORPORA, "tenfold")
    index = [
        Row(name, largest(name, "index_mb"), largest(name, "corpus_mb"), 3) for name in corpora
    ]
    added = [Row(name, largest(name, "added_mb"), constant(256), 1) for name in corpora]
    return [
        Group("index-memory", "the index, over the corpus (MB)", index, at_most=True),
        Group("search-memory", "what a search adds to its result (MB)", added, at_most=True),
    ]


def distance_group() -> Group:
    rows = [
        Row(name, figure(all_distances(case)), figure(raft_distances(case)), 20)
        for name, case in cases(CORPORA).items()
    ]
    return Group("distances", "all distances of 4,096 rows, against RAFT (ms)", rows)


def gemv_groups() -> list[Group]:
    def against_spmv(workload: str, share: float, target: float | None) -> Row:
        _, raw = products.spmm(workload, 1)
        ours, spmv = figure(products.gemv(workload, share)), products.cupy_spmv(workload)
        return Row(f"{workload}/{percent(share)}", ours, fastest(raw, spmv), target)

    def against_spgemm(share: float) -> Row:
        ours, peer = products.gemv("graph", share), products.spgemm_as_gemv("graph", share)
        return Row(f"graph/{percent(share)}", figure(ours), figure(peer), 5)

    targets = {1e-4: 10, 1e-3: 10, 1e-2: 2.5, 1e-1: 1}
    spmv = [against_spmv("graph", share, target) for share, target in targets.items()]
    spmv.append(against_spmv("hubs", 1e-4, None))
    spgemm = [against_spgemm(share) for share in (1e-4, 1e-3)]
    return [
        Group("gemv", "CSC x sparse vector by share set, against SpMV (ms)", spmv),
        Group("gemv-spgemm", "the same, against SpGEMM (ms)", spgemm),
    ]


def cusparse_group() -> Group:
    pairs = {
        "spmv": products.spmm("graph", 1),
        "spmm": products.spmm("ratings", 64),
        "spgemm": products.spgemm("graph", 250_000),
    }
    rows = [Row(name, figure(safe), figure(raw), 0.95) for name, (safe, raw) in pairs.items()]
    return Group("cusparse", "safe calls, against raw cuSPARSE (ms)", rows)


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


def host_groups() -> list[Group]:
    peers = {"cosine": ("sparse_dot_topn", 2), "manhattan": ("scikit_learn", 50)}
    cpu = []
    for name, case in cases(TEXTS).items():
        peer, target = peers[case.metric]
        ours = figure(search(case, "sparring on the CPU"), "with_build_ms")
        cpu.append(Row(name, ours, figure(peer_search(peer, "CPU peers", case)), target))
    read = [Row("mtx", figure(files.read("gcide")), figure(files.mmread("gcide")), 1)]
    start = [Row(kind, figure(files.start("gcide"), f"{kind}_ms")) for kind in ("cold", "warm")]
    return [
        Group("cpu", "build and search, against sparse_dot_topn or scikit-learn (ms)", cpu),
        Group("read", "a 100 MB file, against SciPy (ms)", read),
        Group("start", "`sparring knn` on gcide, to its first answer (ms)", start),
    ]


GROUPS = [
    *search_groups(),
    *variant_groups(),
    *memory_groups(),
    distance_group(),
    *gemv_groups(),
    cusparse_group(),
    *masked_groups(),
    *floor_groups(),
    *host_groups(),
]

"""The rows of search on the chosen device."""

from bench.harness.rows import (
    Group,
    Quantity,
    Row,
    combined,
    constant,
    fastest,
    figure,
    mean_row,
    worst_row,
)
from bench.inputs import hard
from bench.inputs.distances import METRICS
from bench.inputs.workloads import UNSEEN
from bench.suites import files
from bench.suites.neighbors import Case, peer_search, python_search, raft_search, search
from bench.targets.cases import CORPORA, MAIN_METRICS, TEXTS, cases

USUAL_TARGET = 40
TARGETS = {
    "gcide/cosine": 170,
    "names/cosine": 140,
    "ratings/cosine": 120,
    "cells/cosine": 450,
    "molecules/cosine": 70,
    "molecules/jaccard": 70,
    "words/cosine": 20,
    "words/manhattan": 100,
    "year/euclidean": 10,
    "date/euclidean": 10,
    "binary/chebyshev": 5,
    "topics/kl_divergence": 10,
    "tiny/cosine": 40,
    "dense/euclidean": 25,
    "date-angles/cosine": 1,
    "multiples/cosine": 1,
    "near-copies/euclidean": 1,
}
"""The speed-ups over RAFT that differ from the usual one."""

FITS_AS_DENSE = ("names", "cells", "molecules", "dense")
"""In half precision these take under 3 GB, and the others 27 GB or more."""


def against_raft(name: str, case: Case, target: float, ours: str = "ms") -> Row:
    return Row(name, figure(search(case), ours), figure(raft_search(case)), target)


def raft_groups() -> list[Group]:
    def rows(chosen: dict[str, Case]) -> list[Row]:
        return [
            against_raft(name, case, TARGETS.get(name, USUAL_TARGET))
            for name, case in chosen.items()
        ]

    main = rows(cases(CORPORA))
    with_build = [against_raft(n, case, 15, "with_build_ms") for n, case in cases(CORPORA).items()]
    real = rows(cases(("molecules",), ("cosine", "jaccard")) | cases(("words",)))
    difficult = rows({f"{name}/{m}": Case(name, m) for name, (_, m) in hard.CASES.items()})
    unseen = [
        against_raft(name, Case(UNSEEN + case.workload, case.metric), USUAL_TARGET)
        for name, case in (cases(TEXTS) | cases(("molecules",), ("cosine",))).items()
    ]
    others = cases(TEXTS, tuple(metric for metric in METRICS if metric not in MAIN_METRICS))
    metrics = [against_raft(n, c, 5 if c.metric == "chebyshev" else 30) for n, c in others.items()]
    single = [against_raft(m, Case("gcide", m, queries=1), 20) for m in MAIN_METRICS]
    return [
        Group("search", "4,096 queries, k = 10, against RAFT (ms)", [*main, mean_row(main, 160)]),
        Group(
            "with-build",
            "the same with the index build, against RAFT (ms)",
            [*with_build, mean_row(with_build, 80)],
        ),
        Group("real", "search of other real matrices, against RAFT (ms)", real),
        Group("hard", "search of data that defeats bounds, against RAFT (ms)", difficult),
        Group("unseen", "queries that are not rows of the corpus, against RAFT (ms)", unseen),
        Group("metric", "search by the other metrics, against RAFT (ms)", metrics),
        Group("one-query", "search on gcide, against RAFT (ms)", single),
    ]


def best_peer_group() -> Group:
    def row(workload: str, target: float, metric: str = "cosine") -> Row:
        case = Case(workload, metric)
        peers = [raft_search(case), peer_search("product_search", "GPU peers", case)]
        if workload in FITS_AS_DENSE:
            peers.append(peer_search("fp16", "GPU peers", case))
        return Row(workload, figure(search(case)), fastest(*peers), target)

    rows = [row(name, 10) for name in (*TEXTS, "wordnet", "ratings")]
    rows += [row(name, 1) for name in ("cells", "molecules", "words")]
    rows.append(row("dense", 1, "euclidean"))
    title = "cosine search (for dense, euclidean), against the best GPU peer (ms)"
    return Group("best-peer", title, [*rows, mean_row(rows), worst_row(rows, 1)])


def long_list_groups() -> list[Group]:
    k1000, k2000 = (figure(search(Case("gcide", "cosine", k=k))) for k in (1000, 2000))
    raft = figure(raft_search(Case("gcide", "cosine")))
    within, nearest = figure(files.self_join("tenfold", 0.2)), figure(files.self_join("tenfold"))
    return [
        Group(
            "k1000",
            "k = 1,000 on gcide, against RAFT at k = 10 (ms)",
            [Row("cosine", k1000, raft, 20)],
        ),
        Group(
            "k2000",
            "k = 2,000 on gcide, against k = 1,000 (ms)",
            [Row("cosine", k2000, k1000, 0.33)],
        ),
        Group(
            "radius",
            "the command's self-join at `--radius 0.2`, against `-k 15` (ms)",
            [Row("tenfold", within, nearest, 0.67)],
        ),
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


def python_group() -> Group:
    rows = [
        Row(name, figure(python_search(case)), figure(search(case)), 0.9)
        for name, case in cases(TEXTS).items()
    ]
    return Group("python", "search from Python with data on the device, against Rust (ms)", rows)


def memory_groups() -> list[Group]:
    def largest(workload: str, name: str) -> Quantity:
        return combined(max, [figure(search(Case(workload, m)), name) for m in MAIN_METRICS])

    corpora = (*CORPORA, "molecules", "words", "tenfold")
    index = [
        Row(name, largest(name, "index_mb"), largest(name, "corpus_mb"), 3) for name in corpora
    ]
    added = [Row(name, largest(name, "added_mb"), constant(256), 1) for name in corpora]
    return [
        Group("index-memory", "the index, over the corpus (MB)", index, at_most=True),
        Group("search-memory", "what a search adds to its result (MB)", added, at_most=True),
    ]


GROUPS = [
    *raft_groups(),
    best_peer_group(),
    *long_list_groups(),
    *variant_groups(),
    python_group(),
    *memory_groups(),
]

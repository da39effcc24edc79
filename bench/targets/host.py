"""The rows of work on the CPU, and of files."""

from pathlib import Path

from bench.harness.rows import Group, Quantity, Row, constant, fastest, figure, mean_row, worst_row
from bench.harness.runner import Measurement
from bench.inputs import hard
from bench.inputs.workloads import ALL_ROWS, COMPANIES_FILE
from bench.suites import files, names, products
from bench.suites.neighbors import Case, peer_search, python_search, scikit_learn, search
from bench.targets.cases import TEXTS, cases

MANY_QUERIES = 16_384
COLD_START_MS = 1500


def build_and_search(case: Case) -> Quantity:
    return figure(search(case, "sparring on the CPU", only_with_build=True), "with_build_ms")


def sparse_peers(case: Case) -> list[Measurement]:
    peers = ("sp_matmul_rs", "sparse_dot_topn", "similaripy")
    return [peer_search(peer, "CPU peers", case) for peer in peers]


def usual_group() -> Group:
    def row(name: str, case: Case) -> Row:
        if case.metric == "cosine":
            peer = peer_search("sparse_dot_topn", "CPU peers", case)
            return Row(name, build_and_search(case), figure(peer), 2)
        return Row(name, build_and_search(case), figure(scikit_learn(case)), 50)

    rows = [row(name, case) for name, case in cases(TEXTS).items()]
    return Group("cpu", "build and search, against sparse_dot_topn or scikit-learn (ms)", rows)


def best_peer_group(real: Path | None) -> Group:
    def row(case: Case, peers: list[Measurement], target: float) -> Row:
        return Row(
            f"{case.workload}/{case.queries}", build_and_search(case), fastest(*peers), target
        )

    targets = {"gcide": 8.0, "names": 4, "molecules": 8}
    if real and (real / COMPANIES_FILE).exists():
        targets["companies"] = 2.5
    rows = []
    for workload, target in targets.items():
        case = Case(workload, "cosine", queries=MANY_QUERIES)
        rows.append(row(case, sparse_peers(case), target))
    cells, dense = Case("cells", "cosine"), Case("dense", "euclidean")
    rows.append(row(cells, [*sparse_peers(cells), scikit_learn(cells, dense=True)], 1))
    rows.append(row(dense, [scikit_learn(dense, dense=True)], 1))
    title = "build and search, by number of queries, against the best CPU peer (ms)"
    rows += [mean_row(rows), worst_row(rows, 1)]
    if "companies" in targets:
        case = Case("companies", "cosine", queries=MANY_QUERIES, k=2)
        rows.append(Row("companies/k=2", build_and_search(case), fastest(*sparse_peers(case)), 6))
    return Group("cpu-best-peer", title, rows)


def cliff_groups() -> list[Group]:
    benign = build_and_search(Case("benign", "euclidean"))
    difficult = [
        Row(f"{name}/{metric}", build_and_search(Case(name, metric)), benign, 0.2)
        for name, (_, metric) in hard.ORDINARY.items()
    ]
    keywords = Case("keywords", "cosine", queries=1, k=1000)
    loop = peer_search("postings", "sparring on the CPU", keywords)
    short = [Row("gcide", figure(search(keywords, "sparring on the CPU")), figure(loop), 0.7)]
    whole, quarter = (
        build_and_search(Case(name, "cosine", queries=ALL_ROWS, k=5))
        for name in ("vacant", "vacant-quarter")
    )
    # Linear time would give 4, and quadratic time 16.
    empty = [Row("vacant", whole, quarter, 6)]
    return [
        Group("cpu-hard", "build and search, against euclidean on benign (ms)", difficult),
        Group(
            "cpu-one-query", "four terms, k = 1,000, against a plain loop over postings (ms)", short
        ),
        Group(
            "cpu-empty-rows",
            "a self-join of 3.7 M rows, over that of a quarter as many (ms)",
            empty,
            at_most=True,
        ),
    ]


def one_entry_group() -> Group:
    tall, short = (
        products.gemv(name, 0, worker="sparring on the CPU") for name in ("tall", "short")
    )
    title = "a one-entry gemv on 10 M rows, over that on 10,000 (ms)"
    return Group("cpu-gemv", title, [Row("csc", figure(tall), figure(short), 2)], at_most=True)


def dask_group() -> Group:
    def row(workload: str) -> Row:
        case = Case(workload, "cosine", queries=ALL_ROWS)
        return Row(workload, figure(python_search(case, 2)), figure(python_search(case, 1)), 1.5)

    title = "a self-join on two CPU workers of one thread, against one (ms)"
    return Group("dask", title, [row("gcide"), row("molecules")])


def file_groups() -> list[Group]:
    read = [Row("mtx", figure(files.read("gcide")), figure(files.mmread("gcide")), 1)]
    starts = files.start("gcide", ("names", "wordnet"))
    start = [Row("cold", figure(starts, "cold_ms"), constant(COLD_START_MS), 1)]
    start += [Row("warm", figure(starts, "warm_ms"))]
    compiled = [Row("other-shapes", figure(starts, "compiled"), constant(1), 0)]
    match = [Row("ieee", figure(names.match()), figure(names.string_grouper()), 5)]
    return [
        Group("match", "`sparring match` on the CPU, against string_grouper (ms)", match),
        Group("read", "a 100 MB file, against SciPy (ms)", read),
        Group("start", "`sparring knn` on gcide, to its first answer (ms)", start),
        Group(
            "recompiled", "the programs that two other corpora then compile", compiled, at_most=True
        ),
    ]


def groups(real: Path | None) -> list[Group]:
    searches = [usual_group(), best_peer_group(real), *cliff_groups()]
    return [*searches, one_entry_group(), dask_group(), *file_groups()]

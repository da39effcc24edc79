"""Refreshes the figures of docs/performance.md and the chart docs/speedup.svg.

usage: python3 -m bench.publish RESULTS.json...
The published figures are kept in bench/published.json. A run replaces those that it has measured
beside their peers, and a later file wins.
"""

import json
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import TypedDict

from bench.harness.page import with_table
from bench.harness.report import Report, number, replace_text
from bench.targets.cases import CORPORA, cases
from bench.targets.joins import BUDGETS_MS
from bench.targets.numerics import CPU_SOLVES, METHODS, SVD_WORKLOADS
from bench.targets.products import ALGORITHMS, WORKLOADS

FIGURES = Path(__file__).resolve().with_name("published.json")
DOCS = FIGURES.parent.parent / "docs"

WIDTH, LABEL_WIDTH, LONGEST_BAR, LINE = 640, 150, 300, 22
COLORS = {"cosine": "#2f81f7", "manhattan": "#db6d28"}
INK = "#768390"
"""A gray that reads on light pages and on dark ones."""


class Figure(TypedDict):
    ours: float
    against: float
    machine: str


Figures = dict[str, Figure]
"""By the name of the benchmark's row."""


@dataclass(frozen=True)
class Table:
    name: str
    peer: str
    """Empty if the table shows only our times."""
    setup: tuple[str, ...]
    """The hardware and the packages that its caption names."""
    lines: dict[str, list[str]]
    """For each label, the rows of the benchmark whose geometric mean it shows."""


def with_mean(group: str, labels: dict[str, str]) -> dict[str, list[str]]:
    lines = {label: [f"{group}/{case}"] for label, case in labels.items()}
    return lines | {"**geometric mean**": [name for (name,) in lines.values()]}


SEARCHES = {case.replace("/", ", "): case for case in cases(CORPORA)}
GPU_WORKLOADS = (*CORPORA, "molecules", "words", "dense")
CPU_SEARCHES = {
    **{name: f"{name}/16384" for name in ("companies", "gcide", "names", "molecules")},
    **{name: f"{name}/4096" for name in ("cells", "dense")},
}
VECTORIZER_CASES = {"trigrams": "char_wb/3", "words": "word/1", "words and their pairs": "word/2"}
TABLES = [
    Table(
        "jobs",
        "peer",
        ("CPU", "sp_matmul_rs", "string_grouper", "scikit-learn"),
        {
            "`match` of firms-300k, against sp_matmul_rs's product alone": ["cpu-job/firms-300k"],
            "the same of companies": ["cpu-job/companies"],
            "`match` of 46,524 names with many copies, against string_grouper": ["match/ieee"],
            **{
                f"`Vectorizer` of {terms}, against `TfidfVectorizer`": [
                    f"vectorizer/{name}/{case}" for name in ("companies", "firms-300k")
                ]
                for terms, case in VECTORIZER_CASES.items()
            },
        },
    ),
    Table(
        "gpu-jobs",
        "",
        ("GPU",),
        {
            "`match` of a million firms": ["job/match/firms-1m"],
            "`match` of ten million": ["job/match/firms-10m"],
            "`link` of two tables of a million invented people": ["link/people-2m"],
            "every row's 15 nearest in gcide, from SciPy to NumPy": ["job/python-graph/gcide"],
        },
    ),
    Table(
        "gpu-algebra",
        "peer",
        ("GPU", "cupy-cuda13x", "scikit-learn"),
        {
            **{
                f"a prepared matrix by {what}, against cuSPARSE's best": [
                    f"prepared-{cols}/{name}" for name in WORKLOADS
                ]
                for cols, what in {1: "a vector", 16: "16 columns", 64: "64 columns"}.items()
            },
            "five graph algorithms, against the best of SciPy and GraphBLAS on 16 cores": [
                f"graphs/{each}/graph" for each in ALGORITHMS
            ],
            "50 singular triplets, against CuPy": [f"svd/{name}" for name in SVD_WORKLOADS],
            "the 20 smallest eigenpairs of a grid, against CuPy": ["eigen/poisson-90k/smallest"],
            "the 20 largest of a web graph, against CuPy": ["eigen/web/largest"],
            "3,774 cells from counts to clusters, against scikit-learn on 16 cores": [
                "clusters/whole-job/pbmc"
            ],
            "an iteration of five Krylov methods, against CuPy": [
                f"iteration/{each}/poisson" for each in METHODS
            ],
            "4 million unknowns by multigrid, against CuPy's CG": ["solve/multigrid/poisson"],
        },
    ),
    Table(
        "cpu-algebra",
        "peer",
        ("CPU", "scipy", "scikit-learn"),
        {
            "a prepared matrix by a vector, against SciPy": [
                f"cpu-prepared/gemv/{name}" for name in ("gcide", "wordnet", "molecules", "poisson")
            ],
            "50 singular triplets, against SciPy's best": [
                f"cpu-svd/{name}" for name in SVD_WORKLOADS
            ],
            "k-means of gcide, against scikit-learn": ["cpu-clusters/k-means/gcide"],
            "3,774 cells from counts to clusters, against scikit-learn": [
                "cpu-clusters/whole-job/pbmc"
            ],
            "whole solves by five Krylov methods, against SciPy": [
                f"cpu-solve/{each}/{name}"
                for name, methods in CPU_SOLVES.items()
                for each in methods
            ],
            "a million unknowns by multigrid, against PyAMG": ["cpu-solve/multigrid/poisson-1m"],
        },
    ),
    Table(
        "raft",
        "RAFT",
        ("GPU",),
        with_mean("search", SEARCHES)
        | {"the same, with our index build": [f"with-build/{case}" for case in SEARCHES.values()]},
    ),
    Table(
        "gpu-peers",
        "best peer",
        ("GPU", "cupy-cuda13x", "torch"),
        with_mean("best-peer", {name: name for name in GPU_WORKLOADS}),
    ),
    Table(
        "cpu-peers",
        "best peer",
        ("CPU", "sp_matmul_rs", "sparse_dot_topn", "similaripy", "scikit-learn"),
        with_mean("cpu-best-peer", CPU_SEARCHES),
    ),
    Table(
        "joins",
        "",
        ("GPU",),
        {
            f"{workload}, cosine {least}": [f"join/{workload}/{least}"]
            for workload, least in BUDGETS_MS
        },
    ),
    Table(
        "gpu-operations",
        "peer",
        ("GPU", "cupy-cuda13x", "torch"),
        {
            "one query on gcide, against RAFT": ["one-query/cosine"],
            "all distances of 4,096 rows of gcide, against RAFT": ["distances/gcide/cosine"],
            "`gemv` with 0.1% of a sparse vector set, against SpMV": ["gemv/graph/0.1%"],
            "breadth-first search, against masked SpMV": ["bfs/graph"],
            "a product masked to 0.1% of its cells, against SpMM": ["masked/0.1%"],
        },
    ),
    Table(
        "cpu-operations",
        "peer",
        ("CPU", "scipy", "sp_matmul_rs"),
        {
            "all pairs of firms-300k at cosine 0.8, against sp_matmul_rs": ["cpu-join/firms-300k"],
            "the same of companies": ["cpu-join/companies"],
            "reading 100 MB of Matrix Market, against SciPy": ["read/mtx"],
        },
    ),
]


def figures_of(report: Report) -> Figures:
    """Those that the page shows, and that the run has measured beside their peers."""
    tables = {name: table for table in TABLES for names in table.lines.values() for name in names}
    machine = report["machine"]
    figures = {}
    for row in report["rows"]:
        name = f"{row['group']}/{row['case']}"
        if name in tables and row["ours"] and row["against"]:
            hardware, *packages = tables[name].setup
            versions = [f"{each} {machine[each]}" for each in packages if each in machine]
            setup = "; ".join([machine[hardware], *versions])
            figures[name] = Figure(ours=row["ours"], against=row["against"], machine=setup)
    return figures


def cells(table: Table, figures: Figures) -> list[list[str]]:
    rows = [["", "sparring, ms", f"{table.peer}, ms", "times as fast"]]
    for label, names in table.lines.items():
        if known := [figures[name] for name in names if name in figures]:
            ours = geometric_mean(each["ours"] for each in known)
            against = geometric_mean(each["against"] for each in known)
            rows.append([label, *map(number, (ours, against, against / ours))])
    return rows if table.peer else [row[:2] for row in rows]


def caption(table: Table, figures: Figures) -> str:
    """Names the machine, or each machine with its rows."""
    machines: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for names in table.lines.values() for name in names):
        if name in figures:
            machines.setdefault(figures[name]["machine"], []).append(f"`{name}`")
    *rarer, usual = sorted(machines, key=lambda machine: len(machines[machine]))
    exceptions = [f" For {', '.join(machines[machine])}: {machine}." for machine in rarer]
    return f"*{usual}.{''.join(exceptions)}*"


def chart(figures: Figures) -> str:
    """A bar for the speed-up over RAFT of each main search."""
    bars = {label: figures[f"search/{case}"] for label, case in SEARCHES.items()}
    cards = ", ".join(sorted({bar["machine"].partition(",")[0] for bar in bars.values()}))
    title = escape(f"Exact 10-nearest-neighbor search: times faster than RAFT ({cards})")
    shapes = [f'<text x="8" y="18" font-weight="bold">{title}</text>']
    longest = max(bar["against"] / bar["ours"] for bar in bars.values())
    for position, (label, bar) in enumerate(bars.items()):
        ratio = bar["against"] / bar["ours"]
        top, length = 32 + position * LINE, max(round(LONGEST_BAR * ratio / longest), 1)
        note = f"{number(ratio)}× ({number(bar['ours'])} ms, {number(bar['against'])} ms)"
        baseline = f'y="{top + 13}"'
        size = f'width="{length}" height="16"'
        shapes += [
            f'<text x="{LABEL_WIDTH - 8}" {baseline} text-anchor="end">{label}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" {size} fill="{COLORS[label.split()[-1]]}"/>',
            f'<text x="{LABEL_WIDTH + length + 6}" {baseline}>{note}</text>',
        ]
    frame = f'width="{WIDTH}" height="{36 + len(bars) * LINE}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {style}>'
    return "\n".join([opening, *shapes, "</svg>\n"])


def main() -> None:
    measured: Figures = {}
    for path in sys.argv[1:] or sys.exit(__doc__):
        report: Report = json.loads(Path(path).read_text())
        if report.get("shrink") != 1:
            sys.exit(f"{path} holds the results of a trial with --shrink, or of a comparison")
        measured |= figures_of(report)
    figures: Figures = json.loads(FIGURES.read_text()) | measured

    page = (DOCS / "performance.md").read_text("utf-8")
    for table in TABLES:
        page = with_table(page, table.name, cells(table, figures), caption(table, figures))
    lines = [f" {json.dumps(name)}: {json.dumps(figures[name])}" for name in sorted(figures)]
    replace_text(FIGURES, "{\n" + ",\n".join(lines) + "\n}\n")
    replace_text(DOCS / "performance.md", page)
    replace_text(DOCS / "speedup.svg", chart(figures))
    print(f"replaced {len(measured)} of {len(figures)} figures:", *measured)


if __name__ == "__main__":
    main()

"""Turns the JSON of a run into the README's chart and the performance page's tables.

usage: python3 -m bench.publish RESULTS.json [DOCS_DIR]
Writes speedup.svg, and replaces what stands between the two markers in performance.md.
"""

import json
import sys
from html import escape
from itertools import groupby
from pathlib import Path

from bench.harness.report import COLUMNS, Report, cells, number, replace_text
from bench.harness.rows import Outcome

BEGIN, END = "<!-- results: written by bench.publish -->", "<!-- end of results -->"

WIDTH, LABEL_WIDTH, LONGEST_BAR, LINE = 640, 150, 300, 22
COLORS = {"cosine": "#2f81f7", "manhattan": "#db6d28"}
INK = "#768390"
"""A gray that reads on light pages and on dark ones."""


def chart(report: Report) -> str:
    """A bar for the speed-up over RAFT of each main search."""
    bars = [
        (row, row["ratio"])
        for row in report["rows"]
        if row["group"] == "search" and "/" in row["case"] and row["ratio"] is not None
    ]
    if not bars:
        sys.exit("the results hold no search that was timed beside RAFT")
    card = report["machine"].get("GPU", "GPU").partition(",")[0]
    title = escape(f"Exact 10-nearest-neighbor search: times faster than RAFT ({card})")
    shapes = [f'<text x="8" y="18" font-weight="bold">{title}</text>']
    longest = max(ratio for _, ratio in bars)
    for position, (row, ratio) in enumerate(bars):
        workload, metric = row["case"].split("/")
        top, length = 32 + position * LINE, max(round(LONGEST_BAR * ratio / longest), 1)
        note = f"{number(ratio)}× ({number(row['ours'])} ms, {number(row['against'])} ms)"
        baseline = f'y="{top + 13}"'
        size = f'width="{length}" height="16"'
        shapes += [
            f'<text x="{LABEL_WIDTH - 8}" {baseline} text-anchor="end">{workload}, {metric}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" {size} fill="{COLORS[metric]}"/>',
            f'<text x="{LABEL_WIDTH + length + 6}" {baseline}>{note}</text>',
        ]
    frame = f'width="{WIDTH}" height="{36 + len(bars) * LINE}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {style}>'
    return "\n".join([opening, *shapes, "</svg>\n"])


def markdown_table(header: list[str], rows: list[list[str]]) -> list[str]:
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return ["", *(f"| {' | '.join(row)} |" for row in (header, rule, *rows))]


def group_table(rows: list[Outcome]) -> list[str]:
    """Leaves out the columns that no row fills."""
    header = ["case", *COLUMNS, ""]
    body = [[row["case"], *cells(row), row["verdict"].lower()] for row in rows]
    filled = [at for at in range(len(header)) if any(row[at] not in ("", "-") for row in body)]
    header, *body = ([row[at] for at in filled] for row in (header, *body))
    return markdown_table(header, body)


def work_table(report: Report) -> list[str]:
    rates = report["measurements"].get("card-rates")
    if not rates:
        return []
    rows = [
        [name.removeprefix("work-"), number(work["products"] / 1e6), number(work["bytes"] / 1e6)]
        for name, work in report["measurements"].items()
        if name.startswith("work-")
    ]
    return [
        "\n### What the floors are made of\n",
        f"The card copied {number(rates['bytes_per_ms'] / 1e9)} TB/s, counting reads and writes,",
        f"and did {number(rates['products_per_ms'] / 1e9)} trillion f32 multiply-adds a second.",
        *markdown_table(["work", "products, millions", "MB"], rows),
    ]


def tables(report: Report) -> str:
    lines = [f"- {name}: {value}" for name, value in report["machine"].items()]
    for (group, title), rows in groupby(report["rows"], lambda row: (row["group"], row["title"])):
        lines += [f"\n### `{group}`: {title}", *group_table(list(rows))]
    return "\n".join(lines + work_table(report))


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    report: Report = json.loads(Path(sys.argv[1]).read_text())
    if report["shrink"] != 1:
        sys.exit("these are the results of a trial with --shrink")
    docs = Path(sys.argv[2] if sys.argv[2:] else "docs")
    page = docs / "performance.md"
    before, begin, rest = page.read_text("utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not (begin and end):
        sys.exit(f"{page} needs the lines {BEGIN} and {END}")
    replace_text(docs / "speedup.svg", chart(report))
    replace_text(page, f"{before}{BEGIN}\n\n{tables(report)}\n\n{END}{after}")


if __name__ == "__main__":
    main()

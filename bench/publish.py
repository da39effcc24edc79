"""Turns the JSON of a run into the README's chart and the performance page's tables.

usage: python3 -m bench.publish RESULTS.json [DOCS_DIR]
Replaces each table of performance.md of which the run has every row, and keeps the others. Each
table names its machine. With the `search` table, it also writes speedup.svg.
"""

import json
import sys
from html import escape
from pathlib import Path

from bench.harness.page import Page
from bench.harness.report import COLUMNS, Report, cells, number, replace_text
from bench.harness.rows import Group, Outcome
from bench.targets import GROUPS

FLOOR_GROUPS = {"build", "search-floor", "floor"}
FLOORS_HEADING = "What the floors are made of"
VERSIONS_HEADING = "Versions of the peers"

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


def machine_of(report: Report) -> str:
    return "; ".join(
        report["machine"][part] for part in ("GPU", "CPU") if part in report["machine"]
    )


def section(report: Report, heading: str, lines: list[str]) -> str:
    return "\n".join([f"### {heading}", "", f"*{machine_of(report)}*", *lines])


def work_table(report: Report) -> list[str]:
    rates = report["measurements"]["card-rates"]
    rows = [
        [name.removeprefix("work-"), number(work["products"] / 1e6), number(work["bytes"] / 1e6)]
        for name, work in report["measurements"].items()
        if name.startswith("work-")
    ]
    return [
        "",
        f"The card copied {number(rates['bytes_per_ms'] / 1e9)} TB/s, counting reads and writes,",
        f"and did {number(rates['products_per_ms'] / 1e9)} trillion f32 multiply-adds a second.",
        *markdown_table(["work", "products, millions", "MB"], rows),
    ]


def whole_table(report: Report, group: Group) -> list[Outcome]:
    """The group's rows in order, or none if the run left one out or timed none of their peers."""
    found = {row["case"]: row for row in report["rows"] if row["group"] == group.name}
    rows = [found[row.case] for row in group.rows if row.case in found]
    has_peers = not group.rows[0].against or any(row["against"] is not None for row in rows)
    return rows if len(rows) == len(group.rows) and has_peers else []


def versions(report: Report, old: str, sections: list[str]) -> str:
    """A line for each machine that a section still names."""
    lines = dict(line[2:].split(": ", 1) for line in old.splitlines() if line.startswith("- "))
    packages = {
        name: text for name, text in report["machine"].items() if name not in ("GPU", "CPU")
    }
    lines[machine_of(report)] = ", ".join(map(" ".join, packages.items()))
    named = [name for name in lines if any(f"*{name}*" in text for text in sections)]
    return "\n".join(
        [f"### {VERSIONS_HEADING}", "", *(f"- {name}: {lines[name]}" for name in named)]
    )


def merge(report: Report, page: Page) -> list[str]:
    """Puts the run's whole tables into the page, and gives their names."""
    new = {
        group.name: section(report, f"`{group.name}`: {group.title}", group_table(rows))
        for group in GROUPS
        if (rows := whole_table(report, group))
    }
    if FLOOR_GROUPS <= new.keys():
        new[FLOORS_HEADING] = section(report, FLOORS_HEADING, work_table(report))
    merged = page.sections | new
    order = [*(group.name for group in GROUPS), FLOORS_HEADING]
    page.sections = {name: merged[name] for name in order if name in merged}
    old_versions = merged.get(VERSIONS_HEADING, "")
    page.sections[VERSIONS_HEADING] = versions(report, old_versions, list(page.sections.values()))
    return list(new)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    report: Report = json.loads(Path(sys.argv[1]).read_text())
    if report["shrink"] != 1:
        sys.exit("these are the results of a trial with --shrink")
    docs = Path(sys.argv[2] if sys.argv[2:] else "docs")
    page = Page.read(docs / "performance.md")
    replaced = merge(report, page)
    if "search" in replaced:
        replace_text(docs / "speedup.svg", chart(report))
    page.save()
    print("replaced:", ", ".join(replaced) or "nothing")
    if partial := {row["group"] for row in report["rows"]} - set(replaced):
        print("kept, since the run lacks some rows or all peers:", ", ".join(sorted(partial)))


if __name__ == "__main__":
    main()

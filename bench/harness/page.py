"""The results in docs/performance.md, read so that a run can replace some and keep the rest."""

import re
from dataclasses import dataclass
from pathlib import Path

from bench.harness.report import Report, number, replace_text

BEGIN, END = "<!-- results: written by bench.publish -->", "<!-- end of results -->"
LEAST_SPEED = 0.9
"""A row must keep this share of its published speed."""


@dataclass
class Page:
    path: Path
    before: str
    sections: dict[str, str]
    """The text of each section, by its group's name or else by its heading."""
    after: str

    @classmethod
    def read(cls, path: Path) -> "Page":
        before, begin, rest = path.read_text("utf-8").partition(BEGIN)
        results, end, after = rest.partition(END)
        if not (begin and end):
            raise ValueError(f"{path} needs the lines {BEGIN} and {END}")
        sections = {}
        for text in results.split("\n### ")[1:]:
            heading = text.partition("\n")[0]
            sections[heading.partition(":")[0].strip("`")] = f"### {text.strip()}"
        return cls(path, before, sections, after)

    def save(self) -> None:
        results = "\n\n".join([BEGIN, *self.sections.values(), END])
        replace_text(self.path, f"{self.before}{results}{self.after}")

    def our_figure(self, group: str, case: str) -> float | None:
        row = rf"^\| {re.escape(case)} \| ([\d.e+-]*\d) \|"
        found = re.search(row, self.sections.get(group, ""), re.MULTILINE)
        return float(found[1]) if found else None


def compare_with_published(report: Report, page: Page) -> str:
    """Holds each of our times against the page's, and names the rows that have become slower."""
    speeds = {}
    for row in report["rows"]:
        published = page.our_figure(row["group"], row["case"])
        # The worst row may be another one than it was.
        if published and row["ours"] and row["title"].endswith("(ms)") and row["case"] != "worst":
            speeds[f"{row['group']}/{row['case']}"] = published / row["ours"]
    slower = {name: speed for name, speed in speeds.items() if speed < LEAST_SPEED}
    summary = (
        f"{len(speeds) - len(slower)} of {len(speeds)} published rows keep {LEAST_SPEED} of their"
        " speed, which means something only on the machine that the page names"
    )
    return "\n".join([summary, *(f" {name}: {number(x)}" for name, x in slower.items())])

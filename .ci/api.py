"""Compares a crate's public API with a release's, and allows only the breaks that CHANGELOG.md lists.

usage: api.py CHECKER REVISION [ARGUMENT...]

A break is listed if the changelog's newest section names its item in backticks, such as
`Weights::frequencies`, under the heading "Changes to the Rust API".
"""

import re
import subprocess
import sys
from pathlib import Path


def listed_items() -> list[set[str]]:
    """The words of each item's path."""
    newest = Path("CHANGELOG.md").read_text().split("\n## ")[1]
    section = newest.partition("\n### Changes to the Rust API\n")[2].partition("\n### ")[0]
    return [set(path.split("::")) for path in re.findall(r"`(\w+(?:::\w+)+)`", section)]


def breaks_in(report: str) -> list[str]:
    """The line on each broken item, without its place in the source."""
    lists = re.findall(r"^Failed in:\n((?:  .*\n)+)", report, re.MULTILINE)
    return [re.sub(r"\S*\.rs:\d+", "", line).strip() for line in "".join(lists).splitlines()]


def main(checker: str, revision: str, *arguments: str) -> str | None:
    # Whatever the version numbers say, the checker is to report every break.
    command = [checker, "semver-checks", "--baseline-rev", revision, "--release-type", "minor"]
    run = subprocess.run([*command, *arguments], stdout=subprocess.PIPE, text=True, check=False)
    print(run.stdout)
    breaks = breaks_in(run.stdout)
    if run.returncode and not breaks:
        return "the check itself failed"
    items = listed_items()
    unlisted = [
        line for line in breaks if not any(item <= set(re.findall(r"\w+", line)) for item in items)
    ]
    return "\n".join(["CHANGELOG.md does not list these breaks:", *unlisted]) if unlisted else None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""Times sparring beside its peers, checks its answers against float64, and prints each target.

Exits with 1 if one of sparring's jobs fails or gives a wrong answer.
"""

import argparse
import json
import math
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from bench.harness.page import Page, compare_with_published
from bench.harness.report import Report, describe_machine, replace_text, table
from bench.harness.rows import Group, Row, evaluate
from bench.harness.runner import Runner, Settings
from bench.harness.store import Store
from bench.targets import GROUPS

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser("python3 -m bench", description=__doc__)
    add = parser.add_argument
    add(
        "filters",
        nargs="*",
        type=re.compile,
        metavar="REGEX",
        help="run the rows that match, in this order",
    )
    add("--list", action="store_true", help="print the names of the rows and stop")
    add("--no-peers", action="store_true", help="time and check only sparring")
    add("--device", choices=("cuda", "cpu"), default="cuda", help="cpu skips the GPU peers")
    add("--shrink", type=int, default=1, metavar="N", help="a trial on inputs N times smaller")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="for one job (default 120)")
    add("--budget", type=float, default=math.inf, metavar="SECONDS", help="start no row after this")
    add("--json", type=path, metavar="FILE", help="default: results.json in the work folder")
    add("--work", type=path, default=TARGET / "bench", metavar="DIR", help="default: target/bench")
    add("--data", type=path, metavar="DIR", help="holds what bench.inputs.corpora wrote")
    add("--programs", type=path, metavar="DIR", help="holds sparring-bench and sparring, built")
    add("--raft", type=path, metavar="DIR", help="holds what bench/peers/build-raft wrote")
    arguments = parser.parse_args()
    if arguments.shrink < 1:
        parser.error("--shrink must be at least 1")
    return arguments


def select(filters: list[re.Pattern[str]]) -> dict[str, tuple[Group, Row]]:
    rows = {f"{group.name}/{row.case}": (group, row) for group in GROUPS for row in group.rows}
    for pattern in filters:
        if not any(map(pattern.search, rows)):
            sys.exit(f"no row matches {pattern.pattern!r}; --list names them all")
    return {
        name: rows[name] for pattern in filters for name in rows if pattern.search(name)
    } or rows


def build_programs() -> Path:
    packages = ["-p", "sparring-bench", "-p", "sparring-cli"]
    subprocess.run(["cargo", "build", "--release", *packages], cwd=ROOT, check=True)
    return TARGET / "release"


def make_runner(arguments: argparse.Namespace) -> Runner:
    store = Store(arguments.work / f"inputs-{arguments.shrink}", arguments.data, arguments.shrink)
    settings = Settings(
        device=arguments.device,
        programs=arguments.programs or build_programs(),
        raft=arguments.raft or arguments.work / "raft",
        jobs=arguments.work / "jobs",
        peers=not arguments.no_peers,
        timeout=arguments.timeout,
    )
    return Runner(store, settings)


def build_raft(folder: Path) -> None:
    """If this fails, so do RAFT's measurements, and the rest go on."""
    if not (folder / "libraft_peer.so").exists():
        print(f"building RAFT into {folder}, which takes some minutes", flush=True)
        subprocess.run([ROOT / "bench/peers/build-raft", folder], check=False)


def main() -> int:
    arguments = parse_arguments()
    rows = select(arguments.filters)
    if arguments.list:
        print("\n".join(rows))
        return 0

    output = arguments.json or arguments.work / "results.json"
    output.parent.mkdir(parents=True, exist_ok=True)
    measurements = [each for _, row in rows.values() for each in row.measurements()]
    with closing(make_runner(arguments)) as runner:
        if any(each.name.startswith("raft") and not runner.skips(each) for each in measurements):
            build_raft(runner.settings.raft)
        report = Report(
            command=shlex.join(["python3", "-m", "bench", *sys.argv[1:]]),
            shrink=arguments.shrink,
            machine=describe_machine(arguments.device),
            rows=[],
            measurements=runner.figures,
            errors=runner.errors,
        )
        start = time.perf_counter()
        runner.prepare(measurements)
        print(f"[{time.perf_counter() - start:4.1f} s] inputs and references", flush=True)
        for group, row in rows.values():
            is_late = time.perf_counter() - start > arguments.budget
            if is_late and any(map(runner.is_pending, row.measurements())):
                continue
            report["rows"].append(evaluate(runner, group, row))
            replace_text(output, json.dumps(report, indent=1) + "\n")
    print(f"\n{table(report)}")
    if arguments.shrink == 1:
        print(compare_with_published(report, Page.read(ROOT / "docs/performance.md")))
    done = f"{len(report['rows'])} of {len(rows)} rows in {time.perf_counter() - start:.0f} s"
    print(f"{done}; results are in {output}")
    return int(any(row["verdict"] == "FAILED" for row in report["rows"]))


if __name__ == "__main__":
    sys.exit(main())

"""Times sparring beside its peers, checks its answers against float64, and prints each target.

Exits with 1 if one of sparring's jobs fails or gives a wrong answer, or if a row is slower
than in the build of `--baseline`.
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
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from bench.harness.comparison import LEAST_RATIO, Comparison, compare, comparison_table, warm_up
from bench.harness.report import Report, describe_machine, replace_text, table
from bench.harness.rows import Group, Row, evaluate
from bench.harness.runner import ROOT, Measurement, Runner, Settings
from bench.harness.store import Store
from bench.targets import groups

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()

Rows = dict[str, tuple[Group, Row]]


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
    add("--real", type=path, metavar="DIR", help="holds companies.txt.gz, for more rows")
    add("--programs", type=path, metavar="DIR", help="holds sparring-bench and sparring, built")
    add("--raft", type=path, metavar="DIR", help="holds what bench/peers/build-raft wrote")
    add("--baseline", type=path, metavar="DIR", help="compare with these programs, not with peers")
    add("--warm-up", action="store_true", help="first compile kernels, for several jobs at once")
    arguments = parser.parse_args()
    for folder in (arguments.real, arguments.baseline):
        if folder and not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    if arguments.shrink < 1:
        parser.error("--shrink must be at least 1")
    return arguments


def select(filters: list[re.Pattern[str]], real: Path | None) -> Rows:
    rows = {
        f"{group.name}/{row.case}": (group, row) for group in groups(real) for row in group.rows
    }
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
    inputs = arguments.work / f"inputs-{arguments.shrink}"
    store = Store(inputs, arguments.data, arguments.real, arguments.shrink)
    settings = Settings(
        device=arguments.device,
        programs=arguments.programs or build_programs(),
        raft=arguments.raft or arguments.work / "raft",
        jobs=arguments.work / "jobs",
        peers=not (arguments.no_peers or arguments.baseline),
        timeout=arguments.timeout,
    )
    return Runner(store, settings)


def build_raft(folder: Path) -> None:
    """If this fails, so do RAFT's measurements, and the rest go on."""
    if not (folder / "libraft_peer.so").exists():
        print(f"building RAFT into {folder}, which takes some minutes", flush=True)
        subprocess.run([ROOT / "bench/peers/build-raft", folder], check=False)


def in_time(
    rows: Rows, runners: list[Runner], arguments: argparse.Namespace
) -> Iterator[tuple[str, Group, Row]]:
    """Prepares the rows, and gives them until the budget is spent."""
    start = time.perf_counter()
    measurements = [each for _, row in rows.values() for each in row.measurements()]
    runners[0].prepare(measurements)
    if arguments.warm_up:
        warm_up(runners, measurements)
    print(f"[{time.perf_counter() - start:4.1f} s] inputs and references", flush=True)
    for name, (group, row) in rows.items():
        is_late = time.perf_counter() - start > arguments.budget
        if not (is_late and any(map(runners[0].is_pending, row.measurements()))):
            yield name, group, row


def beside_peers(rows: Rows, runner: Runner, arguments: argparse.Namespace, output: Path) -> bool:
    """Says whether all went well."""
    measurements = [each for _, row in rows.values() for each in row.measurements()]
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
    for _, group, row in in_time(rows, [runner], arguments):
        report["rows"].append(evaluate(runner, group, row))
        replace_text(output, json.dumps(report, indent=1) + "\n")
    print(f"\n{table(report)}\n{len(report['rows'])} of {len(rows)} rows were run")
    return all(row["verdict"] != "FAILED" for row in report["rows"])


def beside_baseline(
    rows: Rows, runner: Runner, arguments: argparse.Namespace, output: Path
) -> bool:
    """Says whether all went well."""
    package = arguments.baseline / "python"
    settings = replace(
        runner.settings,
        programs=arguments.baseline,
        python_package=package,
        jobs=arguments.work / "baseline-jobs",
        checks=False,
        label="baseline ",
    )

    def is_comparable(each: Measurement) -> bool:
        needs_package = each.worker == "sparring in Python"
        return not each.is_peer and (not needs_package or (package / "sparring").is_dir())

    rows = {
        name: (group, replace(row, against=None))
        for name, (group, row) in rows.items()
        if all(map(is_comparable, row.ours.measurements))
    }
    results: dict[str, Comparison] = {}
    with closing(Runner(runner.store, settings)) as baseline:
        for name, _, row in in_time(rows, [runner, baseline], arguments):
            results[name] = compare(row.ours, runner, baseline)
            replace_text(output, json.dumps(results, indent=1) + "\n")
    print(f"\n{comparison_table(results)}\n{len(results)} of {len(rows)} rows were run")
    for each in (runner, baseline):
        for name, error in each.errors.items():
            print(f"FAILED {each.settings.label}{name}: {error}"[:160])
    is_slower = any((row["ratio"] or 1) < LEAST_RATIO for row in results.values())
    return not (is_slower or runner.errors or baseline.errors)


def main() -> int:
    arguments = parse_arguments()
    rows = select(arguments.filters, arguments.real)
    if arguments.list:
        print("\n".join(rows))
        return 0

    output = arguments.json or arguments.work / "results.json"
    output.parent.mkdir(parents=True, exist_ok=True)
    with closing(make_runner(arguments)) as runner:
        start = time.perf_counter()
        run = beside_baseline if arguments.baseline else beside_peers
        went_well = run(rows, runner, arguments, output)
    print(f"it took {time.perf_counter() - start:.0f} s; results are in {output}")
    return int(not went_well)


if __name__ == "__main__":
    sys.exit(main())

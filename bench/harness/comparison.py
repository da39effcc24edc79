"""Times two builds of sparring in turns, on one machine."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import product
from typing import TypedDict

from bench.harness.report import number
from bench.harness.rows import Quantity
from bench.harness.runner import Measurement, Runner

LEAST_RATIO = 0.9
"""A row is slower if the baseline's figure is less than this share of ours."""
MOST_TURNS = 3
WARM_UP_WORKERS = 6
"""For each build. Compiling takes about a core, and the largest jobs about 5 GB of the card."""


class Comparison(TypedDict):
    baseline: float | None
    ours: float | None
    ratio: float | None


def compare(quantity: Quantity, ours: Runner, baseline: Runner) -> Comparison:
    """The lowest figure of each build. A row that seems slower gets more turns, against noise."""
    old: list[float] = []
    new: list[float] = []
    for turn in range(MOST_TURNS):
        for runner, values in ((baseline, old), (ours, new)):
            if turn:
                runner.forget(quantity.measurements)
            if (value := quantity.value(runner)) is not None:
                values.append(value)
        if not (old and new) or min(old) >= LEAST_RATIO * min(new):
            break
    before, now = min(old, default=None), min(new, default=None)
    ratio = before / now if before is not None and now else None
    return Comparison(baseline=before, ours=now, ratio=ratio)


def warm_up(runners: Iterable[Runner], measurements: Iterable[Measurement]) -> None:
    """Runs the device's jobs several at once and untimed, so that their kernels compile together."""
    jobs = list({each.name: each for each in measurements if each.worker == "sparring"}.values())

    def run(runner: Runner, share: int) -> None:
        settings = replace(runner.settings, checks=False, label=f"{runner.settings.label}warm-up ")
        with closing(Runner(runner.store, settings)) as own:
            for job in jobs[share::WARM_UP_WORKERS]:
                own.measure(job)

    shares = list(product(runners, range(WARM_UP_WORKERS)))
    with ThreadPoolExecutor(len(shares)) as pool:
        list(pool.map(lambda share: run(*share), shares))


def comparison_table(rows: Mapping[str, Comparison]) -> str:
    """A ratio above 1 is a gain."""
    lines = [f"{'':40} {'baseline':>8} {'ours':>8} {'ratio':>6}"]
    for name, row in rows.items():
        old, new, ratio = map(number, (row["baseline"], row["ours"], row["ratio"]))
        lines.append(f"{name:40} {old:>8} {new:>8} {ratio:>6}")
    ratios = {name: row["ratio"] for name, row in rows.items() if row["ratio"] is not None}
    ranked = sorted(ratios, key=ratios.__getitem__)
    slower = [name for name in ranked if ratios[name] < LEAST_RATIO]
    lines.append(
        f"of {len(rows)} rows, {len(slower)} are under {LEAST_RATIO}"
        f" and {len(rows) - len(ratios)} have no ratio; the worst:"
    )
    lines += [f" {name}: {number(ratios[name])}" for name in slower or ranked[:1]]
    return "\n".join(lines)

"""The rows of linking records."""

from pathlib import Path
from statistics import mean

from bench.harness.rows import Group, Quantity, Row, combined, constant, figure
from bench.harness.store import Input
from bench.inputs import records
from bench.suites.links import link

TWO_TABLES = {"abt-buy": (96, 84), "amazon-google": (74, 55), "dblp-acm": (98.5, 96)}
ONE_TABLE = {"febrl3": (99, 99), "chicago-childcare": (94, 88)}
"""The least F1 of the whole tables and of the thinned ones, in percent."""
SEEDS = 5


def percent(name: str, variant: str, kind: str) -> Quantity:
    """The mean over the seeds."""
    recipe = records.two_tables if name in TWO_TABLES else records.one_table
    seeds = range(1 if variant == "whole" else SEEDS)
    parts = [figure(link(Input(recipe, name, variant, seed)), kind) for seed in seeds]
    return combined(lambda values: 100 * mean(values), parts)


def groups(real: Path | None) -> list[Group]:
    times = [
        Row(
            "one-core/people-100k",
            figure(link(Input(records.people, 50_000), True, True)),
            constant(5000),
            1,
        ),
        Row(
            "people-2m",
            figure(link(Input(records.people, 1_000_000), False, True)),
            constant(10_000),
            1,
        ),
    ]
    timed = Group("link", "`sparring link` of two tables, against a budget (ms)", times)
    if not (real and (real / records.FOLDER).exists()):
        return [timed]
    # A group's ratio is `against / ours`, so the score stands second.
    scores = [
        Row(f"{name}/{variant}", constant(least), percent(name, variant, "f1"), 1)
        for name, targets in (TWO_TABLES | ONE_TABLE).items()
        for variant, least in zip(("whole", "thinned"), targets, strict=True)
    ]
    apart = [Row(name, percent(name, "apart", "share"), constant(5), 1) for name in TWO_TABLES]
    return [
        timed,
        Group(
            "link-f1", "the least F1 that is wanted, against that of `sparring link` (%)", scores
        ),
        Group(
            "link-apart",
            "the rows that are linked when no partner is left, against a budget (%)",
            apart,
            at_most=True,
        ),
    ]

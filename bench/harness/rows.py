"""A row of the table: one of our figures, what it is held against, and the ratio to reach."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Literal, TypedDict

from bench.harness.runner import Measurement, Runner

Verdict = Literal["met", "MISSED", "FAILED", "no peer", ""]


@dataclass(frozen=True)
class Quantity:
    """A number that comes from measurements; `None` when one that it needs is missing."""

    measurements: tuple[Measurement, ...]
    value: Callable[[Runner], float | None]


def figure(measurement: Measurement, name: str = "ms") -> Quantity:
    return Quantity((measurement,), lambda runner: runner.measure(measurement).get(name))


def constant(number: float) -> Quantity:
    return Quantity((), lambda _: number)


def combined(combine: Callable[[list[float]], float], parts: Sequence[Quantity]) -> Quantity:
    def value(runner: Runner) -> float | None:
        values = [part.value(runner) for part in parts]
        known = [each for each in values if each is not None]
        return combine(known) if len(known) == len(values) else None

    return Quantity(tuple(each for part in parts for each in part.measurements), value)


def fastest(*measurements: Measurement) -> Quantity:
    return combined(min, [figure(each) for each in measurements])


@dataclass(frozen=True)
class Row:
    case: str
    ours: Quantity
    against: Quantity | None = None
    target: float | None = None

    def measurements(self) -> tuple[Measurement, ...]:
        return self.ours.measurements + (self.against.measurements if self.against else ())


def mean_row(rows: Sequence[Row], target: float | None = None) -> Row:
    """The geometric mean of some rows of speed-ups."""
    ours = combined(geometric_mean, [row.ours for row in rows])
    against = combined(geometric_mean, [row.against for row in rows if row.against])
    return Row("geometric-mean", ours, against, target)


def worst_row(rows: Sequence[Row], target: float | None = None) -> Row:
    """The figures of whichever row has the least speed-up."""
    both = [quantity for row in rows if row.against for quantity in (row.ours, row.against)]

    def worst(values: list[float]) -> tuple[float, float]:
        return min(zip(values[::2], values[1::2], strict=True), key=lambda pair: pair[1] / pair[0])

    ours = combined(lambda values: worst(values)[0], both)
    against = combined(lambda values: worst(values)[1], both)
    return Row("worst", ours, against, target)


@dataclass(frozen=True)
class Group:
    """Rows of one kind.

    Their ratio is a speed-up, `against / ours`, and the target its least value. With `at_most`
    it is a cost, `ours / against`, and the target its greatest value.
    """

    name: str
    title: str
    rows: list[Row]
    at_most: bool = False


class Outcome(TypedDict):
    """A row as the JSON file holds it."""

    group: str
    title: str
    case: str
    ours: float | None
    against: float | None
    ratio: float | None
    target: float | None
    at_most: bool
    verdict: Verdict


def evaluate(runner: Runner, group: Group, row: Row) -> Outcome:
    ours = row.ours.value(runner)
    against = row.against.value(runner) if row.against else None
    ratio = None
    if ours is not None and against is not None:
        ratio = ours / against if group.at_most else against / ours

    verdict: Verdict
    if any(each.name in runner.errors and not each.is_peer for each in row.measurements()):
        verdict = "FAILED"
    elif row.target is None or ours is None:
        verdict = ""
    elif ratio is None:
        verdict = "no peer"
    else:
        met = ratio <= row.target if group.at_most else ratio >= row.target
        verdict = "met" if met else "MISSED"
    return Outcome(
        group=group.name,
        title=group.title,
        case=row.case,
        ours=ours,
        against=against,
        ratio=ratio,
        target=row.target,
        at_most=group.at_most,
        verdict=verdict,
    )

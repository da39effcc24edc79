"""A Python worker's end of the protocol in `bench.harness.worker`, and its stopwatch."""

import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

from bench.harness.worker import Figures

Work = Callable[[], object]
Result: TypeAlias = Any
"""What any library gives."""

MIN_RUNS = 3
MAX_RUNS = 51
BUDGET_MS = 100
"""Between those two counts, timed runs stop once they add up to this."""
SLOW_MS = 3000
"""What a first run pays for warming up is lost in a run this long, so it is not repeated."""


def median_ms(
    work: Work, synchronize: Work = lambda: None, to_beat: float = math.inf, compiles: bool = False
) -> float:
    """The median time after a warm-up. A long run that loses to `to_beat` is not repeated.

    If the work `compiles` kernels on first use, its first run never counts.
    """

    def once() -> float:
        synchronize()
        start = time.perf_counter()
        work()
        synchronize()
        return (time.perf_counter() - start) * 1e3

    warm_up = once()
    if warm_up > SLOW_MS and not compiles:
        return warm_up
    times = [once()]
    if times[0] > max(to_beat, BUDGET_MS):
        return times[0]
    while len(times) < MIN_RUNS or (sum(times) < BUDGET_MS and len(times) < MAX_RUNS):
        times.append(once())
    return statistics.median(times)


def timed(
    work: Work, synchronize: Work = lambda: None, compiles: bool = False
) -> tuple[float, Any]:
    """`median_ms`, and what the work gave."""
    results: list[object] = [None]
    ms = median_ms(lambda: results.__setitem__(0, work()), synchronize, compiles=compiles)
    return ms, results[0]


def serve(
    jobs: Iterable[Callable[..., Figures]], paths: list[str], has_answers: bool = False
) -> None:
    """Runs the job files at `paths`, or else those named on standard input.

    A file's `job` field names the function, and its other fields are the arguments. With
    `has_answers`, so is `answers`: the file's folder, where the job leaves what is to be checked.
    """
    by_name = {job.__name__: job for job in jobs}
    # Whatever a library prints must not be taken for a reply.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for path in paths or sys.stdin:
        try:
            file = Path(path.rstrip("\n"))
            fields = json.loads(file.read_text()) | (
                {"answers": file.parent} if has_answers else {}
            )
            reply = json.dumps(by_name[fields.pop("job")](**fields))
        except Exception as error:  # noqa: BLE001  The driver reports it.
            reply = json.dumps({"error": f"{type(error).__name__}: {error}"})
        print(reply, file=replies, flush=True)

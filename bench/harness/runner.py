"""Takes measurements, each once however many rows share it, and survives those that fail."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Literal

from bench.harness.store import Input, Store, write_folder
from bench.harness.worker import Figures, Worker

WorkerName = Literal[
    "sparring", "sparring on the CPU", "sparring in Python", "GPU peers", "CPU peers"
]
ROOT = Path(__file__).resolve().parents[2]
THREADS = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Measurement:
    """A way to get figures, such as `ms`. Two measurements of one name are the same."""

    name: str
    take: Callable[["Runner"], Figures]
    inputs: tuple[Input, ...] = ()
    worker: WorkerName | None = None
    is_peer: bool = False


def job(
    name: str,
    worker: WorkerName,
    fields: Mapping[str, object],
    check: Callable[[Store, Path], None] | None = None,
    references: tuple[Input, ...] = (),
    is_peer: bool = False,
) -> Measurement:
    """A measurement that a worker takes.

    Each `Input` among the fields reaches it as a folder. `check` is given the folder where it
    left its answers, and may read `references`. Only a peer's job may go unchecked.
    """

    def take(runner: Runner) -> Figures:
        figures = runner.submit(name, worker, fields)
        if check and runner.settings.checks:
            check(runner.store, runner.folder(name))
        return figures

    inputs = tuple(value for value in fields.values() if isinstance(value, Input))
    return Measurement(name, take, inputs + references, worker, is_peer or check is None)


@dataclass(frozen=True)
class Settings:
    device: str
    programs: Path
    raft: Path
    jobs: Path
    peers: bool
    timeout: float
    checks: bool = True
    label: str = ""
    """It stands before each name in the log."""
    python_package: Path | None = None
    """The folder that holds sparring's Python package, in place of the installed one."""


class Runner:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.figures: dict[str, Figures] = {}
        self.errors: dict[str, str] = {}
        self._workers: dict[WorkerName, Worker] = {
            "sparring": Worker(settings.programs / "sparring-bench", settings.device),
            "sparring on the CPU": Worker(settings.programs / "sparring-bench", "cpu"),
            "sparring in Python": Worker(
                sys.executable,
                "-m",
                "bench.peers.binding",
                settings.device,
                first_on_path=settings.python_package,
            ),
            "GPU peers": Worker(sys.executable, "-m", "bench.peers.gpu", settings.raft),
            "CPU peers": Worker(sys.executable, "-m", "bench.peers.cpu"),
        }

    def prepare(self, measurements: Iterable[Measurement]) -> None:
        """Builds the inputs in parallel, and waits, so that no timing shares the processor."""
        wanted = [each for each in measurements if not self.skips(each)]
        if any(each.worker == "GPU peers" for each in wanted):
            self._workers["GPU peers"].start()  # Its imports take seconds.
        inputs = {needed.name: needed for each in wanted for needed in each.inputs}
        builders = ProcessPoolExecutor(THREADS, get_context("spawn"))
        # Recipes with few arguments go first: the others are built from what they make.
        for needed in sorted(inputs.values(), key=lambda each: len(each.arguments)):
            if not (self.store.root / needed.name).exists():
                # A recipe that fails here fails again, with its error, in the row that needs it.
                builders.submit(self.store.folder, needed)
        builders.shutdown()

    def close(self) -> None:
        for worker in self._workers.values():
            worker.stop()

    def skips(self, measurement: Measurement) -> bool:
        if not measurement.is_peer:
            return False
        needs_gpu = measurement.worker in ("GPU peers", "sparring")
        return not self.settings.peers or (needs_gpu and self.settings.device == "cpu")

    def is_pending(self, measurement: Measurement) -> bool:
        name = measurement.name
        return not (name in self.figures or name in self.errors or self.skips(measurement))

    def measure(self, measurement: Measurement) -> Figures:
        """The figures, or none if the measurement is skipped or fails."""
        name = measurement.name
        if self.is_pending(measurement):
            start = time.perf_counter()
            try:
                self.figures[name] = measurement.take(self)
                outcome = " ".join(f"{key}={x:.4g}" for key, x in self.figures[name].items())
            except Exception as error:  # noqa: BLE001  Nothing may stop the other rows.
                outcome = self.errors[name] = f"{type(error).__name__}: {error}"
            seconds = time.perf_counter() - start
            print(f"[{seconds:4.1f} s] {self.settings.label}{name}: {outcome}", flush=True)
        return self.figures.get(name, {})

    def forget(self, measurements: Iterable[Measurement]) -> None:
        """Has them taken again when they are next needed."""
        for each in measurements:
            self.figures.pop(each.name, None)

    def folder(self, name: str) -> Path:
        """Where a measurement keeps its job file and its answers."""
        return self.settings.jobs / name

    def submit(self, name: str, worker: WorkerName, fields: Mapping[str, object]) -> Figures:
        text = json.dumps(fields, indent=2, default=lambda each: str(self.store.folder(each)))
        write_folder(self.folder(name), {"job.json": text.encode()})
        return self._workers[worker].run(self.folder(name) / "job.json", self.settings.timeout)

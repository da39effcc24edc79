"""The driver's end of a worker: a process that times jobs, and outlives them to keep its context.

A job is a JSON file. The worker reads its path on standard input, and replies with one line: a
JSON object of figures, or of one `error`.
"""

import json
import os
import select
import subprocess
from contextlib import suppress
from pathlib import Path

Figures = dict[str, float]


class JobFailed(Exception):
    """A worker reported an error, died or ran out of time."""


class Worker:
    def __init__(self, *command: str | Path, first_on_path: Path | None = None) -> None:
        """A Python worker looks for its imports in `first_on_path` before anywhere else."""
        self._environment = dict(os.environ)
        if first_on_path:
            path = f"{first_on_path}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"
            self._environment["PYTHONPATH"] = path
        self._command = command
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        if self._process is None:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                self._command, bufsize=0, stdin=pipe, stdout=pipe, env=self._environment
            )
        return self._process

    def stop(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()
            self._process = None

    def run(self, job: Path, seconds: float) -> Figures:
        """After a failure the next job gets a new process, since a GPU fault spoils a context."""
        try:
            return self._exchange(job, seconds)
        except (JobFailed, ValueError):
            self.stop()
            raise

    def _exchange(self, job: Path, seconds: float) -> Figures:
        process = self.start()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):  # A dead worker is reported below, with its status.
            process.stdin.write(bytes(job) + b"\n")
        if not select.select([process.stdout], [], [], seconds)[0]:
            raise JobFailed(f"no reply in {seconds:g} s")
        line = process.stdout.readline()
        if not line:
            raise JobFailed(f"the worker exited with status {process.wait()}")
        reply = json.loads(line)
        if "error" in reply:
            raise JobFailed(reply["error"])
        return dict(reply)

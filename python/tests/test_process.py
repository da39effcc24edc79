"""Threads, signals, forks, logs and the command."""

import logging
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sparring
from sparring import NeighborIndex
from support import assert_close, random_rows

X = random_rows(40, 20)
COMMAND = Path(sys.executable).with_name("sparring")

# Another thread sends the signal, which it could not if the search held the GIL. Even one block of
# this search would take minutes.
INTERRUPTED = """
import os, signal, threading, numpy as np, sparring
signal.signal(signal.SIGINT, signal.default_int_handler)
rows = np.random.default_rng(0).random((20_000, 200))
index = sparring.NeighborIndex(rows, "minkowski", p=0.5, device="cpu")
queries = sparring.Matrix(rows, "cpu")
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    index.search(queries, 10)
except KeyboardInterrupt:
    print("stopped", index.search(rows[7:8], 1)[1].item())
"""


def test_ctrl_c_stops_a_search_and_the_next_is_answered() -> None:
    run = subprocess.run(
        [sys.executable, "-c", INTERRUPTED], capture_output=True, check=False, timeout=300
    )
    assert (run.stdout, run.returncode) == (b"stopped 7\n", 0), run.stderr


def test_threads_search_while_others_add() -> None:
    index = NeighborIndex(X, "l1")

    def work(_: int) -> int:
        assert_close(index.search(X, 1)[1].ravel(), np.arange(40))
        return index.add(X).start

    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(work, range(8))) == list(range(40, 360, 40))


def test_a_forked_child_has_the_cpu_but_no_gpu(device: str) -> None:
    inherited = NeighborIndex(X, "l1", device=device)
    expected = inherited.search(X, 3)
    sparring.pairwise_distances(X, device="cpu")

    def in_child() -> None:
        assert_close(NeighborIndex(X, "l1", device="cpu").search(X, 3), expected)
        if device == "cpu":
            assert_close(inherited.search(X, 3), expected)
        else:
            with pytest.raises(OSError, match="forked"):
                inherited.search(X, 3)

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_logs_follow_the_loggers_level(caplog: pytest.LogCaptureFixture) -> None:
    NeighborIndex(X, device="cpu").search(X, 1)
    assert caplog.records == []
    with caplog.at_level(logging.DEBUG, "sparring"):
        NeighborIndex(X, device="cpu").search(X, 1)
    assert (caplog.records[-1].name, caplog.records[-1].levelname) == ("sparring", "DEBUG")


def test_progress_is_shown_only_on_request(capsys: pytest.CaptureFixture[str]) -> None:
    NeighborIndex(X, "l1").search(X, 1)
    assert capsys.readouterr().err == ""
    NeighborIndex(X, "l1").search(X, 1, progress=True)
    assert "40/40" in capsys.readouterr().err


def test_the_command_is_installed_and_opens_our_index(tmp_path: Path) -> None:
    NeighborIndex(np.eye(2), "l1").save(tmp_path / "a.sparring")
    sparring.write(tmp_path / "q.mtx", np.array([[0, 1]]))
    arguments = [COMMAND, "knn", "a.sparring", "--queries", "q.mtx", "-k"]
    found = subprocess.run([*arguments, "1"], cwd=tmp_path, capture_output=True, check=True)
    assert list(map(float, found.stdout.splitlines()[-1].split()[-2:])) == [1, 0]
    refused = subprocess.run([*arguments, "9"], cwd=tmp_path, capture_output=True, check=False)
    assert (refused.returncode, refused.stderr.splitlines()[-1][:6]) == (1, b"error:")


def test_a_child_that_is_forked_during_an_update_can_update() -> None:
    index = NeighborIndex(X, "l1", device="cpu")
    child = multiprocessing.get_context("fork").Process(target=index.add, args=(X,), daemon=True)
    with index._updating:
        child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "call",
    [
        "NearestNeighbors(n_jobs=1).fit(rows).kneighbors()",
        "RadiusNeighborsTransformer(n_jobs=1).fit_transform(rows)",
        "sparring.matmul_topn(rows, rows.T, 3, n_threads=1)",
    ],
)
def test_a_limit_of_one_thread_starts_no_pool_of_more(call: str) -> None:
    program = f"""
import pathlib, numpy as np, sparring
from sparring.sklearn import *
rows = np.random.default_rng(0).random((50, 9))
{call}
for task in pathlib.Path("/proc/self/task").iterdir():
    try:
        print((task / "comm").read_text())
    except OSError:
        pass
"""
    limits = os.environ | {"RAYON_NUM_THREADS": "3", "CUDA_VISIBLE_DEVICES": ""}
    names = subprocess.check_output([sys.executable, "-c", program], env=limits, text=True).split()
    assert {name for name in names if name.startswith("sparring")} <= {"sparring-0"}


def test_an_index_that_the_command_weighed_takes_counts(tmp_path: Path) -> None:
    sparring.write(tmp_path / "counts.npz", X)
    arguments = [COMMAND, "index", "counts.npz", "--weight", "bm25", "-o", "a.sparring"]
    subprocess.run(arguments, cwd=tmp_path, capture_output=True, check=True)
    opened = NeighborIndex.open(tmp_path / "a.sparring")
    assert_close(opened.search(X, 3), NeighborIndex(X, weight="bm25").search(X, 3))

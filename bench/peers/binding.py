"""Times sparring's Python package. On a GPU, the queries and the results are CuPy's.

usage: python3 -m bench.peers.binding DEVICE [JOB_FILE...]
"""

import sys
from pathlib import Path

import sparring

from bench.harness.store import read_csr
from bench.harness.worker import Figures
from bench.peers.serve import median_ms, serve


def search(corpus: str, queries: str, metric: str, k: int, answers: Path) -> Figures:
    device = sys.argv[1]
    index = sparring.NeighborIndex(read_csr(corpus), metric, device=device)
    rows = sparring.Matrix(read_csr(queries), device)
    if device != "cpu":
        import cupy  # Here, so that a run on the CPU does not need it.

        rows = sparring.Matrix(rows.to_cupy())
        ms = median_ms(lambda: index.search(rows, k), cupy.cuda.Device().synchronize)
    else:
        ms = median_ms(lambda: index.search(rows, k))
    for name, array in zip(("distances", "ids"), index.search(rows, k), strict=True):
        (array if device == "cpu" else array.get()).tofile(answers / f"{name}.{array.dtype}")
    return {"ms": ms}


if __name__ == "__main__":
    serve([search], sys.argv[2:], has_answers=True)

"""Times the CPU peers on every core.

usage: python3 -m bench.peers.cpu [JOB_FILE...]
"""

import sys
from pathlib import Path

import scipy.io
from sklearn.neighbors import NearestNeighbors

from bench.harness.runner import THREADS
from bench.harness.store import read_csr
from bench.harness.worker import Figures
from bench.peers.serve import median_ms, serve


def sparse_dot_topn(corpus: str, queries: str, k: int) -> Figures:
    """Its index is the transposed corpus. The rows are of unit length already."""
    from sparse_dot_topn import sp_matmul_topn  # Here, so that the other peers run without it.

    a, b = read_csr(queries), read_csr(corpus)
    return {
        "ms": median_ms(lambda: sp_matmul_topn(a, b.T.tocsr(), k, sort=True, n_threads=THREADS))
    }


def scikit_learn(corpus: str, queries: str, k: int) -> Figures:
    a, b = read_csr(queries), read_csr(corpus)
    search = NearestNeighbors(n_neighbors=k, metric="manhattan", algorithm="brute", n_jobs=THREADS)
    return {"ms": median_ms(lambda: search.fit(b).kneighbors(a))}


def mmread(folder: str) -> Figures:
    return {"ms": median_ms(lambda: scipy.io.mmread(Path(folder) / "matrix.mtx").tocsr())}


if __name__ == "__main__":
    serve([sparse_dot_topn, scikit_learn, mmread], sys.argv[1:])

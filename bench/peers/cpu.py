"""Times the CPU peers on every core.

usage: python3 -m bench.peers.cpu [JOB_FILE...]
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path

import scipy.io
import scipy.sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from bench.harness.runner import THREADS
from bench.harness.store import read_csr
from bench.harness.worker import Figures
from bench.peers.serve import median_ms, serve

PAIRS_CAP = 20


def unit_rows(folder: str) -> scipy.sparse.csr_matrix:
    """This makes a product a cosine. It is not timed."""
    return normalize(read_csr(folder))


def top_n(product: Callable[..., object], corpus: str, queries: str, k: int) -> Figures:
    """Transposing the corpus counts, as building an index does."""
    a, b = unit_rows(queries), unit_rows(corpus)
    return {"ms": median_ms(lambda: product(a, b.T.tocsr(), k, sort=True, n_threads=THREADS))}


def sparse_dot_topn(corpus: str, queries: str, k: int) -> Figures:
    from sparse_dot_topn import sp_matmul_topn  # Here, so that the other peers run without it.

    return top_n(sp_matmul_topn, corpus, queries, k)


def sp_matmul_rs(corpus: str, queries: str, k: int) -> Figures:
    from sp_matmul_rs import sp_matmul_topn  # Here, so that the other peers run without it.

    return top_n(sp_matmul_topn, corpus, queries, k)


def peer_pairs(corpus: str, least: float) -> Figures:
    """sp_matmul_rs with a threshold. It needs a cap, and gets a low one, which can only help it."""
    from sp_matmul_rs import sp_matmul_topn  # Here, so that the other peers run without it.

    a = unit_rows(corpus)
    options = {"threshold": least, "sort": True, "n_threads": THREADS}
    return {"ms": median_ms(lambda: sp_matmul_topn(a, a.T.tocsr(), PAIRS_CAP, **options))}


def peer_top_products(peer: str, corpus: str, transposed: bool, k: int) -> Figures:
    """The `sp_matmul_topn` of a package, on a square matrix and itself or its transpose."""
    product, a = importlib.import_module(peer).sp_matmul_topn, read_csr(corpus)
    b = a.T.tocsr() if transposed else a
    return {"ms": median_ms(lambda: product(a, b, k, sort=True, n_threads=THREADS))}


def similaripy(corpus: str, queries: str, k: int) -> Figures:
    from similaripy import dot_product  # Here, so that the other peers run without it.

    a, b = unit_rows(queries), unit_rows(corpus)
    return {"ms": median_ms(lambda: dot_product(a, b.T, k=k, verbose=False, num_threads=THREADS))}


def scikit_learn(corpus: str, queries: str, k: int, metric: str, dense: bool) -> Figures:
    """On dense input, which is free to make, its matrix product brings its own threads."""
    a, b = (read_csr(each).toarray() if dense else read_csr(each) for each in (queries, corpus))
    jobs = None if dense else THREADS
    search = NearestNeighbors(n_neighbors=k, metric=metric, algorithm="brute", n_jobs=jobs)
    return {"ms": median_ms(lambda: search.fit(b).kneighbors(a))}


def mmread(folder: str) -> Figures:
    return {"ms": median_ms(lambda: scipy.io.mmread(Path(folder) / "matrix.mtx").tocsr())}


def string_grouper(folder: str) -> Figures:
    """With its defaults, which keep only 20 matches of each name. Reading the file is free."""
    import pandas  # Here, so that the other peers run without them.
    from string_grouper import match_strings

    names = pandas.read_csv(Path(folder) / "companies.csv", keep_default_na=False)["name"]
    return {"ms": median_ms(lambda: match_strings(names))}


if __name__ == "__main__":
    peers = (sparse_dot_topn, sp_matmul_rs, peer_pairs, similaripy, scikit_learn)
    serve((*peers, peer_top_products, mmread, string_grouper), sys.argv[1:])

"""Times sparring's Python package. On a GPU, the queries and the results are CuPy's.

usage: python3 -m bench.peers.binding DEVICE [JOB_FILE...]
"""

import re
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import sparring
from sklearn.feature_extraction.text import TfidfVectorizer

from bench.harness.store import Array, read_csr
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
    write_lists(
        [each if device == "cpu" else each.get() for each in index.search(rows, k)], answers
    )
    return {"ms": ms}


def sharded(corpus: str, queries: str, metric: str, k: int, workers: int, answers: Path) -> Figures:
    """A search on the CPUs of so many Dask workers of one thread. The shards are built before."""
    import dask.array  # Here, so that the other job runs without Dask.
    from distributed import Client
    from sparring.dask import NeighborIndex

    with Client(n_workers=workers, threads_per_worker=1, dashboard_address=None) as client:
        rows, wanted = (
            client.persist(dask.array.from_array(read_csr(each), (1000, -1), asarray=False))
            for each in (corpus, queries)
        )
        index = NeighborIndex(rows, metric, device="cpu")
        found: list[Array] = []

        def work() -> None:
            found[:] = dask.compute(*index.search(wanted, k))

        ms = median_ms(work)
    write_lists(found, answers)
    return {"ms": ms}


def one_thread() -> AbstractContextManager[None]:
    from sparring._arguments import thread_limit  # Here, since a baseline's package may lack it.

    return thread_limit(1)


def graph(corpus: str, k: int, answers: Path) -> Figures:
    rows = read_csr(corpus)
    found: list[Array] = []

    def work() -> None:
        found[:] = sparring.NeighborIndex(rows, "cosine", device=sys.argv[1]).search(k=k)

    ms = median_ms(work, compiles=True)
    write_lists(found, answers)
    return {"ms": ms}


def vectorize(folder: str, analyzer: str, lengths: tuple[int, int], answers: Path) -> Figures:
    """The two fold texts differently, so their weights are compared on plain words."""
    texts = Path(folder, "names.txt").read_text("utf-8").splitlines()
    options: dict[str, Any] = {"analyzer": analyzer, "ngram_range": tuple(lengths)}
    ours, peer = sparring.Vectorizer(**options), TfidfVectorizer(**options, dtype=np.float32)
    with one_thread():
        ms = median_ms(lambda: ours.fit_transform(texts))
    plain = [" ".join(re.findall("[a-z]{2,}", text.lower())) for text in texts[::16]]
    errors = abs(ours.fit_transform(plain) - peer.fit_transform(plain)).max(axis=1).toarray()
    errors.tofile(answers / f"errors.{errors.dtype}")
    return {"ms": ms, "peer_ms": median_ms(lambda: peer.fit_transform(texts))}


def multiply(corpus: str, columns: int, transposed: bool, answers: Path) -> Figures:
    """A matrix times a NumPy vector or so many columns, on one thread, beside SciPy."""
    peer = read_csr(corpus).T if transposed else read_csr(corpus)
    ours = sparring.Matrix(peer, "cpu")
    shape = (peer.shape[1], columns) if columns else (peer.shape[1],)
    x = np.random.default_rng(0).random(shape, np.float32)
    with one_thread():
        ms = median_ms(lambda: ours @ x)
    wide = x.astype(np.float64)
    errors = abs(ours @ x - peer @ wide) / np.maximum(abs(peer) @ wide, 1e-300)
    errors.tofile(answers / f"errors.{errors.dtype}")
    return {"ms": ms, "peer_ms": median_ms(lambda: peer @ x)}


def top_products(corpus: str, transposed: bool, k: int, answers: Path) -> Figures:
    """`matmul_topn` of a square matrix by itself or by its transpose, on the CPU."""
    a = read_csr(corpus)
    b = a.T.tocsr() if transposed else a
    ms = median_ms(lambda: sparring.matmul_topn(a, b, k, device="cpu"))
    found = sparring.matmul_topn(a, b, k, device="cpu")
    for name, array in {
        "offsets": found.indptr,
        "ids": found.indices,
        "values": found.data,
    }.items():
        array.tofile(answers / f"{name}.{array.dtype}")
    return {"ms": ms}


def write_lists(lists: list[Array], answers: Path) -> None:
    for name, array in zip(("distances", "ids"), lists, strict=True):
        array.tofile(answers / f"{name}.{array.dtype}")


if __name__ == "__main__":
    serve(
        [search, sharded, graph, vectorize, multiply, top_products], sys.argv[2:], has_answers=True
    )

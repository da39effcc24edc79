"""Times sparring's Python package. On a GPU, the queries and the results are CuPy's.

usage: python3 -m bench.peers.binding DEVICE [JOB_FILE...]
"""

import re
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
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
    write_errors(abs(ours.fit_transform(plain) - peer.fit_transform(plain)).max(), answers)
    return {"ms": ms, "peer_ms": median_ms(lambda: peer.fit_transform(texts))}


def write_errors(errors: Array | float, answers: Path) -> None:
    np.asarray(errors, np.float64).tofile(answers / "errors.float64")


def product_errors(matrix: scipy.sparse.csr_matrix, x: Array, product: Array) -> Array:
    wide = x.astype(np.float64)
    return abs(product - matrix @ wide) / np.maximum(abs(matrix) @ abs(wide), 1e-300)


def multiply(corpus: str, columns: int, transposed: bool, prepared: bool, answers: Path) -> Figures:
    """A matrix times a NumPy vector or so many columns, on one thread, beside SciPy."""
    peer = read_csr(corpus).T if transposed else read_csr(corpus)
    ours = sparring.Matrix(peer, "cpu")
    ours = ours.prepared() if prepared else ours
    shape = (peer.shape[1], columns) if columns else (peer.shape[1],)
    x = np.random.default_rng(0).random(shape, np.float32)
    with one_thread():
        ms = median_ms(lambda: ours @ x)
    peer_ms = median_ms(lambda: peer @ x)
    write_errors(product_errors(peer, x, np.asarray(ours @ x)), answers)
    return {"ms": ms, "peer_ms": peer_ms}


def multiply_cupy(corpus: str, answers: Path) -> Figures:
    if sys.argv[1] == "cpu":
        write_errors(0, answers)
        return {}
    import cupy  # Here, so that a run on the CPU does not need it.

    rows = read_csr(corpus)
    ours = sparring.Matrix(rows, "cuda")
    peer, x = ours.to_cupy(), cupy.random.RandomState(0).rand(rows.shape[1], dtype=np.float32)
    write_errors(product_errors(rows, x.get(), (ours @ x).get()), answers)
    wait = cupy.cuda.Device().synchronize
    return {
        "ms": median_ms(lambda: ours @ x, wait, compiles=True),
        "peer_ms": median_ms(lambda: peer @ x, wait, compiles=True),
    }


def graph_algorithm(algorithm: str, corpus: str, on_cpu: bool, answers: Path) -> Figures:
    from bench.peers import graphs  # Here, so that the other jobs run without GraphBLAS.

    return reported(graphs.compare(algorithm, corpus, "cpu" if on_cpu else sys.argv[1]), answers)


def reported(outcome: tuple[Figures, float], answers: Path) -> Figures:
    write_errors(outcome[1], answers)
    return outcome[0]


def decomposition(
    kind: str, corpus: str, on_cpu: bool, answers: Path, **options: object
) -> Figures:
    from bench.peers import decompositions  # Here, since a baseline's package may lack them.

    device = "cpu" if on_cpu else sys.argv[1]
    return reported(getattr(decompositions, kind)(corpus, device, **options), answers)


def solve(corpus: str, method: str, on_cpu: bool, sides: int, answers: Path) -> Figures:
    from bench.peers import solvers  # Here, since a baseline's package may lack them.

    if on_cpu:
        return reported(solvers.on_cpu(method, corpus), answers)
    has_gpu = sys.argv[1] != "cpu"
    return reported(solvers.on_gpu(method, corpus, sides) if has_gpu else ({}, 0), answers)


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
    jobs = (
        search,
        sharded,
        graph,
        vectorize,
        multiply,
        multiply_cupy,
        graph_algorithm,
        decomposition,
        solve,
        top_products,
    )
    serve(jobs, sys.argv[2:], has_answers=True)

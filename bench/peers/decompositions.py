"""SVD, eigenpairs and k-means: sparring's, beside SciPy's and scikit-learn's on every core, or CuPy's.

Each library has the matrix in its own form before the clock starts. Each function gives the times,
and our error over the largest that is allowed.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp
import sparring
from scipy.sparse import csgraph, linalg
from sklearn import cluster, decomposition, neighbors, preprocessing
from sklearn.metrics import adjusted_rand_score
from sparring import sklearn as ours

from bench.harness.store import Array, read_csr
from bench.harness.worker import Figures
from bench.peers.serve import Result, Work, timed

TRIPLETS, PAIRS, CLUSTERS = 50, 20, 100
VALUE_ERROR = 1e-4
"""A peer counts at its quickest setting whose singular values are as near as this."""
EIGEN_TOLERANCE = 1e-8
INERTIA_EXCESS = 0.01
NEIGHBORS, CELL_CLUSTERS = 15, 8


class Arena:
    """A matrix on a device, as sparring and the peer there have it."""

    def __init__(self, matrix: sp.csr_matrix, device: str) -> None:
        self.ours = sparring.Matrix(matrix, device)
        self.peer, self.linalg, self.is_gpu = matrix, linalg, device != "cpu"
        self._wait: Callable[[], object] = lambda: None
        if self.is_gpu:
            import cupy  # Here, so that a run on the CPU does not need it.
            import cupyx.scipy.sparse.linalg

            self.peer, self.linalg = self.ours.to_cupy(), cupyx.scipy.sparse.linalg
            self.ours, self._wait = sparring.Matrix(self.peer), cupy.cuda.Device().synchronize

    def time(self, work: Work) -> tuple[float, Result]:
        ms, found = timed(work, self._wait, compiles=self.is_gpu)
        return ms, found.get() if hasattr(found, "get") else found


def centered(matrix: Array) -> linalg.LinearOperator:
    means = np.asarray(matrix.mean(0, np.float64), matrix.dtype).ravel()
    return linalg.LinearOperator(
        matrix.shape,
        lambda x: matrix @ x - means @ x,
        lambda y: matrix.T @ y.ravel() - means * y.sum(),
        dtype=matrix.dtype,
    )


def svd(folder: str, device: str, center: bool) -> tuple[Figures, float]:
    arena = Arena(read_csr(folder), device)
    exact = sparring.svd(arena.ours.astype(float), TRIPLETS, center=center, tolerance=1e-6)[1]
    exact = exact.get() if arena.is_gpu else exact

    def error_of(values: Array) -> float:
        return float(abs(np.sort(values)[::-1] / exact - 1).max() / VALUE_ERROR)

    def quickest(operator: Array, settings: Iterable[dict[str, Any]]) -> float:
        """The settings get stricter."""
        for each in settings:
            ms, values = arena.time(lambda o=each: arena.linalg.svds(operator, TRIPLETS, **o)[1])  # type: ignore[misc]
            if error_of(values) <= 1:
                return ms
        return math.inf

    ms, values = arena.time(lambda: sparring.svd(arena.ours, TRIPLETS, center=center)[1])
    if center and arena.is_gpu:
        return {"ms": ms}, error_of(values)
    operator = centered(arena.peer) if center else arena.peer
    if arena.is_gpu:
        ladders = [[{"tol": share * exact[-1] ** 2} for share in (1e-2, 1e-3, 0)]]
    else:
        ladders = [
            [{"solver": "arpack", "tol": tol, "rng": 0} for tol in (1e-1, 3e-2, 1e-2, 0)],
            [
                {"solver": "propack", "tol": tol, "rng": 0, "maxiter": 1500}
                for tol in (1e-1, 1e-2, 0)
            ],
        ]
    return {"ms": ms, "peer_ms": min(quickest(operator, each) for each in ladders)}, error_of(
        values
    )


def eigen(folder: str, device: str, which: str) -> tuple[Figures, float]:
    """A graph's Laplacian, in float64. A stencil is one already."""
    matrix = sp.csr_matrix(read_csr(folder), dtype=np.float64)
    if matrix.min() >= 0:
        matrix = sp.csr_matrix(csgraph.laplacian((matrix + matrix.T).sign()))
    arena, code = Arena(matrix, device), "LA" if which == "largest" else "SA"
    ms, values = arena.time(lambda: sparring.eigen(arena.ours, PAIRS, which)[0])  # type: ignore[arg-type]
    # CuPy's tolerance is absolute.
    tolerance = EIGEN_TOLERANCE * (abs(values[-1]) if arena.is_gpu else 1)
    peer_ms, expected = arena.time(
        lambda: arena.linalg.eigsh(arena.peer, PAIRS, which=code, tol=tolerance)[0]
    )
    # A peer may miss a copy of a value, but must find none that is better than ours.
    sign = 1 if which == "largest" else -1
    lead = (np.sort(sign * expected) - np.sort(sign * values)).max() / abs(values).max()
    return {"ms": ms, "peer_ms": peer_ms}, lead / EIGEN_TOLERANCE


def k_means(folder: str, device: str) -> tuple[Figures, float]:
    rows = read_csr(folder)
    arena = Arena(rows, device)
    ms, found = arena.time(lambda: sparring.k_means(arena.ours, CLUSTERS))
    peer_ms, peer = timed(lambda: cluster.KMeans(CLUSTERS, random_state=0).fit(rows))
    share = found.inertia / peer.inertia_
    figures = {"ms": ms, "peer_ms": peer_ms, "inertia_share": share}
    return figures, (share - 1) / INERTIA_EXCESS


def cells(folder: str, device: str) -> tuple[Figures, float]:
    """From counts on the host to each cell's neighbors and cluster."""
    counts = read_csr(folder)

    def whole_job() -> Array:
        rows = (sparring.Matrix(arena.peer, device).normalized_rows("l1") * 1e4).log1p()
        scores = ours.PCA(TRIPLETS, device=device).fit_transform(rows)
        sparring.NeighborIndex(scores, "euclidean", device=device).search(k=NEIGHBORS)
        return ours.KMeans(CELL_CLUSTERS, n_init=4, device=device).fit_predict(scores)

    def peers_job() -> Array:
        rows = (preprocessing.normalize(counts, "l1") * 1e4).log1p()
        scores = decomposition.PCA(TRIPLETS, random_state=0).fit_transform(rows)
        neighbors.NearestNeighbors(n_neighbors=NEIGHBORS).fit(scores).kneighbors(scores)
        return cluster.KMeans(CELL_CLUSTERS, n_init=4, random_state=0).fit_predict(scores)

    arena = Arena(counts, device)
    (ms, labels), (peer_ms, expected) = arena.time(whole_job), timed(peers_job)
    agreement = adjusted_rand_score(labels, expected)
    return {"ms": ms, "peer_ms": peer_ms, "agreement": agreement}, 2 * (1 - agreement)

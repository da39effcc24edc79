"""Whole solves to 1e-8 in float64: sparring's, beside SciPy's and PyAMG's on one thread, or CuPy's.

Each library has the matrix in its own form before the clock starts, and makes any preconditioner
after. The right-hand sides are the images of random vectors.
"""

from contextlib import ExitStack
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg
import sparring
from sparring._arguments import thread_limit
from threadpoolctl import threadpool_limits

from bench.harness.store import Array, read_csr
from bench.harness.worker import Figures
from bench.peers.serve import Result, Work, timed

TOLERANCE = 1e-8
RESTART = 30
MOST_ITERATIONS = 30_000
"""A solve that takes more counts as a failure."""
TIMED_ITERATIONS = 300
"""The time of one iteration is that of so many, with the solve's set-up, over their number."""


@cache
def system(folder: str, sides: int = 1) -> tuple[sp.csr_matrix, Array]:
    matrix = sp.csr_matrix(read_csr(folder), dtype=np.float64)
    b = matrix @ np.random.default_rng(0).random((matrix.shape[1], sides))
    return matrix, b[:, 0] if sides == 1 else b


def error_of(folder: str, x: Array, sides: int = 1) -> float:
    """The largest relative residual, over the tolerance."""
    matrix, b = system(folder, sides)
    residuals = b - matrix @ (x.get() if hasattr(x, "get") else x)
    return float(np.max(np.linalg.norm(residuals, axis=0) / np.linalg.norm(b, axis=0)) / TOLERANCE)


def best_x(*arguments: Result, **options: Result) -> Array:
    try:
        return sparring.solve(*arguments, tolerance=TOLERANCE, **options).x
    except sparring.ConvergenceError as error:
        return error.x


def peer_solve(
    module: ModuleType, method: str, a: Array, b: Array, most: int, tolerance: float
) -> Array:
    """SciPy counts GMRES's restarts, and CuPy its iterations."""
    if method == "lsmr":
        return module.lsmr(a, b, atol=0, btol=tolerance, conlim=0, maxiter=most)[0]
    options = {"restart": RESTART} if method == "gmres" else {}
    most = most // RESTART if method == "gmres" and module is scipy.sparse.linalg else most
    name = "tol" if method == "minres" and module is not scipy.sparse.linalg else "rtol"
    return getattr(module, method)(a, b, maxiter=most, **options, **{name: tolerance})[0]


def on_cpu(method: str, folder: str) -> tuple[Figures, float]:
    """The peer's time counts only if its true residual is small enough, or ours is not either."""
    matrix, b = system(folder)
    resident = sparring.Matrix(matrix, "cpu")
    options: dict[str, Any] = {"max_iterations": MOST_ITERATIONS}
    if method == "multigrid":
        import pyamg  # Here, so that the other rows run without it.

        method, options["preconditioner"] = "cg", "multigrid"
        peers: list[Work] = [
            lambda: pyamg.smoothed_aggregation_solver(matrix).solve(
                b, tol=TOLERANCE, accel="cg", maxiter=MOST_ITERATIONS
            )
        ]
    else:
        # SciPy's MINRES divides its residual by the norms of the matrix and of x.
        factors = 10.0 ** -np.arange(9) if method == "minres" else [1.0]
        peers = [
            lambda factor=factor: peer_solve(  # type: ignore[misc]
                scipy.sparse.linalg, method, matrix, b, MOST_ITERATIONS, TOLERANCE * factor
            )
            for factor in factors
        ]
    with ExitStack() as stack:
        stack.enter_context(thread_limit(1))
        stack.enter_context(threadpool_limits(1))
        ms, x = timed(lambda: best_x(resident, b, method, **options))
        for peer in peers:
            peer_ms, peer_x = timed(peer)
            if peer_solves := error_of(folder, peer_x) < 1.5:
                break
    error = error_of(folder, x)
    return {"ms": ms, "peer_ms": peer_ms, "peer_solves": peer_solves}, error * peer_solves


def on_gpu(method: str, folder: str, sides: int) -> tuple[Figures, float]:
    import cupy  # Here, so that a run on the CPU does not need it.
    from cupyx.scipy.sparse import linalg

    matrix, b = system(folder, sides)
    ours = sparring.Matrix(matrix, "cuda")
    peer, side = ours.to_cupy(), cupy.asarray(b)

    def time(work: Work) -> tuple[float, Array]:
        return timed(work, cupy.cuda.Device().synchronize, compiles=True)

    if sides > 1:
        solver = sparring.Solver(ours)
        ms, x = time(lambda: solver.solve(side, "cg", tolerance=TOLERANCE).x)
        columns = [cupy.ascontiguousarray(each) for each in side.T]
        peer_ms, _ = time(lambda: [solver.solve(b, "cg", tolerance=TOLERANCE) for b in columns])
        return {"ms": ms, "peer_ms": peer_ms}, error_of(folder, x, sides)
    if method == "multigrid":
        ms, x = time(lambda: best_x(ours, side, "cg", preconditioner=method))
        peer_ms, _ = time(lambda: peer_solve(linalg, "cg", peer, side, MOST_ITERATIONS, TOLERANCE))
        return {"ms": ms, "peer_ms": peer_ms}, error_of(folder, x)

    ms, x = time(lambda: best_x(ours, side, method, max_iterations=TIMED_ITERATIONS))
    figures = {"ms": ms / TIMED_ITERATIONS}
    if not hasattr(linalg, method):
        return figures, error_of(folder, x) * TOLERANCE
    peer_ms, peer_x = time(lambda: peer_solve(linalg, method, peer, side, TIMED_ITERATIONS, 1e-30))
    error = error_of(folder, x) / error_of(folder, peer_x) / 2
    return figures | {"peer_ms": peer_ms / TIMED_ITERATIONS}, error

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
import sparring
from support import assert_close

SIDE = 24


def stencil(below: complex, above: complex) -> sp.csr_array:
    line = sp.diags_array([below, 2.0, above], offsets=[-1, 0, 1], shape=(SIDE, SIDE))
    return sp.csr_array(sp.kronsum(line, line))


SYSTEMS = {
    "poisson": ("cg", stencil(-1.0, -1.0)),
    "hermitian": ("cg", stencil(-0.8 + 0.6j, -0.8 - 0.6j)),
    "convection-diffusion": ("gmres", stencil(-1.35, -0.65)),
    "complex convection": ("gmres", stencil(-1.2 + 0.2j, -0.7)),
}
B = np.random.default_rng(0).normal(size=SIDE**2)


@pytest.mark.parametrize("name", SYSTEMS)
def test_solutions_and_iterations_are_scipys(device: str, name: str) -> None:
    method, A = SYSTEMS[name]
    steps = []
    extra = {"restart": 30, "callback_type": "pr_norm"} if method == "gmres" else {}
    getattr(scipy.sparse.linalg, method)(A, B, rtol=1e-10, callback=steps.append, **extra)
    exact = scipy.sparse.linalg.spsolve(A, B.astype(A.dtype))

    iterations = []
    for preconditioner in (None, "jacobi", "ic0" if method == "cg" else "ilu0"):
        solved = sparring.solve(
            A, B, method, preconditioner=preconditioner, tolerance=1e-10, device=device
        )
        assert_close(solved.x, exact, 1e-7)
        assert solved.residual == pytest.approx(np.linalg.norm(B - A @ solved.x), rel=1e-3)
        assert solved.relative_residual <= 1e-10
        iterations.append(solved.iterations)
    assert iterations[:2] == pytest.approx([len(steps)] * 2, abs=2)
    assert iterations[2] < len(steps) / 2


def test_a_solver_serves_many_sides_in_its_own_dtype(device: str) -> None:
    A = SYSTEMS["poisson"][1]
    solver = sparring.Solver(A, "ic0", dtype="complex64", device=device)
    x = solver.solve(B * (1 + 2j), "cg").x
    assert x.dtype == np.complex64
    assert np.linalg.norm(A @ x - B * (1 + 2j)) < 2e-5 * np.linalg.norm(B * (1 + 2j))
    assert solver.solve(B * (1 + 2j), x0=x).iterations == 0
    with pytest.raises(TypeError, match="b is complex"):
        sparring.Solver(A, device=device).solve(B * 1j)


def test_a_right_side_is_never_rounded_past_the_tolerance(device: str) -> None:
    A, b = sp.csr_array(np.diag(np.float32([2, 4]))), np.array([1, 2.0**24 + 1])
    solver = sparring.Solver(A, "jacobi", device=device)
    assert_close(solver.solve(b, tolerance=1e-12).x, b / [2, 4], 1e-12)
    assert solver.solve(b.astype("float32")).x.dtype == np.float32
    single = sparring.Solver(A, dtype="float32", device=device)
    for side, tolerance in [(b, 1e-12), (b * 1e-60, None)]:
        with pytest.raises(ValueError, match="rounding b to float32"):
            single.solve(side, tolerance=tolerance)


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_solver_can_be_pickled_and_copied(device: str, name: str) -> None:
    solver = sparring.Solver(SYSTEMS[name][1], "ilu0", device=device)
    solved = solver.solve(B)
    for other in (pickle.loads(pickle.dumps(solver)), copy.deepcopy(solver)):
        assert other.solve(B).iterations == solved.iterations
        assert_close(other.solve(B).x, solved.x, 1e-10)


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_failure_holds_the_best_x(device: str, name: str) -> None:
    method, A = SYSTEMS[name]
    with pytest.raises(sparring.ConvergenceError, match="after 3 iterations") as caught:
        sparring.solve(A, B, method, max_iterations=3, device=device)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.iterations == 3 and error.relative_residual < 1
    assert error.residual == pytest.approx(np.linalg.norm(B - A @ error.x))


def test_what_cannot_have_its_effect_is_refused(device: str) -> None:
    A = SYSTEMS["poisson"][1]
    with pytest.raises(ValueError, match="restart is an option of gmres"):
        sparring.solve(A, B, "cg", restart=5, device=device)
    with pytest.raises(ValueError, match="pivot of row 0"):
        sparring.Solver(-A, "ic0", device=device)


def test_ctrl_c_frees_the_only_thread(device: str) -> None:
    program = f"""
import signal, numpy as np, scipy.sparse as sp, sparring
A = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(10**5, 10**5))
solver, b = sparring.Solver(A, device="{device}"), np.ones(10**5)
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    solver.solve(b)
except KeyboardInterrupt:
    print(solver.solve(0 * b).iterations)
"""
    environment = {**os.environ, "RAYON_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, timeout=120)
    assert printed.split() == [b"0"]


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize("method", ["bicgstab", "lsmr", "direct"])
def test_each_column_of_a_block_is_solved(device: str, name: str, method: str) -> None:
    A, sides = SYSTEMS[name][1], np.c_[B, 0 * B, B[::-1]]
    assert_close(A @ sparring.solve(A, sides, method, device=device).x, sides, 1e-6)


def test_least_squares_are_scipys(device: str) -> None:
    A = SYSTEMS["complex convection"][1][:, :100]
    expected = scipy.sparse.linalg.lsmr(A, B + 0j, damp=0.5, atol=1e-12, btol=1e-12)[0]
    assert_close(sparring.solve(A, B, "lsmr", damping=0.5, device=device).x, expected, 1e-6)


@pytest.mark.parametrize("name", SYSTEMS)
def test_any_operator_is_a_matrix_or_a_preconditioner(device: str, name: str) -> None:
    A = SYSTEMS[name][1]
    inner = sparring.Solver(A, device=device)
    inverse = scipy.sparse.linalg.LinearOperator(
        A.shape, lambda r: inner.solve(r, "direct").x, dtype=A.dtype
    )
    operator = scipy.sparse.linalg.aslinearoperator(A)
    assert sparring.solve(operator, B, preconditioner=inverse, device=device).iterations == 1
    assert_close(A @ sparring.solve(A, B, preconditioner=A.T.conj(), device=device).x, B, 1e-6)
    with pytest.raises(ValueError, match="ilut needs the entries"):
        sparring.solve(operator, B, preconditioner="ilut", device=device)


def test_a_watcher_can_stop_a_solve(device: str) -> None:
    seen = []

    def watch(iteration: int, residual: float) -> None:
        seen.append(residual)
        if iteration == 5:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        sparring.solve(SYSTEMS["poisson"][1], B, "minres", watch=watch, device=device)
    assert len(seen) == 5 and seen == sorted(seen, reverse=True)

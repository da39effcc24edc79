"""The library's accuracy promises, as checks of a worker's answers."""

import numpy as np

from bench.harness.store import Array

RELATIVE = {"f32": 1e-4, "f64": 1e-10}
ABSOLUTE = {"f32": 1e-5, "f64": 1e-12}
MAY_ERR_ABSOLUTELY = ("cosine", "correlation", "hellinger", "jensenshannon", "kl_divergence")


class WrongAnswer(Exception):
    pass


def require(holds: Array | np.bool_ | bool, otherwise: str) -> None:
    if not np.all(holds):
        raise WrongAnswer(otherwise)


def require_close(got: Array, exact: Array, allowed: Array) -> None:
    require(got.size == exact.size, f"{got.size} values, and not {exact.size}")
    got = got.reshape(exact.shape)
    with np.errstate(invalid="ignore"):
        wrong = (got != exact) & ~(np.isfinite(exact) & (abs(got - exact) <= allowed))
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        count = f"{wrong.sum()} of {wrong.size} values"
        raise WrongAnswer(f"{count}, first {got[at]:.9g} for {exact[at]:.9g} at {at}")


def require_product(got: Array, exact: Array, magnitudes: Array) -> None:
    """Products are held to the tolerance of an inner product, on the terms that they sum."""
    require_close(got, exact, ABSOLUTE["f32"] * magnitudes)


def require_neighbors(ids: Array, got: Array, exact: Array, allowed: Array) -> None:
    """Each row of `ids` and `got` lists the least of that row of `exact`, within what is allowed."""
    require_close(got, np.take_along_axis(exact, ids, 1), np.take_along_axis(allowed, ids, 1))
    passed_over = exact + allowed < got[:, -1:]
    np.put_along_axis(passed_over, ids, False, 1)
    require(~passed_over, f"{passed_over.sum()} nearer rows were passed over")


def require_ranked(ids: Array, got: Array, corpus_rows: int) -> None:
    """What holds of every list of neighbors, and needs no reference."""
    require((ids >= 0) & (ids < corpus_rows), "a neighbor is not a row of the corpus")
    require(np.diff(np.sort(ids)) > 0, "a neighbor is listed twice")
    before, after = got[:, :-1], got[:, 1:]
    in_order = (before < after) | ((before == after) & (np.diff(ids) > 0))
    require(in_order, "neighbors are not sorted by distance, then by row")

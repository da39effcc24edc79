"""k-means."""

from dataclasses import dataclass
from typing import Literal

from sparring import _native, _results
from sparring._arguments import Array, count
from sparring._operands import Operand, choose_device_once
from sparring._operators import not_converged

PASSES_FOR_EACH_CLUSTER = 5
"""k-means takes about as long as this many products with a vector for each cluster."""


@dataclass(frozen=True)
class Clusters:
    """The outcome of `k_means`, in the library of its rows."""

    labels: Array
    """For each row, its nearest center, as int64."""
    centers: Array
    """A row for each cluster. None is empty, so there are fewer than `k` if so few rows differ."""
    inertia: float
    """The weighted sum of the rows' squared distances to their centers."""
    iterations: int


@dataclass(frozen=True)
class _Settings:
    k: int
    seed: int
    runs: int
    tolerance: float
    max_iterations: int
    spherical: bool
    random_centers: bool


def k_means(
    X: Array,
    k: int,
    *,
    weights: Array | None = None,
    spherical: bool = False,
    start: Literal["k-means++", "random"] | Array = "k-means++",
    runs: int = 1,
    tolerance: float = 1e-5,
    max_iterations: int = 300,
    seed: int = 0,
    device: str = "auto",
) -> Clusters:
    """Clusters the rows of a sparse or dense matrix by k-means.

    Args:
        X: The rows. Their order does not change the clusters.
        k: From 1 to the number of rows.
        weights: How often each row counts. No weight may be negative.
        spherical: Clusters by cosine. Rows and centers are scaled to norm 1, and the inertia adds up
            1 less each row's cosine.
        start: How the first centers are chosen, or a dense matrix of them.
        runs: Runs so many times from different first centers, and keeps the least inertia.
        tolerance: Stops once an iteration lowers the inertia by at most this share.
        max_iterations: Past that, a `ConvergenceError` holds the clusters so far as its `best`.
        seed: Chooses other first centers.
        device: Where to compute, as for `Matrix`.
    """
    rows, k = Operand("X", X), count("k", k, 1)
    is_named = isinstance(start, str)
    if is_named and start not in ("k-means++", "random"):
        raise ValueError(f"start must be 'k-means++', 'random' or a matrix, not {start!r}")
    settings = _Settings(
        k,
        count("seed", seed),
        count("runs", runs, 1),
        float(tolerance),
        count("max_iterations", max_iterations, 1),
        bool(spherical),
        is_named and start == "random",
    )
    place = (choose_device_once(device, rows, passes=PASSES_FOR_EACH_CLUSTER * k), rows.is_double)
    labels, centers, inertia, iterations, failure = _native.k_means(
        rows.matrix(*place),
        None if weights is None else Operand("the weights", weights).vector(*place),
        None if is_named else Operand("the first centers", start).dense(*place),
        settings,
    )
    centers = _results.dense(centers, rows.library, centers.shape)
    found = Clusters(_results.numbers(labels, rows.library), centers, inertia, iterations)
    if failure:
        raise not_converged(failure, found)
    return found

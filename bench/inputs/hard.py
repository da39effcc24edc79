"""Matrices that defeat pruning or error bounds, each with the metric that it is hard for."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

ROWS = 100_000

Maker = Callable[[int, np.random.Generator], sp.csr_matrix]


def benign(rows: int, rng: np.random.Generator) -> sp.csr_matrix:
    """30 draws a row from 50,000 Zipf columns, with values from 0.1 to 1.1."""
    weights = np.cumsum(1 / (np.arange(50_000) + 10.0))
    columns = np.searchsorted(weights, rng.random(rows * 30) * weights[-1])
    matrix = sp.csr_matrix(
        (np.ones(rows * 30), (np.arange(rows * 30) // 30, columns)), (rows, 50_000)
    )
    matrix.data = rng.random(matrix.nnz) + 0.1
    return matrix


def with_column(low: int, high: int) -> Maker:
    """Benign rows after a full column of integers, such as years."""
    return lambda rows, rng: sp.hstack(
        [rng.integers(low, high + 1, (rows, 1)), benign(rows, rng)], "csr"
    )


def copies(rows: int, rng: np.random.Generator) -> sp.csr_matrix:
    """Ten distinct rows, many times each."""
    return benign(10, rng)[rng.integers(0, 10, rows)]


def near_copies(rows: int, rng: np.random.Generator) -> sp.csr_matrix:
    matrix = copies(rows, rng)
    matrix.data *= 1 + 1e-6 * rng.normal(size=matrix.nnz)
    return matrix


# Users bring data like this.
ORDINARY: dict[str, tuple[Maker, str]] = {
    "year": (with_column(2020, 2024), "euclidean"),
    "date": (with_column(20240101, 20240101), "euclidean"),
    "binary": (lambda rows, rng: benign(rows, rng).sign(), "chebyshev"),
    "topics": (lambda rows, rng: sp.csr_matrix(rng.random((rows, 30)) + 0.1), "kl_divergence"),
    "tiny": (lambda rows, rng: benign(rows, rng) * 1e-20, "cosine"),
    "dense": (lambda rows, rng: sp.csr_matrix(rng.normal(size=(rows, 50))), "euclidean"),
}
# Here, nearly all distances are within rounding of each other.
EXTREME: dict[str, tuple[Maker, str]] = {
    "date-angles": (with_column(20240101, 20240101), "cosine"),
    "multiples": (
        lambda rows, rng: sp.diags(rng.uniform(1, 9, rows)) @ copies(rows, rng),
        "cosine",
    ),
    "near-copies": (near_copies, "euclidean"),
}
CASES: dict[str, tuple[Maker, str]] = {"benign": (benign, "euclidean"), **ORDINARY, **EXTREME}

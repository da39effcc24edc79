"""The sparse matrices that are timed on: the same on every run."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

from bench.harness.store import Array, Contents, Input, Store, csr_contents
from bench.inputs import corpora

QUERIES = 4096
SAMPLED_ROWS = 16
HUB_COLUMNS = 8


def real(store: Store, name: str) -> sp.csr_matrix:
    return corpora.load(name, store.real_matrices)[:: store.shrink]


def skewed(
    store: Store, shape: tuple[int, int], mean: float, spread: float, power: float
) -> sp.csr_matrix:
    """Counts with log-normal row sizes; column j is drawn with weight (j + 100) ** -power."""
    rows, cols = (size // store.shrink for size in shape)
    rng = np.random.default_rng(0)
    sizes = rng.lognormal(np.log(mean) - spread**2 / 2, spread, rows).astype(np.int64) + 1
    weights = np.cumsum((np.arange(cols) + 100) ** -power)
    slots = (1 << 24) // store.shrink
    lookup = rng.permutation(cols).astype(np.int32)[
        np.searchsorted(weights, (np.arange(slots) + 0.5) / slots * weights[-1])
    ]
    drawn = lookup[rng.integers(slots, size=sizes.sum(), dtype=np.int32)]
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    counts = sp.csr_matrix((np.ones(len(drawn), np.float32), drawn, offsets), (rows, cols))
    counts.sum_duplicates()
    return counts


def with_values(pattern: sp.csr_matrix, low: float, high: float) -> sp.csr_matrix:
    pattern.data = np.random.default_rng(1).uniform(low, high, pattern.nnz)
    return pattern


def ratings(store: Store) -> sp.csr_matrix:
    """Shaped like user ratings: a few rows are too long for any shared-memory table."""
    return with_values(skewed(store, (283_000, 194_000), 105, 1.4, 1.3), 0.5, 5)


def cells(store: Store) -> sp.csr_matrix:
    """Shaped like single-cell gene counts: about 7% dense."""
    return skewed(store, (32_768, 26_000), 2400 / store.shrink, 0.4, 1.0).log1p()


def graph(store: Store) -> sp.csr_matrix:
    """A graph whose columns are as uneven as its rows."""
    return with_values(skewed(store, (4_000_000, 4_000_000), 16, 1.0, 0.8), -1, 1)


def hubs(store: Store) -> sp.csr_matrix:
    """A thin graph whose first few columns hold a million entries each."""
    thin = skewed(store, (4_000_000, 4_000_000), 4, 1.0, 0.8)
    full = np.random.default_rng(2).random((thin.shape[0], HUB_COLUMNS)) < 0.25
    return with_values(sp.hstack([sp.csr_matrix(full), thin[:, HUB_COLUMNS:]], "csr"), -1, 1)


def tenfold(store: Store) -> sp.csr_matrix:
    """gcide, then nine copies with other weights: the same queries make ten times the products."""
    original = store.csr(Input(matrix, "gcide"))
    copies = sp.vstack([original] * 10, "csr")
    copies.data[original.nnz :] *= np.random.default_rng(3).uniform(0.5, 1.5, 9 * original.nnz)
    return copies


BUILDERS: dict[str, Callable[[Store], sp.csr_matrix]] = {
    "gcide": lambda store: TfidfTransformer().fit_transform(real(store, "gcide")),
    "names": lambda store: TfidfTransformer().fit_transform(real(store, "names")),
    "wordnet": lambda store: real(store, "wordnet"),
    "ratings": ratings,
    "cells": cells,
    "graph": graph,
    "hubs": hubs,
    "tenfold": tenfold,
}


def matrix(store: Store, workload: str) -> Contents:
    return csr_contents(BUILDERS[workload](store))


def queries(store: Store, workload: str, count: int) -> Contents:
    """Rows of the corpus at even steps. A single query is one of median length."""
    corpus = store.csr(Input(matrix, "gcide" if workload == "tenfold" else workload))
    if count == 1:
        by_length = np.argsort(np.diff(corpus.indptr), kind="stable")
        return csr_contents(corpus[by_length[len(by_length) // 2]])
    count = max(count // store.shrink, 2)
    return csr_contents(corpus[np.arange(count) * (corpus.shape[0] // count)])


def sampled_rows(rows: int) -> Array:
    """The rows of a result that are compared with float64: the first, the last and some between."""
    return np.linspace(0, rows - 1, min(rows, SAMPLED_ROWS)).astype(np.int32)

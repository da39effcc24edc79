"""The sparse matrices that are timed on: the same on every run."""

import gzip
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer

from bench.harness.store import Array, Contents, Input, Store, csr_contents
from bench.inputs import corpora, firms, hard

QUERIES = 4096
ALL_ROWS = 0
"""As a number of queries, this makes the corpus its own queries."""
SAMPLED_ROWS = 16
HUB_COLUMNS = 8
LONGEST_QUERIES = 64
"""So many of the queries of `words` are its longest rows."""
KEYWORD_RANKS = (10, 100, 1000, 10_000)
"""The terms of the query of `keywords`, by how frequent they are."""
VACANT_ROWS = 3_700_000
OCCUPIED_ROWS = 1000
COMPANIES_FILE = "companies.txt.gz"
WEB_FILE = "web.npz"
CELLS_FILE = "pbmc.npz"
SYSTEMS = ("apache1", "bcsstk13", "cage11")
UNSEEN = "unseen-"
"""Before a workload's name, this takes its queries out of its corpus."""


def real(store: Store, name: str) -> sp.csr_matrix:
    return corpora.load(name, store.real_matrices)[:: store.shrink]


def company_names(store: Store) -> list[str]:
    assert store.real_data, "this workload has no row without --real"
    names = gzip.decompress((store.real_data / COMPANIES_FILE).read_bytes()).decode().splitlines()
    return names[:: store.shrink]


def companies(store: Store) -> sp.csr_matrix:
    """Real names of companies, by the TF-IDF of their trigrams."""
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
    return vectorizer.fit_transform(company_names(store))


def public(store: Store, file: str, dtype: type = np.float32) -> sp.csr_matrix:
    """A matrix from the folder of `--real`. A trial takes its upper left corner."""
    assert store.real_data, "this workload has no row without --real"
    whole = sp.csr_matrix(sp.load_npz(store.real_data / file), dtype=dtype)
    return whole[: whole.shape[0] // store.shrink, : whole.shape[1] // store.shrink]


def invented_firms(store: Store, count: int) -> sp.csr_matrix:
    names = firms.firms(corpora.words(store.real_matrices), count // store.shrink)
    return (
        TfidfTransformer().fit(counts := firms.trigram_counts(names)).transform(counts, copy=False)
    )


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


def poisson(store: Store, side: int = 2000) -> sp.csr_matrix:
    """The five-point stencil on a square grid."""
    side //= store.shrink
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
    return sp.kronsum(line, line, "csr")


def tall(store: Store, rows: int) -> sp.csr_matrix:
    """A thousand columns of one entry each."""
    rows //= store.shrink
    columns = np.arange(1000)
    return sp.csr_matrix((np.ones(1000), (columns * (rows // 1000), columns)), (rows, 1000))


def tenfold(store: Store) -> sp.csr_matrix:
    """gcide, then nine copies with other weights: the same queries make ten times the products."""
    original = store.csr(Input(matrix, "gcide"))
    copies = sp.vstack([original] * 10, "csr")
    copies.data[original.nnz :] *= np.random.default_rng(3).uniform(0.5, 1.5, 9 * original.nnz)
    return copies


def vacant(store: Store, rows: int) -> sp.csr_matrix:
    """Empty rows, but for a thousand at even steps."""
    rows //= store.shrink
    entries = hard.benign(OCCUPIED_ROWS, np.random.default_rng(4)).tocoo()
    spread = entries.row * (rows // OCCUPIED_ROWS)
    return sp.csr_matrix((entries.data, (spread, entries.col)), (rows, entries.shape[1]))


def hard_case(store: Store, make: hard.Maker) -> sp.csr_matrix:
    return make(hard.ROWS // store.shrink, np.random.default_rng(1))


BUILDERS: dict[str, Callable[[Store], sp.csr_matrix]] = {
    "gcide": lambda store: TfidfTransformer().fit_transform(real(store, "gcide")),
    "names": lambda store: TfidfTransformer().fit_transform(real(store, "names")),
    "wordnet": lambda store: real(store, "wordnet")[:, :: store.shrink],
    "molecules": lambda store: real(store, "molecules"),
    "words": lambda store: TfidfTransformer().fit_transform(real(store, "gcide").T.tocsr()),
    "keywords": lambda store: store.csr(Input(matrix, "gcide")),
    "companies": companies,
    "gcide-counts": lambda store: real(store, "gcide"),
    "web": lambda store: public(store, WEB_FILE),
    "genes": lambda store: public(store, CELLS_FILE).log1p().T.tocsr(),
    "firms-300k": partial(invented_firms, count=300_000),
    "firms-1m": partial(invented_firms, count=1_000_000),
    "firms-10m": partial(invented_firms, count=10_000_000),
    "ratings": ratings,
    "cells": cells,
    "graph": graph,
    "hubs": hubs,
    "poisson": poisson,
    "poisson-1m": partial(poisson, side=1000),
    "poisson-90k": partial(poisson, side=300),
    "poisson-40k": partial(poisson, side=200),
    "pbmc": partial(public, file=CELLS_FILE),
    "pbmc-log": lambda store: public(store, CELLS_FILE).log1p(),
    "tall": partial(tall, rows=10_000_000),
    "short": partial(tall, rows=10_000),
    "tenfold": tenfold,
    "vacant": partial(vacant, rows=VACANT_ROWS),
    "vacant-quarter": partial(vacant, rows=VACANT_ROWS // 4),
    **{name: partial(hard_case, make=make) for name, (make, _) in hard.CASES.items()},
}


def matrix(store: Store, workload: str) -> Contents:
    if workload in SYSTEMS:
        return csr_contents(public(store, f"{workload}.npz", np.float64), np.float64)
    if not workload.startswith(UNSEEN):
        return csr_contents(BUILDERS[workload](store))
    whole = store.csr(Input(matrix, workload.removeprefix(UNSEEN)))
    rows = np.arange(whole.shape[0])
    return csr_contents(whole[np.delete(rows, even_rows(store, len(rows), QUERIES))])


def even_rows(store: Store, rows: int, count: int) -> Array:
    count = max(count // store.shrink, 2)
    return np.arange(count) * (rows // count)


def queries(store: Store, workload: str, count: int) -> Contents:
    """Rows of the corpus at even steps. A single query is one of median length."""
    source = "gcide" if workload == "tenfold" else workload.removeprefix(UNSEEN)
    corpus = store.csr(Input(matrix, source))
    lengths = np.diff(corpus.indptr)
    if workload == "keywords":
        columns = np.argsort(-corpus.getnnz(0), kind="stable")[list(KEYWORD_RANKS)]
        query = (np.ones(len(columns)), columns, [0, len(columns)])
        return csr_contents(sp.csr_matrix(query, (1, corpus.shape[1])))
    if count == 1:
        return csr_contents(corpus[np.argsort(lengths, kind="stable")[len(lengths) // 2]])
    rows = even_rows(store, len(lengths), count)
    if workload == "words":
        longest = LONGEST_QUERIES // store.shrink
        rows[:longest] = np.argsort(-lengths, kind="stable")[:longest]
    return csr_contents(corpus[rows])


def query_input(workload: str, count: int) -> Input:
    return Input(matrix, workload) if count == ALL_ROWS else Input(queries, workload, count)


def sampled_rows(rows: int) -> Array:
    """The rows of a result that are compared with float64: the first, the last and some between."""
    return np.linspace(0, rows - 1, min(rows, SAMPLED_ROWS)).astype(np.int32)

"""Distances in float64, straight from their definitions.

No sum cancels, and only those of a very long query are split, so this shares no algorithm with
the library.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.special import rel_entr, xlog1py
from sklearn.preprocessing import normalize

from bench.harness.store import Array, Contents, Input, Store
from bench.inputs import workloads

MINKOWSKI_P = 3
LONG_QUERY = 10_000
"""With more entries than this, a pass over all rows for each of them would take minutes."""
Term = Callable[[Array, Array], Array]


def over_columns(term: Term, a: sp.csr_matrix, b: sp.csr_matrix, largest: bool = False) -> Array:
    """For each pair of rows, the sum or the largest of `term` over columns where either is set."""
    b_alone = sp.csr_matrix((term(np.zeros(1), b.data), b.indices, b.indptr), b.shape, dtype=float)
    b_columns = b.tocsc()
    reduce = np.maximum if largest else np.add
    results = []
    for row in a:
        unset = np.ones(b.shape[1])
        unset[row.indices] = 0
        total = b_alone.multiply(unset).max(1).toarray().ravel() if largest else b_alone @ unset
        if row.nnz > LONG_QUERY and not largest:
            results.append(total + over_long_query(term, row, b_columns))
            continue
        for column, value in zip(row.indices, row.data, strict=True):
            entries = slice(*b_columns.indptr[column : column + 2])
            terms = np.full(b.shape[0], term(np.array([value]), np.zeros(1)), float)
            terms[b_columns.indices[entries]] = term(value, b_columns.data[entries])
            reduce(total, terms, out=total)
        results.append(total)
    return np.array(results)


def over_long_query(term: Term, query: sp.csr_matrix, b: sp.csc_matrix) -> Array:
    """For each row of `b`, the sum of a finite, nonnegative `term` over the query's columns."""
    shared = b[:, query.indices].tocsr()
    alone = term(query.data, np.zeros(1))

    def sums(terms: Array) -> Array:
        return row_sums(sp.csr_matrix((terms, shared.indices, shared.indptr), shared.shape))

    unshared = alone.sum() - sums(alone[shared.indices])
    # Where that difference lost more than one bit, its terms are added up instead.
    for row in np.flatnonzero(unshared < alone.sum() / 2):
        unshared[row] = np.delete(alone, shared[row].indices).sum()
    return np.asarray(unshared + sums(term(query.data[shared.indices], shared.data)))


def gap(x: Array, y: Array) -> Array:
    return np.asarray(abs(x - y))


def power_sum(p: int, a: sp.csr_matrix, b: sp.csr_matrix) -> Array:
    return over_columns(lambda x, y: gap(x, y) ** p, a, b)


def products(a: sp.csr_matrix, b: sp.csr_matrix) -> Array:
    return np.asarray(b @ a.toarray().T).T


def row_sums(matrix: sp.csr_matrix) -> Array:
    return np.asarray(matrix.sum(1)).ravel()


def row_norms(matrix: sp.csr_matrix) -> Array:
    return np.asarray(np.sqrt(row_sums(matrix.power(2))))


def one_is_empty(a: sp.csr_matrix, b: sp.csr_matrix) -> Array:
    return np.asarray(np.not_equal.outer(a.getnnz(1) == 0, b.getnnz(1) == 0))


def cosine(a: sp.csr_matrix, b: sp.csr_matrix) -> Array:
    return 1 - products(normalize(a), normalize(b))


def correlation(a: sp.csr_matrix, b: sp.csr_matrix) -> Array:
    """Empty rows are the only constant ones in the workloads."""
    columns = a.shape[1]
    covariance = products(a, b) - np.outer(row_sums(a), row_sums(b)) / columns
    spreads = [np.sqrt(row_norms(m) ** 2 - row_sums(m) ** 2 / columns) for m in (a, b)]
    scale = np.outer(spreads[0], spreads[1])
    return np.where(scale > 0, 1 - covariance / scale, 1)


def set_metric(denominator: Term) -> Callable[[sp.csr_matrix, sp.csr_matrix], Array]:
    """The columns set in just one row, over a function of that count and of those set in both."""

    def metric(a: sp.csr_matrix, b: sp.csr_matrix) -> Array:
        a, b = abs(a.sign()), abs(b.sign())
        one = power_sum(1, a, b)
        return np.asarray(one / np.maximum(denominator(one, products(a, b)), 1))

    return metric


def distribution_metric(
    term: Term, finish: Callable[[Array], Array], when_empty: float
) -> Callable[[sp.csr_matrix, sp.csr_matrix], Array]:
    def metric(a: sp.csr_matrix, b: sp.csr_matrix) -> Array:
        total = over_columns(term, normalize(a, "l1"), normalize(b, "l1"))
        return np.where(one_is_empty(a, b), when_empty, finish(np.maximum(total, 0)))

    return metric


def jensenshannon_term(x: Array, y: Array) -> Array:
    t = (x - y) / (x + y)
    return np.asarray((xlog1py(x, t) + xlog1py(y, -t)) / 2)


METRICS: dict[str, Callable[[sp.csr_matrix, sp.csr_matrix], Array]] = {
    "cosine": cosine,
    "manhattan": lambda a, b: power_sum(1, a, b),
    "euclidean": lambda a, b: np.sqrt(power_sum(2, a, b)),
    "sqeuclidean": lambda a, b: power_sum(2, a, b),
    "minkowski": lambda a, b: power_sum(MINKOWSKI_P, a, b) ** (1 / MINKOWSKI_P),
    "chebyshev": lambda a, b: over_columns(gap, a, b, largest=True),
    "canberra": lambda a, b: over_columns(lambda x, y: gap(x, y) / (abs(x) + abs(y)), a, b),
    "hamming": lambda a, b: over_columns(np.not_equal, a, b) / a.shape[1],
    "correlation": correlation,
    "inner_product": products,
    "jaccard": set_metric(lambda one, both: one + both),
    "dice": set_metric(lambda one, both: one + 2 * both),
    "russellrao": lambda a, b: 1 - products(abs(a.sign()), abs(b.sign())) / a.shape[1],
    "hellinger": distribution_metric(lambda x, y: (x**0.5 - y**0.5) ** 2 / 2, np.sqrt, 1),
    "jensenshannon": distribution_metric(jensenshannon_term, np.sqrt, np.sqrt(np.log(2))),
    "kl_divergence": distribution_metric(rel_entr, np.asarray, np.inf),
}
"""The metrics that both sparring and RAFT have."""


def distances(store: Store, workload: str, count: int, metric: str) -> Contents:
    """The distances from a sample of the queries to every row of the corpus."""
    corpus = store.csr(Input(workloads.matrix, workload))
    queries = store.csr(workloads.query_input(workload, count))
    rows = workloads.sampled_rows(queries.shape[0])
    a, b = (m.astype(np.float64) for m in (queries[rows], corpus))
    with np.errstate(divide="ignore", invalid="ignore"):
        contents = {"rows": rows, "distances": METRICS[metric](a, b)}
    if metric == "inner_product":
        contents["norms"] = np.outer(row_norms(a), row_norms(b))
    return contents

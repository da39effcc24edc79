"""Operands of the products, and their results in float64.

Each result comes with its `magnitudes`: the same product of absolute values, which scales its
rounding error.
"""

import numpy as np
import scipy.sparse as sp

from bench.harness.store import Array, Contents, Input, Store, csr_contents
from bench.inputs import workloads

DRAW_RANGE = 1 << 16
"""A mask keeps the cells whose draw is below this times its share."""


def random_dense(rows: int, cols: int) -> Array:
    return np.random.default_rng(4).random((rows, cols), np.float32) - np.float32(0.5)


def exact_product(a: sp.csr_matrix, b: sp.csr_matrix | Array) -> tuple[Array, Array]:
    """The values and the magnitudes of a product, both dense."""
    a = a.astype(np.float64)
    values, magnitudes = (m.toarray() if sp.issparse(m) else m for m in (a @ b, abs(a) @ abs(b)))
    return values, magnitudes


def sparse_vector(store: Store, workload: str, share: float) -> Contents:
    """A matrix of one row, with a random share of its entries set, and those of any hubs."""
    size = int(store.array(Input(workloads.matrix, workload), "shape")[1])
    rng = np.random.default_rng(5)
    picked = rng.choice(size, max(round(size * share), 1), replace=False)
    if workload == "hubs":
        picked = np.union1d(picked, np.arange(workloads.HUB_COLUMNS))
    values = rng.uniform(0.5, 1.5, len(picked))
    return csr_contents(sp.csr_matrix((values, picked, [0, len(picked)]), (1, size)))


def gemv_result(store: Store, workload: str, share: float) -> Contents:
    """The whole sparse result, and the `work` it needs: products, then bytes."""
    x = store.csr(Input(sparse_vector, workload, share))
    touched = store.csr(Input(workloads.matrix, workload))[:, x.indices]
    indices = np.flatnonzero(touched.getnnz(1))
    values, magnitudes = exact_product(touched[indices], x.data)
    work = np.array([touched.nnz, 8 * (x.nnz + touched.nnz + len(indices))])
    return {"indices": indices, "values": values, "magnitudes": magnitudes, "work": work}


def bfs_result(store: Store, workload: str) -> Contents:
    """A `source` of median out-degree, and each vertex's level from it. Edges lead from columns."""
    edges = store.csr(Input(workloads.matrix, workload)).astype(bool)
    degrees = edges.getnnz(0)
    leading = np.flatnonzero(degrees)
    source = leading[np.argsort(degrees[leading], kind="stable")[len(leading) // 2]]
    levels = np.zeros(edges.shape[0], np.float32)
    frontier = np.arange(len(levels)) == source
    while frontier.any():
        levels[frontier] = levels.max() + 1
        frontier = (edges @ frontier) & (levels == 0)
    return {"source": np.array([source], np.int32), "levels": levels}


def dense_factor(store: Store, workload: str, cols: int) -> Contents:
    """A row-major right-hand side for SpMM, or with one column for SpMV."""
    rows = store.array(Input(workloads.matrix, workload), "shape")[1]
    return {"dense": random_dense(rows, cols)}


def leading_rows(store: Store, workload: str, rows: int) -> Contents:
    return csr_contents(store.csr(Input(workloads.matrix, workload))[: rows // store.shrink])


def sampled_product(a: sp.csr_matrix, b: sp.csr_matrix | Array) -> Contents:
    rows = workloads.sampled_rows(a.shape[0])
    values, magnitudes = exact_product(a[rows], b)
    return {"rows": rows, "values": values, "magnitudes": magnitudes}


def spmm_result(store: Store, workload: str, cols: int) -> Contents:
    b = store.array(Input(dense_factor, workload, cols), "dense").reshape(-1, cols)
    return sampled_product(store.csr(Input(workloads.matrix, workload)), b)


def spgemm_result(store: Store, workload: str, rows: int) -> Contents:
    """A sample of the rows of (the matrix's leading rows) x (the matrix), as CSR."""
    a = store.csr(Input(leading_rows, workload, rows))
    b = store.csr(Input(workloads.matrix, workload))
    sample = workloads.sampled_rows(a.shape[0])
    a = a[sample].astype(np.float64)
    magnitudes = (abs(a) @ abs(b)).sorted_indices()
    return {
        "rows": sample,
        "indices": magnitudes.indices,
        "values": np.asarray((a @ b)[magnitudes.nonzero()]).ravel(),
        "magnitudes": magnitudes.data,
    }


def masked_operands(store: Store, kind: str) -> Contents:
    """One large product (`names`) or many small ones (`batch`), each dense x transposed sparse.

    `sizes` holds the rows of both factors of each product. Those rows follow one another in
    `dense` and in the sparse matrix, as the cells of each mask do in `draws`.
    """
    rng = np.random.default_rng(6)
    if kind == "batch":
        sizes = rng.integers(192, 321, (max(256 // store.shrink, 2), 2))
        sparse = sp.random(sizes[:, 1].sum(), 256, 0.05, "csr", rng=rng)
    else:
        sparse = store.csr(Input(workloads.matrix, kind))
        sizes = np.array([[max(workloads.QUERIES // store.shrink, 2), sparse.shape[0]]])
    return csr_contents(sparse) | {
        "sizes": sizes.astype(np.int32),
        "dense": random_dense(sizes[:, 0].sum(), sparse.shape[1]),
        "draws": rng.integers(DRAW_RANGE, size=sizes.prod(1).sum(), dtype=np.uint16),
    }


def masked_result(store: Store, kind: str) -> Contents:
    """A sample of the rows of every product, with no mask applied, and the draws of their cells."""
    operands = Input(masked_operands, kind)
    sparse, draws = store.csr(operands), store.array(operands, "draws")
    dense = store.array(operands, "dense").reshape(-1, sparse.shape[1])
    sizes = store.array(operands, "sizes").reshape(-1, 2).tolist()
    rows = workloads.sampled_rows(min(m for m, _ in sizes))
    parts: dict[str, list[Array]] = {"values": [], "magnitudes": [], "draws": []}
    for m, n in sizes:
        values, magnitudes = exact_product(sparse[:n], dense[rows].T)
        parts["values"].append(values.T)
        parts["magnitudes"].append(magnitudes.T)
        parts["draws"].append(draws[: m * n].reshape(m, n)[rows])
        dense, sparse, draws = dense[m:], sparse[n:], draws[m * n :]
    return {"rows": rows} | {name: np.concatenate(parts[name], axis=None) for name in parts}

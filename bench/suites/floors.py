"""The time that the card would need for nothing but an operation's products, or its bytes.

The bytes are those of the entries that must be read, each once, and of the result.
"""

from collections.abc import Callable

import numpy as np

from bench.harness.rows import Quantity, combined, figure
from bench.harness.runner import Measurement, Runner, job
from bench.harness.store import Input, Store
from bench.harness.worker import Figures
from bench.inputs import products, workloads
from bench.suites.neighbors import Case

ENTRY_BYTES = 8
CELL_BYTES = 4
CARD = job("card-rates", "GPU peers", {"job": "card_rates"})


def floor(name: str, count: Callable[[Store], tuple[float, float]], *inputs: Input) -> Quantity:
    """`count` gives the products and the bytes."""

    def take(runner: Runner) -> Figures:
        return dict(zip(("products", "bytes"), map(float, count(runner.store)), strict=True))

    def time(unit: str) -> Quantity:
        amount, rate = figure(work, unit), figure(CARD, f"{unit}_per_ms")
        return combined(lambda values: values[0] / values[1], [amount, rate])

    work = Measurement(f"work-{name}", take, inputs)
    return combined(max, [time("products"), time("bytes")])


def neighbors(case: Case, all_distances: bool) -> Quantity:
    def count(store: Store) -> tuple[float, float]:
        corpus, queries = map(store.csr, case.operands.values())
        column_sizes = np.bincount(corpus.indices, minlength=corpus.shape[1])
        read = ENTRY_BYTES * (queries.nnz + column_sizes[np.unique(queries.indices)].sum())
        per_query = CELL_BYTES * corpus.shape[0] if all_distances else ENTRY_BYTES * case.k
        return column_sizes[queries.indices].sum(), read + queries.shape[0] * per_query

    name = case.name("distances" if all_distances else "search")
    return floor(name, count, *case.operands.values())


def build(workload: str) -> Quantity:
    corpus = Input(workloads.matrix, workload)
    return floor(f"build-{workload}", lambda s: (0, 2 * ENTRY_BYTES * s.csr(corpus).nnz), corpus)


def gemv(workload: str, share: float) -> Quantity:
    result = Input(products.gemv_result, workload, share)
    return floor(f"gemv-{workload}-{share}", lambda s: tuple(s.array(result, "work")), result)


def masked(kind: str, share: float) -> Quantity:
    operands = Input(products.masked_operands, kind)

    def count(store: Store) -> tuple[float, float]:
        rows, cols = store.array(operands, "sizes").tolist()
        entries = store.csr(operands).nnz
        cells = store.array(operands, "dense").size + rows * cols * (1 + share)
        return share * rows * entries, ENTRY_BYTES * entries + CELL_BYTES * cells

    return floor(f"masked-{kind}-{share}", count, operands)

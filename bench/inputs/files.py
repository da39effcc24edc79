"""Workloads as the files that users hold."""

import io
from pathlib import Path

import scipy.io
import scipy.sparse as sp

from bench.harness.store import Contents, Input, Store
from bench.inputs import corpora, firms, workloads

MATRIX_MARKET_BYTES = 100_000_000
FIRMS = {"firms-20": 20, "firms-300k": 300_000, "firms-1m": 1_000_000, "firms-10m": 10_000_000}


def npz(store: Store, workload: str) -> Contents:
    """A corpus and one query."""
    files = {
        "corpus.npz": Input(workloads.matrix, workload),
        "query.npz": Input(workloads.queries, workload, 1),
    }
    contents = {}
    for name, matrix in files.items():
        file = io.BytesIO()
        sp.save_npz(file, store.csr(matrix), compressed=False)
        contents[name] = file.getvalue()
    return contents


def companies(store: Store) -> Contents:
    """The IEEE's names as a table of one column."""
    saved = store.real_matrices
    whole = (
        (saved / "companies.csv").read_bytes()
        if saved
        else corpora.company_table(Path("/usr/share"))
    )
    return {"companies.csv": b"".join(whole.splitlines(keepends=True)[:: store.shrink])}


def text_list(store: Store, workload: str) -> Contents:
    """Names, one on each line."""
    if workload in FIRMS:
        count = max(FIRMS[workload] // store.shrink, FIRMS["firms-20"])
        names = firms.firms(corpora.words(store.real_matrices), count, " ")
    else:
        names = workloads.company_names(store)
    return {"names.txt": "".join(f"{name.strip()}\n" for name in names).encode()}


def matrix_market(store: Store, workload: str) -> Contents:
    """As many of the workload's rows as make about 100 MB."""

    def text(matrix: sp.csr_matrix) -> bytes:
        file = io.BytesIO()
        scipy.io.mmwrite(file, matrix.astype(float), symmetry="general")
        return file.getvalue()

    matrix = store.csr(Input(workloads.matrix, workload))
    share = MATRIX_MARKET_BYTES / store.shrink / len(text(matrix))
    return {"matrix.mtx": text(matrix[: round(matrix.shape[0] * share)])}

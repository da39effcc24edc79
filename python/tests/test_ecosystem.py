"""Runs with the real packages that sparring stands in for or feeds."""

import re
import runpy
from pathlib import Path

import pytest
import scipy.sparse as sp
import sparring
from sklearn import neighbors
from sparring.sklearn import KNeighborsTransformer, NearestNeighbors
from support import assert_close, random_rows

pytestmark = pytest.mark.ecosystem
PAGES = ("python", "text", "graphs", "decompositions", "solving", "linking-records")
MANUAL = "".join((Path(__file__).parents[2] / f"docs/{page}.md").read_text() for page in PAGES)


@pytest.mark.parametrize("threshold", [None, 0, 0.25])
@pytest.mark.parametrize("top_n", [1, 4, 99])
def test_matmul_topn_agrees_with_sparse_dot_topn(top_n: int, threshold: float | None) -> None:
    from sparse_dot_topn import sp_matmul_topn

    a = sp.csr_matrix(random_rows(30, 40, density=0.1) - random_rows(30, 40, 1, density=0.1))
    b = sp.csr_matrix(random_rows(40, 25, 2, density=0.1))
    expected = sp_matmul_topn(a, b, top_n, threshold, sort=True)
    for right in (b, b.T):
        got = sparring.matmul_topn(a, right, top_n, threshold, sort=True)
        for array in ("indptr", "indices", "data"):
            assert_close(getattr(got, array), getattr(expected, array))


def test_the_threshold_is_strict_and_integers_stay_integers() -> None:
    from sparse_dot_topn import sp_matmul_topn

    a = sp.csr_matrix([[1, 0], [1, 1], [0, 2]])
    got, expected = (each(a, a.T, 3, 2) for each in (sparring.matmul_topn, sp_matmul_topn))
    assert (got.dtype, got.nnz) == (expected.dtype, 1)
    assert_close(got, expected)


def test_umap_builds_the_same_graph() -> None:
    from umap import UMAP

    rows = random_rows(120, 30).toarray()

    def graph(search: type) -> sp.csr_matrix:
        distances, ids = search(n_neighbors=10, metric="manhattan").fit(rows).kneighbors(rows)
        return UMAP(10, precomputed_knn=(ids, distances), transform_mode="graph").fit(rows).graph_

    assert_close(graph(NearestNeighbors), graph(neighbors.NearestNeighbors), 1e-5)


def test_scanpy_builds_the_same_graph() -> None:
    import scanpy

    def run(transformer: type) -> object:
        cells = scanpy.AnnData(random_rows(120, 30).toarray())
        scanpy.pp.neighbors(cells, transformer=transformer(n_neighbors=10, metric="manhattan"))
        return cells.obsp

    ours, theirs = run(KNeighborsTransformer), run(neighbors.KNeighborsTransformer)
    for name in ("distances", "connectivities"):
        assert_close(ours[name], theirs[name], 1e-5)


@pytest.mark.parametrize("program", re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL))
def test_the_manuals_program(program: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    assert "assert " in program
    Path("program.py").write_text(program)
    runpy.run_path("program.py")


@pytest.mark.parametrize("height", [30, 40])
def test_two_csc_factors_are_both_transposed_as_in_sparse_dot_topn(height: int) -> None:
    from sparse_dot_topn import sp_matmul_topn

    a, b = sp.csr_matrix(random_rows(height, 40)), sp.csr_matrix(random_rows(40, 25, 1))
    assert_close(sparring.matmul_topn(a.T, b.T, 3), sp_matmul_topn(a.T, b.T, 3))

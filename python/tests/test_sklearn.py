import numpy as np
import pytest
import sparring.sklearn
from sklearn import neighbors
from sklearn.cluster import DBSCAN
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from sparring.sklearn import KNeighborsTransformer, NearestNeighbors, RadiusNeighborsTransformer
from support import assert_close, random_rows

X = random_rows(60, 20)
QUERIES = random_rows(11, 20, seed=1)


@pytest.mark.parametrize("name", sparring.sklearn.__all__)
def test_every_check_of_scikit_learn_passes(name: str) -> None:
    results = check_estimator(getattr(sparring.sklearn, name)(device="cpu"))
    assert {result["status"] for result in results} == {"passed"}


@pytest.mark.parametrize("options", [{}, {"p": 1}, {"p": 3}, {"metric": "cosine"}])
@pytest.mark.parametrize("queries", [None, QUERIES.toarray()])
def test_neighbors_agree_with_scikit_learn(options: dict, queries: object) -> None:
    ours = NearestNeighbors(**options).fit(X)
    theirs = neighbors.NearestNeighbors(**options).fit(X.toarray())
    assert_close(ours.kneighbors(queries), theirs.kneighbors(queries))
    assert_close(ours.kneighbors_graph(queries), theirs.kneighbors_graph(queries))
    expected = theirs.radius_neighbors(queries, 1.5, sort_results=True)
    for got, wanted in zip(ours.radius_neighbors(queries, 1.5), expected, strict=True):
        assert list(map(len, got)) == list(map(len, wanted))
        assert_close(np.concatenate(got), np.concatenate(wanted))


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("name", ["KNeighborsTransformer", "RadiusNeighborsTransformer"])
def test_graphs_agree_with_scikit_learn(name: str, mode: str) -> None:
    ours = getattr(sparring.sklearn, name)(mode=mode).fit(X)
    theirs = getattr(neighbors, name)(mode=mode).fit(X.toarray())
    for queries in (X.toarray(), QUERIES.toarray()):
        got, expected = ours.transform(queries), theirs.transform(queries)
        assert (type(got), got.nnz) == (type(expected), expected.nnz)
        assert_close(got, expected, 1e-7)


def test_a_row_comes_first_among_its_duplicates() -> None:
    rows = np.ones((4, 2))
    graph = KNeighborsTransformer(n_neighbors=2).fit(rows).transform(rows.copy())
    assert graph.indices.reshape(4, 3).tolist() == [[0, 1, 2], [1, 0, 2], [2, 0, 1], [3, 0, 1]]
    assert RadiusNeighborsTransformer().fit_transform(rows).indices[-4:].tolist() == [3, 0, 1, 2]


def test_dbscan_finds_the_same_clusters() -> None:
    graph = RadiusNeighborsTransformer(radius=0.3, metric="cosine")
    ours = make_pipeline(graph, DBSCAN(0.3, min_samples=3, metric="precomputed")).fit_predict(X)
    assert ours.max() > 0
    assert_close(ours, DBSCAN(0.3, min_samples=3, metric="cosine").fit_predict(X))

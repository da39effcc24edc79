import numpy as np
import pytest
import scipy.sparse as sp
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
    # No estimator of neighbors has a decision function.
    others = [each["check_name"] for each in results if each["status"] != "passed"]
    assert all(name.endswith("decision_function") for name in others)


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


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
def test_a_fit_does_not_follow_the_callers_array(kind: type) -> None:
    rows = kind(X.toarray())
    model = NearestNeighbors().fit(rows)
    before = model.kneighbors()
    rows *= 10
    assert_close(model.kneighbors(), before)


@pytest.mark.parametrize(
    ("options", "distance"),
    [
        ({"metric": "Minkowski", "p": 1}, 7),
        ({"metric": "L-p", "p": None, "metric_params": {"p": 1}}, 7),
        ({"metric": "p", "p": 1}, 7),
        ({"metric": "infinity"}, 4),
        ({"metric": "manhattan", "p": 1}, 7),
    ],
)
def test_every_name_of_a_metric_takes_its_p(options: dict, distance: int) -> None:
    assert NearestNeighbors(**options).fit([[0, 0]]).kneighbors([[3, 4]], 1)[0] == distance


def test_the_rows_of_an_estimator_or_a_tree_are_fitted() -> None:
    expected = NearestNeighbors().fit(X).kneighbors()
    fitted = [each().fit(X) for each in (NearestNeighbors, neighbors.NearestNeighbors)]
    for holder in [*fitted, neighbors.KDTree(X.toarray())]:
        assert_close(NearestNeighbors().fit(holder).kneighbors(), expected)


@pytest.mark.parametrize("is_fitted_rows", [False, True])
def test_each_query_may_have_its_own_radius(is_fitted_rows: bool) -> None:
    rows = np.random.default_rng(0).random((1100, 2))
    queries, radii = None if is_fitted_rows else rows, np.random.default_rng(1).random(1100) / 9
    ours, theirs = (
        kind(algorithm="ball_tree").fit(rows).radius_neighbors(queries, radii, sort_results=True)[1]
        for kind in (NearestNeighbors, neighbors.NearestNeighbors)
    )
    assert [each.tolist() for each in ours] == [each.tolist() for each in theirs]


def test_what_has_no_meaning_is_refused() -> None:
    for options, rows, words in [
        ({"radius": -1}, X, "radius"),
        ({"algorithm": "nonsense"}, X, "algorithm"),
        ({"n_jobs": 0}, X, "n_jobs"),
        ({"metric": "cosine", "p": 3}, X, "only minkowski"),
        ({"metric": "braycurtis"}, -X, "negative"),
        ({}, np.ma.masked_equal(X.toarray(), 0), "masked"),
    ]:
        with pytest.raises(ValueError, match=words):
            NearestNeighbors(**options).fit(rows)

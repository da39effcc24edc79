import pickle
from pathlib import Path

import numpy as np
import pytest
import sparring
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import assert_close, random_rows

COUNTS = (random_rows(60, 25) * 9).ceil()
QUERIES = (random_rows(7, 25, 1) * 9).ceil()


def test_tf_idf_equals_scikit_learns(device: str) -> None:
    ours, theirs = sparring.Weighting(device=device), TfidfTransformer()
    assert_close(ours.fit_transform(COUNTS), theirs.fit_transform(COUNTS), 1e-14)
    assert_close(ours.transform(QUERIES), theirs.transform(QUERIES), 1e-14)
    resident = ours.transform(sparring.Matrix(QUERIES, device))
    assert_close(resident.to_scipy(), theirs.transform(QUERIES), 1e-14)


@pytest.mark.parametrize("scheme", ["tfidf", "bm25", "log1p", "binary"])
def test_fitting_in_parts_and_pickling_keep_the_weights(device: str, scheme: str) -> None:
    k1 = 2 if scheme == "bm25" else None
    whole = sparring.Weighting(scheme, k1=k1, device=device).fit(COUNTS)
    parts = sparring.Weighting(scheme, k1=k1, device=device).partial_fit(COUNTS[:9])
    again = pickle.loads(pickle.dumps(parts)).partial_fit(COUNTS[9:])
    assert_close(again.transform(QUERIES), whole.transform(QUERIES), 1e-14)
    assert whole.transform(QUERIES).nnz == QUERIES.nnz


def test_bad_schemes_and_counts_are_refused() -> None:
    with pytest.raises(ValueError, match="tfidf, bm25"):
        sparring.Weighting("idf")
    with pytest.raises(ValueError, match="fit"):
        sparring.Weighting().transform(COUNTS)
    with pytest.raises(ValueError, match="row 0, column 1"):
        sparring.Weighting("log1p").fit(np.array([[1.0, -2.0]]))
    with pytest.raises(ValueError, match="only bm25"):
        sparring.Weighting(b=0.3)


def test_a_weighting_works_in_scikit_learns_tools() -> None:
    classes = np.arange(60) % 2
    ours, theirs = (
        make_pipeline(each, LogisticRegression()).fit(COUNTS, classes)
        for each in (sparring.Weighting(), TfidfTransformer())
    )
    assert_close(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES))
    assert_close(ours[:1].transform(QUERIES), theirs[:1].transform(QUERIES))
    assert ours[:1].get_feature_names_out().tolist() == theirs[:1].get_feature_names_out().tolist()
    grid = {"weighting__scheme": ["bm25"], "weighting__k1": [0.5, 9]}
    best = GridSearchCV(ours, grid, error_score="raise").fit(COUNTS, classes).best_estimator_[0]
    assert_close(
        best.transform(COUNTS), sparring.Weighting("bm25", k1=best.k1).fit_transform(COUNTS)
    )


def bm25_scores(rows: np.ndarray, k1: float = 1.2) -> np.ndarray:
    """Of QUERIES for those rows, with the statistics of COUNTS."""
    having = (COUNTS.toarray() > 0).sum(axis=0)
    idf = np.log(1 + (60 - having + 0.5) / (having + 0.5))
    lengths = rows.sum(axis=1, keepdims=True) / (COUNTS.sum() / 60)
    return QUERIES @ (idf * rows * (k1 + 1) / (rows + k1 * (0.25 + 0.75 * lengths))).T


def test_an_index_ranks_by_bm25_and_keeps_its_weights(device: str, tmp_path: Path) -> None:
    index = sparring.NeighborIndex(COUNTS, weight="bm25", device=device)
    index.add(QUERIES)
    index.save(tmp_path / "a.sparring")
    scores = bm25_scores(np.vstack([COUNTS.toarray(), QUERIES.toarray()]))
    opened = sparring.NeighborIndex.open(tmp_path / "a.sparring", device=device)
    for each in (index, opened, pickle.loads(pickle.dumps(index))):
        assert (each.metric, each.weight.scheme) == ("inner_product", "bm25")
        assert_close(each.search(QUERIES, 4)[0], -np.sort(-scores)[:, :4])
    by_hand = index.weight.transform_queries(QUERIES) @ index.weight.transform(COUNTS).T
    assert_close(by_hand, scores[:, :60])


def test_an_index_takes_a_weighting_fitted_or_not(device: str) -> None:
    weighting = sparring.Weighting("bm25", k1=2)
    scores = bm25_scores(COUNTS.toarray(), k1=2)
    index = sparring.NeighborIndex(COUNTS, weight=weighting, device=device)
    assert_close(index.distances(QUERIES), scores)
    with pytest.raises(ValueError, match="no rows"):
        sparring.NeighborIndex(COUNTS[:0], weight=weighting)
    index = sparring.NeighborIndex(COUNTS[:9], weight=weighting.fit(COUNTS), device=device)
    assert_close(index.distances(QUERIES), scores[:, :9])


def test_an_index_weighs_queries_by_tf_idf_too(device: str) -> None:
    theirs = TfidfTransformer().fit(COUNTS)
    index = sparring.NeighborIndex(sparring.Matrix(COUNTS, device), weight="tfidf")
    cosines = theirs.transform(QUERIES) @ theirs.transform(COUNTS).T
    assert_close(1 - index.distances(QUERIES), cosines)

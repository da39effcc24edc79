"""Version 0.1 wrote data/version_0_1.pickle, a dict of its objects that were all made from COUNTS."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import scipy.sparse as sp
import sparring
from scipy.spatial.distance import cdist
from sklearn import neighbors
from support import assert_close

COUNTS = np.array([[3, 1, 0, 0], [2, 0, 1, 0], [0, 2, 5, 1], [0, 0, 4, 7], [1, 1, 1, 2]], float)


@pytest.fixture(params=["as written", "pickled again"])
def old(request: pytest.FixtureRequest) -> dict[str, Any]:
    objects = pickle.loads((Path(__file__).parent / "data/version_0_1.pickle").read_bytes())
    return objects if request.param == "as written" else pickle.loads(pickle.dumps(objects))


def test_a_matrix_and_a_solution_open(old: dict[str, Any]) -> None:
    assert old["matrix"].format == "csc"
    assert_close(old["matrix"].to_scipy(), COUNTS)
    assert_close(old["solution"].x, [1, 0.5])


def test_an_index_that_was_widened_and_lost_a_row_opens(old: dict[str, Any]) -> None:
    rows = COUNTS.copy()
    rows[:3, 3] = 0
    expected = cdist(COUNTS, rows, "minkowski", p=3)
    expected[:, 1] = np.inf
    assert_close(old["index"].distances(COUNTS), expected, 1e-6)
    assert old["index"].add(COUNTS[:1]) == range(5, 6)


@pytest.mark.parametrize("scheme", ["tfidf", "bm25", "log1p", "binary"])
def test_a_weighting_opens_and_learns_on(old: dict[str, Any], scheme: str) -> None:
    new = sparring.Weighting(scheme, **({"k1": 2, "b": 0.5} if scheme == "bm25" else {}))
    assert old[scheme].get_params() == new.get_params()
    assert_close(old[scheme].transform(COUNTS), new.fit_transform(COUNTS))
    more = [each.partial_fit(COUNTS[:2]).transform(COUNTS) for each in (old[scheme], new)]
    assert_close(*more)
    assert_close(old["unfitted"].fit_transform(COUNTS), sparring.Weighting().fit_transform(COUNTS))


def test_the_estimators_open(old: dict[str, Any]) -> None:
    expected = neighbors.NearestNeighbors(n_neighbors=2, p=1).fit(COUNTS).kneighbors()[0]
    assert_close(old["NearestNeighbors"].kneighbors()[0], expected)
    for theirs in [
        neighbors.KNeighborsTransformer(n_neighbors=2, p=1),
        neighbors.RadiusNeighborsTransformer(radius=6, p=1),
    ]:
        got = old[type(theirs).__name__].transform(sp.csr_array(COUNTS))
        assert_close(got.sum(axis=1), theirs.fit_transform(COUNTS).sum(axis=1))

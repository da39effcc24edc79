import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import sparring
from scipy.spatial.distance import cdist
from sparring import NeighborIndex, _operands
from support import assert_close, random_rows

CORPUS = random_rows(53, 31)
QUERIES = random_rows(17, 31, seed=1)
EXACT = cdist(QUERIES.toarray(), CORPUS.toarray(), "cityblock")


@pytest.fixture(params=["whole", "in pieces"])
def index(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch, device: str) -> object:
    if request.param == "in pieces":
        monkeypatch.setattr(_operands, "PIECE_ENTRIES", 100)
    return NeighborIndex(CORPUS, "l1", device=device)


def test_search_and_distances_agree_with_scipy(index: NeighborIndex) -> None:
    distances, ids = index.search(QUERIES, 5)
    assert ids.dtype == np.int64
    assert_close(ids, EXACT.argsort()[:, :5])
    assert_close(distances, np.sort(EXACT)[:, :5])
    assert_close(index.distances(QUERIES.toarray()), EXACT)
    assert index.search(QUERIES[:0], 5)[1].shape == (0, 5)


def test_filters_apply_before_ranking_and_short_lists_are_padded(index: NeighborIndex) -> None:
    seen = random_rows(17, 53, seed=2)
    among = np.arange(53) % 7 == 0
    allowed = among & (seen.toarray() == 0) & ~np.eye(17, 53, dtype=bool)
    masked = np.where(allowed, EXACT, np.inf)
    expected = np.sort(masked)[:, :6]
    assert np.isinf(expected).any()
    for rows in (among, np.flatnonzero(among).tolist(), index.row_set(among)):
        filters = {"exclude": seen, "among": rows, "exclude_self": True, "first_query_row": 0}
        distances, ids = index.search(QUERIES, 6, **filters)
        assert_close(distances, expected)
        assert_close(ids, np.where(np.isinf(expected), -1, masked.argsort()[:, :6]))


def test_within_is_nearest_first_and_stores_zeros(index: NeighborIndex) -> None:
    exact = cdist(CORPUS.toarray(), CORPUS.toarray(), "cityblock")
    graph = index.within(CORPUS, 6)
    assert graph.nnz == (exact <= 6).sum() > 53
    for row, ids in enumerate(np.split(graph.indices, graph.indptr[1:-1])):
        assert ids.tolist() == exact[row].argsort()[: len(ids)].tolist()
    assert index.within(CORPUS, 6, k=1).data.tolist() == [0] * 53
    assert index.search(CORPUS[9:10], 1, exclude_self=True, first_query_row=9)[1] != 9


def test_a_similarity_is_padded_with_minus_infinity(device: str) -> None:
    index = NeighborIndex(np.eye(2), "dot", device=device)
    scores, ids = index.search([[0, 3]], 2, overlapping=True)
    assert (scores.tolist(), ids.tolist()) == ([[3, -np.inf]], [[1, -1]])


def test_updates_survive_saving_and_pickling(device: str, tmp_path: Path) -> None:
    index = NeighborIndex(np.float32([[1], [2]]), "minkowski", p=3, device=device)
    snapshot = copy.copy(index)
    assert index.add([[5], [9]]) == range(2, 4)
    assert (index.remove([1]), index.remove(1)) == (1, 0)
    index.widen(2)
    index.save(tmp_path / "a.sparring")
    opened = NeighborIndex.open(tmp_path / "a.sparring", device=device)
    for each in (index, opened, pickle.loads(pickle.dumps(index))):
        assert (each.shape, each.live_rows, each.p, each.dtype) == ((4, 2), 3, 3, np.float32)
        assert [row in each for row in (-1, 0, 1, 4)] == [False, True, False, False]
        assert each.search([[2, 0]], 2)[1].tolist() == [[0, 2]]
    assert snapshot.search([[2]], 1)[1] == 1


def test_a_failed_update_changes_nothing(index: NeighborIndex) -> None:
    rows = CORPUS.copy()
    rows.data[-1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        index.add(rows)
    with pytest.raises(ValueError, match="53"):
        index.remove([0, 53])
    assert index.shape[0] == index.live_rows == 53


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "jaccard"])
def test_all_and_chosen_distances_agree_with_scipy(metric: str, device: str) -> None:
    dtype = bool if metric == "jaccard" else float
    exact = cdist(QUERIES.toarray().astype(dtype), CORPUS.toarray().astype(dtype), metric)
    assert_close(sparring.pairwise_distances(QUERIES, CORPUS, metric, device=device), exact)
    pairs = random_rows(17, 53, seed=3)
    chosen = sparring.distances_at(QUERIES, CORPUS, pairs, metric, device=device)
    assert_close(chosen, exact * (pairs.toarray() != 0))


def test_mistakes_name_their_cause(tmp_path: Path) -> None:
    index = NeighborIndex(CORPUS, device="cpu")
    (tmp_path / "damaged").write_text("no index")
    for kind, words, call in [
        (ValueError, "not a metric", lambda: NeighborIndex(CORPUS, "cosin")),
        (ValueError, "only minkowski", lambda: NeighborIndex(CORPUS, p=3)),
        (ValueError, "not a device", lambda: NeighborIndex(CORPUS, device="gpu")),
        (OSError, "GPU", lambda: NeighborIndex(CORPUS, device="cuda:99")),
        (TypeError, "complex", lambda: NeighborIndex(CORPUS * 1j)),
        (TypeError, "real or boolean", lambda: NeighborIndex(["text"])),
        (ValueError, "2 dimensions", lambda: index.search(np.ones(31), 1)),
        (ValueError, "17 x 30", lambda: index.search(QUERIES[:, :30], 1)),
        (ValueError, "at least 1", lambda: index.search(QUERIES, -1)),
        (TypeError, "integer", lambda: index.search(QUERIES, 1.5)),
        (ValueError, "k = 54", lambda: index.search(QUERIES, 54)),
        (ValueError, "NaN", lambda: index.search(np.full((1, 31), np.nan), 1)),
        (ValueError, "queries x rows", lambda: index.search(QUERIES, 1, exclude=CORPUS)),
        (ValueError, "2 booleans", lambda: index.search(QUERIES, 1, among=[True, False])),
        (ValueError, "limit", lambda: NeighborIndex(sp.coo_array((1, 2**31)))),
        (ValueError, "limit", lambda: index.search(QUERIES, 2**50, radius=1)),
        (ValueError, "exclude_self", lambda: index.search(QUERIES, 1, exclude_self=True)),
        (ValueError, "negative", lambda: index.within(QUERIES, -0.5)),
        (FileNotFoundError, "missing", lambda: NeighborIndex.open(tmp_path / "missing")),
        (ValueError, "damaged", lambda: NeighborIndex.open(tmp_path / "damaged")),
    ]:
        with pytest.raises(kind, match=words):
            call()


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_a_row_with_no_direction_is_near_only_itself(metric: str, device: str) -> None:
    rows = np.array([[0, 0], [0, 0], [1, 2]])
    index, apart = NeighborIndex(rows, metric, device=device), 1 - np.eye(3)
    assert index.distances(rows[:1]).tolist() == [[1, 1, 1]]
    assert_close(sparring.pairwise_distances(rows, metric=metric, device=device), apart)
    assert_close(sparring.distances_at(rows, rows, np.ones((3, 3)), metric, device=device), apart)
    distances, ids = index.search(rows, 2, self_first=True)
    assert (distances.tolist(), ids.tolist()) == ([[0, 1]] * 3, [[0, 1], [1, 0], [2, 0]])


def test_a_pair_exactly_at_the_radius_is_kept(device: str) -> None:
    index = NeighborIndex(np.ones((1, 5)), "jaccard", device=device)
    assert index.within([[1, 1, 1, 1, 0]], 1 - 0.8).nnz == 1


@pytest.mark.parametrize("resident", [False, True])
def test_a_corpus_past_the_memory_limit_gives_the_same_lists(resident: bool, device: str) -> None:
    corpus = random_rows(6000, 100)
    given = sparring.Matrix(corpus, "cpu") if resident else corpus
    limited = NeighborIndex(given, "l1", device=device, memory_limit=2**20)
    whole = NeighborIndex(corpus, "l1", device=device)
    assert_close(limited.search(given[:9], 3), whole.search(corpus[:9], 3))
    assert_close(limited.distances(given[:9]), whole.distances(corpus[:9]))


def test_many_queries_come_back_in_order(device: str) -> None:
    points = np.arange(70_000)[:, None] % 3
    index = NeighborIndex([[0], [1], [2]], "l1", device=device)
    assert_close(index.search(points, 2, radius=0)[1], np.hstack([points, points * 0 - 1]))
    assert_close(index.within(points, 0).indices, points.ravel())
    assert_close(index.distances(points), abs(points - [0, 1, 2]))


def test_an_index_joins_itself(device: str) -> None:
    rows = np.array([[1, 0], [0, 1], [2, 1], [1, 1], [0, 0]], np.float32)
    index = sparring.NeighborIndex(rows, "cosine", device=device)
    pairs = index.pairs(0.2).tocoo()
    assert list(zip(pairs.row, pairs.col, strict=True)) == [(0, 2), (2, 3)]
    assert index.groups(0.2).tolist() == [0, 1, 0, 0, 4]
    assert index.search(k=1, exclude_self=True)[1].ravel().tolist() == [2, 3, 3, 2, 0]

    index.remove([2])
    assert index.groups(0.2).tolist() == [0, 1, 2, 3, 4]
    assert index.search(k=1)[1].ravel().tolist() == [0, 1, -1, 3, 4]
    with pytest.raises(TypeError, match="needs k"):
        index.search(rows)
    with pytest.raises(ValueError, match="never negative"):
        index.groups(-1)

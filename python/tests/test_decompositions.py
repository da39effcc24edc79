import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import sparring
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn import cluster, decomposition, neighbors
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sparring.sklearn import (
    DBSCAN,
    PCA,
    KMeans,
    KNeighborsClassifier,
    KNeighborsRegressor,
    TruncatedSVD,
)
from support import assert_close, random_rows

X = random_rows(150, 130)
QUERIES = random_rows(11, 130, seed=1)


@pytest.mark.parametrize("kind", [sp.csc_array, sp.csr_array.toarray, aslinearoperator])
@pytest.mark.parametrize("center", [False, True])
def test_singular_triplets_are_numpys(device: str, kind: object, center: bool) -> None:
    U, s, Vt = sparring.svd(kind(X), 4, center=center, device=device)
    left, values, right = np.linalg.svd(X.toarray() - center * X.mean(0))
    assert_close(s, values[:4])
    assert_close(U * s @ Vt, left[:, :4] * values[:4] @ right[:4], 1e-6)


@pytest.mark.parametrize("k", [1, 12, 50])
def test_eigenvalues_do_not_depend_on_k(device: str, k: int) -> None:
    gram = (X[:50] @ X[:50].T).toarray()
    assert_close(sparring.eigen(gram, k, device=device)[0], np.linalg.eigvalsh(gram)[::-1][:k])


def test_an_operators_exception_and_a_failure_reach_the_caller(device: str) -> None:
    def refuse(x: np.ndarray) -> np.ndarray:
        raise KeyError("no products today")

    with pytest.raises(KeyError, match="no products today"):
        sparring.eigen(LinearOperator((9, 9), refuse, dtype=float), 1, device=device)
    with pytest.raises(sparring.ConvergenceError, match="svd did not converge") as caught:
        sparring.svd(X, 2, max_iterations=1, device=device)
    assert caught.value.best[0].shape == (150, 2)


@pytest.mark.parametrize("options", [{"n_components": 5}, {"n_components": 0.4, "whiten": True}])
def test_pca_of_sparse_rows_is_that_of_dense_ones(device: str, options: dict) -> None:
    ours = PCA(**options, device=device)
    theirs = decomposition.PCA(**options, svd_solver="full").fit(X.toarray())
    assert (ours.fit_transform(X) == pickle.loads(pickle.dumps(ours)).transform(X)).all()
    for name in ("components_", "explained_variance_ratio_", "mean_", "noise_variance_"):
        assert_close(getattr(ours, name), getattr(theirs, name), 1e-6)
    assert_close(scores := ours.transform(QUERIES), theirs.transform(QUERIES), 1e-6)
    assert_close(ours.inverse_transform(scores), theirs.inverse_transform(scores), 1e-6)


def test_single_precision_keeps_an_axis_far_from_the_origin(device: str) -> None:
    rows = np.float32(10_000) + np.float32([[0, 0], [1, 0], [0, 0.25], [1, 0.25]])
    for given in (rows, sp.csr_array(rows)):
        assert_close(PCA(1, device=device).fit_transform(given)[:, 0], [-0.5, 0.5] * 2, 1e-4)


def test_truncated_svd_is_scikit_learns(device: str) -> None:
    ours = TruncatedSVD(4, device=device).fit(X)
    theirs = decomposition.TruncatedSVD(4, algorithm="arpack").fit(X)
    for name in ("components_", "explained_variance_", "explained_variance_ratio_"):
        assert_close(getattr(ours, name), getattr(theirs, name), 1e-6)


def test_k_means_takes_scikit_learns_steps(device: str) -> None:
    options = {"init": X[:6].toarray(), "n_init": 1, "tol": 0}
    ours, theirs = KMeans(6, **options, device=device).fit(X), cluster.KMeans(6, **options).fit(X)
    assert_close(ours.cluster_centers_, theirs.cluster_centers_)
    assert (ours.labels_ == ours.predict(X)).all()
    assert_close(ours.transform(QUERIES), theirs.transform(QUERIES))
    assert ours.score(QUERIES) == pytest.approx(theirs.score(QUERIES))
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        assert len(KMeans(3, device=device).fit([[1], [1], [2]]).cluster_centers_) == 2


@pytest.mark.parametrize("weights", [None, np.arange(150) % 3])
def test_dbscan_is_scikit_learns(device: str, weights: object) -> None:
    options = {"eps": 0.6, "min_samples": 3, "metric": "cosine"}
    ours = DBSCAN(**options, device=device).fit(X, sample_weight=weights)
    theirs = cluster.DBSCAN(**options).fit(X, sample_weight=weights)
    assert ours.labels_.max() > 0 and ours.labels_.min() == -1
    for name in ("labels_", "core_sample_indices_", "components_"):
        assert_close(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_votes_are_scikit_learns(device: str, weights: str) -> None:
    classes, targets = np.array(list("cab") * 50), np.arange(300.0).reshape(150, 2)
    ours = KNeighborsClassifier(4, weights=weights, device=device).fit(X, classes)
    theirs = neighbors.KNeighborsClassifier(4, weights=weights).fit(X, classes)
    assert_close(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES))
    assert (ours.predict(QUERIES) == theirs.predict(QUERIES)).all()
    ours = KNeighborsRegressor(4, weights=weights, device=device).fit(X, targets)
    theirs = neighbors.KNeighborsRegressor(4, weights=weights).fit(X, targets)
    assert_close(ours.predict(QUERIES), theirs.predict(QUERIES))


@pytest.mark.parametrize("is_precomputed", [False, True])
def test_given_distances_are_used(is_precomputed: bool) -> None:
    rows = np.random.default_rng(3).normal(size=(60, 3))
    classes = rows[:, 0] > 0
    X = sparring.pairwise_distances(rows, metric="manhattan") if is_precomputed else rows
    metric = "precomputed" if is_precomputed else lambda a, b: abs(a - b).sum()
    named = DBSCAN(1.0, min_samples=3, metric="manhattan").fit_predict(rows)
    assert len(set(named)) > 2
    assert (DBSCAN(1.0, min_samples=3, metric=metric).fit_predict(X) == named).all()
    voters = [KNeighborsClassifier(weights="distance", metric=m) for m in (metric, "manhattan")]
    scores = [cross_val_score(*each, classes, cv=3) for each in zip(voters, (X, rows), strict=True)]
    assert (scores[0] == scores[1]).all()
    with pytest.raises(ValueError, match="runs on the CPU"):
        DBSCAN(metric=metric, device="cuda").fit(X)


def test_minkas_choice_finds_the_components_above_the_noise(device: str) -> None:
    random = np.random.default_rng(4)
    rows = random.normal(size=(200, 3)) @ random.normal(size=(3, 12))
    rows += random.normal(0, 0.01, rows.shape)
    assert PCA("mle", device=device).fit_transform(sp.csr_array(rows)).shape == (200, 3)


def test_only_copies_vote_by_distance_and_no_votes_are_an_error(device: str) -> None:
    rows, classes = [[1.0], [1.0], [1.0 + 1e-9]], [2, 1, 0]
    votes = KNeighborsClassifier(3, weights="distance", device=device).fit(rows, classes)
    assert votes.predict_proba([[1.0]]).tolist() == [[0, 0.5, 0.5]]
    assert votes.predict([[1.0]]).tolist() == [1]
    with pytest.raises(ValueError, match="zero weights"):
        votes.set_params(weights=np.zeros_like).predict([[1.0]])


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_arrays_of_a_gpu_stay_there(name: str) -> None:
    resident = sparring.Matrix(X, "cuda")
    rows, classes = getattr(resident, f"to_{name}")(), np.arange(150) % 3
    calls = [
        lambda rows: PCA(3, whiten=True).fit_transform(rows),
        lambda rows: TruncatedSVD(3).fit(rows).transform(rows),
        lambda rows: KMeans(4).fit(rows).predict(rows),
        lambda rows: DBSCAN(0.6, min_samples=3, metric="cosine").fit_predict(rows),
        lambda rows: KNeighborsClassifier(weights="distance").fit(rows, classes).predict(rows),
        lambda rows: KNeighborsRegressor().fit(rows, classes).predict(rows),
    ]
    for call in calls:
        found = call(rows)
        assert "cuda" in str(found.device).lower()
        assert_close(found.get() if name == "cupy" else found.cpu().numpy(), call(X), 1e-6)


@pytest.mark.gpu
def test_an_operator_of_cupy_is_called_on_the_gpu() -> None:
    import cupy
    from cupyx.scipy.sparse import linalg

    gram = X.T @ X + sp.eye_array(130)
    operator = linalg.aslinearoperator(sparring.Matrix(gram, "cuda").to_cupy())
    assert_close(sparring.eigen(operator, 2)[0].get(), sparring.eigen(gram, 2)[0])
    assert_close(gram @ sparring.solve(operator, cupy.ones(130), "cg").x.get(), np.ones(130), 1e-6)

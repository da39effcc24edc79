"""`KMeans` and `DBSCAN`."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from sklearn import cluster
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sparring import _native, _results
from sparring._arguments import Array, thread_limit
from sparring._clusters import Clusters, k_means
from sparring._index import NeighborIndex
from sparring._libraries import Library
from sparring._matrix import Matrix
from sparring._native import Data
from sparring._operands import Operand, choose_device_once
from sparring._operators import ConvergenceError
from sparring.sklearn._inputs import (
    FLOATS,
    RandomState,
    checked_weights,
    chosen_metric,
    is_foreign,
    seed_of,
    stand_in,
    validated,
)

_RUNS_FROM_RANDOM_CENTERS = 10


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """k-means of sparse or dense rows, by `sparring.k_means`.

    `tol` is the share by which an iteration must lower the inertia. No cluster is empty, so there
    are fewer than `n_clusters`, and a warning, if so few rows differ.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = cluster.KMeans._parameter_constraints

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Array = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-5,
        verbose: int = 0,
        random_state: RandomState = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        device: str = "auto",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.device = device

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Array, y: object = None, sample_weight: Array | None = None) -> Self:
        """Finds the clusters of `X`. `y` is ignored."""
        self._validate_params()
        X, k = validated(self, X, dtype=FLOATS), self.n_clusters
        if X.shape[0] < k:
            raise ValueError(f"n_samples={X.shape[0]} should be >= n_clusters={k}.")
        is_random = callable(self.init) or (isinstance(self.init, str) and self.init == "random")
        usual_runs = _RUNS_FROM_RANDOM_CENTERS if is_random else 1
        runs = usual_runs if isinstance(self.n_init, str) else self.n_init
        weights, seed = checked_weights(sample_weight, X), seed_of(self.random_state)
        if callable(self.init):
            state = check_random_state(seed)
            starts = (self.init(X, k, random_state=state) for _ in range(runs))
            fits = (self._run(X, start, 1, weights, seed) for start in starts)
            found = min(fits, key=lambda each: each.inertia)
        else:
            found = self._run(X, self.init, runs, weights, seed)

        self.cluster_centers_, self._n_features_out = found.centers, len(found.centers)
        self.labels_ = Operand("X", X).library.contiguous(found.labels, "int32")
        # scikit-learn also counts the iteration that finds nothing to change.
        self.inertia_, self.n_iter_ = found.inertia, min(found.iterations + 1, self.max_iter)
        if self._n_features_out < k:
            warnings.warn(
                f"Number of distinct clusters ({self._n_features_out}) found smaller than "
                f"n_clusters ({k}). Possibly due to duplicate points in X.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _run(self, X: Array, start: Array, runs: int, weights: Array | None, seed: int) -> Clusters:
        try:
            return k_means(
                X,
                self.n_clusters,
                weights=weights,
                start=start.toarray() if scipy.sparse.issparse(start) else start,
                runs=runs,
                tolerance=self.tol,
                max_iterations=self.max_iter,
                seed=seed,
                device=self.device,
            )
        except ConvergenceError as error:
            warnings.warn(str(error), ConvergenceWarning, stacklevel=3)
            return error.best

    def fit_predict(self, X: Array, y: object = None, sample_weight: Array | None = None) -> Array:
        """`fit`, and then `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: Array, y: object = None, sample_weight: Array | None = None
    ) -> Array:
        """`fit`, and then `transform`."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Array) -> Array:
        """The nearest center of each row, as int32."""
        library, *operands = self._beside_centers(X)
        labels = _results.numbers(_native.nearest_centers(*operands)[0], library)
        return library.contiguous(labels, "int32")

    def transform(self, X: Array) -> Array:
        """The distance from each row to each center."""
        library, *operands = self._beside_centers(X)
        distances = _native.distances_to_centers(*operands)
        return _results.dense(distances, library, distances.shape)

    def score(self, X: Array, y: object = None, sample_weight: Array | None = None) -> float:
        """The negative of the inertia of these rows."""
        _, *operands = self._beside_centers(X)
        squares = np.frombuffer(_native.nearest_centers(*operands)[1], np.float64)
        weights = checked_weights(sample_weight, squares)
        return -float(squares.sum() if weights is None else squares @ weights)

    def _beside_centers(self, X: Array) -> tuple[Library, Data, Data]:
        check_is_fitted(self)
        rows = Operand("X", validated(self, X, reset=False, dtype=FLOATS))
        centers = Operand("the centers", self.cluster_centers_)
        device = choose_device_once(self.device, rows, passes=centers.shape[0])
        place = (device, rows.is_double or centers.is_double)
        return rows.library, rows.matrix(*place), centers.dense(*place)


class DBSCAN(ClusterMixin, BaseEstimator):
    """Clusters by density, with scikit-learn's labels. Its memory follows the rows, not the pairs."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **cluster.DBSCAN._parameter_constraints,
        "metric": [str, callable],
    }

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: str = "euclidean",
        metric_params: dict[str, float] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.device = device

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.pairwise = True, self.metric == "precomputed"
        return tags

    def fit(self, X: Array, y: object = None, sample_weight: Array | None = None) -> Self:
        """Finds the clusters of `X`, whose noise has the label -1. `y` is ignored."""
        self._validate_params()
        X = validated(self, X)
        if other := stand_in(self, cluster.DBSCAN):
            self.labels_ = other.fit_predict(X, sample_weight=sample_weight)
            self.core_sample_indices_ = other.core_sample_indices_
            self.components_ = other.components_
            return self
        metric, p = chosen_metric(self.metric, self.p, self.metric_params)
        with thread_limit(self.n_jobs):
            index = NeighborIndex(X, metric, p=p, device=self.device)
            weights = checked_weights(sample_weight, X)
            self.labels_, cores = index.dbscan(self.eps, self.min_samples, weights=weights)
        self.core_sample_indices_ = cores
        rows = Operand("X", X)
        if rows.is_sparse:
            self.components_ = Matrix(X)[cores] if is_foreign(X) else X.tocsr()[cores]
        else:
            self.components_ = X[cores]
        return self

    def fit_predict(self, X: Array, y: object = None, sample_weight: Array | None = None) -> Array:
        """`fit`, and then `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

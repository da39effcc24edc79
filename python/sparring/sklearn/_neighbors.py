"""The estimators that find neighbors, and graphs of them."""

from itertools import pairwise
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
import scipy.sparse
from sklearn import get_config, neighbors
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sparring._arguments import Array, count, progress_bar, thread_limit
from sparring._index import NeighborIndex
from sparring.sklearn._inputs import chosen_metric, is_foreign, validated

_Mode: TypeAlias = Literal["connectivity", "distance"]


class _Neighbors(BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **neighbors.NearestNeighbors._parameter_constraints,
        "mode": neighbors.KNeighborsTransformer._parameter_constraints["mode"],
        "metric": [str],
    }
    _takes_foreign_arrays = False

    def _set_common(
        self,
        algorithm: str,
        leaf_size: int,
        metric: str,
        p: float,
        metric_params: dict[str, float] | None,
        n_jobs: int | None,
        device: str,
        progress: bool,
    ) -> None:
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.device = device
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Array, y: object = None) -> Self:
        """Indexes a copy of the rows of `X`, as `index_`. `y` is ignored.

        `X` may also be a fitted neighbor estimator or a tree, whose rows are taken.
        """
        self._validate_params()
        if self.n_jobs == 0:
            raise ValueError("n_jobs must not be 0")
        if isinstance(X, neighbors.KDTree | neighbors.BallTree):
            X = np.asarray(X.data)
        elif isinstance(X, BaseEstimator):
            check_is_fitted(X, "_fit_X")
            X = X._fit_X
        metric, p = chosen_metric(self.metric, self.p, self.metric_params)
        X = self._validated(X, metric, copy=True)
        with thread_limit(self.n_jobs):
            self.index_ = NeighborIndex(X, metric, p=p, device=self.device)
        self.effective_metric_ = metric
        self.effective_metric_params_ = {} if p is None else {"p": p}
        self.n_samples_fit_ = self._n_features_out = X.shape[0]
        self._fit_X = X
        return self

    def _validated(self, X: Array, metric: str, **options: bool) -> Array:
        if is_foreign(X) and not self._takes_foreign_arrays:
            raise TypeError(
                "X must be an array of NumPy or SciPy; sparring.NeighborIndex takes others"
            )
        X = validated(self, X, **options)
        if is_foreign(X):
            return X
        if metric == "braycurtis" and ((X.data if scipy.sparse.issparse(X) else X) < 0).any():
            raise ValueError(
                "scikit-learn's algorithms disagree on braycurtis of negative values; "
                "sparring.NeighborIndex has SciPy's definition"
            )
        return X.astype(np.float32) if X.dtype == np.float16 else X

    def _queries(self, X: Array | None) -> Array:
        check_is_fitted(self, "index_")
        return self._fit_X if X is None else self._validated(X, self.effective_metric_, reset=False)

    def _options(self, X: Array | None, queries: Array, self_first: bool) -> dict[str, Any]:
        """The keywords of a search. A row comes first only if the queries are the fitted rows."""
        self_first = self_first and X is not None and _are_equal(queries, self._fit_X)
        return {"exclude_self": X is None, "self_first": self_first, "progress": self.progress}


class ByCount(_Neighbors):
    n_neighbors: int

    def kneighbors(
        self, X: Array | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Array:
        """The distances and int64 row numbers of each query's nearest rows, or just the numbers.

        Without `X`, the fitted rows are the queries, and none is its own neighbor.
        """
        found = self._nearest(X, self.n_neighbors if n_neighbors is None else n_neighbors)
        return found if return_distance else found[1]

    def kneighbors_graph(
        self, X: Array | None = None, n_neighbors: int | None = None, mode: _Mode = "connectivity"
    ) -> Array:
        """`kneighbors` as a CSR matrix of ones or distances, with each row nearest first."""
        _check_mode(mode)
        distances, ids = self.kneighbors(X, n_neighbors)
        return self._as_graph(distances, ids, mode)

    def _nearest(self, X: Array | None, k: int, self_first: bool = False) -> tuple[Array, Array]:
        queries = self._queries(X)
        if count("n_neighbors", k, 1) > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but "
                f"n_neighbors = {k}, n_samples_fit = {self.n_samples_fit_}"
            )
        with thread_limit(self.n_jobs):
            return self.index_.search(queries, k, **self._options(X, queries, self_first))

    def _as_graph(self, distances: Array, ids: Array, mode: _Mode) -> Array:
        offsets = np.arange(0, ids.size + 1, ids.shape[1])
        return _graph(offsets, ids.ravel(), distances.ravel(), self.n_samples_fit_, mode)


class _ByRadius(_Neighbors):
    radius: float

    def radius_neighbors(
        self,
        X: Array | None = None,
        radius: float | Array | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Array:
        """Object arrays of each query's distances and row numbers, or just of the numbers.

        `radius` is one number, or one for each query. Lists are nearest first, even without
        `sort_results`. Without `X`, the fitted rows are the queries, and none is its own neighbor.
        """
        graph = self.radius_neighbors_graph(X, radius, "distance")

        def split(items: Array) -> Array:
            return np.fromiter(np.split(items, graph.indptr[1:-1]), object, graph.shape[0])

        ids = split(graph.indices.astype(np.int64))
        return (split(graph.data), ids) if return_distance else ids

    def radius_neighbors_graph(
        self,
        X: Array | None = None,
        radius: float | Array | None = None,
        mode: _Mode = "connectivity",
        sort_results: bool = False,
    ) -> Array:
        """`radius_neighbors` as a CSR matrix of ones or distances, with each row nearest first."""
        return self._within(X, self.radius if radius is None else radius, mode)

    def _within(
        self, X: Array | None, radius: Array, mode: _Mode, self_first: bool = False
    ) -> Array:
        _check_mode(mode)
        queries = self._queries(X)
        with thread_limit(self.n_jobs):
            if np.size(radius) == 1:
                options = self._options(X, queries, self_first)
                found = self.index_.within(queries, np.ravel(radius)[0], **options)
            else:
                found = self._within_each(queries, np.asarray(radius, float), X is None)
        return _graph(found.indptr, found.indices, found.data, self.n_samples_fit_, mode)

    def _within_each(self, queries: Array, radii: Array, exclude_self: bool) -> Array:
        """The queries that share a radius make one search."""
        if radii.shape != queries.shape[:1]:
            raise ValueError(f"radius must be 1 number or {queries.shape[0]}, not {radii.shape}")
        queries = queries.tocsr() if scipy.sparse.issparse(queries) else queries
        own = scipy.sparse.eye_array(len(radii), format="csr")
        order = radii.argsort()
        parts = []
        with progress_bar(len(radii), self.progress) as show:
            for start, stop in pairwise([*np.unique(radii[order], True)[1], len(radii)]):
                rows = order[start:stop]
                exclude = own[rows] if exclude_self else None
                parts.append(self.index_.within(queries[rows], radii[rows[0]], exclude=exclude))
                if show:
                    show(stop)
        return scipy.sparse.vstack(parts, "csr")[order.argsort()]


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Neighbors):
    """The graph of the fitted rows starts each list with its own row, as UMAP and scanpy assume."""


class NearestNeighbors(ByCount, _ByRadius):
    """Finds neighbors by count or by radius. The package's docstring has the parameters."""

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, float] | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        progress: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self._set_common(algorithm, leaf_size, metric, p, metric_params, n_jobs, device, progress)


class KNeighborsTransformer(ByCount, _Transformer):
    """Turns rows into a graph of their nearest neighbors. The package's docstring has the parameters.

    A row counts as its own neighbor. So distance mode stores `n_neighbors + 1` entries in a row,
    and connectivity mode `n_neighbors`.
    """

    def __init__(
        self,
        *,
        mode: _Mode = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, float] | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        progress: bool = False,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self._set_common(algorithm, leaf_size, metric, p, metric_params, n_jobs, device, progress)

    def transform(self, X: Array) -> Array:
        """The CSR graph of `X` x fitted rows. Each row is nearest first, and zeros are stored."""
        _check_mode(self.mode)
        k = count("n_neighbors", self.n_neighbors, 1) + (self.mode == "distance")
        return self._as_graph(*self._nearest(X, k, self_first=True), self.mode)


class RadiusNeighborsTransformer(_ByRadius, _Transformer):
    """Turns rows into a graph of all that are near. The package's docstring has the parameters."""

    def __init__(
        self,
        *,
        mode: _Mode = "distance",
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, float] | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        progress: bool = False,
    ) -> None:
        self.mode = mode
        self.radius = radius
        self._set_common(algorithm, leaf_size, metric, p, metric_params, n_jobs, device, progress)

    def transform(self, X: Array) -> Array:
        """The CSR graph of `X` x fitted rows. Each row is nearest first, and zeros are stored."""
        return self._within(X, self.radius, self.mode, self_first=True)


def _check_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(f"mode must be 'connectivity' or 'distance', not {mode!r}")


def _graph(offsets: Array, ids: Array, distances: Array, columns: int, mode: _Mode) -> Array:
    wants_array = get_config().get("sparse_interface") == "sparray"
    kind = scipy.sparse.csr_array if wants_array else scipy.sparse.csr_matrix
    values = distances if mode == "distance" else np.ones(len(ids))
    return kind((values, ids, offsets), shape=(len(offsets) - 1, columns))


def _are_equal(a: Array, b: Array) -> bool:
    if a.shape != b.shape:
        return False
    if not (scipy.sparse.issparse(a) or scipy.sparse.issparse(b)):
        return np.array_equal(a, b)
    return bool((scipy.sparse.csr_array(a) != scipy.sparse.csr_array(b)).nnz == 0)

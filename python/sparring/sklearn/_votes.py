"""`KNeighborsClassifier` and `KNeighborsRegressor`."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn import neighbors
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets

from sparring._arguments import Array
from sparring._libraries import Library, library_of
from sparring.sklearn._inputs import on_host, stand_in, validated
from sparring.sklearn._neighbors import ByCount


class _Votes(MultiOutputMixin, ByCount):
    """By `weights="distance"`, a neighbor counts 1 over its distance, and a copy outvotes all others."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **ByCount._parameter_constraints,
        "weights": neighbors.KNeighborsClassifier._parameter_constraints["weights"],
        "metric": [str, callable],
    }
    _takes_foreign_arrays = True

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Literal["uniform", "distance"] | Callable[[Array], Array] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "minkowski",
        metric_params: dict[str, float] | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        progress: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self._set_common(algorithm, leaf_size, metric, p, metric_params, n_jobs, device, progress)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _nearest(self, X: Array | None, k: int, self_first: bool = False) -> tuple[Array, Array]:
        if other := getattr(self, "_stand_in", None):
            return other.kneighbors(X if X is None else validated(self, X, reset=False), k)
        return super()._nearest(X, k, self_first)

    def _fit_targets(self, X: Array, y: Array, dtype: DTypeLike | None) -> Array:
        """Indexes the rows, and gives their targets on the host."""
        if y is None:
            name = type(self).__name__
            raise ValueError(
                f"This {name} estimator requires y to be passed, but the target y is None."
            )
        self._validate_params()
        self._stand_in = stand_in(self, neighbors.NearestNeighbors)
        if self._stand_in:
            self.n_samples_fit_ = self._stand_in.fit(validated(self, X)).n_samples_fit_
            self.effective_metric_ = self.metric
            self.effective_metric_params_ = self._stand_in.effective_metric_params_
        else:
            super().fit(X)
        y = check_array(on_host(y), ensure_2d=False, dtype=dtype, input_name="y", estimator=self)
        check_consistent_length(np.empty(self.n_samples_fit_), y)
        return y

    def _voters(self, X: Array | None) -> tuple[Library, Array, Array]:
        """The library of the queries, their neighbors, and weights that add up to 1 for each query."""
        distances, ids = self.kneighbors(X)
        library = library_of(distances)
        with library.active():
            distances = library.contiguous(distances, "float64")
            if callable(self.weights):
                weights = self.weights(distances)
            elif self.weights == "distance":
                is_copy = library.contiguous(distances == 0, "float64")
                weights = is_copy + (1 - is_copy[:, :1]) / (distances + is_copy)
            else:
                weights = distances**0
            totals = weights.sum(1)
            if (totals == 0).any():
                raise ValueError(
                    "All neighbors of some sample is getting zero weights. "
                    "Please modify 'weights' to avoid this case if you are using a user-defined function."
                )
            return library, ids, weights / totals[:, None]


class KNeighborsClassifier(ClassifierMixin, _Votes):
    """Gives each row the class of most of its neighbors. Among equals, the lowest class wins."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Array, y: Array = None) -> Self:
        """Indexes the rows of `X`, with a class for each in `y`, or a row of classes."""
        y = self._fit_targets(X, y, None)
        if y.ndim == 2 and y.shape[1] == 1:
            warnings.warn(
                "A column-vector y was passed when a 1d array was expected. Please change the "
                "shape of y to (n_samples,), for example using ravel().",
                DataConversionWarning,
                stacklevel=2,
            )
        check_classification_targets(y)
        outputs = [np.unique(each, return_inverse=True) for each in y.reshape(len(y), -1).T]
        self._classes, self._codes = zip(*outputs, strict=True)
        self.outputs_2d_ = len(outputs) > 1
        self.classes_ = list(self._classes) if self.outputs_2d_ else self._classes[0]
        return self

    def _shares(self, X: Array | None) -> tuple[Library, list[Array]]:
        library, ids, weights = self._voters(X)
        outputs = []
        with library.active():
            queries = library.arange(len(ids))
            for classes, codes in zip(self._classes, self._codes, strict=True):
                shares = library.empty((len(ids), len(classes)), "float64")
                shares[:] = 0
                for votes, weight in zip(library.from_numpy(codes)[ids].T, weights.T, strict=True):
                    shares[queries, votes] += weight
                outputs.append(shares)
        return library, outputs

    def predict_proba(self, X: Array | None) -> Array:
        """Each class's share of the votes. Without `X`, the other fitted rows vote on each."""
        _, outputs = self._shares(X)
        return outputs if self.outputs_2d_ else outputs[0]

    def predict(self, X: Array | None) -> Array:
        """The class of each row. Classes that are not numbers come in NumPy's arrays."""
        library, outputs = self._shares(X)
        with library.active():
            chosen = [
                own[on_host(each.argmax(1))]
                for own, each in zip(self._classes, outputs, strict=True)
            ]
            found = np.stack(chosen, 1) if self.outputs_2d_ else chosen[0]
            return library.from_numpy(found) if found.dtype.kind in "biuf" else found

    def score(self, X: Array | None, y: Array, sample_weight: Array | None = None) -> float:
        """The share of the rows that `predict` gets right."""
        weights = on_host(sample_weight)
        return float(accuracy_score(on_host(y), on_host(self.predict(X)), sample_weight=weights))


class KNeighborsRegressor(RegressorMixin, _Votes):
    """Gives each row the mean target of its neighbors."""

    def fit(self, X: Array, y: Array = None) -> Self:
        """Indexes the rows of `X`, with a target for each in `y`, or a row of targets."""
        self._y = self._fit_targets(X, y, [np.float64, np.float32]).copy()
        return self

    def predict(self, X: Array | None) -> Array:
        """The target of each row. Without `X`, the other fitted rows vote on each."""
        library, ids, weights = self._voters(X)
        with library.active():
            targets = library.from_numpy(self._y)[ids]
            means = (targets * (weights if self._y.ndim == 1 else weights[:, :, None])).sum(1)
            return library.contiguous(means, self._y.dtype.name)

    def score(self, X: Array | None, y: Array, sample_weight: Array | None = None) -> float:
        """The coefficient of determination of `predict`."""
        weights = on_host(sample_weight)
        return float(r2_score(on_host(y), on_host(self.predict(X)), sample_weight=weights))

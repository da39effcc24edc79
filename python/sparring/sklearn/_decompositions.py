"""`TruncatedSVD` and `PCA`. What only reads a fitted model is scikit-learn's own."""

import warnings
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn import decomposition
from sklearn.base import BaseEstimator
from sklearn.decomposition._pca import _infer_dimension
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from sparring import _native
from sparring._arguments import Array
from sparring._decompositions import PASSES_FOR_EACH_VECTOR, DecompositionSettings, matrix, vector
from sparring._libraries import library_of
from sparring._native import Data
from sparring._operands import Operand, choose_device_once
from sparring.sklearn._inputs import FLOATS, RandomState, is_foreign, on_host, seed_of, validated

_FIRST_GUESS = 16
"""To explain a share of the variance, so many components are found, and then twice as many."""
_DOUBLE_TOLERANCE = 1e-14
"""In float64, scikit-learn gives vectors to their last digits."""


class _Projection(BaseEstimator):
    n_components: Any
    random_state: RandomState
    tol: float
    device: str
    components_: Array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.array_api_support = True, False
        return tags

    def fit(self, X: Array, y: object = None) -> Self:
        """Finds the components of `X`. `y` is ignored."""
        self._fit_rows(X)
        return self

    def _fit_rows(self, X: Array) -> tuple[Operand, Data]:
        raise NotImplementedError

    def _upload(self, X: Array, k: int | None) -> tuple[Operand, Data]:
        """The rows for a fit of about `k` components, or else for a transform."""
        rows = Operand("X", validated(self, X, reset=k is not None, dtype=FLOATS))
        is_double = rows.is_double or (k is None and Operand("", self.components_).is_double)
        passes = len(self.components_) if k is None else PASSES_FOR_EACH_VECTOR * k
        return rows, rows.matrix(choose_device_once(self.device, rows, passes=passes), is_double)

    def _triplets(self, data: Data, k: int, center: bool) -> list[Data]:
        seed = seed_of(self.random_state)
        tolerance = self.tol or (_DOUBLE_TOLERANCE if data.is_double else None)
        settings = DecompositionSettings(k, data.is_double, seed, tolerance)
        found, failure = _native.svd((data, None), center, settings)
        if failure:
            warnings.warn(failure, ConvergenceWarning, stacklevel=4)
        return found

    def _project(self, rows: Operand, data: Data, means: Array | None = None) -> Array:
        place = (data.device, data.is_double)
        center = None if means is None else Operand("the means", means).vector(*place)
        components = Operand("the components", self.components_).dense(*place)
        return matrix(_native.project(data, center, components), rows.library)

    def _scores(self, X: Array) -> Array:
        check_is_fitted(self)
        return X if is_foreign(X) else check_array(X, dtype=FLOATS)


class TruncatedSVD(_Projection, decomposition.TruncatedSVD):
    """Reduces rows to their largest singular directions, as latent semantic analysis does.

    `tol` is the `tolerance` of `sparring.svd`, where 0 stands for the default in float32, and for
    full precision in float64.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: RandomState = None,
        tol: float = 0.0,
        device: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol
        self.device = device

    def _fit_rows(self, X: Array) -> tuple[Operand, Data]:
        self._validate_params()
        rows, data = self._upload(X, self.n_components)
        if self.n_components > rows.shape[1]:
            raise ValueError(
                f"n_components({self.n_components}) must be <= n_features({rows.shape[1]})."
            )
        left, values, right = self._triplets(data, min(self.n_components, rows.shape[0]), False)
        self.singular_values_ = vector(values, rows.library)
        self.components_ = matrix(right, rows.library).T
        total, directions = _native.column_moments(data)[1], matrix(left, rows.library)
        with rows.library.active():
            spread = (directions - directions.mean(0)) ** 2
            self.explained_variance_ = spread.mean(0) * self.singular_values_**2
            self.explained_variance_ratio_ = self.explained_variance_ / (total or np.inf)
        return rows, data

    def fit_transform(self, X: Array, y: object = None) -> Array:
        """`fit`, and then `transform`."""
        return self._project(*self._fit_rows(X))

    def transform(self, X: Array) -> Array:
        """The dense matrix of rows x components."""
        check_is_fitted(self)
        return self._project(*self._upload(X, None))

    def inverse_transform(self, X: Array) -> Array:
        """The dense rows that have these scores."""
        return self._scores(X) @ self.components_


class PCA(_Projection, decomposition.PCA):
    """Principal components. Sparse rows are centered without being made dense.

    `n_components` is a number, a share of the variance to explain, None for all, or "mle" for
    Minka's choice among all. `tol` is the `tolerance` of `sparring.svd`, where 0 stands for the
    default in float32, and for full precision in float64.
    """

    def __init__(
        self,
        n_components: float | Literal["mle"] | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: RandomState = None,
        device: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.device = device

    def _fit_rows(self, X: Array) -> tuple[Operand, Data]:
        self._validate_params()
        wanted = self.n_components
        is_count = isinstance(wanted, Integral)
        rows, data = self._upload(X, int(wanted) if is_count else _FIRST_GUESS)
        most, freedom = min(rows.shape), max(rows.shape[0] - 1, 1)
        if is_count and not 1 <= wanted <= most:
            raise ValueError(
                f"n_components={wanted} must be between 1 and min(n_samples, n_features)={most}"
            )
        if wanted == "mle" and rows.shape[0] < rows.shape[1]:
            raise ValueError("n_components='mle' is only supported if n_samples >= n_features")
        means, variance = _native.column_moments(data)
        total = variance * rows.shape[0]
        k = int(wanted) if is_count else min(_FIRST_GUESS, most)
        if wanted in (None, "mle"):
            k = most
        while True:
            _, values, right = self._triplets(data, k, True)
            squares = on_host(vector(values, rows.library)).astype(float) ** 2
            explained = np.cumsum(squares)
            if is_count or k == most or explained[-1] > wanted * total:
                break
            k = min(2 * k, most)
        if wanted == "mle":
            k = max(int(_infer_dimension(squares / freedom, rows.shape[0])), 1)
        elif not is_count and wanted is not None:
            k = min(int(np.searchsorted(explained, wanted * total, "right")) + 1, k)

        self.n_samples_, self.n_components_ = rows.shape[0], k
        self.mean_ = vector(means, rows.library)
        self.singular_values_ = vector(values, rows.library)[:k]
        self.components_ = matrix(right, rows.library).T[:k]
        with rows.library.active():
            self.explained_variance_ = self.singular_values_**2 / freedom
            self.explained_variance_ratio_ = self.singular_values_**2 / (total or np.inf)
        rest = max(total - float(explained[k - 1]), 0)
        self.noise_variance_ = rest / freedom / (most - k) if k < most else 0.0
        return rows, data

    def fit_transform(self, X: Array, y: object = None) -> Array:
        """`fit`, and then `transform`."""
        return self._whitened(self._project(*self._fit_rows(X), self.mean_))

    def transform(self, X: Array) -> Array:
        """The dense matrix of rows x components."""
        check_is_fitted(self)
        return self._whitened(self._project(*self._upload(X, None), self.mean_))

    def inverse_transform(self, X: Array) -> Array:
        """The dense rows that have these scores."""
        scores = self._scores(X)
        scores = scores * self.explained_variance_**0.5 if self.whiten else scores
        return scores @ self.components_ + self.mean_

    def _whitened(self, scores: Array) -> Array:
        """A component that has no variance stays as it is."""
        if not self.whiten:
            return scores
        deviations = on_host(self.explained_variance_) ** 0.5
        deviations[deviations == 0] = 1
        with (library := library_of(scores)).active():
            return scores / library.from_numpy(deviations)

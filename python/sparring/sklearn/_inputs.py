"""What the estimators share in taking their input."""

import math
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import validate_data

from sparring import _native
from sparring._arguments import Array
from sparring._frames import refuse_masked
from sparring._libraries import Library, library_of
from sparring._operands import Resident

RandomState: TypeAlias = int | np.random.RandomState | None

FLOATS = [np.float64, np.float32]

_ALIASES = {"p": "minkowski", "infinity": "chebyshev"}
"""The names that only scikit-learn has."""
_MINKOWSKI_TWINS = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


def is_foreign(X: object) -> bool:
    """Whether scikit-learn's checks would refuse it, or copy it to the host."""
    return isinstance(X, Resident) or type(library_of(X)) is not Library


def validated(estimator: BaseEstimator, X: Array, reset: bool = True, **options: object) -> Array:
    """The crate checks the values of an array that scikit-learn cannot."""
    refuse_masked("X", X)
    if not is_foreign(X):
        sparse = ["csr", "csc", "coo"]
        return validate_data(estimator, X, reset=reset, accept_sparse=sparse, **options)
    if len(X.shape) != 2:
        raise ValueError(f"X must have 2 dimensions, but has shape {tuple(X.shape)}")
    return validate_data(estimator, X, reset=reset, skip_check_array=True)


def on_host(array: Array) -> Array:
    return library_of(array).to_numpy(array)


def checked_weights(sample_weight: Array | None, X: Array) -> Array | None:
    """As float64 on the host. A number counts for every row."""
    if sample_weight is None:
        return None
    rows = X.shape[0]
    given = np.full(rows, sample_weight) if isinstance(sample_weight, Real) else sample_weight
    weights = check_array(on_host(given), ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(rows,)}!")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def seed_of(random_state: RandomState) -> int:
    if random_state is None or isinstance(random_state, int | Integral):
        return int(random_state or 0)
    return int(check_random_state(random_state).randint(2**31))


def chosen_metric(
    name: str, p: float | None, parameters: dict[str, float] | None
) -> tuple[str, float | None]:
    """Sparring's name of a metric, and the `p` that it takes."""
    metric = _native.metric_name(_ALIASES.get(name.lower(), name))
    if metric == "inner_product":
        raise ValueError("inner_product is no distance; use sparring.NeighborIndex for it")
    parameters = dict(parameters or {})
    p = parameters.pop("p", p)
    if others := [key for key, value in parameters.items() if value is not None]:
        raise ValueError(f"metric_params may hold only p, not {', '.join(others)}")
    if metric == "minkowski":
        p = 2 if p is None else p
        return (_MINKOWSKI_TWINS[p], None) if p in _MINKOWSKI_TWINS else (metric, p)
    if p not in (None, 2) and _MINKOWSKI_TWINS.get(p) != metric:
        raise ValueError(f"only minkowski takes a p, not {metric}")
    return metric, None


def stand_in(estimator: BaseEstimator, kind: type[BaseEstimator]) -> BaseEstimator | None:
    """scikit-learn's own `kind` with the estimator's parameters, if its metric is not ours to compute.

    Precomputed distances need no search, and a function in Python cannot run in a kernel.
    """
    if not (callable(estimator.metric) or estimator.metric == "precomputed"):
        return None
    if estimator.device not in ("auto", "cpu"):
        raise ValueError(
            f"a precomputed or callable metric runs on the CPU, not on {estimator.device}"
        )
    given = estimator.get_params(deep=False)
    return kind(**{name: given[name] for name in kind().get_params() if name in given})

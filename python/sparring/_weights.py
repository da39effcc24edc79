"""Weighting counts."""

import copy
from typing import Any, Literal, Self, TypeAlias, cast

import numpy as np
from numpy.typing import DTypeLike

from sparring import _results
from sparring._arguments import Array, wants_double
from sparring._frames import Labels
from sparring._matrix import Matrix
from sparring._native import FittedWeights
from sparring._operands import Operand, choose_device_once

Scheme: TypeAlias = Literal["tfidf", "bm25", "log1p", "binary"]


class Weighting:
    """Turns counts into weights. It is a transformer for scikit-learn too, and can be pickled.

    To search, give it to `NeighborIndex` as `weight`, which weighs rows and queries rightly. By
    hand, the corpus takes `transform` and queries take `transform_queries`.

    Args:
        scheme: "tfidf", which equals scikit-learn's `TfidfTransformer` with its defaults, "bm25",
            "log1p" or "binary".
        k1: How slowly a count's weight levels off in BM25. The default is 1.2.
        b: How much BM25 holds a long row back, from 0 to 1. The default is 0.75.
        dtype: float32 or float64. The default is float32 if that holds the corpus's dtype exactly.
        device: Where to compute, as for `Matrix`.
    """

    _weights: FittedWeights | None = None
    _labels: Labels | None = None

    def __init__(
        self,
        scheme: Scheme = "tfidf",
        *,
        k1: float | None = None,
        b: float | None = None,
        dtype: DTypeLike | None = None,
        device: str = "auto",
    ) -> None:
        self.scheme = scheme
        self.k1 = k1
        self.b = b
        self.dtype = dtype
        self.device = device
        # This refuses bad arguments now.
        self._blank(0, False)

    def _blank(self, columns: int, is_double: bool) -> FittedWeights:
        is_double = wants_double(self.dtype, is_double)
        return FittedWeights(self.scheme, self.k1, self.b, is_double, ((0, columns), 0.0, []))

    def fit(self, corpus: Array, y: object = None) -> Self:
        """Learns from a matrix of counts, and forgets any earlier one. `y` is ignored."""
        return self._learn(Operand("the corpus", corpus), None, self.device)

    def partial_fit(self, rows: Array, y: object = None) -> Self:
        """Learns from more rows, as if they had been in the corpus."""
        more = Operand("the corpus", rows).align(self._labels)
        return self._learn(more, self._weights, self.device)

    def _learn(self, rows: Operand, known: FittedWeights | None, device: str) -> Self:
        labels = rows.labels or (self._labels if known else None)
        known = known or self._blank(rows.shape[1], rows.is_double)
        for piece in rows.pieces(choose_device_once(device, rows), known.is_double):
            known = known.update(piece)
        return self._adopt(known, labels, rows.shape[1])

    def _adopt(self, weights: FittedWeights, labels: Labels | None, columns: int) -> Self:
        self._weights, self._labels, self.n_features_in_ = weights, labels, columns
        return self

    @classmethod
    def _of(cls, weights: FittedWeights, labels: Labels | None, columns: int) -> Self:
        scheme, k1, b, *_ = weights.arguments()
        return cls(cast(Scheme, scheme), k1=k1, b=b)._adopt(weights, labels, columns)

    def _for_index(
        self, corpus: Operand, device: str
    ) -> tuple[FittedWeights | None, Labels | None]:
        """Its own weights and labels if it was fitted, and else those of the corpus."""
        if self._weights:
            return self._weights, self._labels
        weights = copy.copy(self)._learn(corpus, None, device)._weights
        if weights and corpus.shape[0] == 0 and weights.arguments()[0] in ("tfidf", "bm25"):
            raise ValueError(f"{self.scheme} cannot learn from no rows; give a fitted Weighting")
        return weights, corpus.labels

    def transform(self, counts: Array) -> Matrix | Array:
        """The weights of a corpus's rows, as a CSR matrix of the same library, or a `Matrix`."""
        return self._apply(counts, are_queries=False)

    def transform_queries(self, counts: Array) -> Matrix | Array:
        """As `transform`, but BM25 leaves queries their counts, to be ranked by inner product."""
        return self._apply(counts, are_queries=True)

    def _apply(self, counts: Array, are_queries: bool) -> Matrix | Array:
        weights = self._weights
        if weights is None:
            raise ValueError("fit the weighting before it transforms")
        rows = Operand("the counts", counts).align(self._labels)
        pieces = rows.pieces(choose_device_once(self.device, rows), weights.is_double)
        weighed = (weights.apply(piece, are_queries) for piece in pieces)
        if isinstance(counts, Matrix):
            return counts._derive(next(weighed))
        blocks = [_results.compressed(each, rows.library) for each in weighed]
        return _results.graph(rows.library, _results.stack(rows.library, blocks), rows.shape[1])

    def fit_transform(self, corpus: Array, y: object = None) -> Matrix | Array:
        """`fit`, and then `transform` of the same matrix."""
        return self.fit(corpus).transform(corpus)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in ("scheme", "k1", "b", "dtype", "device")}

    def set_params(self, **changes: object) -> Self:
        """Changes the constructor's arguments, for the next fit."""
        arguments: dict[str, Any] = self.get_params() | changes
        vars(self).update(Weighting(**arguments).get_params())
        return self

    def get_feature_names_out(self, input_features: Array | None = None) -> Array:
        """The names of the columns, which weighing leaves as they are."""
        if input_features is None:
            input_features = self._labels or [f"x{at}" for at in range(self.n_features_in_)]
        return np.array(input_features, object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._weights is not None

    def __sklearn_tags__(self) -> object:
        from sklearn.feature_extraction.text import TfidfTransformer

        return TfidfTransformer().__sklearn_tags__()

    def __repr__(self) -> str:
        return f"<sparring.Weighting by {self.scheme}, {'' if self._weights else 'not '}fitted>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_weights": self._weights and self._weights.arguments()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "fit" in state:
            state = _migrated(state)
        vars(self).update(state)
        self._weights = state["_weights"] and FittedWeights(*state["_weights"])


def _migrated(state: dict[str, Any]) -> dict[str, Any]:
    """The state in a pickle of version 0.1, which held `k1` and `b` under every scheme."""
    (scheme, k1, b), fit = state["scheme"], state["fit"]
    if Weighting(scheme)._blank(0, False).arguments()[0] != "bm25":
        k1 = b = None
    weighting = Weighting(scheme, k1=k1, b=b, dtype=state["dtype"], device=state["device"])
    if not fit:
        return weighting.__getstate__()
    is_double, (rows, total, frequencies) = fit
    used = [(column, having) for column, having in enumerate(frequencies) if having]
    statistics = ((rows, len(frequencies)), total, used)
    known = {"n_features_in_": len(frequencies)} if frequencies else {}
    return vars(weighting) | known | {"_weights": (scheme, k1, b, is_double, statistics)}

"""Weighting counts."""

from typing import Any, Literal, Self

from numpy.typing import DTypeLike

from sparring import _native
from sparring._arguments import Array, wants_double
from sparring._blocks import Lists
from sparring._matrix import Matrix
from sparring._operands import Operand, choose_device


class Weighting:
    """Turns counts into weights. Fit it on a corpus, then transform the corpus and queries alike.

    It can be pickled.

    Args:
        scheme: "tfidf", which equals scikit-learn's `TfidfTransformer` with its defaults, "bm25",
            "log1p" or "binary".
        k1: How slowly a count's weight levels off in BM25.
        b: How much BM25 holds a long row back, from 0 to 1.
        dtype: float32 or float64. The default is float32 if that holds the corpus's dtype exactly.
        device: Where to compute, as for `Matrix`.
    """

    def __init__(
        self,
        scheme: Literal["tfidf", "bm25", "log1p", "binary"] = "tfidf",
        *,
        k1: float = 1.2,
        b: float = 0.75,
        dtype: DTypeLike | None = None,
        device: str = "auto",
    ) -> None:
        self._scheme = (scheme, float(k1), float(b))
        self._dtype = dtype
        self._device = device
        self._weights: _native.Weights | None = None
        # This refuses bad arguments now.
        self._blank(0, False)

    def _blank(self, columns: int, is_double: bool) -> _native.Weights:
        is_double = wants_double(self._dtype, is_double)
        return _native.Weights(*self._scheme, is_double, (0, 0.0, [0] * columns))

    def fit(self, corpus: Array) -> Self:
        """Learns from a sparse or dense matrix of counts, and forgets any earlier one."""
        return self._learn(corpus, None)

    def partial_fit(self, rows: Array) -> Self:
        """Learns from more rows, as if they had been in the corpus."""
        return self._learn(rows, self._weights)

    def _learn(self, corpus: Array, known: _native.Weights | None) -> Self:
        rows = Operand("the corpus", corpus)
        known = known or self._blank(rows.shape[1], rows.is_double)
        for piece in rows.pieces(choose_device(self._device, rows), known.is_double):
            known = known.update(piece)
        self._weights = known
        return self

    def transform(self, counts: Array) -> Matrix | Array:
        """The weights, as a CSR matrix of the same library. A `Matrix` gives a `Matrix`."""
        weights = self._weights
        if weights is None:
            raise ValueError("fit the weighting before it transforms")
        rows = Operand("the counts", counts)
        pieces = rows.pieces(choose_device(self._device, rows), weights.is_double)
        if isinstance(counts, Matrix):
            return counts._derive(weights.apply(next(pieces)))
        weighed = Lists(rows.library, None)
        for piece in pieces:
            weighed.append(weights.apply(piece))
        return weighed.graph(rows.shape[1])

    def fit_transform(self, corpus: Array) -> Matrix | Array:
        """`fit`, and then `transform` of the same matrix."""
        return self.fit(corpus).transform(corpus)

    def __repr__(self) -> str:
        return f"<sparring.Weighting by {self._scheme[0]}, {'' if self._weights else 'not '}fitted>"

    def __getstate__(self) -> dict[str, Any]:
        learned = self._weights and (self._weights.is_double, self._weights.statistics())
        return {
            "scheme": self._scheme,
            "dtype": self._dtype,
            "device": self._device,
            "fit": learned,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._scheme, self._dtype, self._device = state["scheme"], state["dtype"], state["device"]
        self._weights = state["fit"] and _native.Weights(*self._scheme, *state["fit"])

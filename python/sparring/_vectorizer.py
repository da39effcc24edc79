"""From texts to sparse rows."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike

from sparring import _results
from sparring._arguments import MAX_SIZE, Array, count, optional_count, wants_double
from sparring._libraries import NUMPY
from sparring._native import Data, FittedVectorizer
from sparring._texts import as_list, text_list

_PARAMETERS = (
    *("analyzer", "ngram_range", "min_df", "max_df", "max_features"),
    *("fold", "weight", "dtype"),
)


class Vectorizer:
    """Turns texts into sparse rows of TF-IDF weights, on all cores. It is the first step of `match`.

    It is a transformer for scikit-learn, and can be pickled. It differs from `TfidfVectorizer` in
    how it folds texts, in keeping words of one letter, and in its default dtype. A missing value
    is an empty text.

    Args:
        analyzer: What n-grams are made of: "word", "char", "char_wb" for the characters of each
            word with a space on both sides, or "char_joined" for those of all words joined into one.
        ngram_range: The lengths of the shortest and the longest n-gram.
        min_df: Leaves out the terms that fewer texts have. A float is a share of the texts.
        max_df: Leaves out the terms that more texts have. A float is a share of the texts.
        max_features: Keeps only this many terms, those that occur most often.
        fold: Removes case, accents, width and punctuation, as `match` does. Without it, only white
            space separates words.
        weight: "tfidf", or None for counts, which an index can weigh by BM25.
        dtype: float32 or float64.
    """

    _fitted: FittedVectorizer | None = None

    def __init__(
        self,
        analyzer: Literal["word", "char", "char_wb", "char_joined"] = "word",
        ngram_range: tuple[int, int] = (1, 1),
        *,
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        fold: bool = True,
        weight: Literal["tfidf"] | None = "tfidf",
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.analyzer = analyzer
        self.ngram_range = ngram_range
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.fold = fold
        self.weight = weight
        self.dtype = dtype

    def fit(self, texts: Iterable[str | None], y: object = None) -> Self:
        """Learns the terms of some texts, and forgets any earlier ones. `y` is ignored."""
        self._learn(texts, None)
        return self

    def fit_transform(self, texts: Iterable[str | None], y: object = None) -> Array:
        """`fit`, and `transform` of the same texts, which are cut only once."""
        rows = self._learn(texts, wants_double(self.dtype, False))
        return rows and _results.sparse(rows, NUMPY)

    def transform(self, texts: Iterable[str | None]) -> Array:
        """A row for each text, in a CSR array of SciPy. Unknown terms are left out."""
        fitted = self._checked()
        copied = text_list("the texts", as_list("texts", texts))
        return _results.sparse(fitted.transform(copied, wants_double(self.dtype, False)), NUMPY)

    def _learn(self, texts: Iterable[str | None], is_double: bool | None) -> Data | None:
        if self.weight not in ("tfidf", None):
            raise ValueError(f'weight must be "tfidf" or None, not {self.weight!r}')
        shortest, longest = (count("a length in ngram_range", n, 1) for n in self.ngram_range)
        arguments = (self.analyzer, (shortest, longest), bool(self.fold), self.weight is not None)
        objects = as_list("texts", texts)
        if len(objects) == 0:
            raise ValueError("there are no texts to fit")
        kept = (
            math.ceil(_frequency("min_df", self.min_df, len(objects))),
            math.floor(_frequency("max_df", self.max_df, len(objects))),
            optional_count("max_features", self.max_features, 1) or MAX_SIZE,
        )
        copied = text_list("the texts", objects)
        fitted, rows = FittedVectorizer.fit(arguments, kept, copied, is_double)
        if fitted.columns == 0:
            raise ValueError("the texts have no terms, or min_df and max_df leave none")
        self._fitted, self._arguments = fitted, arguments
        return rows

    def _checked(self) -> FittedVectorizer:
        if self._fitted is None:
            raise ValueError("fit the vectorizer first")
        return self._fitted

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The term of each column, in the order of their characters' code points."""
        return np.array(self._checked().statistics()[0], object)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in _PARAMETERS}

    def set_params(self, **changes: object) -> Self:
        """Changes the constructor's arguments, for the next fit."""
        if unknown := changes.keys() - set(_PARAMETERS):
            raise ValueError(f"a Vectorizer has no parameter {min(unknown)}")
        vars(self).update(changes)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> object:
        from sklearn.feature_extraction.text import TfidfVectorizer

        return TfidfVectorizer().__sklearn_tags__()

    def __repr__(self) -> str:
        state = f"with {self._fitted.columns} terms" if self._fitted else "not fitted"
        return f"<sparring.Vectorizer of {self.analyzer} {self.ngram_range}, {state}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_fitted": self._fitted and self._fitted.statistics()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._fitted = state["_fitted"] and FittedVectorizer(self._arguments, state["_fitted"])


def _frequency(name: str, given: float, texts: int) -> float:
    """A number of texts, from an integer or from a share of them all."""
    if isinstance(given, Integral):
        return count(name, given)
    if not 0 <= given <= 1:
        raise ValueError(f"{name} must be an integer or a share from 0 to 1, not {given}")
    return given * texts

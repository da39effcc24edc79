import re
from collections.abc import Callable
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sparring
from sklearn.feature_extraction.text import TfidfVectorizer
from support import assert_close


def test_similarities_are_those_of_scikit_learns_trigrams(device: str) -> None:
    rng = np.random.default_rng(0)
    left, right = (
        ["".join(rng.choice(list("ab C-"), 7)) + "a" for _ in range(n)] for n in (90, 70)
    )
    folded = [" ".join(re.findall(r"\w+", name.lower())) for name in left + right]

    def cosines(text_of: Callable[[str], str]) -> np.ndarray:
        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), preprocessor=text_of)
        rows = vectorizer.fit(set(folded)).transform(folded)
        return (rows[:90] @ rows[90:].T).toarray()

    expected = np.maximum(cosines(str), cosines(lambda name: name.replace(" ", "")))
    found = sparring.match(left, right, min_similarity=0.4, device=device)
    assert len(found["left"]) == (expected >= 0.4).sum() > 90
    assert_close(found["similarity"], expected[found["left_row"], found["right_row"]], 1e-7)


def test_a_series_with_gaps_gives_a_data_frame(device: str) -> None:
    names = pd.Series(["Acme, Inc.", None, "ACME INC", pd.NA, np.nan], index=list("vwxyz"))
    frame = pd.DataFrame(sparring.match(names, device=device))
    assert list(frame) == ["left_row", "left", "right_row", "right", "similarity"]
    assert frame.to_numpy().tolist() == [[0, "Acme, Inc.", 2, "ACME INC", 1.0]]
    assert sparring.match(names, groups=True, device=device)["group"].tolist() == [0, 1, 0, 3, 4]
    assert pd.DataFrame(sparring.match([], ["Acme"], device=device)).shape == (0, 5)


def test_a_missing_value_of_any_kind_matches_nothing() -> None:
    for missing in (pd.NaT, np.datetime64("NaT"), np.float32("nan"), Decimal("nan"), np.ma.masked):
        assert sparring.match(["a", missing, missing, "A"])["right_row"].tolist() == [3]
    masked = np.ma.array(["a", "a", "A"], mask=[False, True, False])
    assert sparring.match(masked)["right_row"].tolist() == [2]


def test_what_is_no_list_of_names_is_refused() -> None:
    for names, message in [
        ("Acme", "not a str"),
        (["a", 7], "row 1"),
        ({"c-17": "Acme"}, "values"),
        (pd.DataFrame(), "DataFrame"),
    ]:
        with pytest.raises(TypeError, match=message):
            sparring.match(names)
    with pytest.raises(ValueError, match="from 0 to 1"):
        sparring.match(["a"], min_similarity=80)

import pickle

import numpy as np
import pandas as pd
import pytest
import sparring
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from support import assert_close


def random_texts(seed: int, count: int) -> list[str]:
    rng = np.random.default_rng(seed)
    return [" ".join("".join(rng.choice(list("abcж東  "), 20)).split()) for _ in range(count)]


@pytest.mark.parametrize("analyzer", ["word", "char", "char_wb"])
@pytest.mark.parametrize("limits", [{}, {"min_df": 2, "max_df": 0.3}, {"min_df": 0.025}])
def test_rows_are_those_of_scikit_learn(analyzer: str, limits: dict) -> None:
    fitted, others = random_texts(0, 100), random_texts(1, 30)
    arguments = {"analyzer": analyzer, "ngram_range": (1, 4), "dtype": np.float64, **limits}
    words = {"token_pattern": r"\w+" if analyzer == "word" else None}
    for weight, peer in [("tfidf", TfidfVectorizer), (None, CountVectorizer)]:
        ours, theirs = sparring.Vectorizer(**arguments, weight=weight), peer(**arguments, **words)
        expected = theirs.fit_transform(fitted).toarray()
        assert_close(ours.fit_transform(fitted).toarray(), expected, 1e-14)
        assert_close(ours.transform(others).toarray(), theirs.transform(others).toarray(), 1e-14)
        assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()


def test_it_is_tuned_and_pickled_in_a_pipeline() -> None:
    texts = pd.Series(["Café Nord", "CAFE SUD", "cafe, est", "Oil Co", "oil inc", "OIL"] * 2)
    labels = [0, 0, 0, 1, 1, 1] * 2
    pipeline = make_pipeline(sparring.Vectorizer(), LogisticRegression())
    grid = {"vectorizer__analyzer": ["word", "char_wb"], "vectorizer__ngram_range": [(1, 3)]}
    best = GridSearchCV(pipeline, grid, cv=2).fit(texts, labels).best_estimator_
    copy = pickle.loads(pickle.dumps(best))
    assert copy.predict(["Le café", "Øil"]).tolist() == [0, 1]
    assert (copy[0].transform(texts) != best[0].transform(texts)).nnz == 0
    assert pickle.loads(pickle.dumps(clone(best)))[0].get_params() == best[0].get_params()


def test_new_parameters_wait_for_the_next_fit() -> None:
    vectorizer = sparring.Vectorizer(weight=None).fit(["a b"]).set_params(analyzer="char")
    for each in (vectorizer, pickle.loads(pickle.dumps(vectorizer))):
        assert each.transform(["ab b", None]).toarray().tolist() == [[0, 1], [0, 0]]


def test_bad_texts_and_arguments_are_refused() -> None:
    for arguments, texts, message in [
        ({}, ["a", "\ud800"], "row 1"),
        ({}, [], "no texts"),
        ({}, ["?"], "no terms"),
        ({"analyzer": "letters"}, ["a"], "char_wb"),
        ({"ngram_range": (2, 1)}, ["a"], "from 2 to 1"),
        ({"max_df": 1.5}, ["a"], "max_df"),
        ({"weight": "bm25"}, ["a"], "weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            sparring.Vectorizer(**arguments).fit(texts)
    with pytest.raises(ValueError, match="fit"):
        sparring.Vectorizer().transform(["a"])

import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV

from chalklearn.naive_bayes import MultinomialNB
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import TextVectorizer, tokenize

TEXTS = ["The cat sat on the mat", "the dog sat", "A cat, a dog: a fight!", "", "mat"]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("不 好看", "不 好 看 好看"),
        ("很好看", "很 好 看 很好 好看"),
        ("好，看", "好 看"),  # noqa: RUF001
        ("买iPhone15了", "买 iphone15 了"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("مَرْحَبًا بك", "مَرْحَبًا بك"),
        ("ดีมาก", "ดี ม า ก ดีม มา าก"),
        ("すし", "す し すし"),
        ("한국어 문장", "한국어 문장"),
        ("ＷＩＮ £5 👍", "win £ 5 👍"),  # noqa: RUF001
        ("STRASSE Straße", "strasse strasse"),
        ("co\u00adoperate", "cooperate"),
    ],
)
def test_every_script_is_tokenised(text, tokens):
    assert tokenize(text) == tokens.split()
    assert tokenize(unicodedata.normalize("NFD", text)) == tokens.split()


@given(st.text(st.characters(codec="ascii")))
def test_the_ascii_shortcut_changes_nothing(text):
    assert [*tokenize(text), "é"] == tokenize(text + " é")


@pytest.mark.parametrize("weighting", ["count", "binary", "tfidf"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ngram_range": (1, 3), "lowercase": False},
        {"ngram_range": (2, 2), "stop_words": ["the"]},
        {"min_df": 2},
        {"min_df": 0.1, "max_df": 0.3},
    ],
    ids=str,
)
def test_it_agrees_with_the_peer_on_spaced_words(weighting, settings):
    cls = TfidfVectorizer if weighting == "tfidf" else CountVectorizer
    theirs = cls(token_pattern=r"\w+", binary=weighting == "binary", **settings)
    ours = TextVectorizer(weighting, **settings)
    assert_allclose(ours.fit_transform(TEXTS).toarray(), theirs.fit_transform(TEXTS).toarray())
    assert ours.vocabulary_ == theirs.vocabulary_
    new = ["the unseen cat sat", "zebra"]
    assert_allclose(ours.transform(new).toarray(), theirs.transform(new).toarray())


def test_max_features_keeps_the_commonest():
    assert TextVectorizer(max_features=2).fit(TEXTS).get_feature_names_out().tolist() == [
        "a",
        "the",
    ]


def test_n_grams_of_an_unspaced_script_have_no_spaces():
    model = TextVectorizer(ngram_range=(2, 3)).fit(["不好看 ok"])
    assert set(model.vocabulary_) == {"不好", "好看", "看 ok", "不好看", "好看 ok"}


@pytest.mark.parametrize(
    "container", [iter, tuple, np.array, pd.Series, pl.Series, pd.DataFrame, pl.DataFrame]
)
def test_any_container_of_documents_with_gaps(container):
    X = TextVectorizer().fit_transform(container([text or None for text in TEXTS]))
    assert_allclose(X.toarray(), TextVectorizer().fit_transform(TEXTS).toarray())


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ("one text", ValueError, "single text"),
        (["fine", 3], TypeError, "Document 1"),
        (["...", ""], ValueError, "vocabulary is empty"),
        ([], ValueError, "vocabulary is empty"),
        (np.array([["a", "b"]]), ValueError, "2 columns"),
    ],
)
def test_bad_documents_are_named_and_cost_nothing(X, error, message):
    model = TextVectorizer().fit(["kept"])
    with pytest.raises(error, match=message):
        model.fit(X)
    assert model.vocabulary_ == {"kept": 0}


def test_it_can_be_searched_over_in_a_pipeline():
    texts, y = ["很好看", "不好看", "很好吃", "不好吃"] * 3, [1, 0, 1, 0] * 3
    grid = {"textvectorizer__weighting": ["count", "tfidf"]}
    search = GridSearchCV(make_pipeline(TextVectorizer(), MultinomialNB()), grid, cv=3)
    assert search.fit(texts, y).predict(["不好玩", "很好玩"]).tolist() == [0, 1]


@given(st.text(st.characters(codec="ascii")), st.booleans())
def test_ascii_is_split_as_other_text_is(text, lowercase):
    assert [*tokenize(text, lowercase=lowercase), "é"] == tokenize(f"{text} é", lowercase=lowercase)


@pytest.mark.parametrize(
    "settings", [{}, {"ngram_range": (1, 3), "stop_words": ["a", "好"]}, {"lowercase": False}]
)
@given(st.lists(st.text(st.sampled_from("aB 1$_好看ก๑้\u0301\u200d😀\uff0c\0") | st.characters())))
def test_the_kernel_finds_the_terms_that_the_patterns_define(settings, texts):
    def fitted(min_compiled):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("chalklearn._text.documents._MIN_COMPILED", min_compiled)
            X = (model := TextVectorizer(**settings)).fit_transform([*texts, "word"])
        return list(model.vocabulary_), X.toarray().tolist()

    assert fitted(1) == fitted(np.inf)

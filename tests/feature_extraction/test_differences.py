"""Where scikit-learn is silently wrong or unclear, and what bad input gets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text as peer

from chalklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

TEXTS = ["white wine", "red wine red rose"]
ENGLISH = [f"This is plain sentence number {i}" for i in range(3000)]


@pytest.mark.parametrize(("dtype", "most"), [(np.uint8, 255), (np.int8, 127), (np.int16, 32767)])
def test_counts_do_not_wrap(dtype, most):
    model = CountVectorizer(dtype=dtype)
    assert model.fit_transform(["word " * most]).toarray().tolist() == [[most]]
    for method in model.transform, model.fit_transform:
        with pytest.raises(ValueError, match=f"occurs {most + 1:,} times"):
            method(["word " * (most + 1)])
    assert model.set_params(binary=True).fit_transform(["word " * 70_000]).sum() == 1


def test_weights_come_from_true_counts_whatever_the_dtype():
    with pytest.warns(UserWarning, match="will be float64"):
        X = TfidfVectorizer(dtype=np.uint8, norm=None).fit_transform(["word " * 300])
    assert X.toarray().tolist() == [[300.0]]


@pytest.mark.usefixtures("each_path")
@pytest.mark.parametrize(
    "texts",
    [
        ["यह किताब बहुत अच्छी है", "मुझे चाय पसंद नहीं"],
        ["这家酒店非常好\uff0c服务也不错", "不太好看"],
        ["これはペンです"],
        ["ภาษาไทยไม่มีช่องว่าง"],
        ENGLISH[:300] + ["房间很干净"] * 100,
    ],
)
def test_a_broken_script_keeps_its_terms_and_warns(texts):
    with pytest.warns(UserWarning, match="TextVectorizer") as caught:
        model = TfidfVectorizer().fit(iter(texts))
    assert [x.filename for x in caught] == [__file__]
    assert model.vocabulary_ == peer.TfidfVectorizer().fit(texts).vocabulary_
    model.transform(texts)  # which is silent


def test_the_warning_comes_before_the_error_that_it_explains():
    with pytest.warns(UserWarning, match="हिन्दी"), pytest.raises(ValueError, match="empty vocab"):
        CountVectorizer().fit(["हिन्दी भाषा"])


@pytest.mark.parametrize(
    ("texts", "parameters"),
    [
        (["We ate at 北京烤鸭店 last night", "She greeted us with नमस्ते and a smile"], {}),
        (["房间很干净"] * 3 + ENGLISH, {}),
        (["这家 酒店 非常 好", "服务员 的 态度 不错"], {}),
        (["Un cafe\u0301 au lait", "Привет, мир", "안녕하세요 여러분", "ok ❤\ufe0f❤\ufe0f"], {}),
        (["房间很干净"], {"analyzer": "char"}),
        (["房间很干净"], {"token_pattern": r"\w+"}),
        (["房间很干净"], {"preprocessor": lambda text: f"{text[:2]} {text[2:]}"}),
    ],
)
def test_ordinary_text_raises_no_alarm(texts, parameters, recwarn):
    CountVectorizer(**parameters).fit(texts)
    assert not recwarn.list


def test_a_frame_gives_its_column_and_not_its_name():
    frame = pd.DataFrame({"review": TEXTS})
    assert list(peer.CountVectorizer().fit(frame).vocabulary_) == ["review"]
    for table in frame, frame.to_numpy():
        assert list(CountVectorizer().fit(table).vocabulary_) == ["white", "wine", "red", "rose"]


def test_rows_are_in_the_order_of_the_columns():
    X = (model := CountVectorizer()).fit_transform(TEXTS)
    assert X.indices.tolist() == model.transform(TEXTS).indices.tolist() == [2, 3, 0, 1, 3]
    assert model.inverse_transform(X)[1].tolist() == ["red", "rose", "wine"]
    with pytest.raises(ValueError, match="X has 2 columns, and there are 4"):
        model.inverse_transform([[1, 0]])


def test_the_weighting_may_change_after_the_fit():
    model = TfidfVectorizer().fit(TEXTS).set_params(norm=None, use_idf=False)
    assert_array_equal(model.transform(TEXTS).toarray(), [[0, 0, 1, 1], [2, 1, 0, 1]])
    assert not hasattr(model.fit(TEXTS), "idf_")


def test_what_needs_no_idf_works():
    assert TfidfVectorizer().fit(TEXTS).transform([]).shape == (0, 4)
    X = TfidfVectorizer(vocabulary=["red"], use_idf=False).transform(TEXTS)
    assert X.toarray().tolist() == [[0], [1]]


def test_an_infinite_idf_is_never_used():
    model = TfidfVectorizer(vocabulary=["wine", "beer"], smooth_idf=False, norm=None)
    with pytest.warns(RuntimeWarning, match="in no document"):
        assert model.fit_transform(TEXTS).sum() == 2
    with pytest.raises(ValueError, match="infinity"):
        model.transform(["beer"])


@pytest.mark.usefixtures("each_path")
@pytest.mark.parametrize(
    ("parameters", "documents", "error", "message"),
    [
        ({}, "one text", ValueError, "single text"),
        ({}, sparse.eye_array(2), TypeError, "sparse matrix"),
        ({}, pd.DataFrame({"a": TEXTS, "b": TEXTS}), ValueError, "2 columns"),
        ({}, [*TEXTS, None], TypeError, "is a NoneType"),
        ({"lowercase": False, "analyzer": "char"}, [*TEXTS, 3], TypeError, "is a int"),
        ({}, [*TEXTS, np.nan], ValueError, "np.nan is an invalid document"),
        ({}, [], ValueError, "empty vocabulary"),
        ({"stop_words": "english"}, ["the", "a"], ValueError, "empty vocabulary"),
        ({"min_df": 2, "max_df": 1}, TEXTS, ValueError, "max_df allows 1"),
        ({"min_df": 2}, ["red", "white"], ValueError, "no terms remain"),
        ({"ngram_range": (2, 1)}, TEXTS, ValueError, "ngram_range"),
        ({"ngram_range": (1, 2.5)}, TEXTS, ValueError, "whole numbers"),
        ({"token_pattern": "(a)(b)"}, TEXTS, ValueError, "capturing group"),
        ({"token_pattern": None}, TEXTS, TypeError, "give a tokenizer"),
        ({"vocabulary": []}, TEXTS, ValueError, "empty vocabulary"),
        ({"vocabulary": ["a", "a"]}, TEXTS, ValueError, "Duplicate term"),
        ({"vocabulary": {"a": 0, "b": 2}}, TEXTS, ValueError, "no term has 1"),
        ({"analyzer": "words"}, TEXTS, ValueError, "'analyzer' parameter"),
    ],
)
def test_a_fit_that_fails_says_why_and_changes_nothing(parameters, documents, error, message):
    model = TfidfVectorizer().fit(["kept"]).set_params(**parameters)
    with pytest.raises(error, match=message):
        model.fit(documents)
    assert (model.vocabulary_, model.idf_.tolist()) == ({"kept": 0}, [1])


@pytest.mark.usefixtures("each_path")
def test_assigned_attributes_are_checked():
    model = TfidfVectorizer().fit(TEXTS)
    model.idf_ = [1.0]
    with pytest.raises(ValueError, match=r"idf_ has shape \(1,\)"):
        model.transform(TEXTS)
    model.vocabulary_ = {"wine": 1}
    with pytest.raises(ValueError, match="a column beyond"):
        model.transform(TEXTS)
    with pytest.raises(ValueError, match="idf_ has shape"):
        TfidfVectorizer(vocabulary=["a", "b"]).idf_ = [1.0]
    with pytest.raises(ValueError, match="use_idf is False"):
        TfidfVectorizer(use_idf=False).idf_ = [1.0]


@pytest.mark.parametrize(
    "model", [CountVectorizer(), TfidfVectorizer(), TfidfVectorizer(vocabulary=["red"])]
)
def test_an_unfitted_model_says_so(model):
    with pytest.raises(NotFittedError):
        model.transform(TEXTS)

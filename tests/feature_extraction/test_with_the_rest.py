"""The vectorizers in model files, explanations, searches, commands and Dask."""

import pickle

import dask
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn.pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_param_validation
from typer.testing import CliRunner

from chalklearn import distributed, explain, load, save
from chalklearn._cli import app
from chalklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from chalklearn.naive_bayes import MultinomialNB
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import TextVectorizer
from tests.helpers import run_python

TEXTS = [f"{x} film {i % 7}0" for i in range(30) for x in ("a good and fine", "not good, a bad")]
y = [1, 0] * 30


@pytest.mark.parametrize(
    "model",
    [
        CountVectorizer(),
        CountVectorizer(dtype=float, vocabulary={"good", "bad"}),
        CountVectorizer(dtype=np.dtype("uint8"), stop_words=["film"], ngram_range=(1, 2)),
        TfidfVectorizer(dtype=np.float32, analyzer="char_wb", max_features=5),
        TfidfVectorizer(use_idf=False, stop_words="english"),
    ],
)
def test_a_model_comes_back_from_a_file_and_a_pickle(model, tmp_path):
    save(model := clone(model).fit(TEXTS), tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (type(copy), repr(copy.dtype)) == (type(model), repr(model.dtype))
        assert copy.get_params() == model.get_params()
        expected = model.transform(TEXTS).toarray()
        assert_array_equal(copy.transform(TEXTS).toarray(), expected, strict=True)


def test_using_a_model_does_not_change_its_pickle():
    model = CountVectorizer(max_features=2).fit(TEXTS)
    before = pickle.dumps(model)
    model.transform(TEXTS)
    assert model._index_cache.index
    assert pickle.dumps(model) == before


def test_a_function_is_not_stored(tmp_path):
    with pytest.raises(TypeError, match=r"analyzer is .*split"):
        save(CountVectorizer(analyzer=str.split).fit(TEXTS), tmp_path / "model")


@pytest.mark.subprocess
def test_loading_imports_no_other_family(tmp_path):
    save(TfidfVectorizer().fit(TEXTS), tmp_path / "model")
    script = """
        import sys
        import chalklearn
        from chalklearn._core.families import FAMILIES

        chalklearn.load("model")
        print([x for x in FAMILIES if f"chalklearn.{x}" in sys.modules])
    """
    assert run_python(script, cwd=tmp_path).strip() == "['feature_extraction']"


@pytest.mark.parametrize("cls", [CountVectorizer, TfidfVectorizer])
def test_an_explanation_names_the_words(cls):
    model = make_pipeline(cls(), MultinomialNB()).fit(TEXTS, y)
    text = explain(model, "A bad, dull film").to_text()
    assert "ignored: dull." in text
    assert {"bad", "film"} <= {line.split()[0] for line in text.splitlines() if line.strip()}


def test_the_command_predicts_from_a_column_of_text(tmp_path):
    save(make_pipeline(TfidfVectorizer(), MultinomialNB()).fit(TEXTS, y), tmp_path / "model")
    (tmp_path / "new.csv").write_text("review\nfine film\nbad film\n")
    result = CliRunner().invoke(
        app, ["predict", str(tmp_path / "model"), str(tmp_path / "new.csv")]
    )
    assert [line.split(",")[1] for line in result.stdout.splitlines()[1:]] == ["1", "0"]


@pytest.mark.parametrize("cls", [CountVectorizer, TfidfVectorizer])
def test_scikit_learns_tools_take_them(cls):
    check_param_validation(cls.__name__, cls())
    columns = make_column_transformer((cls(), "review"))
    pipeline = sklearn.pipeline.Pipeline([("words", columns), ("model", MultinomialNB())])
    grid = {f"words__{cls.__name__.lower()}__vocabulary": [["film"], None]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(pd.DataFrame({"review": TEXTS}), y)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    "model",
    [
        CountVectorizer(ngram_range=(1, 2), min_df=5, max_df=0.9),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3), max_features=20),
        TfidfVectorizer(vocabulary=["good", "absent", "bad"]),
        TextVectorizer("tfidf", max_features=9),
    ],
)
@pytest.mark.parametrize("kind", ["bag", "series"])
def test_a_fit_on_dask_is_the_fit_in_memory(model, kind):
    texts = db.from_sequence(TEXTS, 25) if kind == "bag" else dd.from_pandas(pd.Series(TEXTS), 3)
    with dask.config.set(scheduler="synchronous"):
        fitted, expected = distributed.fit(clone(model), texts), clone(model).fit(TEXTS)
    assert list(fitted.vocabulary_.items()) == list(expected.vocabulary_.items())
    assert_array_equal(fitted.transform(TEXTS).toarray(), expected.transform(TEXTS).toarray())


def test_a_pipeline_on_dask():
    pipeline = make_pipeline(TfidfVectorizer(), MultinomialNB())
    with dask.config.set(scheduler="synchronous"):
        model = distributed.fit(clone(pipeline), *(db.from_sequence(x, 25) for x in (TEXTS, y)))
    assert_allclose(model.predict_proba(TEXTS), pipeline.fit(TEXTS, y).predict_proba(TEXTS))


def test_a_broken_script_is_noticed_on_dask():
    texts = db.from_sequence(TEXTS * 5 + ["房间很干净"] * 200, 150)
    with (
        dask.config.set(scheduler="synchronous"),
        pytest.warns(UserWarning, match="TextVectorizer"),
    ):
        distributed.fit(CountVectorizer(), texts)

"""Every model of raw tables reports a column that it has lost, and reads dates given as text."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from chalklearn import ensemble, load, save
from chalklearn.linear_model import LogisticRegression
from chalklearn.naive_bayes import CategoricalNB, MixedNB
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import TableEncoder
from chalklearn.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)

MODELS = [
    *(ID3Classifier(), C45Classifier(), DecisionTreeClassifier(), DecisionTreeRegressor()),
    *(MixedNB(), CategoricalNB(), ensemble.AdaBoostClassifier(n_estimators=3)),
    ensemble.RandomForestClassifier(3, random_state=0),
    ensemble.ExtraTreesRegressor(3, random_state=0),
    ensemble.GradientBoostingRegressor(n_estimators=3),
    ensemble.HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=2),
    make_pipeline(TableEncoder(), LogisticRegression()),
]
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {"soil": RNG.choice(["clay", "sand", "loam", "peat"], 200), "depth": RNG.integers(0, 5, 200)}
)
Y = np.asarray(X.soil.isin(["clay", "peat"]) ^ (RNG.random(200) < 0.1), int)
DAYS = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(X.depth * 9, "D")})
TEXT = DAYS.astype(str)
LATE = np.asarray((X.depth > 1) ^ (RNG.random(200) < 0.1), int)


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param)


def output(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"soil": " " + X.soil}, r"'soil' is unseen in 200 of 200 .*' (\w+)', where .* '\1'"),
        ({"soil": X.soil.str.upper()}, r"'soil' .*'[A-Z]+', where training had '[a-z]+'"),
        ({"soil": "claye"}, "'claye', where training had 'clay'"),
        ({"soil": ["rock"] * 80 + [None] * 60 + ["clay"] * 60}, "unseen in 80 and missing in 60"),
        ({"soil": None}, "'soil' is missing in 200 of 200"),
        ({"depth": np.nan}, "'depth' is missing in 200 of 200"),
    ],
)
def test_a_lost_column_is_named_once(model, change, message):
    with pytest.warns(UserWarning, match=message) as said:
        model.fit(X, Y).predict(X.assign(**change))
    assert [warning.filename for warning in said] == [__file__]


def test_a_few_new_values_and_a_few_rows_raise_no_alarm(model):
    served = X.assign(soil=X.soil.where(X.index % 3 > 0, "rock"))
    expected = output(model.fit(X, Y), served)
    assert_allclose(output(model, served[:6:3]), expected[:6:3])


def test_a_respelling_is_reported_even_in_one_row(model):
    with pytest.warns(UserWarning, match="'Clay ', where training had 'clay'"):
        model.fit(X, Y).predict(X[:1].assign(soil="Clay "))


@pytest.mark.filterwarnings("ignore:.*memorise", "ignore:The first learner")
@pytest.mark.parametrize("weight", [1e-3, 1e3])
def test_identifiers_and_sparsely_filled_columns_raise_no_alarm(model, weight):
    def table(prefix, note):
        return X.assign(guest=[f"{prefix}{i}" for i in range(200)], note=note)

    weighs = isinstance(model, MixedNB | CategoricalNB)
    options = {"sample_weight": np.full(200, weight)} if weighs else {}
    model.fit(table("a", ["late"] * 40 + [None] * 160), Y, **options)
    assert len(model.predict(table("b", None))) == 200
    with pytest.warns(UserWarning, match="'note' is unseen in 40"):
        model.predict(table("b", ["early"] * 40 + [None] * 160))


def test_the_warning_survives_files_and_pickles(model, tmp_path):
    save(model.fit(X, Y), tmp_path / "model")
    for restored in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        with pytest.warns(UserWarning, match="'soil' is unseen"):
            restored.predict(X.assign(soil="rock"))


@pytest.mark.parametrize("cls", [C45Classifier, MixedNB, CategoricalNB])
def test_a_model_stored_without_coverage_reports_only_respellings(cls):
    model = cls().fit(X, Y)
    del model._coverage
    expected = output(model, X.assign(soil="rock"))
    with pytest.warns(UserWarning, match="'soil' is unseen"):
        assert_array_equal(output(model, X.assign(soil=" " + X.soil)), expected)


@pytest.mark.parametrize("cls", [MixedNB, CategoricalNB])
def test_small_batches_expect_what_one_fit_does(cls):
    model, holed = cls(), X.assign(soil=X.soil.where(X.index % 5 > 0))
    for rows in np.split(np.arange(200), 20):
        model.partial_fit(holed.iloc[rows], Y[rows], [0, 1])
    assert model._coverage == cls().fit(holed, Y)._coverage


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_tree_reports_gaps_in_a_plain_matrix(container):
    numbers = np.random.default_rng(0).random((200, 70))
    model = DecisionTreeClassifier().fit(container(numbers), Y)
    numbers[:, 3:] = np.nan
    with pytest.warns(UserWarning, match=r"^Column 'x3' is missing.*these \(62\): 'x8'.*\.\.\."):
        model.predict(container(numbers))


def test_a_number_is_matched_with_its_text():
    model = CategoricalNB().fit(X[["depth"]], Y)
    assert_array_equal(output(model, X[["depth"]].astype(str)), output(model, X[["depth"]]))
    with pytest.warns(UserWarning, match=r"'0(\d)', where training had \1"):
        model.predict("0" + X[["depth"]].astype(str))


def test_measurements_read_as_categories_are_reported():
    train, test = np.random.default_rng(0).random((2, 200, 1))
    with pytest.warns(UserWarning, match="measurements are read as categories"):
        CategoricalNB().fit(train, Y).predict(test)


def test_texts_with_no_known_term_are_reported():
    model = TableEncoder(text_features="note").fit(pd.DataFrame({"note": "some " + X.soil}))
    with pytest.warns(UserWarning, match="'note' is unseen in 30 of 30"):
        model.transform(pd.DataFrame({"note": ["de la terre"] * 30}))


def test_dates_may_be_text_in_training_or_in_prediction(model):
    expected = output(clone(model).fit(DAYS, LATE), DAYS)
    tables = DAYS, TEXT, TEXT + "T01:00+01:00", pl.DataFrame({"day": TEXT.day.tolist()})
    for train in tables:
        for test in tables:
            assert_allclose(output(model.fit(train, LATE), test), expected)


@pytest.mark.parametrize("cls", [C45Classifier, MixedNB])
def test_dates_as_text_are_ordered_unless_declared_categories(cls):
    holed = TEXT.assign(day=TEXT.day.where(X.index % 9 > 0))
    new = pd.DataFrame({"day": ["2024-01-02", "2024-02-03"]})
    assert cls().fit(holed, LATE).predict(new).tolist() == [0, 1]
    assert cls(categorical_features=["day"]).fit(TEXT, LATE).is_categorical_.tolist() == [True]
    assert cls().fit(TEXT.astype("category"), LATE).is_categorical_.tolist() == [True]
    with pytest.raises(ValueError, match="'day' must hold dates"):
        cls().fit(TEXT, LATE).predict(new.assign(day="03/04/2024"))
    with pytest.raises(ValueError, match="'day' must hold numbers"):
        cls().fit(DAYS.assign(day=X.depth), LATE).predict(new)


@pytest.mark.parametrize("cls", [C45Classifier, MixedNB, TableEncoder])
def test_an_impossible_date_makes_categories_with_a_warning(cls):
    with pytest.warns(UserWarning, match="'day' must hold dates.*read as categories"):
        cls().fit(TEXT.replace("2024-01-01", "2024-13-45"), LATE)

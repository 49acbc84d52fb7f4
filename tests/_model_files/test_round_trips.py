import datetime
import json
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn.linear_model
import sklearn.preprocessing
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import LeaveOneOut

from chalklearn import load, save
from chalklearn._model_files._archive import VERSION
from chalklearn._model_files._schema import state_of
from chalklearn.hmm import GaussianHMM
from chalklearn.linear_model import LinearRegression, Ridge, RidgeCV
from chalklearn.naive_bayes import CategoricalNB
from chalklearn.neighbors import KNeighborsClassifier
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler
from chalklearn.svm import SVC
from chalklearn.tree import DecisionTreeRegressor
from tests._model_files.zoo import CLASSES, FIXTURES, NUMBERS, ZOO, X
from tests.helpers import short_fits
from tests.promises.cases import CASES
from tests.promises.test_protocol import public_estimators

pytestmark = short_fits


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.chalk"


def through(path, model):
    save(model, path)
    return load(path)


def test_every_public_estimator_has_a_fixture():
    stored = {path.stem for path in (FIXTURES / str(VERSION)).glob("*.chalk")}
    assert stored == set(ZOO) == {cls.__name__ for _, cls in public_estimators()}


@pytest.mark.parametrize(
    "file", sorted(FIXTURES.glob("*/*.chalk")), ids=lambda x: f"{x.parent.name}-{x.stem}"
)
def test_every_stored_file_opens_predicts_and_carries_on(file):
    expected = json.loads(file.with_suffix(".json").read_text())
    outputs = ZOO[file.stem].outputs(load(file))
    assert_allclose(outputs[: len(expected)], expected, rtol=1e-7, atol=1e-9)


def test_a_stored_file_takes_a_parameter_that_it_lacks(path):
    model = load(FIXTURES / "1" / "LogisticRegression.chalk")
    assert model.get_params() == ZOO["LogisticRegression"].model.get_params()
    loaded = through(path, model.set_params(alpha=4, solver="auto").fit(X, CLASSES))
    assert (loaded.alpha, loaded.solver_) == (4, "lbfgs")
    assert_array_equal(loaded.fit(X, CLASSES).coef_, type(model)(C=0.25).fit(X, CLASSES).coef_)


@pytest.mark.filterwarnings("ignore:covars_prior=0.01 is in X")
def test_a_prior_that_was_left_out_is_not_stored_as_given(path):
    for model in GaussianHMM(2, random_state=0), GaussianHMM(2, covars_prior=0.01, random_state=0):
        assert_array_equal(through(path, model).fit(X / 1000).covars_, model.fit(X / 1000).covars_)


def test_nor_is_one_in_a_file_of_version_1():
    stored, fresh = load(FIXTURES / "1" / "GaussianHMM.chalk"), clone(ZOO["GaussianHMM"].model)
    assert_array_equal(stored.fit(X / 1000).covars_, fresh.fit(X / 1000).covars_)


def layout(item):
    """Return the name of every estimator's attribute and every part's field."""
    if isinstance(item, list):
        return set().union(*map(layout, item))
    if not isinstance(item, dict):
        return set()
    owner, names = item.get("part") or (item.get("class"), item.get("state", ()))
    return {(owner, name) for name in names} | layout(list(item.values()))


@pytest.mark.parametrize("name", ZOO)
def test_fitted_state_does_not_change_within_a_format_version(name, path):
    save(ZOO[name].fitted(), path)
    files = path, FIXTURES / str(VERSION) / f"{name}.chalk"
    now, stored = (json.loads(zipfile.Path(x, "model.json").read_text())["model"] for x in files)
    assert layout(now) == layout(stored)


def undeclared(model):
    state = {name: x for name, x in vars(model).items() if name not in model.get_params(deep=False)}
    return sorted(state_of(type(model)).split(state)[1])


@pytest.mark.parametrize("name", ZOO)
def test_the_schema_declares_all_that_training_sets(name):
    ZOO[name].outputs(model := ZOO[name].fitted())
    assert undeclared(model) == []


@pytest.mark.parametrize("case", CASES, ids=str)
def test_and_does_so_for_other_settings(case):
    assert undeclared(case.new().fit(*case.data())) == []


def test_an_attribute_that_the_user_adds_is_kept(path):
    model = Ridge().fit(X, NUMBERS)
    model.trained_on, model._weights = "Tuesday", [1, 2]  # the second is also a field of the CRF
    loaded = through(path, model)
    assert (loaded.trained_on, loaded._weights) == ("Tuesday", [1, 2])


@pytest.mark.parametrize("name", ZOO)
def test_a_loaded_model_is_identical_and_so_is_its_further_training(name, path):
    exhibit = ZOO[name]
    assert repr(through(path, exhibit.model)) == repr(exhibit.model)
    loaded = through(path, model := exhibit.fitted())
    assert vars(loaded).keys() == {*vars(model), *state_of(type(model)).on_request.split()}
    assert exhibit.outputs(loaded) == exhibit.outputs(model)


@pytest.mark.parametrize("case", [case for case in CASES if case.takes_sparse], ids=str)
def test_sparse_and_float32_models_are_identical(case, path):
    X, y = case.data()
    X = sparse.csr_matrix(X, dtype=np.float32)
    model = case.new().fit(X, y)
    assert_array_equal(case.dense_output(through(path, model), X), case.dense_output(model, X))


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        [b"\xff", "\ud800\n"],
        [(1, "a"), frozenset([2])],
        [np.inf, 2**70],
        [Decimal("1.10"), datetime.date(2020, 1, 2)],
        [pd.Timestamp("2020-01-02", tz="UTC"), pd.Timedelta(days=1)],
        [pd.Interval(0.5, 1), pd.Period("2020-01")],
    ],
    ids=repr,
)
def test_categories_of_any_usual_type(values, path):
    table = pd.DataFrame({"x": pd.Series(values, dtype=object)})
    model = CategoricalNB().fit(table, ["no", "yes"])
    assert through(path, model).categories_ == model.categories_
    assert load(path).predict(table).tolist() == ["no", "yes"]


def test_output_settings_requests_and_summaries_survive(path):
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = (
            StandardScaler().set_output(transform="pandas").set_fit_request(sample_weight=False)
        )
        model = make_pipeline(scaler, LinearRegression().set_fit_request(sample_weight="w"))
        loaded = through(path, model.fit(X, NUMBERS + CLASSES, w=1 + CLASSES))
        assert loaded[-1].summary().equals(model[-1].summary())
        assert_array_equal(
            clone(loaded).fit(X, NUMBERS + CLASSES, w=1 + CLASSES)[-1].coef_, model[-1].coef_
        )
    assert isinstance(loaded[0].transform(X), pd.DataFrame)


def test_a_cache_folder_is_not_stored(path):
    assert through(path, make_pipeline(Ridge(), memory=str(path.parent))).memory is None


def test_the_same_model_gives_the_same_bytes(path):
    save(ZOO["SVC"].fitted(), path)
    first = path.read_bytes()
    save(load(path), path)
    assert path.read_bytes() == first


class Mine(Ridge):
    pass


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (make_pipeline(sklearn.preprocessing.StandardScaler(), Ridge()), r"steps.*sklearn.*Scaler"),
        (sklearn.linear_model.Ridge(), "sklearn.*Ridge"),
        (Mine(), "Mine"),
        (SVC(kernel=np.inner), "kernel.*inner"),
        (KNeighborsClassifier(weights=lambda d: d), "weights.*lambda"),
        (RidgeCV(cv=LeaveOneOut()), "cv.*LeaveOneOut"),
    ],
    ids=["step", "peer", "subclass", "function", "lambda", "splitter"],
)
def test_what_is_foreign_is_refused_by_name_and_loses_nothing(model, name, path):
    path.write_text("the old model")
    with pytest.raises(TypeError, match=f"{name}.*joblib or skops"):
        save(model, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["the old model"]


def test_a_failure_while_writing_leaves_the_old_file(path, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError("No space left on device")

    path.write_text("the old model")
    monkeypatch.setattr(np, "save", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        save(Ridge().fit(X, NUMBERS), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["the old model"]


def test_an_attribute_of_the_users_may_hold_another_familys_part(path):
    model, rows, y = Ridge(), [[0], [1], [2]], [0, 1, 5]
    model.fit(rows, y).helper_ = DecisionTreeRegressor().fit(rows, y).tree_
    assert_array_equal(through(path, model).helper_.value, model.helper_.value)

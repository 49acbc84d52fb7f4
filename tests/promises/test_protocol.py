"""Every estimator is a good citizen of scikit-learn."""

import importlib
import inspect
import pickle
import pkgutil

import joblib
import numpy as np
import pytest
import sklearn.pipeline
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_param_validation,
    parametrize_with_checks,
)

import chalklearn
from chalklearn._core.families import public_members
from tests.helpers import collinear_columns, needs_peer, short_fits
from tests.promises.cases import CASES, NOT_ON_TABLES

pytestmark = [short_fits, collinear_columns]
each_case = pytest.mark.parametrize("case", CASES, ids=str)
PEERS = {"hmm": "hmmlearn.hmm", "crf": "sklearn_crfsuite"}
CHANGED_DEFAULTS = {
    ("LabelSpreading", "max_iter"): 10_000,
    # scikit-learn 1.10 spells these differently, and means the same.
    ("LogisticRegression", "C"): 1.0,
    ("LogisticRegression", "dual"): False,
    ("LogisticRegression", "intercept_scaling"): 1,
    ("LogisticRegression", "solver"): "lbfgs",
    ("LogisticRegressionCV", "Cs"): 10,
    ("LogisticRegressionCV", "dual"): False,
    ("LogisticRegressionCV", "intercept_scaling"): 1,
    ("LogisticRegressionCV", "l1_ratios"): "warn",
    ("LogisticRegressionCV", "scoring"): "warn",  # None in 1.8
    ("LogisticRegressionCV", "use_legacy_attributes"): "warn",
    **{(f"{name}Regressor", "solver"): "lbfgs" for name in ("Poisson", "Gamma", "Tweedie")},
    ("LogisticRegressionCV", "solver"): "lbfgs",
    ("Pipeline", "transform_input"): None,
}
DROPPED_BY_THE_PEER = {("LogisticRegression", "penalty")}  # which is still taken by position
NO_SIGNAL = "ignore:No model clearly beats"
FOR_CHECKS = [case.new(**case.for_checks) for case in CASES]


def expected_failures(estimator):
    matches = (c for c, e in zip(CASES, FOR_CHECKS, strict=True) if repr(e) == repr(estimator))
    return next(matches).expected_failures


def public_estimators():
    for module in pkgutil.iter_modules(chalklearn.__path__):
        if not module.name.startswith("_"):
            for home, value in public_members(module.name):
                if inspect.isclass(value) and issubclass(value, BaseEstimator):
                    yield home, value


def peer_of(family, name):
    module = PEERS.get(family, f"sklearn.{family}")
    return None if family == "auto" else getattr(importlib.import_module(module), name, None)


def test_the_battery_covers_every_public_estimator():
    covered = {type(case.estimator) for case in CASES} | NOT_ON_TABLES
    assert {cls for _, cls in public_estimators()} == covered


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(FOR_CHECKS, expected_failed_checks=expected_failures)
@pytest.mark.long
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X runs from", "ignore:y contains no unlabeled", NO_SIGNAL)
@pytest.mark.parametrize(
    "check", [check_dataframe_column_names_consistency, check_param_validation]
)
@each_case
def test_scikit_learns_further_checks(case, check):
    check(type(case.estimator).__name__, case.new())


@pytest.mark.parametrize(("family", "cls"), list(public_estimators()))
@needs_peer("scikit-learn", (1, 9))
def test_signatures_extend_the_peers(family, cls):
    peer = peer_of(family, cls.__name__)
    if peer is None:
        pytest.skip("the peer has no such class")
    assert not issubclass(cls, peer)
    ours, theirs = inspect.signature(cls).parameters, inspect.signature(peer).parameters
    assert [(p.name, p.kind, p.default) for p in ours.values() if p.name in theirs] == [
        (p.name, p.kind, CHANGED_DEFAULTS.get((cls.__name__, p.name), p.default))
        for p in theirs.values()
    ]
    extras = [p for p in ours.values() if p.name not in theirs]
    assert {
        (cls.__name__, p.name) for p in extras if p.kind != p.KEYWORD_ONLY
    } <= DROPPED_BY_THE_PEER


@pytest.mark.parametrize("cls", [cls for _, cls in public_estimators()])
def test_every_parameter_is_documented(cls):
    headings = [line.partition(" : ")[0] for line in cls.__doc__.splitlines() if " : " in line]
    documented = {name.strip() for heading in headings for name in heading.split(",")}
    assert set(inspect.signature(cls).parameters) <= documented


GRIDS = {  # each estimator is searched over the first of these that it has
    "mlpregressor__alpha": [1e-4, 30.0],
    "bernoullirbm-1__n_components": [2, 8],
    "estimator__n_neighbors": [2, 9],
    "n_estimators": [1, 6],
    "max_depth": [1, 4],
    "n_components": [2, 3],
    "n_clusters": [2, 4],
    "C": [0.01, 10.0],
    "eta0": [0.1, 2.0],
    "var_smoothing": [1e-9, 1.0],
    "alpha": [0.01, 0.9],
    "alphas": [[0.01, 0.02], [50.0, 90.0]],
    "fit_intercept": [True, False],
    "with_std": [True, False],
    "n_neighbors": [4, 9],
    "min_samples": [2, 3],
    "bandwidth": [1.0, 3.0],
    "categorical_features": [None, [0]],
    "cv": [2, 3],
}


@pytest.mark.filterwarnings(NO_SIGNAL)
@each_case
def test_grid_search_over_a_pipeline(case):
    X, y = case.data()
    y = y**2 if is_regressor(case.estimator) else y  # on a plane, every local fit is the same
    pipeline = sklearn.pipeline.Pipeline([("scale", MaxAbsScaler()), ("model", case.new())])
    settings = case.estimator.get_params()
    name, values = next((name, values) for name, values in GRIDS.items() if name in settings)
    if settings.get("kernel") == "rbf":  # which has no use for neighbours
        name, values = "gamma", [1.0, 20.0]

    def scorer(pipeline, X, y=None):
        return np.square(case.output(pipeline[-1], pipeline[0].transform(X))).mean()

    def by_hand(value, train, test):
        model = clone(pipeline).set_params(**{f"model__{name}": value})
        return scorer(model.fit(X[train], None if y is None else y[train]), X[test])

    folds, grid = list(KFold(2).split(X)), {f"model__{name}": values}
    search = GridSearchCV(pipeline, grid, scoring=scorer, cv=folds, error_score="raise").fit(X, y)
    scores = [np.mean([by_hand(value, *fold) for fold in folds]) for value in values]
    assert scores[0] != scores[1]
    assert_array_equal(search.cv_results_["mean_test_score"], scores)
    assert search.score(X, y) == by_hand(values[np.argmax(scores)], slice(None), slice(None))


@each_case
def test_pickles_and_memory_maps_predict_the_same(case, tmp_path):
    X, y = case.data()
    model = case.new().fit(X, y)
    joblib.dump(model, tmp_path / "model")
    for copy in pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model", mmap_mode="r"):
        assert_array_equal(case.output(copy, X), case.output(model, X))
        if hasattr(copy, "partial_fit"):
            carried_on = pickle.loads(pickle.dumps(model)).partial_fit(X, y)
            assert_array_equal(case.output(copy.partial_fit(X, y), X), case.output(carried_on, X))


@each_case
def test_an_unfitted_model_says_so(case):
    with pytest.raises(NotFittedError):
        case.output(case.new(), case.data()[0])

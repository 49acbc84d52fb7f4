"""Logistic regression with a cross-validated penalty."""

import warnings

import numpy as np
import pytest
import sklearn
import sklearn.linear_model as peer
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer, log_loss, make_scorer
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

import chalklearn
from chalklearn.linear_model import LogisticRegression, LogisticRegressionCV

pytestmark = pytest.mark.filterwarnings("ignore:Cs?_ was deprecated")  # by the peer
NEW_SHAPES = {"use_legacy_attributes": False}


def classes(n_classes=2, n=120, d=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    noise = rng.gumbel(size=(n, n_classes))
    return X + 1, (X[:, :n_classes] + np.arange(n_classes) / 2 + noise).argmax(axis=1)


def both(data, fit=None, **given):
    given = {"Cs": [1, 0.02, 0.2], "cv": 3, "tol": 1e-9, "max_iter": 5000, **given}
    with warnings.catch_warnings(action="ignore"):
        theirs = peer.LogisticRegressionCV(**given).fit(*data, **fit or {})
    return LogisticRegressionCV(**given).fit(*data, **fit or {}), theirs


def assert_same(ours, theirs, name=""):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    assert np.shape(ours) == np.shape(theirs), name
    assert_allclose(np.array(ours, float), np.array(theirs, float), atol=2e-5, err_msg=name)


def assert_same_fit(ours, theirs):
    for name in "coef_ intercept_ Cs_ C_ l1_ratios_ l1_ratio_ scores_ coefs_paths_".split():  # noqa: SIM905
        assert_same(getattr(ours, name), getattr(theirs, name), name)
    for name in {"alpha_", "alphas_"} & set(vars(theirs)):
        assert_same(getattr(ours, name), getattr(theirs, name), name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("shapes", [{}, {"use_legacy_attributes": True}, NEW_SHAPES])
@pytest.mark.parametrize(
    "given",
    [
        {},
        {"refit": False, "scoring": "neg_log_loss"},
        {"fit_intercept": False, "scoring": "balanced_accuracy", "l1_ratios": (0,)},
    ],
    ids=str,
)
def test_attributes_have_the_peers_shapes_and_values(n_classes, shapes, given):
    ours, theirs = both(data := classes(n_classes), **shapes, **given)
    assert_same_fit(ours, theirs)
    assert_allclose(ours.score(*data), theirs.score(*data), atol=1e-6)


def test_the_default_grid_is_averaged_as_the_peer_averages_it():
    (X, y), given = classes(), {"refit": False, "tol": 1e-10, "scoring": "neg_log_loss", "cv": 3}
    with warnings.catch_warnings(action="ignore"):
        theirs = peer.LogisticRegressionCV(**given).fit(X, y)
    assert_same_fit(LogisticRegressionCV(**given).fit(X, y), theirs)


@pytest.mark.parametrize("is_legacy", [True, False])
def test_l1_ratios_match_the_peer(is_legacy):
    given = {"l1_ratios": [0.9, 0.1], "solver": "saga", "scoring": "neg_log_loss", "Cs": [0.2, 1]}
    assert_same_fit(*both(classes(), use_legacy_attributes=is_legacy, random_state=0, **given))


def test_liblinear_penalises_the_intercept():
    assert_same_fit(*both(classes(), solver="liblinear", scoring="neg_log_loss"))


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3}])
@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss", "roc_auc"])
@pytest.mark.parametrize("is_weighted", [True, False])
def test_weights_match_the_peer(class_weight, scoring, is_weighted):
    fit = {"sample_weight": np.arange(120.0) % 4} if is_weighted else {}
    assert_same_fit(*both(classes(), fit, class_weight=class_weight, scoring=scoring))


def test_a_tie_goes_where_the_peer_sends_it():
    def scoring(model, *_):
        return float((np.abs(model.coef_).max() > 1e-2) != (np.count_nonzero(model.coef_) == 0))

    given = {"l1_ratios": [0.0, 1.0], "solver": "saga", "Cs": [1e-4, 1], "tol": 1e-3}
    ours, theirs = both(classes(), scoring=scoring, **given, **NEW_SHAPES)
    assert ours.scores_[0].tolist() == [[0, 1], [1, 1]]
    assert (ours.C_, ours.l1_ratio_) == (theirs.C_, theirs.l1_ratio_)


def test_metadata_is_routed_to_the_splitter_and_the_scorer():
    (X, y), fit = classes(), {"groups": np.arange(120) // 7, "w": np.arange(120.0) % 5}
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        LogisticRegressionCV().fit(X, y, **fit)
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = make_scorer(log_loss, greater_is_better=False, response_method="predict_proba")
        scorer.set_score_request(sample_weight="w")
        ours, theirs = both((X, y), fit, cv=GroupKFold(3), scoring=scorer)
        assert_same_fit(ours, theirs)
        assert_allclose(ours.score(X, y, w=fit["w"]), theirs.score(X, y, w=fit["w"]), atol=1e-6)


def assert_scores_are_those_of_separate_fits(X, y, scoring="neg_log_loss", **given):
    folds = list(StratifiedKFold(3).split(X, y))
    search = LogisticRegressionCV(cv=folds, scoring=scoring, **given, **NEW_SHAPES).fit(X, y)
    for (fold, ratio, strength), score in np.ndenumerate(search.scores_):
        (train, test), C, rho = folds[fold], search.Cs_[strength], search.l1_ratios_[ratio]
        model = LogisticRegression(C=C, l1_ratio=rho, tol=1e-7).fit(X[train], y[train])
        assert_allclose(score, get_scorer(scoring)(model, X[test], y[test]), rtol=3e-3)
    best = LogisticRegression(C=search.C_, l1_ratio=search.l1_ratio_).fit(X, y)
    assert_allclose(search.predict_proba(X), best.predict_proba(X), atol=1e-3)


def test_raw_columns_converge_under_every_penalty():
    assert_scores_are_those_of_separate_fits(*load_breast_cancer(return_X_y=True))


@pytest.mark.parametrize(
    ("shape", "container"),
    [((40_000, 4), np.asarray), ((60, 300), sparse.csr_array), ((60, 80), np.asfortranarray)],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_method_of_the_path_reaches_the_optimum(shape, container, n_classes):
    X, y = classes(n_classes, *shape)
    assert_scores_are_those_of_separate_fits(container(X), y, Cs=[0.01, 0.3, 10])


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(2, 4), st.permutations([0.01, 1, 100]), st.booleans())
def test_any_order_of_penalties_gives_separate_fits(seed, n_classes, Cs, has_rare_level):
    X, y = classes(n_classes, seed=seed)
    X[:, 3] = np.arange(120) == seed % 120 if has_rare_level else X[:, 3] * 1e3 + 1e6
    assert_scores_are_those_of_separate_fits(X, y, Cs=Cs, l1_ratios=[0, 0.5])


def test_threads_change_no_bit():
    X, y = classes(3, 3000, 20)
    one, three = (LogisticRegressionCV(Cs=3, n_jobs=n, **NEW_SHAPES).fit(X, y) for n in (1, 3))
    assert_array_equal(one.coefs_paths_, three.coefs_paths_)
    assert_array_equal(one.coef_, three.coef_)


def test_alphas_are_the_inverses_of_cs():
    X, y = classes()
    by_alpha = LogisticRegressionCV(alphas=[0, 50, 2], **NEW_SHAPES).fit(X, y)
    by_C = LogisticRegressionCV(Cs=[np.inf, 0.02, 0.5], **NEW_SHAPES).fit(X, y)
    assert_array_equal(by_alpha.coefs_paths_, by_C.coefs_paths_)
    unpenalised = LogisticRegressionCV(alphas=[0]).fit(X, y).summary()
    assert_allclose(unpenalised, LogisticRegression(alpha=0).fit(X, y).summary(), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_fold_may_lack_a_class(n_classes):
    X, y = classes(n_classes)
    order = np.argsort(y)
    model = LogisticRegressionCV(Cs=3, cv=KFold(2), **NEW_SHAPES).fit(X[order], y[order])
    assert np.isfinite(model.coefs_paths_).all()


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2]])
def test_a_named_scorer_takes_the_second_class_as_positive(labels):
    (X, y), model = classes(), LogisticRegressionCV(Cs=2, scoring="f1", **NEW_SHAPES)
    assert_array_equal(model.fit(X, np.array(labels)[y]).scores_, model.fit(X, y).scores_)


def test_text_labels_reach_a_scorer_as_they_are():
    X, y = classes()
    labels, seen = np.array(["no", "yes"])[y], set()
    LogisticRegressionCV(Cs=1, scoring=lambda _, X, y: seen.update(y) or 0).fit(X, labels)
    assert seen == {"no", "yes"}


def test_folds_that_stop_short_warn_once():
    with pytest.warns(ConvergenceWarning, match="of the folds' 50 fits") as caught:
        LogisticRegressionCV(max_iter=1, refit=False).fit(*classes())
    assert len(caught) == 1


def test_a_fold_that_scores_nan_is_left_out():
    X, y = classes()
    folds = [(np.arange(60), np.arange(60, 120)), (np.arange(60, 120), np.arange(59))]

    def scoring(model, X, y):
        return np.nan if len(y) == 60 else model.C

    with pytest.warns(UserWarning, match=r"folds \[0\] scored NaN"):
        model = LogisticRegressionCV(Cs=[1, 3, 2], cv=folds, scoring=scoring).fit(X, y)
    assert model.C_ == 3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"Cs": 3, "alphas": 4}, "only one"),
        ({"Cs": [1, 0]}, "Cs must"),
        ({"alphas": [-1]}, "alphas must"),
        ({"l1_ratios": [2]}, "l1_ratios must"),
        ({"penalty": "elasticnet"}, "needs l1_ratios"),
        ({"cv": []}, "no folds"),
    ],
)
def test_a_bad_parameter_is_named(given, message):
    with pytest.raises(ValueError, match=message):
        LogisticRegressionCV(**given).fit(*classes())


@pytest.mark.parametrize("is_legacy", [True, False])
def test_a_model_file_keeps_the_results(is_legacy, tmp_path):
    model = LogisticRegressionCV(Cs=2, use_legacy_attributes=is_legacy).fit(*classes(3))
    chalklearn.save(model, tmp_path / "model.chalk")
    assert_same_fit(chalklearn.load(tmp_path / "model.chalk"), model)

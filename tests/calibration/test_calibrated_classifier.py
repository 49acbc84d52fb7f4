"""CalibratedClassifierCV, beside its peer and where it departs from it."""

import numpy as np
import pandas as pd
import pytest
import sklearn.calibration
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit

from chalklearn import calibration
from chalklearn.calibration import CalibratedClassifierCV
from chalklearn.linear_model import LogisticRegression
from chalklearn.naive_bayes import GaussianNB, MixedNB
from chalklearn.neighbors import KNeighborsClassifier
from chalklearn.pipeline import make_pipeline
from chalklearn.svm import SVC, LinearSVC

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 150, 3))
Y = (X + RNG.normal(size=X.shape)).argmax(axis=1)
W = RNG.integers(4, size=150) / 2
each_method = pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])


def assert_agrees(estimator, y, settings, **params):
    ours, theirs = (
        cls(estimator, **settings).fit(X, y, **params)
        for cls in (CalibratedClassifierCV, sklearn.calibration.CalibratedClassifierCV)
    )
    assert_allclose(ours.predict_proba(NEW), theirs.predict_proba(NEW), atol=1e-5)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert len(ours.calibrated_classifiers_) == len(theirs.calibrated_classifiers_)
    return ours, theirs


@each_method
@pytest.mark.parametrize("ensemble", ["auto", False])
@pytest.mark.parametrize("y", [Y, np.array(["no", "yes"])[Y % 2]], ids=["three", "two"])
@pytest.mark.parametrize("weights", [None, W], ids=["plain", "weighted"])
@pytest.mark.parametrize("estimator", [GaussianNB(), LogisticRegression()], ids=repr)
def test_it_agrees_with_scikit_learn(estimator, weights, y, ensemble, method):
    assert_agrees(estimator, y, {"method": method, "ensemble": ensemble}, sample_weight=weights)


@each_method
@pytest.mark.parametrize("ensemble", ["auto", True])
def test_so_does_a_frozen_classifier_which_is_left_alone(method, ensemble):
    model = KNeighborsClassifier().fit(NEW, NEW.argmax(axis=1))
    before = model.predict_proba(X)
    assert_agrees(FrozenEstimator(model), Y, {"method": method, "ensemble": ensemble})
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize(
    ("method", "names"),
    [("sigmoid", "a_ b_"), ("isotonic", "X_thresholds_ y_thresholds_"), ("temperature", "beta_")],
)
def test_so_do_the_fitted_calibrators(method, names):
    models = assert_agrees(sklearn.svm.LinearSVC(random_state=0), Y, {"method": method})
    ours, theirs = (model.calibrated_classifiers_[-1] for model in models)
    assert_array_equal(ours.estimator.coef_, theirs.estimator.coef_)
    for mine, other in zip(ours.calibrators, theirs.calibrators, strict=True):
        for name in names.split():
            assert_allclose(getattr(mine, name), getattr(other, name), atol=1e-4)


@pytest.mark.parametrize(
    "cv", [3, KFold(4), ShuffleSplit(2, random_state=0), list(KFold(2).split(X))], ids=type
)
def test_any_splits(cv):
    assert_agrees(GaussianNB(), Y, {"cv": cv})


def test_fit_params_are_selected_with_the_rows():
    assert_agrees(make_pipeline(GaussianNB()), Y, {}, gaussiannb__sample_weight=W)


def test_routed_metadata_reaches_the_classifier_and_the_splitter():
    with config_context(enable_metadata_routing=True):
        inner = GaussianNB().set_fit_request(sample_weight=True)
        assert_agrees(inner, Y, {"cv": GroupKFold(3)}, sample_weight=W, groups=np.arange(150) % 7)


def test_weights_that_the_classifier_cannot_take_bring_a_warning():
    with pytest.warns(UserWarning, match="KNeighborsClassifier.fit takes no sample_weight"):
        CalibratedClassifierCV(KNeighborsClassifier()).fit(X, Y, W)


@each_method
def test_an_overconfident_classifier_improves(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 1))
    X, y = np.tile(x, 6), x[:, 0] + rng.normal(size=3000) > 0
    models = GaussianNB(), CalibratedClassifierCV(GaussianNB(), method=method)
    raw, better = (log_loss(y[::2], m.fit(X[1::2], y[1::2]).predict_proba(X[::2])) for m in models)
    assert better < 0.6 * raw


def test_a_raw_frame_reaches_the_classifier_and_a_lost_column_is_reported_once():
    frame = pd.DataFrame({"size": np.where(W > 0, X[:, 0], np.nan), "kind": np.take([*"abc"], Y)})
    model = CalibratedClassifierCV(MixedNB()).fit(frame, Y)
    assert (model.feature_names_in_.tolist(), model.score(frame, Y)) == (["size", "kind"], 1)
    with pytest.warns(UserWarning, match="'kind' is unseen") as said:
        model.predict(frame.assign(kind="z"))
    assert len(said) == 1


def test_the_default_is_a_linear_svm_as_in_scikit_learn():
    ours, theirs = (
        x.CalibratedClassifierCV().fit(X, Y) for x in (calibration, sklearn.calibration)
    )
    assert type(ours.calibrated_classifiers_[0].estimator) is LinearSVC
    assert_allclose(ours.predict_proba(NEW), theirs.predict_proba(NEW), atol=1e-3)


def test_the_names_that_we_lack_are_the_peers():
    for name in "calibration_curve", "CalibrationDisplay":
        assert getattr(calibration, name) is getattr(sklearn.calibration, name)
    assert not hasattr(calibration, "LinearSVC")


@pytest.mark.parametrize("ensemble", [True, False])
def test_a_precomputed_kernel(ensemble):
    linear, given = (
        CalibratedClassifierCV(SVC(kernel=kernel, tol=1e-9), ensemble=ensemble)
        for kernel in ("linear", "precomputed")
    )
    expected = linear.fit(X, Y).predict_proba(NEW)
    assert_allclose(given.fit(X @ X.T, Y).predict_proba(NEW @ X.T), expected, atol=1e-6)
    with pytest.raises(ValueError, match="150 features"):
        given.predict(np.tile(NEW @ X.T, 2))
    with pytest.raises(ValueError, match="must be square"):
        given.fit(X, Y)


@each_method
def test_a_frozen_classifier_keeps_its_classes_and_needs_no_folds(method):
    model = CalibratedClassifierCV(FrozenEstimator(GaussianNB().fit(X, Y)), method=method)
    P = model.fit(X[Y > 0][:4], Y[Y > 0][:4]).predict_proba(NEW)
    assert model.classes_.tolist() == [0, 1, 2]
    assert_allclose(P @ np.ones(3), 1)
    with pytest.warns(UserWarning, match=r"y has the labels \[-1\].*probability 0"):
        P = model.fit(X, np.r_[Y[:-5], [-1] * 5]).predict_proba(NEW)
    assert (model.classes_.tolist(), P.any(axis=0).tolist()) == ([-1, 0, 1, 2], [0, 1, 1, 1])
    with pytest.raises(ValueError, match=r"y has the labels \['0', '1', '2'\]"):
        model.fit(X, Y.astype(str))


@each_method
@pytest.mark.parametrize("ensemble", [True, False])
def test_a_class_that_one_fold_never_saw(method, ensemble):
    y = np.r_[Y[:-1] % 2, 2]
    model = CalibratedClassifierCV(method=method, ensemble=ensemble, cv=list(KFold(3).split(X)))
    P = model.fit(X, y).predict_proba(NEW)
    assert_allclose(P.sum(axis=1), 1)
    expected = CalibratedClassifierCV().fit(X, y % 2).predict(NEW)
    assert np.mean(P.argmax(axis=1) == expected) > 0.8
    assert not (ensemble and model.calibrated_classifiers_[-1].predict_proba(NEW)[:, 2].any())


@each_method
def test_float32_scores_are_calibrated_in_float64(method):
    class Widened(GaussianNB):
        def predict_proba(self, X):
            return super().predict_proba(X).astype("f").astype(self.dtype)

    def calibrated(dtype):
        inner = type("Inner", (Widened,), {"dtype": dtype})()
        return CalibratedClassifierCV(inner, method=method).fit(X, Y).predict_proba(NEW)

    assert_array_equal(calibrated(np.float32), calibrated(np.float64))


def test_calibrators_are_read_only():
    member = CalibratedClassifierCV().fit(X, Y).calibrated_classifiers_[0]
    with pytest.raises(AttributeError):
        member.calibrators[0].a_ = 0


class Overflowing(GaussianNB):
    def decision_function(self, X):
        return np.full((len(X), 3), np.inf)

    predict_proba = decision_function


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, 0 * Y, "one class"),
        ({"cv": 3}, np.r_[Y[2:], 7, 7], "less than 3 examples of the class 7"),
        ({"cv": LeaveOneOut()}, Y, "LeaveOneOut"),
        ({"cv": []}, Y, "no splits"),
        ({"cv": ShuffleSplit(2), "ensemble": False}, Y, "partitions"),
        ({"cv": KFold(2), "estimator": GaussianNB()}, np.arange(150) < 50, "only one class"),
        ({"estimator": Overflowing()}, Y, "Overflowing.* returned NaN or inf"),
        ({"estimator": SVC(decision_function_shape="ovo")}, np.arange(150) % 4, "for each class"),
    ],
)
def test_what_cannot_be_calibrated_is_named(settings, y, message):
    with pytest.raises(ValueError, match=message):
        CalibratedClassifierCV(**settings).fit(X, y)


def test_a_frozen_classifier_must_be_fitted():
    with pytest.raises(NotFittedError):
        CalibratedClassifierCV(FrozenEstimator(GaussianNB())).fit(X, Y)

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as peer
from sklearn.datasets import load_wine, make_classification
from sklearn.naive_bayes import GaussianNB

from chalklearn.ensemble import AdaBoostClassifier
from chalklearn.neighbors import KNeighborsClassifier
from chalklearn.tree import C45Classifier, DecisionTreeClassifier, ID3Classifier
from tests.linear_model.problems import classification

LI_HANG = np.arange(10)[:, None], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]


def test_li_hangs_three_stumps():
    model = AdaBoostClassifier(n_estimators=3).fit(*LI_HANG)
    assert [stump.tree_.threshold[0] for stump in model] == [2.5, 8.5, 5.5]
    assert_allclose(model.estimator_errors_, [3 / 10, 3 / 14, 2 / 11])
    assert_allclose(model.estimator_weights_ / 2, [0.423649, 0.649641, 0.752039], atol=1e-6)
    assert model.predict_proba([[6]])[0, 1] == pytest.approx(1 / (1 + np.exp(-2 * 0.978031)))


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("estimator", [None, GaussianNB()], ids=str)
@pytest.mark.parametrize("learning_rate", [1, 0.3])
def test_it_agrees_with_the_peer(n_classes, estimator, learning_rate):
    X, y, w = classification(n_classes=n_classes)
    X, settings = (
        X.astype(np.float32),
        {"n_estimators": 3 if estimator else 8, "learning_rate": learning_rate},
    )
    ours, theirs = (
        cls(estimator, **settings).fit(X, y, w)
        for cls in (AdaBoostClassifier, peer.AdaBoostClassifier)
    )
    for name in "estimator_weights_", "estimator_errors_", "feature_importances_":
        assert_allclose(getattr(ours, name, 0), getattr(theirs, name, 0), atol=1e-6)
    for name in "staged_decision_function", "staged_predict":
        assert_allclose(*(list(getattr(model, name)(X)) for model in (ours, theirs)), atol=1e-6)
    assert list(ours.staged_score(X, y, w)) == list(theirs.staged_score(X, y, w))
    assert_array_equal(list(ours.staged_predict_proba(X))[-1], ours.predict_proba(X))


def test_each_round_shrinks_the_exponential_loss_by_its_known_factor():
    X, y, _ = classification()
    model = AdaBoostClassifier(n_estimators=20).fit(X, y)
    odds = [
        P[np.arange(len(y)), 1 - y] / P[np.arange(len(y)), y] for P in model.staged_predict_proba(X)
    ]
    e = model.estimator_errors_
    assert_allclose(np.sqrt(odds).mean(axis=1), np.cumprod(2 * np.sqrt(e * (1 - e))))


@pytest.mark.parametrize("cls", [DecisionTreeClassifier, ID3Classifier, C45Classifier])
def test_sorting_once_equals_fitting_each_tree_on_the_raw_frame(cls):
    class Unrecognised(cls):
        pass

    X, y, w = classification(n_classes=3)
    frame = pd.DataFrame(np.where(X == 0, np.nan, X), columns=list("abcd"))
    frame["d"], w[::9] = pd.cut(frame["d"], 3, labels=["low", "middle", "high"]), 0
    once, afresh = (
        AdaBoostClassifier(kind(max_depth=2, class_weight={0: 1.5}), n_estimators=6).fit(
            frame, y, w
        )
        for kind in (cls, Unrecognised)
    )
    assert len(once) > 2
    assert_allclose(once.predict_proba(frame), afresh.predict_proba(frame))
    assert_array_equal(once[-1].predict(frame), afresh[-1].predict(frame))


def test_a_perfect_first_learner_is_reported():
    with pytest.warns(UserWarning, match="makes no mistake"):
        model = AdaBoostClassifier().fit([[0], [1]], ["a", "b"])
    assert (len(model), model.stop_reason_) == (1, "perfect")
    assert_allclose(model.predict_proba([[0], [1]]), np.eye(2), atol=1e-15)


def test_a_useless_first_learner_is_reported():
    with pytest.raises(ValueError, match=r"no better than random.*stronger"):
        AdaBoostClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])


def test_a_useless_later_learner_ends_the_fit():
    model = AdaBoostClassifier().fit([[0]] * 3, [0, 0, 1])
    assert (len(model), model.stop_reason_) == (1, "useless")
    assert_allclose(model.predict_proba([[0]]), [[2 / 3, 1 / 3]])


def test_a_huge_learning_rate_overflows_nothing():
    model = AdaBoostClassifier(learning_rate=1e4, n_estimators=5).fit(*LI_HANG)
    assert np.isfinite(model.predict_log_proba(LI_HANG[0])).all()


def test_a_learner_must_take_weights():
    with pytest.raises(ValueError, match="sample_weight"):
        AdaBoostClassifier(KNeighborsClassifier()).fit(*LI_HANG)


def test_a_perfect_later_learner_joins_the_committee_and_mends_its_mistakes():
    X, y = load_wine(return_X_y=True)
    n_outvoted = 0
    for start in range(4):
        rows = np.arange(len(y)) % 4 != start
        model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=3)).fit(X[rows], y[rows])
        assert model.score(X[rows], y[rows]) == 1
        if model.stop_reason_ == "perfect":
            *earlier, last = model.estimator_weights_[: len(model)]
            n_outvoted += last < sum(earlier)
    assert n_outvoted >= 2


@pytest.mark.parametrize("method", ["predict_proba", "predict_log_proba", "staged_predict_proba"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_overconfident_probabilities_warn(method, n_classes):
    X, y = make_classification(
        300, n_informative=6, n_classes=n_classes, flip_y=0.2, random_state=0
    )
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=5), n_estimators=80).fit(X, y)
    assert model.score(X, y) == 1
    with pytest.warns(UserWarning, match="overconfident.*CalibratedClassifierCV"):
        getattr(model, method)(X)

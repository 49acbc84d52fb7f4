import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn.semi_supervised as peer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils import get_tags

from chalklearn.neighbors import KNeighborsClassifier
from chalklearn.semi_supervised import SelfTrainingClassifier

X, TRUTH = load_iris(return_X_y=True)
X = X + np.random.default_rng(0).normal(scale=0.01, size=X.shape)
Y = np.where(np.arange(150) % 10 == 0, TRUTH, -1)


@pytest.mark.parametrize(
    ("parameters", "ending"),
    [
        ({"threshold": 0.9, "max_iter": None}, "no_change"),
        ({"threshold": 0}, "all_labeled"),
        ({"threshold": 0, "max_iter": 1}, "all_labeled"),
        ({"max_iter": 0}, "max_iter"),
        ({"criterion": "k_best", "max_iter": 3}, "max_iter"),
        ({"criterion": "k_best", "k_best": 40, "max_iter": None}, "all_labeled"),
    ],
    ids=str,
)
def test_rounds_are_scikit_learns(parameters, ending):
    inner = LogisticRegression(max_iter=1000)
    ours = SelfTrainingClassifier(inner, **parameters).fit(X, Y)
    theirs = peer.SelfTrainingClassifier(inner, **parameters).fit(X, Y)
    assert ours.termination_condition_ == ending
    for name in "transduction_", "labeled_iter_", "n_iter_", "termination_condition_", "classes_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    for method in "predict", "predict_proba", "predict_log_proba", "decision_function":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X))
    assert not hasattr(inner, "coef_")


def test_k_best_s_ties_favour_no_class_of_sorted_rows():
    model = SelfTrainingClassifier(KNeighborsClassifier(1), criterion="k_best", k_best=6)
    rounds = model.fit(X, Y).labeled_iter_
    assert np.bincount(rounds[rounds > 0]).tolist() == [0, *[6] * 10]
    assert np.bincount(TRUTH[rounds > 0], minlength=3).min() >= 12
    assert_array_equal(model.fit(X, Y).labeled_iter_, rounds)


def test_pointless_settings_warn():
    with pytest.warns(UserWarning, match="no unlabeled"):
        model = SelfTrainingClassifier(GaussianNB()).fit(X, TRUTH)
    assert (model.n_iter_, model.termination_condition_) == (0, "all_labeled")
    with pytest.warns(UserWarning, match="k_best is larger"):
        SelfTrainingClassifier(GaussianNB(), criterion="k_best", k_best=136).fit(X, Y)


def test_methods_follow_the_inner_classifier():
    assert not hasattr(SelfTrainingClassifier(GaussianNB()), "decision_function")
    assert not hasattr(SelfTrainingClassifier(LinearSVC()), "predict_proba")
    with pytest.raises(AttributeError, match="predict_proba"):
        SelfTrainingClassifier(LinearSVC()).fit(X, Y)
    late = SelfTrainingClassifier(StackingClassifier([("bayes", GaussianNB())], cv=2))
    assert not hasattr(late, "predict_proba")
    assert late.fit(X, Y).predict_proba(X).shape == (150, 3)


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_raw_text_reaches_a_pipeline(container):
    texts = container(["good film", "bad film", "good fun", "bad dull", "fun fun", "dull dull"])
    model = SelfTrainingClassifier(make_pipeline(CountVectorizer(), MultinomialNB()), threshold=0.6)
    model.fit(texts, ["+", "-", None, None, None, None])
    assert model.transduction_.tolist() == ["+", "-"] * 3
    assert model.labeled_iter_.tolist() == [0, 0, 1, 1, 2, 2]
    assert model.predict(["such fun"]).tolist() == ["+"]


def test_a_frame_keeps_its_names_and_types():
    frame = pd.DataFrame({"colour": list("rgrg"), "other": np.nan}, index=[5, 5, 2, 1])
    inner = make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"])), MultinomialNB())
    model = SelfTrainingClassifier(inner, threshold=0.6).fit(frame, [0, 1, -1, -1])
    assert model.transduction_.tolist() == [0, 1, 0, 1]
    assert model.feature_names_in_.tolist() == ["colour", "other"]


def test_a_precomputed_table_loses_the_same_columns_as_rows():
    by_table = SelfTrainingClassifier(KNeighborsClassifier(3, metric="precomputed"), max_iter=1)
    by_rows = SelfTrainingClassifier(KNeighborsClassifier(3), max_iter=1).fit(X, Y)
    assert get_tags(by_table).input_tags.pairwise
    by_table.fit(pairwise_distances(X), Y)
    assert_array_equal(by_table.predict(pairwise_distances(X[:70], X)), by_rows.predict(X[:70]))


class Spy(ClassifierMixin, BaseEstimator):
    """Each row's weight is its first column, so a wrong selection shows."""

    def fit(self, X, y, sample_weight, note):
        assert_array_equal(sample_weight, X[:, 0])
        self.note_, self.bayes_, self.classes_ = note, GaussianNB().fit(X, y), np.unique(y)
        return self

    def predict_proba(self, X):
        return self.bayes_.predict_proba(X)

    def predict(self, X, shift=0):
        return self.bayes_.predict(X) + shift

    def score(self, X, y, sample_weight):
        assert_array_equal(sample_weight, X[:, 0])
        return len(y)


def test_routed_metadata_is_selected_with_the_rows():
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        SelfTrainingClassifier(Spy()).fit(X, Y, sample_weight=X[:, 0])
    with sklearn.config_context(enable_metadata_routing=True):
        spy = Spy().set_fit_request(sample_weight="w", note=True).set_predict_request(shift=True)
        model = SelfTrainingClassifier(spy.set_score_request(sample_weight=True))
        model.fit(X, Y, w=X[:, 0], note="whole")
        assert model.estimator_.note_ == "whole"
        assert model.predict(X, shift=10).min() == 10
        assert model.score(X, Y, sample_weight=X[:, 0]) == 15


def test_a_call_keeps_its_fitted_state_through_a_refit():
    model = SelfTrainingClassifier(KNeighborsClassifier(1, metric="precomputed"), max_iter=0)
    D = pairwise_distances(X)
    expected = model.fit(D, Y).predict(D)

    class Refitting(pd.DataFrame):
        def take(self, *arguments, **options):
            model.fit(D, np.where(np.arange(len(Y)) % 2, -1, TRUTH))
            return super().take(*arguments, **options)

    fitted = model.estimator_
    assert_array_equal(model.predict(Refitting(D)), expected)
    assert model.estimator_ is not fitted

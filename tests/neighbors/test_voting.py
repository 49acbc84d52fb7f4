import numpy as np
import pytest
import sklearn.neighbors as peer
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_predict

from chalklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 4))
Q = np.vstack([rng.normal(size=(40, 4)), X[:3]])
LABELS = np.array(["ash", "elm", "oak"])[X[:, :3].argmax(axis=1)]

each_weighting = pytest.mark.parametrize(
    "weights", ["uniform", "distance", None, lambda d: np.exp(-d)], ids=range(4)
)
each_query = pytest.mark.parametrize("queries", [Q, None], ids=["new", "own"])


@each_weighting
@each_query
@pytest.mark.parametrize(
    "y", [LABELS, (X > 0).astype(int), np.column_stack([LABELS, LABELS[::-1]])], ids=range(3)
)
def test_the_classifier_is_scikit_learns(weights, y, queries):
    ours, theirs = (
        c(4, weights=weights).fit(X, y) for c in (KNeighborsClassifier, peer.KNeighborsClassifier)
    )
    assert_array_equal(ours.predict(queries), theirs.predict(queries))
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    assert_array_equal(ours.classes_, theirs.classes_)
    assert ours.outputs_2d_ == theirs.outputs_2d_


@each_weighting
@each_query
@pytest.mark.parametrize("y", [X[:, 0], X[:, :1], X**2, np.arange(200)], ids=range(4))
def test_the_regressor_is_scikit_learns(weights, y, queries):
    ours, theirs = (
        c(4, weights=weights).fit(X, y) for c in (KNeighborsRegressor, peer.KNeighborsRegressor)
    )
    assert_allclose(ours.predict(queries), theirs.predict(queries), strict=True)


def test_a_precomputed_table_can_be_cross_validated():
    by_table = cross_val_predict(KNeighborsClassifier(metric="precomputed"), cdist(X, X), LABELS)
    assert_array_equal(by_table, cross_val_predict(KNeighborsClassifier(), X, LABELS))


def test_tiny_distances_do_not_overflow_their_weights():
    model = KNeighborsRegressor(2, weights="distance", p=1).fit([[0], [4e-310], [1]], [0, 8, 9])
    assert model.predict([[1e-310]]) == pytest.approx([2])


@pytest.mark.parametrize(
    "weights", [lambda d: 0 * d, lambda d: -d, lambda d: d[:, 0], lambda d: d * np.nan]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        KNeighborsRegressor(weights=weights).fit(X, X[:, 0]).predict(Q)


def repeats():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(900, 4))
    return X, (X.sum(axis=1) + rng.normal(size=900) > 2).astype(int)


@pytest.mark.parametrize("cls", [KNeighborsClassifier, KNeighborsRegressor])
@pytest.mark.parametrize("direction", [1, -1])
def test_ties_among_rows_sorted_by_target_warn(cls, direction):
    X, y = repeats()
    order = np.argsort(y, kind="stable")[::direction]
    with pytest.warns(UserWarning, match="Shuffle the rows"):
        model = cls().fit(X[order], y[order])
    assert model.score(X, y) < cls().fit(X, y).score(X, y) - 0.1


@pytest.mark.parametrize("cls", [KNeighborsClassifier, KNeighborsRegressor])
def test_sorted_rows_whose_ties_do_no_harm_are_silent(cls):
    X, _ = repeats()
    X = X[np.argsort(X[:, 0])]
    assert cls().fit(X, X[:, 0]).score(X, X[:, 0]) == 1
    assert cls().fit(*load_iris(return_X_y=True)).score(*load_iris(return_X_y=True)) > 0.9

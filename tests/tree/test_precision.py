"""Trees keep real differences, however small, and ignore rounding error."""

import numpy as np
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from chalklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ID3Classifier

RNG = np.random.default_rng(0)
LEVELS, (A, B, NOISE) = RNG.integers(0, 4, (600, 2)) / 10, RNG.normal(size=(3, 600))
Y = 10 * LEVELS.sum(axis=1) + 1.5 * NOISE
ERROR, (a, b) = A + B - A - B, np.float32([A / 10, B / 10])
ROUNDED = {
    "a cancellation": np.c_[LEVELS, ERROR],
    "a tiny column": np.c_[LEVELS, 1e-16 * A],
    "a constant": np.c_[LEVELS, 1e6 * (1 + ERROR)],
    "levels": LEVELS + A[:, None] - A[:, None],
    "float32": np.c_[LEVELS.astype(np.float32), a + b - a - b],
}
SMALL = {"units": A * 1e-16, "offset": 1.7e9 + A * 1e-4, "tiny": A * 1e-211, "huge": A * 1e300}


@pytest.mark.parametrize("name", ROUNDED)
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("kind", "y"), [("Regressor", Y), ("Classifier", Y > 3)])
def test_rounding_error_costs_nothing_on_held_out_rows(name, container, kind, y):
    X = container(ROUNDED[name])
    cls = DecisionTreeRegressor if kind == "Regressor" else DecisionTreeClassifier
    ours = cls().fit(train := X[:400], y[:400])
    theirs = getattr(sklearn.tree, cls.__name__)().fit(LEVELS[:400], y[:400])
    assert_allclose(ours.predict(X[400:]), theirs.predict(LEVELS[400:]))
    assert (train != container(ROUNDED[name][:400])).sum() == 0


def test_id3_ignores_it_too():
    assert ID3Classifier().fit(ROUNDED["a tiny column"], Y > 3).feature_importances_[2] == 0


@pytest.mark.parametrize("name", SMALL)
def test_small_differences_are_kept_if_they_tell_even_through_an_interaction(name):
    X, y = np.c_[B > 0, SMALL[name]], (A > 0) ^ (B > 0.0)
    assert DecisionTreeClassifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**-400, 2.0**400, 2.0**700])
@pytest.mark.parametrize("weight", [1, 2.0**-700, 2.0**700])
def test_extreme_targets_and_weights_give_the_same_tree_or_an_error(criterion, unit, weight):
    model = DecisionTreeRegressor(criterion=criterion, max_depth=3)
    X, y, weights = np.c_[LEVELS, A], Y - Y.min(), np.full(600, weight)
    expected = model.fit(X, y).apply(X)
    exponent = np.log2(weight) + np.log2(unit) * (2 if criterion == "squared_error" else 1)
    try:
        model.fit(X, y * unit, weights)
    except ValueError as error:
        assert "flows" in str(error)  # noqa: PT017
        assert abs(exponent) > 900 or abs(np.log2(unit)) > 500
    else:
        assert_array_equal(model.apply(X), expected)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("weight", [1e-211, 1e211])
def test_extreme_weights_give_the_same_classes(criterion, weight):
    model, X = DecisionTreeClassifier(criterion=criterion, max_depth=4), np.c_[LEVELS, A]
    expected = model.fit(X, Y > 3).predict_proba(X)
    assert_allclose(model.fit(X, Y > 3, np.full(600, weight)).predict_proba(X), expected)


def test_class_weights_that_vanish_are_refused():
    with pytest.raises(ValueError, match="too small to sum"):
        DecisionTreeClassifier(class_weight={0: 1e-310, 1: 1e-310}).fit(LEVELS, 1 * (Y > 3))

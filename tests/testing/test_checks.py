import numpy as np
import pytest
import sklearn.linear_model
from scipy import sparse

from chalklearn.linear_model import Ridge
from chalklearn.testing import check_gradient, compare_with_reference
from chalklearn.testing._difference import largest_difference

W = np.array([[1.0, -2.0], [0.5, 3e3]])
X, Y = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20.0)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_gradient_is_judged_whatever_its_scale(scale):
    def f(w):
        return scale * np.log1p(w**2).sum()

    assert check_gradient(f, lambda w: scale * 2 * w / (1 + w**2), W) < 1e-8
    with pytest.raises(AssertionError, match=r"at \[0, 0\]"):
        check_gradient(f, lambda w: scale * 2.001 * w / (1 + w**2), W)


@pytest.mark.parametrize("gradient", [lambda w: w * np.nan, lambda w: w.ravel(), lambda w: 0 * w])
def test_a_gradient_of_nan_or_zeros_or_another_shape_fails(gradient):
    with pytest.raises(AssertionError):
        check_gradient(lambda w: (w**2).sum() / 2, gradient, W)


def test_functions_may_write_to_their_argument_and_must_be_finite():
    def doubling(w):
        w *= 2
        return w

    assert check_gradient(lambda w: (doubling(w) ** 2).sum() / 4, doubling, W[0]) < 1e-8
    with pytest.raises(ValueError, match="not finite around x"):
        check_gradient(lambda w: np.nan, doubling, W)


def test_estimators_are_compared_as_copies():
    ours, theirs = Ridge(2), sklearn.linear_model.Ridge(2)
    gaps = compare_with_reference(ours, theirs, X, Y, X_test=X + 1, compare=["predict", "coef_"])
    assert list(gaps) == ["predict", "coef_"]
    assert max(gaps.values()) < 1e-12
    assert not hasattr(ours, "coef_")
    with pytest.raises(AssertionError, match="differ in predict by"):
        compare_with_reference(Ridge(2.01), theirs, X, Y)
    with pytest.raises(ValueError, match="nothing to compare"):
        compare_with_reference(ours, theirs, X, Y, compare=[])


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([1, 2.5], np.array([1, 2]), 0.25),
        ([[0.5], [1, 2]], [[0], [1, 2]], 0.5),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, 0),
        (sparse.eye_array(2), np.eye(2), 0),
        ([np.nan, -np.inf], [np.nan, -np.inf], 0),
        (np.array(["a", "b"], object), np.array(["a", "b"]), 0),
        ([np.nan], [1], np.inf),
        ([1], [np.inf], np.inf),
        ([1], [1, 1], np.inf),
        (np.ones((2, 1)), np.ones(2), np.inf),
        ({"a": 1}, {"b": 1}, np.inf),
        (["a"], ["b"], np.inf),
        (None, 0, np.inf),
    ],
)
def test_differences(a, b, expected):
    assert largest_difference(a, b) == expected

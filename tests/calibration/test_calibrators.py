"""The three maps from scores to probabilities, against naive oracles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from chalklearn.calibration._isotonic import isotonic_calibration
from chalklearn.calibration._sigmoid import sigmoid_calibration
from chalklearn.calibration._temperature import temperature_scaling

ROWS = st.lists(
    st.tuples(st.integers(-6, 6), st.booleans(), st.integers(1, 4)), min_size=1, max_size=25
)


def columns(rows):
    f, y, w = np.array(rows, float).T.copy()
    return f, y > 0, w


def max_min_of_means(f, y, w, at):
    def mean(low, high):
        inside = (low <= f) & (f <= high)
        return np.average(y[inside], weights=w[inside])

    return max(min(mean(low, high) for high in f[f >= at]) for low in f[f <= at])


@given(ROWS)
def test_the_isotonic_curve_is_the_max_min_of_means(rows):
    f, y, w = columns(rows)
    expected = [max_min_of_means(f, y, w, at) for at in f]
    assert_allclose(isotonic_calibration(f, y, w).predict(f), expected)


def test_it_is_linear_between_blocks_and_flat_beyond_them():
    curve = isotonic_calibration(np.arange(6.0), np.arange(6) > 2, np.ones(6))
    assert curve.X_thresholds_.tolist() == [0, 2, 3, 5]
    assert (curve.X_min_, curve.X_max_) == (0, 5)
    assert curve.predict([-9, 2.25, 9]).tolist() == [0, 0.25, 1]


@given(ROWS)
def test_the_sigmoid_makes_the_gradient_zero(rows):
    f, y, w = columns(rows)
    n_plus, n_minus = w[y].sum(), w[~y].sum()
    t = np.where(y, (n_plus + 1) / (n_plus + 2), 1 / (n_minus + 2))
    r = w * (sigmoid_calibration(f, y, w).predict(f) - t)
    assert_allclose([r.sum(), r @ f], 0, atol=1e-5)


@pytest.mark.parametrize("fit", [sigmoid_calibration, isotonic_calibration])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_scores_unit_does_not_matter(fit, unit):
    rng = np.random.default_rng(0)
    f, w = rng.normal(size=200), np.ones(200)
    y = f + rng.normal(size=200) > 0
    assert_allclose(fit(f * unit, y, w).predict(f * unit), fit(f, y, w).predict(f), atol=1e-9)


@pytest.mark.parametrize("n", [300, 512, 1100])
def test_no_other_temperature_has_a_lower_loss(n):
    rng = np.random.default_rng(0)
    Z, w = 3 * rng.normal(size=(n, 4)), rng.random(n)
    y = (Z / 3 + rng.gumbel(size=Z.shape)).argmax(axis=1)
    fitted = temperature_scaling(Z, y, w)

    def loss(beta):
        return -w @ log_softmax(beta * Z, axis=1)[np.arange(n), y]

    assert loss(fitted.beta_) <= min(map(loss, np.geomspace(0.01, 10, 500)))


def test_the_temperature_is_bounded_if_every_row_is_right_or_wrong():
    Z, w = np.array([[1.0, -1], [-1, 1]]), np.ones(2)
    betas = [temperature_scaling(Z, np.array(y), w).beta_ for y in ([0, 1], [1, 0])]
    assert_allclose(betas, [np.log(2e16) / 2, np.exp(-10)])

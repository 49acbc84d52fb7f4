"""exp(digamma) in SIMD lanes, against SciPy and against exact values."""

import numpy as np
import pytest
from scipy.special import digamma

from chalklearn._core.kernel import kernel
from chalklearn._numerics import lanes
from chalklearn._numerics.digamma import exp_digamma

EPS = np.finfo(float).eps


@kernel
def _apply(x, log_scale, result):
    for j in range(0, len(x), lanes.LANES):
        lanes.store(result, j, exp_digamma(lanes.load(x, j, 1.0), 0.0, log_scale))


def ours(x, log_scale=0.0):
    _apply(x := np.array(x, float), log_scale, result := np.empty(len(x)))
    return result


def test_it_is_accurate_to_rounding():
    x = np.geomspace(2e-3, 1e30, 20_001)
    # The exponential turns the rounding of ψ into a relative error of that size.
    allowed = 4 * EPS * (2 + np.abs(digamma(x)))
    assert (np.abs(ours(x) / np.exp(digamma(x)) - 1) < allowed).all()


def test_closed_forms():
    at_one = np.exp(-np.euler_gamma)
    expected = [at_one / 4, at_one, at_one * np.e, 1e15 - 0.5, 1e300]
    np.testing.assert_allclose(ours([0.5, 1, 2, 1e15, 1e300]), expected, rtol=4 * EPS)


@pytest.mark.parametrize("x", [1e-4, 1e-30])
def test_a_scale_cancels_the_pole(x):
    assert ours([x, 0]).tolist() == [0, 0]
    assert ours([x], -1 / x)[0] == pytest.approx(np.exp(digamma(1 + x)), rel=8 * EPS, abs=0)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from chalklearn._core.kernel import kernel
from chalklearn._numerics.elementary import exp, normal_cdf_and_density, sigmoid, softplus, tanh

each_precision = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@kernel
def tabulate(x, table):
    for j in range(len(x)):
        table[0, j], table[1, j] = exp(x[j]), tanh(x[j])
        table[2, j], table[3, j] = sigmoid(x[j]), softplus(x[j])
        table[4, j], table[5, j] = normal_cdf_and_density(x[j])


def ours(x):
    table = np.empty((6, len(x)), x.dtype)
    tabulate(x, table)
    return table


@each_precision
def test_errors_are_a_few_units_in_the_last_place(dtype):
    limits = np.finfo(dtype)
    sizes = np.geomspace(1e-30, -np.log(limits.tiny) - 1, 50_000)
    x = np.concatenate([-sizes, sizes, np.linspace(-8, 8, 50_001)]).astype(dtype)
    wide = x.astype(np.float64)
    expected = np.exp(wide), np.tanh(wide), special.expit(wide), np.logaddexp(0, wide)
    assert_allclose(ours(x)[:4], expected, rtol=4 * limits.eps)


@each_precision
def test_the_normal_distribution(dtype):
    x = np.linspace(-10, 10, 20_001).astype(dtype)
    wide, eps = x.astype(np.float64), np.finfo(dtype).eps
    expected = stats.norm.cdf(wide), stats.norm.pdf(wide)
    assert_allclose(ours(x)[4:], expected, rtol=0, atol=max(16 * eps, 1e-14))
    assert_allclose(ours(x)[4:], expected, rtol=200 * eps)


@each_precision
def test_infinities_and_nan(dtype):
    table = ours(np.array([-np.inf, -1e30, 1e30, np.inf, np.nan], dtype))
    assert np.isnan(table[:, -1]).all()
    assert_array_equal(table[:, 0], [0, -1, 0, 0, 0, 0])
    assert_array_equal(table[:, 1], table[:, 0])
    assert_array_equal(table[:, 2], [np.inf, 1, 1, dtype(1e30), 1, 0])
    assert_array_equal(table[:, 3], [np.inf, 1, 1, np.inf, 1, 0])

"""Gaussian densities against SciPy's, at the edges of their vectors and tiles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from chalklearn._numerics.gaussians import new_gaussians, whiteners_of


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize(("n_rows", "d"), [(1, 1), (7, 6), (8, 7), (128, 13), (137, 2), (263, 135)])
def test_log_densities(n_rows, d, is_full):
    rng = np.random.default_rng(d)
    X, means, roots = (rng.normal(size=shape) for shape in [(d, n_rows), (2, d), (2, d, 3 * d)])
    covariances = roots @ roots.transpose(0, 2, 1) if is_full else (roots**2).sum(axis=2)
    expected = [multivariate_normal(*x).logpdf(X.T) for x in zip(means, covariances, strict=True)]
    gaussians = new_gaussians(means, whiteners_of(covariances, ""))
    assert_allclose(gaussians.log_densities(X), np.reshape(expected, (2, -1)), rtol=1e-12)


@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf])
def test_the_first_covariance_that_is_not_positive_definite_is_named(bad):
    variances = np.array([[1, 2], [3, bad], [bad, 4]], float)
    for covariances in variances, np.array(list(map(np.diag, variances))):
        with pytest.raises(ValueError, match="number 1"):
            whiteners_of(covariances, "number {k}")

"""Generalised linear models on Dask."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from chalklearn.distributed import fit
from chalklearn.linear_model import GammaRegressor, PoissonRegressor, TweedieRegressor
from tests.distributed.helpers import cut, examples

X, LABELS, TARGET, WEIGHTS = examples()
AMOUNTS = np.exp(TARGET / TARGET.std() / 2) + LABELS
WIDE = sparse.hstack([sparse.random(600, 300, 0.05, rng=0), X[:, :2] + 50], "csr")
CASES = [
    (PoissonRegressor(alpha=0), X + 1e5, LABELS),
    (PoissonRegressor(alpha=0.01, tol=1e-8), WIDE, LABELS),
    (GammaRegressor(alpha=0, fit_intercept=False), X + 3, AMOUNTS),
    (TweedieRegressor(power=1.5, alpha=0.05, l1_ratio=0.5), X, LABELS),
    (TweedieRegressor(alpha=0), X, TARGET),
]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("estimator", "X", "y"), CASES, ids=[repr(case[0]) for case in CASES])
@pytest.mark.long
def test_equals_the_fit_in_memory(estimator, X, y, weights):
    expected = clone(estimator).fit(X, y, sample_weight=weights)
    model = fit(clone(estimator), cut(X), cut(y), sample_weight=cut(weights), persist=True)
    assert_allclose(model.predict(X), expected.predict(X), rtol=1e-6)
    assert set(vars(model)) == set(vars(expected))
    if not estimator.alpha:
        assert_allclose(model.summary(), expected.summary(), rtol=1e-6, atol=1e-9)


def test_a_level_of_zeros_is_reported():
    with pytest.warns(ConvergenceWarning, match="separation"):
        fit(PoissonRegressor(alpha=0), cut(np.column_stack([X, LABELS == 0])), cut(LABELS))

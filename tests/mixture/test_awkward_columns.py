"""GaussianMixture on discrete, constant, tiny and huge columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import adjusted_rand_score

from chalklearn.mixture import GaussianMixture
from tests.helpers import short_fits
from tests.mixture.test_gaussian import blobs, both, each_kind

pytestmark = short_fits
RNG, GROUPS = np.random.default_rng(0), np.arange(300) % 3
FAR, A, B = 50 * GROUPS + 3 * RNG.normal(size=300), *RNG.normal(size=(2, 300))
COMPANIONS = {
    "a coin": [A > 0],
    "a rare flag": [A > 2],
    "one small value": [1e-4 * (np.arange(300) == 7)],
    "counts": [RNG.poisson(1, 300)],
    "mostly zeros": [np.maximum(A - 0.5, 0)],
    "a constant": [np.full(300, 7)],
    "a constant but for rounding": [(A + 0.3) - A],
    "rounding error": [(A + B) - A - B],
    "dense rounding error": [1e-15 * A],
    "small noise in the same units": [0.05 * A, 0.05 * B],
    "a total": [1000 * A, FAR + 1000 * A, B > 0],
}


@each_kind
@pytest.mark.parametrize("companion", COMPANIONS)
def test_the_same_seed_gives_scikit_learns_model_beside(companion, kind):
    X = np.column_stack([FAR, *COMPANIONS[companion]])
    ours, theirs = both(X[:200], covariance_type=kind, n_init=2)
    assert adjusted_rand_score(ours.predict(X), theirs.predict(X)) == 1
    assert_allclose(ours.score(X[200:]), theirs.score(X[200:]), atol=0.01)


def test_far_groups_are_found_beside_a_coin():
    for seed in range(6):
        found = GaussianMixture(3, random_state=seed).fit_predict(np.c_[FAR, A > 0])
        assert adjusted_rand_score(found, GROUPS) == 1


@pytest.mark.parametrize("kind", ["full", "diag"])
@pytest.mark.parametrize("reg_covar", [1e-6, 1e-2])
def test_pixels_are_regularised_as_in_scikit_learn(kind, reg_covar):
    X = load_digits().data[:600] / 16
    ours, theirs = both(X[:300], covariance_type=kind, reg_covar=reg_covar)
    assert_allclose(ours.covariances_, theirs.covariances_, atol=1e-10)
    assert_allclose(ours.score(X[300:]), theirs.score(X[300:]), rtol=1e-6)


def test_a_few_rows_keep_scikit_learns_start():
    ours, theirs = both(load_wine().data)
    assert_allclose(ours.means_, theirs.means_)


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
@pytest.mark.parametrize("scales", [1e-6, 1e6, [1e-5, 1, 1, 1e5]])
def test_clusters_are_found_in_any_units_that_reg_covar_suits(kind, scales):
    X, z = blobs()
    X = np.column_stack([X, np.random.default_rng(1).normal(size=len(X))]) * scales
    model = GaussianMixture(3, covariance_type=kind, reg_covar=1e-18, random_state=0)
    assert adjusted_rand_score(model.fit_predict(X), z) > 0.97


@each_kind
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("scale", [3e-4, 1e-100])
def test_a_swamped_column_warns(kind, container, scale):
    with pytest.warns(UserWarning, match="reg_covar=1e-06 swamps column 0 of X and 2 more"):
        GaussianMixture(3, covariance_type=kind, random_state=0).fit(container(blobs()[0] * scale))


def test_one_swamped_column_is_named():
    with pytest.warns(UserWarning, match="swamps column 1 of X:"):
        GaussianMixture(3, random_state=0).fit(blobs()[0] * [1, 1e-5, 1])


@pytest.mark.parametrize("kind", ["full", "tied"])
@pytest.mark.parametrize("reg_covar", [1e-6, 1e-3])
def test_repeated_columns_of_large_numbers_are_fitted(kind, reg_covar):
    X, z = blobs()
    model = GaussianMixture(3, covariance_type=kind, reg_covar=reg_covar, random_state=0)
    assert adjusted_rand_score(model.fit_predict(np.hstack([X, X]) * 1e9), z) > 0.97


@pytest.mark.parametrize("reg_covar", [0, 1e-6])
@pytest.mark.parametrize("scales", [1e-211, 1e-160, [1, 1e-211, 1], 1e152, 1e300])
def test_variances_beyond_a_float_are_refused(scales, reg_covar):
    with pytest.raises(ValueError, match="Divide it by its scale"):
        GaussianMixture(3, reg_covar=reg_covar).fit(blobs()[0] * scales)


@pytest.mark.parametrize("start", ["k-means++", "random_from_data"])
def test_a_tied_start_from_single_rows_does_not_depend_on_the_origin(start):
    X, settings = blobs()[0], {"covariance_type": "tied", "init_params": start, "max_iter": 0}
    for offset in 0, 100:
        ours, theirs = both(X + offset, **settings)
        assert_allclose(ours.means_, theirs.means_)
        assert_allclose(ours.covariances_, 1e-6 * np.eye(3))
        assert theirs.covariances_[0, 0] > 1000 + 90 * offset**2

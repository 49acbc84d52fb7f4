"""GaussianMixture, against scikit-learn and where that goes wrong."""

import numpy as np
import pytest
import sklearn.mixture
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from chalklearn.mixture import GaussianMixture
from tests.helpers import short_fits

pytestmark = short_fits
each_kind = pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
FITTED = "weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"


def blobs(n_rows=300):
    rng = np.random.default_rng(0)
    z = rng.integers(3, size=n_rows)
    return 6 * np.eye(3)[z] + rng.normal(size=(n_rows, 3)) @ (np.eye(3) + 0.2), z


def both(X, **settings):
    classes = GaussianMixture, sklearn.mixture.GaussianMixture
    return [cls(3, random_state=0, **settings).fit(X) for cls in classes]


def assert_same(ours, theirs, names=FITTED):
    for name in *names, "lower_bounds_", "n_iter_", "converged_":
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-10)


@each_kind
@pytest.mark.parametrize("start", ["kmeans", "random"])
def test_the_same_seed_gives_scikit_learns_model(kind, start):
    X, _ = blobs()
    ours, theirs = both(X, covariance_type=kind, init_params=start)
    assert_same(ours, theirs)
    for method in "predict", "predict_proba", "score_samples", "score", "aic", "bic":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-6, 1e-12)
    for drawn, expected in zip(ours.sample(20), theirs.sample(20), strict=True):
        assert_allclose(drawn, expected, atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"init_params": "k-means++"},
        {"init_params": "random_from_data"},
        {"init_params": "random", "n_init": 4, "tol": 1e-7, "max_iter": 20},
        {"reg_covar": 0.3, "means_init": np.eye(3)},
        {"weights_init": [0.2, 0.3, 0.5], "precisions_init": [np.eye(3) + 1] * 3},
    ],
)
def test_other_starts_give_scikit_learns_model(settings):
    ours, theirs = both(blobs()[0], **settings)
    for name in FITTED:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6, atol=1e-9)


def test_many_blocks_give_scikit_learns_model():
    assert_same(*both(blobs(40_000)[0]))


def test_warm_fits_add_up_to_one_long_fit():
    X, _ = blobs()
    warm = GaussianMixture(4, max_iter=1, tol=0, warm_start=True, random_state=0)
    for _ in range(5):
        warm.fit(X)
    assert_array_equal(
        warm.means_, GaussianMixture(4, max_iter=5, tol=0, random_state=0).fit(X).means_
    )


@each_kind
@given(seed=st.integers(0, 999))
def test_a_weight_repeats_a_row(kind, seed):
    X, w = blobs(60)[0] / 10, np.random.default_rng(seed).integers(4, size=60)
    precisions = {"full": [np.eye(3)] * 2, "tied": np.eye(3), "diag": np.ones((2, 3))}
    start = {"weights_init": [0.5, 0.5], "means_init": X[:2], "covariance_type": kind}
    start["precisions_init"] = precisions.get(kind, [1, 1])
    weighted = GaussianMixture(2, **start).fit(X, sample_weight=w)
    repeated = GaussianMixture(2, **start).fit(X.repeat(w, axis=0))
    assert_same(weighted, repeated)
    assert_allclose(weighted.bic(X, w), repeated.bic(X.repeat(w, axis=0)))


@pytest.mark.parametrize("start", ["kmeans", "k-means++", "random", "random_from_data"])
def test_rows_without_weight_play_no_part(start):
    X = np.vstack([blobs()[0], np.full((900, 3), 1e12)])
    model = GaussianMixture(3, init_params=start, random_state=0).fit(X, None, X[:, 0] < 99)
    assert model.means_.max() < 10


@each_kind
def test_without_regularisation_the_objective_never_falls(kind):
    model = GaussianMixture(5, covariance_type=kind, reg_covar=0, tol=0, random_state=0)
    assert np.diff(model.fit(blobs()[0]).lower_bounds_).min() > -1e-12


def test_with_regularisation_a_fall_is_not_convergence():
    X, _ = blobs()
    model = GaussianMixture(3, warm_start=True, random_state=0).fit(X)
    model.set_params(reg_covar=9, max_iter=2).fit(X)
    assert model.lower_bounds_[1] < model.lower_bounds_[0] - 1
    assert not model.converged_


@each_kind
def test_variances_are_centred(kind):
    model = GaussianMixture(covariance_type=kind).fit(1e9 + np.array([[4], [7], [13], [16]]))
    assert_allclose(model.covariances_, 22.5 + 1e-6, rtol=1e-12)


@each_kind
def test_a_component_without_rows_stays_as_it_was(kind):
    model = GaussianMixture(2, covariance_type=kind, means_init=[[0] * 3, [1e6] * 3])
    model.fit(blobs()[0])
    assert_array_equal(model.weights_, [1, 0])
    assert_array_equal(model.means_[1], 1e6)
    few = GaussianMixture(3, covariance_type=kind, random_state=0).fit([[0], [0], [1], [1]])
    assert sorted(few.weights_) == [0, 0.5, 0.5]


def test_a_collapse_without_regularisation_is_an_error():
    with pytest.raises(ValueError, match="Raise reg_covar"):
        GaussianMixture(2, reg_covar=0).fit([[0], [0], [1], [1]])


def test_far_rows_get_a_distribution_or_an_error():
    model = GaussianMixture(3, random_state=0).fit(blobs()[0])
    assert model.predict_proba([[1e100, 0, 0]]).sum() == 1
    assert model.score_samples([[1e308, -1e308, 0]]) == -np.inf
    with pytest.raises(ValueError, match="Row 1 of X"):
        model.predict([[0, 0, 0], [1e200, 0, 0]])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("weights_", [0.5, 0.4], "weights_ sums to 0.9"),
        ("means_", np.zeros((3, 3)), "means_ has shape"),
        ("covariances_", np.ones((2, 3, 3)), "positive definite"),
        ("covariances_", [np.tri(3)] * 2, "symmetric"),
    ],
)
def test_assigned_parameters_are_checked(name, value, message):
    X, _ = blobs()
    model = GaussianMixture(2).fit(X)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.predict(X)


def test_assigned_covariances_are_used():
    model = GaussianMixture(covariance_type="spherical").fit([[-5], [5]])
    model.covariances_ = [1]
    assert_allclose(model.score([[0]]), -np.log(2 * np.pi) / 2)


def test_matrices_that_cannot_fit_are_refused():
    with pytest.raises(MemoryError, match="diag"):
        GaussianMixture(2).fit(np.eye(2, 10**6))


def test_float32_rows_give_a_float64_model():
    X = blobs()[0].astype(np.float32)
    single, double = (GaussianMixture(3, random_state=0).fit(T) for T in (X, X.astype(float)))
    assert {getattr(single, name).dtype for name in FITTED} == {np.dtype(float)}
    assert_same(single, double)

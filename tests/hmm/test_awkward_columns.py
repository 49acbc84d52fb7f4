"""GaussianHMM's defaults on discrete, constant, tiny and huge columns, and beside hmmlearn's."""

import pickle

import numpy as np
import pytest
from hmmlearn import hmm as peer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from chalklearn.hmm import CategoricalHMM, GaussianHMM
from tests.helpers import short_fits
from tests.hmm.models import COVARIANCE_TYPES, assigned

pytestmark = short_fits
LEVELS = np.array([0, 5, 2000.0])
N = 600


def regimes(seed):
    """Three states in runs of ten, of which the first three visit each."""
    rng = np.random.default_rng(seed)
    return np.r_[0:3, rng.integers(3, size=N // 10 - 3)].repeat(10), rng


def rounding_error(rng, dtype):
    a, b = rng.normal(size=(2, N)).astype(dtype)
    return (a + b) - a - b


COMPANIONS = {
    "a coin": lambda x, rng: [rng.integers(2, size=N)],
    "a rare flag": lambda x, rng: [np.arange(N) % 97 == 0],
    "a constant": lambda x, rng: [np.full(N, 7)],
    "a constant but for rounding": lambda x, rng: [(x + 0.3) - x],
    "rounding error": lambda x, rng: [rounding_error(rng, np.float64)],
    "float32's rounding error": lambda x, rng: [rounding_error(rng, np.float32)],
    "dense rounding error": lambda x, rng: [1e-16 * rng.normal(size=N)],
    "counts": lambda x, rng: [rng.poisson(1, N)],
    "small noise in the same units": lambda x, rng: 0.05 * rng.normal(size=(6, N)),
    "large noise": lambda x, rng: [1000 * rng.normal(size=N)],
    "large noise and a coin": lambda x, rng: [1000 * rng.normal(size=N), rng.integers(2, size=N)],
    "a copy": lambda x, rng: [x],
}


def table(companion, seed):
    z, rng = regimes(seed)
    x = 6 * z + rng.normal(size=N)
    return np.column_stack([x, *COMPANIONS[companion](x, rng)]), z


@pytest.mark.parametrize("kind", ["diag", "full"])
@pytest.mark.parametrize("companion", COMPANIONS)
def test_the_states_are_found_beside(companion, kind):
    for seed in range(3):
        X, z = table(companion, seed)
        model = GaussianHMM(3, kind, random_state=seed).fit(X[:400])
        assert adjusted_rand_score(model.predict(X[400:]), z[400:]) > 0.95


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("companion", COMPANIONS)
def test_held_out_rows_score_no_worse_than_in_hmmlearn(companion, seed):
    """hmmlearn starts at the truth, since a state that collapses onto a coin scores best of all."""
    X, z = table(companion, seed)
    theirs = assigned(
        peer.GaussianHMM(3, init_params=""),
        startprob_=np.full(3, 1 / 3),
        transmat_=0.85 * np.eye(3) + 0.05,
        means_=[X[z == j].mean(axis=0) for j in range(3)],
        covars_=[X[z == j].var(axis=0) + 0.01 for j in range(3)],
    )
    ours, theirs = (
        assigned(model.fit(X[:400]), startprob_=np.full(3, 1 / 3)).score(X[400:]) / 200
        for model in (GaussianHMM(3, random_state=seed), theirs)
    )
    assert ours > theirs - 0.05


def test_symbols_score_no_worse_than_in_hmmlearn():
    z, rng = regimes(0)
    X = np.where(rng.random(N) < 0.8, z, rng.integers(4, size=N))[:, None]
    ours, theirs = (
        np.median([cls(3, random_state=seed).fit(X[:400]).score(X[400:]) for seed in range(9)])
        for cls in (CategoricalHMM, peer.CategoricalHMM)
    )
    assert ours / 200 > theirs / 200 - 0.05


def test_pixels_keep_hmmlearns_prior():
    X = load_digits().data[:300] / 16
    assert_allclose(GaussianHMM().fit(X).covars_, peer.GaussianHMM().fit(X).covars_, atol=1e-12)


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
@pytest.mark.parametrize("scale", [1e-100, 1e-3, 1, 1e6])
def test_exact_levels_are_found(kind, scale):
    z, _ = regimes(0)
    model = GaussianHMM(3, kind, random_state=0).fit(scale * LEVELS[z])
    assert_allclose(np.sort(model.means_[:, 0]) / scale, LEVELS, atol=1e-6)
    assert model.monitor_.converged


@pytest.mark.parametrize("noise", [[0, 0, 0], [0.01, 0.01, 0.01], [0, 0, 200], [0.1, 0.1, 200]])
def test_levels_are_kept_from_a_start_at_the_truth(noise):
    z, rng = regimes(0)
    X = rng.normal(LEVELS[z], np.array(noise)[z])
    start = {"means_": LEVELS[:, None], "covars_": np.square(noise)[:, None] + 1}
    model = assigned(GaussianHMM(3, init_params="st", n_iter=99), **start).fit(X)
    assert_array_equal(model.predict(X), z)
    assert np.diff(model.monitor_.history).min() > -1e-6


def test_exact_levels_need_no_min_covar():
    X = LEVELS[regimes(0)[0]]
    assert_allclose(np.sort(GaussianHMM(3, min_covar=0).fit(X).means_[:, 0]), LEVELS, atol=1e-6)


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
def test_a_constant_does_not_swamp_tiny_units(kind):
    X, z = table("a constant", 0)
    X *= [1e-5, 1]
    assert adjusted_rand_score(GaussianHMM(3, kind, random_state=0).fit(X).predict(X), z) > 0.95


@pytest.mark.parametrize("kind", ["full", "tied"])
def test_collinear_columns_of_large_numbers_are_fitted(kind):
    X, z = table("a copy", 0)
    found = GaussianHMM(3, kind, random_state=0).fit(X * 1e9).predict(X * 1e9)
    assert adjusted_rand_score(found, z) > 0.95


def test_a_long_sequence_shows_which_columns_persist():
    z, rng = np.arange(9000) // 30 % 3, np.random.default_rng(0)
    X = rng.normal(size=(9000, 2)) * [1, 1000] + np.outer(z, [6, 0])
    assert adjusted_rand_score(GaussianHMM(3, random_state=0).fit(X).predict(X), z) > 0.95


def test_a_default_stays_one_in_a_clone_or_a_pickle():
    X, model = table("counts", 0)[0] / 1e4, GaussianHMM(3, random_state=0)
    for twin in clone(model), pickle.loads(pickle.dumps(model)):
        assert (twin.min_covar, twin.covars_prior) == (0.001, 0.01)
        assert_array_equal(twin.fit(X).covars_, clone(model).fit(X).covars_)
        assert twin.covars_.max() < 1e-7


@pytest.mark.parametrize("scales", [1e-211, 1e-160, [1e-211, 1], 1e152, 1e306])
def test_variances_beyond_a_float_are_refused(scales):
    with pytest.raises(ValueError, match="Divide it by its scale"):
        GaussianHMM(3).fit(table("counts", 0)[0] * scales)

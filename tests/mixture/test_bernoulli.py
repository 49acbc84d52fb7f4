import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from chalklearn.mixture import BernoulliMixture
from tests.helpers import short_fits

TOSSES = [[int(side)] for side in "1101001011"]


def patterns():
    rng = np.random.default_rng(0)
    theta, z = rng.choice([0.15, 0.85], (3, 30)), rng.integers(3, size=400)
    return rng.random((400, 30)) < theta[z], z


@pytest.mark.parametrize("alpha", [0, 1e-10])
def test_li_hangs_three_coins(alpha):
    model = BernoulliMixture(2, alpha=alpha, weights_init=[0.4, 0.6], means_init=[0.6, 0.7])
    model.fit(TOSSES)
    assert_allclose([model.weights_[0], *model.means_[:, 0]], [76 / 187, 51 / 95, 119 / 185], 1e-9)
    assert model.converged_


@short_fits
def test_a_step_follows_the_formulas():
    rng = np.random.default_rng(0)
    X, theta, w = rng.random((20, 4)) < 0.5, rng.random((3, 4)), rng.random(20)
    theta[0, :2] = 0, 1
    joint = np.where(X[:, None], theta, 1 - theta).prod(axis=2) / 3
    gamma = joint / joint.sum(axis=1, keepdims=True) * w[:, None]
    model = BernoulliMixture(3, alpha=2, means_init=theta, max_iter=1).fit(X, sample_weight=w)
    assert_allclose(model.lower_bound_, np.average(np.log(joint.sum(axis=1)), weights=w))
    assert_allclose(model.means_, (gamma.T @ X + 2) / (gamma.sum(axis=0)[:, None] + 4))
    assert_allclose(model.weights_, gamma.sum(axis=0) / w.sum())


@short_fits
def test_the_objective_never_falls_and_patterns_are_found():
    X, z = patterns()
    model = BernoulliMixture(3, alpha=0, tol=0, max_iter=30, n_init=3, random_state=0).fit(X)
    assert np.diff(model.lower_bounds_).min() > -1e-12
    assert adjusted_rand_score(model.predict(X), z) > 0.98
    assert_allclose(model.aic(X), -2 * 400 * model.score(X) + 2 * (2 + 90))
    drawn, components = model.sample(30_000)
    assert_allclose(drawn[components == 1].mean(axis=0), model.means_[1], atol=0.02)


@pytest.mark.parametrize("new", [[0, 0], [1, 1]])
def test_only_without_smoothing_is_a_new_row_impossible(new):
    X = [[1, 0]] * 3
    assert np.isfinite(BernoulliMixture().fit(X, sample_weight=1e9).score([new]))
    model = BernoulliMixture(alpha=0).fit(X)
    assert_array_equal(model.score_samples([[1, 0], new]), [0, -np.inf])
    with pytest.raises(ValueError, match="Row 0 of X has probability zero"):
        model.predict_proba([new])


def test_smoothing_is_in_units_of_the_weights():
    weighted = BernoulliMixture(alpha=1).fit([[1], [0]], sample_weight=[5, 1])
    assert_allclose(weighted.means_, 6 / 8)


def test_values_are_cut_at_the_threshold_or_refused():
    assert_allclose(BernoulliMixture(binarize=2).fit([[1], [2], [3], [9]]).means_, 0.5)
    with pytest.raises(ValueError, match="other than 0 and 1"):
        BernoulliMixture(binarize=None).fit([[0], [2]])
    with pytest.raises(ValueError, match="means_init must hold probabilities"):
        BernoulliMixture(means_init=[[1.5]]).fit(TOSSES)

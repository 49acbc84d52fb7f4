"""From the same parameters, hmmlearn's results."""

import numpy as np
import pandas as pd
import pytest
from hmmlearn import hmm as peer
from numpy.testing import assert_allclose, assert_array_equal

from chalklearn import hmm
from tests.helpers import short_fits
from tests.hmm.models import COVARIANCE_TYPES, assigned, box, gaussian

pytestmark = short_fits
LENGTHS = [150, 1, 49, 300]
FROM_HERE = {"init_params": "", "n_iter": 6, "tol": -np.inf}


def assert_same(ours, theirs, X, *names):
    for name in "startprob_", "transmat_", *names:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-12)
    for method in "score", "predict_proba", "aic", "bic":
        results = (getattr(model, method)(X, LENGTHS) for model in (ours, theirs))
        assert_allclose(*results, rtol=1e-7, atol=1e-12)
    assert_allclose(ours.decode(X, LENGTHS)[0], theirs.decode(X, LENGTHS)[0])
    assert_array_equal(ours.predict(X, LENGTHS), theirs.predict(X, LENGTHS))
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())
    assert_allclose(ours.monitor_.history, theirs.monitor_.history)
    assert ours.monitor_.iter == theirs.monitor_.iter


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"params": "e"},
        {"params": "st", "implementation": "scaling"},
        {"startprob_prior": np.array([2, 1, 3]), "transmat_prior": 4, "emissionprob_prior": 0.5},
        {"n_iter": 500, "tol": 0.01},
    ],
)
def test_categorical(settings):
    X, _ = box().sample(500, random_state=0)
    start = {"transmat_": [[0.61, 0.39, 0], [0.1, 0.57, 0.33], [0.23, 0.3, 0.47]]}
    ours, theirs = (
        assigned(box(library.CategoricalHMM, **FROM_HERE | settings), **start).fit(X, LENGTHS)
        for library in (hmm, peer)
    )
    assert_same(ours, theirs, X, "emissionprob_")
    assert ours.transmat_[0, 2] == 0


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
@pytest.mark.parametrize(
    "settings",
    [
        {"covars_prior": 0},
        {"covars_prior": 0.01},
        {"covars_prior": 0.3, "params": "tmc"},
        {"covars_prior": 0.5, "covars_weight": 6, "means_prior": 1.5, "means_weight": 4},
    ],
)
def test_gaussian(kind, settings):
    X, _ = gaussian(hmm.GaussianHMM, "full").sample(500, random_state=0)
    ours, theirs = (
        gaussian(library.GaussianHMM, kind, **FROM_HERE, **settings).fit(X, LENGTHS)
        for library in (hmm, peer)
    )
    assert_same(ours, theirs, X, "means_", *["covars_"] * (kind != "spherical"))
    assert ours.n_features == theirs.n_features


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
def test_covariances_can_be_fitted_about_fixed_means(kind):
    """hmmlearn then gathers no weights, and divides by zero or by 1e-5."""
    X = np.array([[4.0], [7], [13], [16]])
    model = assigned(hmm.GaussianHMM(1, kind, params="c", init_params="c"), means_=[[0]])
    assert_allclose(model.set_params(covars_prior=0).fit(X).covars_, np.mean(X**2))


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
@pytest.mark.parametrize("scale", [1, 1000])
def test_the_default_prior_is_hmmlearns_on_the_diagonal(kind, scale):
    X = scale * gaussian(hmm.GaussianHMM, "diag").sample(500, random_state=0)[0]
    prior = 0.01 * np.eye(2) if kind in ("full", "tied") else 0.01
    ours = gaussian(hmm.GaussianHMM, kind, **FROM_HERE)
    theirs = gaussian(peer.GaussianHMM, kind, covars_prior=prior, **FROM_HERE)
    covariances = vars(ours)["covars_"]
    for model in ours, theirs:
        assigned(model, means_=scale * model.means_, covars_=scale**2 * covariances).fit(X, LENGTHS)
    assert_same(ours, theirs, X, "means_", *["covars_"] * (kind != "spherical"))


def test_a_given_prior_is_in_the_units_of_x_even_if_it_equals_the_default():
    X = gaussian(hmm.GaussianHMM, "diag").sample(500, random_state=0)[0] / 10_000
    ours, theirs = (lib.GaussianHMM(covars_prior=0.01) for lib in (hmm, peer))
    with pytest.warns(UserWarning, match="swamps column 0"):
        ours.fit(X)
    assert_allclose(ours.covars_, theirs.fit(X).covars_)


@pytest.mark.parametrize("kind", ["diag", "full", "tied"])
@pytest.mark.parametrize("min_covar", [0.001, 2])
def test_covariances_that_are_initialised_and_never_updated(kind, min_covar):
    X = gaussian(hmm.GaussianHMM, "full").sample(500, random_state=0)[0] / 100
    settings = {"min_covar": min_covar, "params": "stm", "n_iter": 1, "random_state": 0}
    ours, theirs = (lib.GaussianHMM(3, kind, **settings).fit(X) for lib in (hmm, peer))
    assert_allclose(ours.covars_, theirs.covars_)


@pytest.mark.filterwarnings("ignore:Inputs of shape other than:DeprecationWarning")
@pytest.mark.parametrize("lengths", [None, [1]])
@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_one_sequence_as_a_row(container, lengths):
    row = container([[0, 1, 1, 0, 0]])
    ours, theirs = (box(lib.CategoricalHMM, **FROM_HERE) for lib in (hmm, peer))
    for method in "score", "predict", "predict_proba":
        assert_allclose(getattr(ours, method)(row, lengths), getattr(theirs, method)(row, lengths))
    column = box(**FROM_HERE).fit(row.T)
    assert_array_equal(ours.fit(row, lengths).emissionprob_, column.emissionprob_)


def test_a_row_may_hold_names_labels_and_several_sequences():
    words, tags = np.array([[*"abab"]]), np.array([[*"XYXY"]])
    model = hmm.CategoricalHMM().fit(words, [2, 2], states=tags)
    assert model.predict(words).tolist() == [*"XYXY"]

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model as peer
from sklearn.exceptions import ConvergenceWarning

from chalklearn.linear_model import Perceptron
from tests.helpers import short_fits
from tests.linear_model.problems import classification, parameters


def test_li_hangs_example():
    model = Perceptron(shuffle=False, tol=None).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert (parameters(model).tolist(), model.n_updates_[0]) == ([-3, 1, 1], 7)


@short_fits
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"fit_intercept": False, "eta0": 0.3, "random_state": 5},
        {"class_weight": "balanced", "shuffle": False},
        {"penalty": "l2", "alpha": 0.01, "max_iter": 4, "tol": None},
    ],
    ids=str,
)
def test_one_seed_gives_the_peers_model(n_classes, settings):
    X, y, w = classification(n_classes=n_classes)
    w = None if "class_weight" in settings else w
    ours, theirs = (
        cls(**settings).fit(X, y, sample_weight=w) for cls in (Perceptron, peer.Perceptron)
    )
    assert_allclose(parameters(ours), parameters(theirs), atol=1e-9)
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_)


@short_fits
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("alpha", [0, 0.1])
def test_the_average_is_over_every_row_visited(container, alpha):
    X, y, _ = classification()
    theta, history = np.zeros(5), []
    for x, sign in zip(np.tile(X, (3, 1)), np.tile(2 * y - 1, 3), strict=True):
        is_wrong = sign * (theta[0] + x @ theta[1:]) <= 0
        theta = theta * [1, *[1 - alpha] * 4] + is_wrong * sign * np.append(1, x)
        history.append(theta)
    settings = {"penalty": "l2", "alpha": alpha, "average": True, "shuffle": False}
    model = Perceptron(max_iter=3, tol=None, **settings).fit(container(X), y)
    assert_allclose(parameters(model), np.mean(history, axis=0))

    streamed = Perceptron(**settings)
    for rows in np.split(np.arange(600) % 200, 5):
        streamed.partial_fit(container(X[rows]), y[rows], classes=[0, 1])
    assert_allclose(parameters(streamed), parameters(model))


@short_fits
@pytest.mark.parametrize("n_classes", [2, 3])
def test_balancing_counts_rows_whatever_their_weights(n_classes):
    X, y, w = classification(n_classes=n_classes)
    ours, theirs = (
        cls(class_weight="balanced", random_state=0).fit(X, y, sample_weight=w * (1 + 3 * y))
        for cls in (Perceptron, peer.Perceptron)
    )
    assert_allclose(parameters(ours), parameters(theirs))


@short_fits
def test_l1_empties_useless_columns_whether_dense_or_sparse():
    X, y, _ = classification(n_columns=30)
    full, thin = (Perceptron(penalty="l1", alpha=0.03).fit(T, y) for T in (X, sparse.csr_array(X)))
    assert 0 < np.count_nonzero(full.coef_) < 25
    assert_allclose(parameters(thin), parameters(full), atol=1e-9)


def test_on_rare_words_the_intercept_is_as_slow_as_the_peers():
    X = sparse.random_array((100, 1200), density=0.02, format="csr", rng=0)
    ours, theirs = (cls().fit(X, np.arange(100) % 4 == 0) for cls in (Perceptron, peer.Perceptron))
    assert_allclose(parameters(ours), parameters(theirs), atol=1e-12)


def test_stopping_with_mistakes_warns_and_its_remedy_works():
    X, y = [[1], [2], [3], [4]], [0, 0, 0, 1]
    with pytest.warns(ConvergenceWarning, match="mistakes left.*tol=None"):
        Perceptron().fit(X, y)
    model = Perceptron(tol=None).fit(X, y)
    assert model.score(X, y) == 1
    assert model.n_iter_ < model.max_iter


def test_the_mistakes_obey_novikoffs_bound():
    X = np.random.default_rng(0).uniform(-1, 1, (500, 3))
    X = X[np.abs(X[:, 0]) > 0.1]
    model = Perceptron(tol=None, fit_intercept=False).fit(X, X[:, 0] > 0)
    assert 0 < model.n_updates_[0] <= np.square(X).sum(axis=1).max() / 0.1**2


def test_early_stopping_trains_on_the_other_rows():
    X, y, _ = classification()
    model = Perceptron(early_stopping=True, validation_fraction=0.9, max_iter=1).fit(X, y)
    assert 0 < model.n_updates_[0] <= 20

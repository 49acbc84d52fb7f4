"""Platt scaling and pairwise coupling, against a general optimiser and against the peer."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn import svm as peer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from chalklearn import load, save
from chalklearn.ensemble import AdaBoostClassifier
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler
from chalklearn.semi_supervised import SelfTrainingClassifier
from chalklearn.svm import SVC
from chalklearn.svm._probabilities import coupled_probabilities, draw_folds, platt_scaling
from tests.linear_model.problems import classification


def new(**settings):
    return SVC(**{"probability": True, "random_state": 0, **settings})


@pytest.mark.parametrize(("gap", "n_plus"), [(0.5, 30), (2, 3), (50, 30), (50, 1)])
def test_the_sigmoid_minimises_platts_loss(gap, n_plus):
    y = np.where(np.arange(80) < n_plus, 1.0, -1.0)
    f = gap * y + np.random.default_rng(0).normal(size=80)
    t = np.where(y > 0, (n_plus + 1) / (n_plus + 2), 1 / (82 - n_plus))

    def loss(parameters):
        z = parameters[0] * f + parameters[1]
        return t @ np.logaddexp(0, z) + (1 - t) @ np.logaddexp(0, -z)

    expected = optimize.minimize(loss, [0, 0], method="Nelder-Mead", tol=1e-12).x
    assert_allclose(platt_scaling(f, y), expected, atol=1e-5)


@pytest.mark.parametrize("f", [[0.0, 0, 0, 0], [-1.0, -2, 1, 2]])
def test_decisions_of_no_use_give_the_classes_shares(f):
    assert_allclose(platt_scaling(np.array(f), np.array([1.0, 1, -1, -1])), [0, 0], atol=1e-15)


@pytest.mark.parametrize("k", [2, 3, 12])
def test_coupling_recovers_a_distribution_from_its_pairs(k):
    P, (a, b) = np.random.default_rng(0).dirichlet(np.ones(k), 9), np.triu_indices(k, 1)
    F = np.log(P[:, a] / P[:, b])
    assert_allclose(coupled_probabilities(F, -np.ones(len(a)), np.zeros(len(a)), k), P, rtol=1e-9)


def test_coupling_fits_pairs_that_disagree_by_least_squares():
    F, (a, b) = np.array([[3.0, -2, 1]]), np.triu_indices(3, 1)
    r = 1 / (1 + np.exp(-F[0]))

    def residuals(head):
        p = np.append(head, 1 - head.sum())
        return (1 - r) * p[a] - r * p[b]

    expected = optimize.least_squares(residuals, [0.3, 0.3]).x
    assert_allclose(coupled_probabilities(F, -np.ones(3), np.zeros(3), 3)[0, :2], expected, 1e-6)


def test_the_sigmoid_is_fitted_to_machines_that_never_saw_the_row():
    X, y, w = classification(80)
    folds = draw_folds([np.flatnonzero(y == c) for c in (0, 1)], 80, np.random.RandomState(0))
    f, settings = np.empty(80), {"gamma": 0.3, "tol": 1e-9}
    for fold in range(5):
        seen = folds != fold
        f[~seen] = -SVC(**settings).fit(X[seen], y[seen], w[seen]).decision_function(X[~seen])
    model = new(**settings).fit(X, y, w)
    assert_allclose([*model.probA_, *model.probB_], platt_scaling(f, 1.0 - 2 * y), atol=1e-5)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("settings", [{}, {"C": 3, "class_weight": {0: 2}}], ids=str)
def test_held_out_probabilities_are_as_good_as_the_peers(n_classes, settings):
    if "probability" not in peer.SVC().get_params():
        pytest.skip("this scikit-learn's SVC has no probabilities")
    X, y, w = classification(900, n_classes=n_classes)
    ours, theirs = (
        cls(probability=True, random_state=0, **settings).fit(X[:500], y[:500], w[:500])
        for cls in (SVC, peer.SVC)
    )
    P, expected = ours.predict_proba(X[500:]), theirs.predict_proba(X[500:])
    assert np.abs(P - expected).mean() < 0.03
    assert log_loss(y[500:], P) < 1.02 * log_loss(y[500:], expected)
    assert_allclose([ours.probA_, ours.probB_], [theirs.probA_, theirs.probB_], atol=0.4)


def test_only_the_folds_are_random_and_the_machine_is_unchanged():
    X, y, _ = classification(n_classes=3)
    first, again, other = (new(random_state=seed).fit(X, y) for seed in (0, 0, 1))
    assert_array_equal(first.predict_proba(X), again.predict_proba(X))
    assert (first.probA_ != other.probA_).all()
    assert_array_equal(first.decision_function(X), SVC().fit(X, y).decision_function(X))


def test_every_kind_of_input_gives_the_same_probabilities():
    X, y, w = classification(n_classes=3)
    expected = new(gamma="auto", tol=1e-9).fit(X, y, w).predict_proba(X)
    tables = {"rbf": sparse.csc_array(X), "precomputed": rbf_kernel(X), rbf_kernel: X}
    for kernel, table in tables.items():
        model = new(kernel=kernel, gamma="auto", tol=1e-9).fit(table, y, w)
        assert_allclose(model.predict_proba(table), expected, atol=1e-6)


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0, 0, 0, 0, 0, 0, 1, 2, 2]], ids=len)
def test_tiny_classes_and_far_queries_get_a_distribution(y):
    model = new(kernel="linear").fit(np.arange(len(y))[:, None], y)
    logs = model.predict_log_proba([[0], [1e300], [-1e300]])
    assert np.isfinite(logs).all()
    assert_allclose(np.exp(logs).sum(axis=1), 1)


def test_probabilities_must_be_asked_for_before_the_fit():
    X, y, _ = classification()
    model = new().fit(X, y).set_params(probability=False).fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert model.probA_.shape == model.probB_.shape == (0,)
    with pytest.raises(NotFittedError, match="probability=True"):
        model.set_params(probability=True).predict_proba(X)


def test_probabilities_survive_a_model_file_and_a_pickle(tmp_path):
    X, y, _ = classification(n_classes=3)
    save(model := new().fit(X, y), tmp_path / "model")
    for twin in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "outer",
    [
        make_pipeline(StandardScaler(), new()),
        AdaBoostClassifier(new(C=300), n_estimators=3),
        SelfTrainingClassifier(new()),
    ],
    ids=lambda outer: type(outer).__name__,
)
def test_it_works_inside_other_estimators(outer):
    X, y, _ = classification(300)
    hides = isinstance(outer, SelfTrainingClassifier)
    outer.fit(X, np.where(hides & (np.arange(300) % 2 == 1), -1, y))
    assert np.mean(outer.predict_proba(X).argmax(axis=1) == y) > SVC().fit(X, y).score(X, y) - 0.08

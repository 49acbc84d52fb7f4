"""Where NMF departs from its peer, as the migration page lists."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition as peer
from sklearn.datasets import load_digits, load_iris, load_wine

from chalklearn.decomposition import NMF
from tests.helpers import short_fits

pytestmark = short_fits

SOLVERS = pytest.mark.parametrize(("solver", "beta"), [("cd", 2), ("mu", 2), ("mu", 1), ("mu", 0)])
_rng = np.random.default_rng(0)
RANK_TWO = _rng.random((60, 2)) @ _rng.random((2, 20))


def fitted(model, X):
    return model.fit_transform(X).astype(float) @ model.components_


@pytest.mark.parametrize("unit", [1e-200, 1e-6, 1, 100, 1e3, 1e6, 1e200])
def test_an_exact_product_is_found_in_any_units(unit):
    Y = fitted(NMF(2, random_state=0), RANK_TWO * unit) / unit
    assert np.linalg.norm(Y - RANK_TWO) < 6e-4 * np.linalg.norm(RANK_TWO)


@SOLVERS
@pytest.mark.parametrize("unit", [1e-30, 1e-9, 1e-3, 1e4, 1e6, 1e30])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_unusual_units_give_the_model_of_a_maximum_of_one(solver, beta, unit, dtype):
    X = RANK_TWO / RANK_TWO.max()
    usual, unusual = (NMF(2, solver=solver, beta_loss=beta, random_state=0) for _ in range(2))
    scaled = (X * unit).astype(dtype)
    assert_allclose(fitted(unusual, scaled) / unit, fitted(usual, X), atol=1e-4)
    assert unusual.n_iter_ == usual.n_iter_
    assert_allclose(unusual.transform(scaled) / unit**0.5, usual.transform(X), atol=2e-3)
    error = unusual.reconstruction_err_ / unit ** (beta / 2)
    assert_allclose(error, usual.reconstruction_err_, rtol=1e-2)


@pytest.mark.parametrize("solver", ["cd", "mu"])
def test_penalties_keep_their_meaning_in_unusual_units(solver):
    def model(unit):
        l1, l2 = 0.001 * unit**1.5, 0.002 * unit
        given = {"alpha_W": l1 + l2, "l1_ratio": l1 / (l1 + l2), "random_state": 0}
        return NMF(2, init="random", solver=solver, **given).fit(RANK_TWO * unit)

    assert_allclose(model(1e8).components_ / 1e4, model(1).components_, atol=1e-8)
    assert_allclose(model(1e8).transform(RANK_TWO * 1e8) / 1e4, model(1).transform(RANK_TWO), 1e-6)


@pytest.mark.parametrize(("solver", "beta"), [("cd", 2), ("mu", 2), ("mu", 1)])
def test_an_oversized_start_only_ever_means_more_iterations(solver, beta):
    def ratio(X, k):
        given = {"solver": solver, "beta_loss": beta, "random_state": 0}
        ours, theirs = NMF(k, **given).fit(X), peer.NMF(k, **given).fit(X)
        assert ours.n_iter_ >= theirs.n_iter_
        return ours.reconstruction_err_ / theirs.reconstruction_err_

    assert ratio(load_wine().data, 6) < 0.9
    assert ratio(load_iris().data, 3) == pytest.approx(1)
    assert ratio(load_digits().data[:300], 10) < 1 + 1e-6


@pytest.mark.filterwarnings("error")
def test_a_start_that_is_already_the_minimum_has_converged():
    assert NMF(1, init="nndsvd").fit(load_iris().data).n_iter_ < 10


def test_an_entry_that_became_tiny_can_grow_again():
    rng = np.random.default_rng(0)
    X, W, H = (
        rng.poisson(0.1, (80, 120)) + np.eye(80, 120),
        rng.random((80, 5)),
        rng.random((5, 120)),
    )
    given = {"init": "custom", "solver": "mu", "beta_loss": 1, "tol": 0, "max_iter": 400}
    ours, theirs = (cls(**given).fit(X, W=W.copy(), H=H.copy()) for cls in (NMF, peer.NMF))
    assert ((theirs.components_ == 0) & (ours.components_ > 0.01)).any()
    assert ours.reconstruction_err_ < theirs.reconstruction_err_


@SOLVERS
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_rows_weights_do_not_depend_on_its_batch(solver, beta, container):
    X = load_digits().data[:120] + (beta == 0)
    model = NMF(8, solver=solver, beta_loss=beta, alpha_W=1e-3, random_state=0).fit(X)
    beside_huge_rows = model.transform(container(np.vstack([X[:5], X * 1e9])))[:5]
    alone = [model.transform(container(X[[i]]))[0] for i in range(5)]
    assert_allclose(beside_huge_rows, alone, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("beta", [1, 0.5])
def test_a_word_that_no_component_has_changes_no_weight(beta):
    X = load_digits().data[:120]  # whose first column is all zeros
    model = NMF(5, solver="mu", beta_loss=beta, random_state=0).fit(X)
    assert_array_equal(model.transform(X + np.eye(64)[0]), model.transform(X))


def test_a_start_is_left_alone_and_may_have_either_precision():
    W, H = np.ones((60, 2), np.float32) + np.eye(60, 2, dtype=np.float32), RANK_TWO[:2].copy()
    model = NMF(init="custom").fit(RANK_TWO, W=W, H=H)
    assert_array_equal(H, RANK_TWO[:2])
    assert model.transform(RANK_TWO.astype(np.float32)).dtype == np.float32


def test_negative_values_are_refused_with_any_start():
    with pytest.raises(ValueError, match="Negative values"):
        NMF(init="custom").fit(RANK_TWO - 0.1, W=RANK_TWO[:, :2], H=RANK_TWO[:2])


def test_penalties_that_leave_nothing_warn():
    with pytest.warns(UserWarning, match="W H all zeros"):
        NMF(2, alpha_W=10, l1_ratio=1).fit(RANK_TWO)

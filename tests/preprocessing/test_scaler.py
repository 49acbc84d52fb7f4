import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import preprocessing as peer

from chalklearn.preprocessing import StandardScaler


def table():
    rng = np.random.default_rng(0)
    X = rng.normal(3, 2, (40, 4)) * (rng.random((40, 4)) < 0.7)
    X[:, 3], X[::7, 1] = 5, np.nan
    return X, rng.uniform(0.5, 2, 40)


@pytest.mark.parametrize(("with_mean", "with_std"), [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize("is_weighted", [True, False])
def test_it_agrees_with_the_peer(with_mean, with_std, is_weighted):
    X, w = table()
    ours, theirs = (
        cls(with_mean=with_mean, with_std=with_std).fit(X, None, w if is_weighted else None)
        for cls in (StandardScaler, peer.StandardScaler)
    )
    for name in "mean_", "var_", "scale_", "n_samples_seen_":
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name))
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-12)
    assert_allclose(ours.inverse_transform(ours.transform(X)), X, atol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_partial_fits_equal_one_fit(container):
    X, w = table()
    model = StandardScaler(with_mean=False)
    for rows in np.split(np.arange(40), [1, 2, 25]):
        model.partial_fit(container(X[rows]), None, w[rows])
    whole = StandardScaler().fit(X, None, w)
    assert_allclose([model.mean_, model.scale_], [whole.mean_, whole.scale_])
    assert type(model.transform(container(X))) is type(container(X))


def test_the_callers_data_is_never_changed():
    X = table()[0]
    StandardScaler(copy=False).fit_transform(X)
    assert_array_equal(X, table()[0])


def test_a_sparse_matrix_is_not_centred():
    with pytest.raises(ValueError, match="with_mean=False"):
        StandardScaler().fit(sparse.eye_array(3))


def test_weights_are_summed_even_with_nothing_to_scale():
    X, w = table()
    idle, busy = (StandardScaler(with_mean=on, with_std=on).fit(X, None, w) for on in (False, True))
    assert_allclose(idle.n_samples_seen_, busy.n_samples_seen_)
    assert idle.n_samples_seen_[0] == pytest.approx(w.sum())


@pytest.mark.parametrize("n_rows", [50, 5000])
def test_shares_that_sum_to_one_are_constant(n_rows):
    rng = np.random.default_rng(0)
    totals = (rng.dirichlet(np.ones(500), n_rows) * 7).cumsum(axis=1)[:, -1:] / 7
    assert totals.std() > np.finfo(float).eps
    assert StandardScaler().fit(totals).scale_ == 1


def test_a_long_column_that_varies_in_its_last_digits_is_scaled_with_a_warning():
    column = 2.0**30 + np.resize([-(2.0**-10), 2.0**-10], (10_000, 1))
    assert peer.StandardScaler().fit(column).scale_ == 1
    with pytest.warns(UserWarning, match="'x0' vary only in their last digits"):
        assert set(StandardScaler().fit_transform(column).ravel()) == {-1, 1}


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e-160, 2.0**-700])
def test_squares_that_underflow_are_reported(container, unit):
    X, scaler = np.random.default_rng(0).normal(size=(20, 2)), StandardScaler(with_mean=False)
    with pytest.raises(ValueError, match="too small to square"):
        scaler.fit(container(X * unit))
    with pytest.warns(UserWarning, match="'x1' are too small to square"):
        scaler.fit(container(X * [1, unit]))

"""TruncatedSVD against scikit-learn, and where it differs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition as peer

from chalklearn.decomposition import TruncatedSVD

ATTRIBUTES = "components_ singular_values_ explained_variance_ explained_variance_ratio_"


def assert_like_peer(X, tolerance, *args, **settings):
    ours, theirs = (x(*args, random_state=0, **settings) for x in (TruncatedSVD, peer.TruncatedSVD))
    Z = theirs.fit_transform(X)
    pairs = [(ours.fit_transform(X), Z), (ours.transform(X), theirs.transform(X))]
    pairs += [(ours.inverse_transform(Z), theirs.inverse_transform(Z))]
    pairs += [(getattr(ours, name), getattr(theirs, name)) for name in ATTRIBUTES.split()]
    for actual, expected in pairs:
        assert_allclose(actual, expected, tolerance, tolerance, strict=True)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("shape", [(60, 30), (30, 60), (400, 300), (300, 400)])
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(
    "settings", [{"algorithm": "arpack"}, {"n_iter": 2}, {"n_oversamples": 3}], ids=str
)
def test_settings_mean_what_they_do_to_the_peer(shape, is_sparse, settings):
    X = sparse.random_array(shape, density=0.2, format="csr", rng=0)
    assert_like_peer(X if is_sparse else X.toarray(), 1e-8, 4, **settings)


def test_the_randomised_method_names_a_bad_value():
    with pytest.raises(ValueError, match="contains NaN"):
        TruncatedSVD(1, n_iter=2).fit([[1, np.nan], [2, 3]])


def test_float32_stays_float32():
    assert_like_peer(np.random.default_rng(0).random((50, 6), np.float32), 1e-4, 3)


def test_there_is_at_most_one_component_for_each_row_or_column():
    X = np.random.default_rng(0).random((4, 6))
    assert TruncatedSVD(5).fit(X).components_.shape == (4, 6)
    assert TruncatedSVD(4, algorithm="arpack").fit(X.T).components_.shape == (4, 4)
    assert_allclose(TruncatedSVD(1).fit([[3], [4]]).singular_values_, [5])
    with pytest.raises(ValueError, match="at most n_features=6"):
        TruncatedSVD(7).fit(X)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_small_singular_values_and_variances_survive_an_offset(container):
    X = np.random.default_rng(0).normal(size=(500, 4)) * [4, 3, 2, 1] + 1e8
    model = TruncatedSVD(4).fit(container(X))
    assert_allclose(model.singular_values_, np.linalg.svdvals(X), rtol=1e-6)
    assert_allclose(model.explained_variance_ratio_.sum(), 1, rtol=1e-6)


def test_the_converged_answer_does_not_depend_on_the_seed():
    X = sparse.random_array((400, 300), density=0.05, rng=0)
    assert_array_equal(*(TruncatedSVD(random_state=seed).fit_transform(X) for seed in (0, 1)))

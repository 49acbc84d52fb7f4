"""The tuned parts of the networks, against their plain forms."""

import numpy as np
import pytest
import sklearn.neural_network as peer
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from chalklearn.neural_network import BernoulliRBM, MLPRegressor
from chalklearn.neural_network._parallel.uniforms import draw_uniforms


@pytest.mark.parametrize("bits", [np.random.MT19937, np.random.PCG64])
@pytest.mark.parametrize("n_words_used", [0, 1, 623, 624])
def test_uniforms_are_numpys_and_leave_its_state(bits, n_words_used):
    ours, theirs = (np.random.RandomState(bits(3)) for _ in range(2))
    for rng in ours, theirs:
        rng.normal()  # which keeps a second number for later
        rng.bytes(4 * n_words_used)
    for shape in (3, 7001), (5,), (312, 64):
        assert_array_equal(draw_uniforms(ours, shape), theirs.random_sample(shape))
    assert_array_equal(ours.normal(size=3), theirs.normal(size=3))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_visible", "batch_size"), [(1, 100), (65, 49), (64, 101), (230, 50)])
def test_an_rbm_with_blocks_of_rows_takes_the_peers_steps(container, n_visible, batch_size):
    X = (np.random.default_rng(0).random((8 * batch_size, n_visible)) < 0.3).astype(float)
    settings = {"batch_size": batch_size, "n_iter": 2, "random_state": 0}
    expected = peer.BernoulliRBM(**settings).fit(X)
    one, three = (BernoulliRBM(n_jobs=n, **settings).fit(container(X)) for n in (1, 3))
    for name in "components_", "intercept_visible_", "intercept_hidden_":
        assert_allclose(getattr(one, name), getattr(expected, name), atol=1e-9)
        assert_array_equal(getattr(one, name), getattr(three, name))


def test_a_last_batch_of_one_row_is_in_one_block():
    X = (np.random.default_rng(0).random((101, 8)) < 0.3).astype(float)
    whole = BernoulliRBM(5, batch_size=100, n_iter=1, random_state=0).fit(X)
    parts = (
        BernoulliRBM(5, batch_size=100, random_state=0).partial_fit(X[:100]).partial_fit(X[100:])
    )
    assert_array_equal(whole.components_, parts.components_)


def test_single_rows_of_several_networks_may_take_turns():
    X = np.random.default_rng(0).normal(size=(9, 3))
    tables = X, X.astype(np.float32), X[:, :2], X, sparse.csr_array(X)
    models = [
        MLPRegressor(hidden_layer_sizes=size, random_state=0).partial_fit(table, X[:, 0])
        for size, table in zip([4, 4, 4, (40, 2), 4], tables, strict=True)
    ]
    for i in range(3):
        for model, table in zip(models, tables, strict=True):
            assert_array_equal(model.predict(table[i : i + 1]), model.predict(table)[i : i + 1])

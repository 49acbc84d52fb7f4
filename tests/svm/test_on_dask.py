import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

from chalklearn.distributed import fit
from chalklearn.svm import LinearSVC
from tests.distributed.helpers import cut, examples

X, LABELS, _, WEIGHTS = examples()


@pytest.mark.parametrize("y", [LABELS, LABELS > 0], ids=["three classes", "two"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": "balanced"},
        {"penalty": "l1", "C": 0.05, "intercept_scaling": 3},
        {"fit_intercept": False, "class_weight": {1: 3}},
    ],
    ids=str,
)
def test_the_fit_is_that_in_memory(y, container, settings):
    model = LinearSVC(tol=1e-8, **settings)
    expected = clone(model).fit(X, y, WEIGHTS)
    fit(model, cut(container(X)), cut(y), sample_weight=cut(WEIGHTS))
    for name in "coef_", "intercept_":
        assert_allclose(getattr(model, name), getattr(expected, name), atol=1e-8, strict=True)


def test_wide_sparse_rows_take_the_l2_penalty_alone():
    wide = sparse.random_array((600, 300), density=0.02, format="csr", rng=0)
    expected = LinearSVC(tol=1e-8).fit(wide, LABELS > 0).coef_
    model = fit(LinearSVC(), cut(wide, (300, 300)), LABELS > 0)
    assert_allclose(model.coef_, expected, atol=1e-4)
    with pytest.raises(ValueError, match="Use penalty='l2'"):
        fit(LinearSVC("l1"), cut(wide), LABELS)


def test_a_spoilt_fit_warns():
    years = np.arange(2000.0, 2020)[:, None]
    with pytest.warns(UserWarning, match="would be 100% on centred columns"):
        fit(LinearSVC(), cut(years, (7, 13)), years[:, 0] >= 2010)


@pytest.mark.parametrize("settings", [{"loss": "hinge"}, {"multi_class": "crammer_singer"}])
def test_the_hinge_loss_is_refused(settings):
    with pytest.raises(TypeError, match="cannot be fitted a partition at a time"):
        fit(LinearSVC(**settings), cut(X), cut(LABELS))

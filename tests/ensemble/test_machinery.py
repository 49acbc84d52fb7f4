"""Each quick path gives what the plain one gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from chalklearn._core.memory import read_only
from chalklearn._core.threads import one_thread
from chalklearn.ensemble._histogram_trees import growing
from chalklearn.tree._packed import prediction
from chalklearn.tree._packed.bins import find_bins
from tests.ensemble.problems import BOOSTERS, new, scores, table, target


def columns_of_every_kind(missing):
    """Return columns of 2 to 3,000 values, one of them mostly zero, and a noisy target."""
    X, y, w = table(3000, 6, missing=missing)
    X[:, 1], X[:, 2], X[:, 3] = np.round(X[:, 1]), np.round(X[:, 2], 1), np.sign(X[:, 3])
    X[:, 4] = np.maximum(X[:, 4] - 1, 0)
    return X, y, w


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 7, "min_weight_fraction_leaf": 0.004}])
@pytest.mark.parametrize("n_classes", [None, 2, 3, 11])
def test_histograms_of_a_dense_table_find_the_splits_of_its_sorted_sparse_form(
    n_classes, limits, missing
):
    X, y, w = columns_of_every_kind(missing)
    kind = "Classifier" if n_classes else "Regressor"
    forest = new("RandomForest", kind, 1, bootstrap=False, max_features=3, **limits)
    y = target(kind, y, n_classes or 1)
    listed, scanned = (forest.fit(x, y, w)[0].tree_ for x in (X, sparse.csr_array(X)))
    assert listed.node_count > 100
    for name in "feature", "threshold", "missing_go_to_left", "n_node_samples":
        assert_array_equal(getattr(listed, name), getattr(scanned, name))


@pytest.mark.parametrize("n_edges", [0, 1, 2, 3, 4, 100, 254])
def test_a_bin_counts_the_edges_that_a_value_exceeds(n_edges):
    edges = np.arange(n_edges, dtype=float)
    x = np.r_[edges, edges + 0.5, -np.inf, np.inf, np.nan]
    find_bins(read_only(np.c_[-x, x]), 1, edges, 255, bins := np.empty(len(x), np.uint8))
    assert_array_equal(bins, np.where(np.isnan(x), 255, edges.searchsorted(x)))


@pytest.mark.parametrize("n_categories", [0, 31, 32, 254, 300])
@pytest.mark.parametrize("family", BOOSTERS)
def test_small_trees_on_bins_give_what_a_descent_gives(family, n_categories, monkeypatch):
    """Exact boosting has more thresholds of one column here than a byte can tell apart."""
    X, y, _ = table(7000 if n_categories else 1100, 3, missing=0.05)
    if n_categories:
        codes = np.arange(len(X)) % n_categories
        X[:, 1], y = np.where(np.isnan(X[:, 1]), np.nan, codes), y + np.sin(codes)
    settings = {"categorical_features": [1]} if n_categories else {"max_depth": 5}
    model = new(family, "Regressor", 5 if n_categories else 60, **settings).fit(X, y)
    assert prediction.suits_small_trees(model._packed(), model._packed().roots, X.shape)
    on_bins = scores(model, X)
    monkeypatch.setattr(prediction, "suits_small_trees", lambda *_: False)
    assert_allclose(on_bins, scores(model, X), rtol=1e-14)


def test_the_trees_of_a_round_may_be_grown_side_by_side(monkeypatch):
    monkeypatch.setattr(growing, "_WORK_PER_THREAD", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    X, y, w = table()
    model, y = (
        new("HistGradientBoosting", "Classifier", 3, subsample=0.7),
        target("Classifier", y, 5),
    )
    side_by_side = scores(model.fit(X, y, w), X)
    with one_thread():
        assert_array_equal(side_by_side, scores(model.fit(X, y, w), X))

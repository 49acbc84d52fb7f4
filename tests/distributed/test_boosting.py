import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from chalklearn import distributed
from chalklearn.ensemble import _histogram_base
from chalklearn.ensemble._support import distributed as boosting
from tests.distributed.helpers import cut, examples
from tests.ensemble.problems import frame, new, scores

FAMILY = "HistGradientBoosting"


def assert_same_trees(model, X, y, w=None):
    in_memory = clone(model).fit(X, y, w)
    distributed.fit(model, cut(X), cut(y), sample_weight=cut(w))
    for name in "tests", "flags", "values", "n_rows", "subsets":
        assert_array_equal(getattr(model._trees, name), getattr(in_memory._trees, name), name)
    assert_array_equal(scores(model, X), scores(in_memory, X))
    assert_allclose(model.expected_value_, in_memory.expected_value_, atol=1e-12)
    assert_allclose(model.validation_score_, in_memory.validation_score_)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_features": 0.5, "subsample": 0.7, "min_samples_leaf": 3, "max_leaf_nodes": 24},
        {"loss": "quantile", "quantile": 0.8, "monotonic_cst": [1, 0, 0, -1, 0]},
        {"early_stopping": True, "learning_rate": 1.9, "n_iter_no_change": 1, "max_iter": 9},
    ],
    ids=str,
)
def test_the_trees_are_those_of_a_fit_in_memory(settings):
    X, _, y, w = examples()
    assert_same_trees(new(FAMILY, "Regressor", 3, **settings), X, y.round(), w)


def test_with_classes_that_most_partitions_lack_and_sparse_rows():
    X, labels, *_ = examples()
    model = new(FAMILY, "Classifier", 2, class_weight="balanced", max_leaf_nodes=5)
    assert_same_trees(model, sparse.csr_matrix(X * (X > 0)), np.array(list("abc"))[labels])


def test_with_a_raw_frame():
    X, y = frame(600)
    X["name"] = [f"n{x:.2f}" for x in y]  # too many categories for subsets
    assert_same_trees(model := new(FAMILY, "Regressor", 3), X, y)
    assert list(model._schema.encodings) == [4]


def test_with_more_rows_than_the_sample_for_the_bins(monkeypatch):
    for module in _histogram_base, boosting:
        monkeypatch.setattr(module, "MAX_SAMPLE", 200)
    X, _, y, _ = examples()
    assert_same_trees(new(FAMILY, "Regressor", 2), X, y)


def test_a_warm_start_carries_on():
    X, _, y, _ = examples()
    model = new(FAMILY, "Regressor", 2, warm_start=True).fit(X, y).set_params(max_iter=4)
    distributed.fit(model, cut(X), cut(y))
    assert_array_equal(model.predict(X), new(FAMILY, "Regressor", 4).fit(X, y).predict(X))


def test_a_scorer_is_refused():
    X, _, y, _ = examples()
    with pytest.raises(ValueError, match="scoring='loss'"):
        distributed.fit(new(FAMILY, "Regressor", early_stopping=True, scoring="r2"), cut(X), cut(y))

"""Sparse tables that are wide or damaged, in models that compare rows or pass them on."""

import tracemalloc

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import linear_kernel
from sklearn.naive_bayes import MultinomialNB

from chalklearn.ensemble import AdaBoostClassifier
from chalklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from chalklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from chalklearn.svm import SVC
from tests.helpers import needs_peer

Y = np.arange(40) % 2
SQUARE = sparse.csr_array(np.random.default_rng(0).random((40, 40)) + (Y[:, None] == Y) / 9)


@pytest.mark.parametrize(
    "model",
    [
        *(SVC(kernel=kernel, probability=True) for kernel in ("rbf", "linear", "poly")),
        *(KNeighborsClassifier(metric=metric) for metric in ("l2", "l1", "cosine")),
        LabelPropagation(gamma="scale"),
        LabelSpreading("knn"),
    ],
    ids=repr,
)
def test_memory_follows_the_entries_and_not_the_width(model):
    def use(width):
        X = sparse.csr_array((1.0 + Y, 5 * np.arange(40), np.arange(41)), (40, width))
        fitted = clone(model).fit(X, Y)
        return fitted.predict_proba(X), getattr(fitted, "coef_", None)

    use(10**4)
    tracemalloc.start()
    try:
        use(2**25)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def damaged(kind):
    X = SQUARE.asformat(kind, copy=True)
    (X.coords[0] if kind == "coo" else X.rows[0] if kind == "lil" else X.indices)[1] = 2**30
    return X


each_format = pytest.mark.parametrize("kind", ["csr", "csc", "coo", "bsr", "lil"])
each_wrapper = pytest.mark.parametrize(
    "model",
    [
        SVC(kernel=linear_kernel),
        AdaBoostClassifier(n_estimators=2),
        AdaBoostClassifier(MultinomialNB(), n_estimators=1),
        SelfTrainingClassifier(MultinomialNB()),
        SelfTrainingClassifier(KNeighborsClassifier(metric="precomputed")),
    ],
    ids=range(5),
)


@pytest.mark.filterwarnings("ignore:y contains no unlabeled", "ignore:The first learner")
@each_wrapper
@each_format
def test_damaged_rows_are_refused_before_they_are_passed_on(model, kind):
    with pytest.raises(ValueError, match="damaged"):
        clone(model).fit(damaged(kind), Y)
    fitted = clone(model).fit(SQUARE, Y)
    for use in fitted.predict, lambda X: fitted.score(X, Y):
        with pytest.raises(ValueError, match="damaged"):
            use(damaged(kind))


@each_wrapper
@each_format
def test_a_damaged_target_is_refused(model, kind):
    with pytest.raises(ValueError, match="sparse matrix"):
        clone(model).fit(SQUARE, damaged(kind))


@each_format
@pytest.mark.parametrize("cls", [SVC, LabelSpreading])
def test_a_kernel_s_damaged_result_is_refused(cls, kind):
    with pytest.raises(ValueError, match="damaged"):
        cls(kernel=lambda A, B: damaged(kind)).fit(SQUARE, Y)


def test_a_callable_kernel_takes_any_format_in_blocks():
    model = SVC(kernel=linear_kernel).fit(SQUARE, Y)
    with sklearn.config_context(working_memory=0.001):
        in_blocks = model.decision_function(sparse.coo_matrix(SQUARE))
    np.testing.assert_allclose(in_blocks, model.decision_function(SQUARE))


@needs_peer("scikit-learn", (1, 9))
@pytest.mark.parametrize(
    ("setting", "cls"), [("sparray", sparse.csr_array), ("spmatrix", sparse.csr_matrix)]
)
def test_sparse_results_obey_sparse_interface(setting, cls):
    with sklearn.config_context(sparse_interface=setting):
        search, svc = NearestNeighbors().fit(SQUARE), SVC(kernel="linear").fit(SQUARE, Y)
        graphs = search.kneighbors_graph(), search.radius_neighbors_graph()
        assert {*map(type, [*graphs, svc.support_vectors_, svc.dual_coef_, svc.coef_])} == {cls}
        assert {graph.indices.dtype.name for graph in graphs} == {"int32"}

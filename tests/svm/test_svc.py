import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm as peer
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import cross_val_score

from chalklearn.svm import SVC
from tests.linear_model.problems import classification


def test_li_hangs_hard_margin():
    model = SVC(kernel="linear", C=np.inf).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert_allclose([*model.coef_[0], *model.intercept_], [0.5, 0.5, -2])
    assert dict(zip(model.support_, model.dual_coef_[0], strict=True)) == {0: 0.25, 2: -0.25}


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("n_rows", [60, 1300])  # one working set, and many
@pytest.mark.parametrize("settings", [{}, {"shrinking": False}, {"cache_size": 0.01}], ids=str)
def test_the_kkt_conditions_hold_and_the_duality_gap_closes(kernel, n_rows, settings):
    X, y, w = classification(n_rows)
    model = SVC(kernel=kernel, C=2, gamma=0.1, coef0=1, tol=1e-6, **settings).fit(X, y, w)
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.1, coef0=1)
    signs, C, beta = 2 * y - 1, 2 * w, np.zeros(n_rows)
    beta[model.support_] = model.dual_coef_[0]
    alpha, margins = signs * beta, signs * (K @ beta + model.intercept_)

    assert abs(beta.sum()) < 1e-9
    assert ((alpha >= 0) & (alpha <= C)).all()
    assert margins[alpha < C].min() > 1 - 1.1e-6
    assert margins[alpha > 0].max() < 1 + 1.1e-6
    primal = beta @ K @ beta / 2 + C @ np.maximum(1 - margins, 0)
    assert primal == pytest.approx(alpha.sum() - beta @ K @ beta / 2, rel=1e-6)
    assert_allclose(model.decision_function(X), signs * margins, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "linear", "decision_function_shape": "ovo"},
        {"kernel": "poly", "degree": 2, "gamma": "auto", "class_weight": {1: 3}},
        {"kernel": "sigmoid", "gamma": 0.02, "break_ties": True},
        {"class_weight": "balanced", "C": 10},
    ],
    ids=str,
)
def test_it_has_the_peers_attributes_and_predictions(n_classes, container, settings):
    X, y, w = classification(120, n_classes=n_classes)
    X = container(X)
    ours, theirs = (cls(tol=1e-9, **settings).fit(X, y, w) for cls in (SVC, peer.SVC))
    names = ["support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_"]
    for name in [*names, "class_weight_", "shape_fit_", *["coef_"] * hasattr(theirs, "coef_")]:
        values = [getattr(model, name) for model in (ours, theirs)]
        assert sparse.issparse(values[0]) == sparse.issparse(values[1])
        assert_allclose(*(x.toarray() if sparse.issparse(x) else x for x in values), atol=5e-3)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_named_precomputed_and_callable_kernels_agree(n_classes):
    X, y, _ = classification(n_classes=n_classes)
    expected = SVC(gamma="auto", tol=1e-9).fit(X, y).decision_function(X[:7] + 1)
    given = SVC(kernel="precomputed", tol=1e-9).fit(rbf_kernel(X), y)
    assert_allclose(given.decision_function(rbf_kernel(X[:7] + 1, X)), expected, atol=1e-7)
    called = SVC(kernel=rbf_kernel, tol=1e-9).fit(X, y)
    assert_allclose(called.decision_function(X[:7] + 1), expected, atol=1e-7)
    assert_array_equal(
        cross_val_score(given, rbf_kernel(X), y, cv=3), cross_val_score(called, X, y, cv=3)
    )


def test_a_callable_kernel_takes_rows_of_any_kind():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    model = SVC(kernel=shared_letters).fit(["abc", "abd", "xyz", "wxy"], [0, 0, 1, 1])
    assert model.predict(["ab", "zy"]).tolist() == [0, 1]


@given(st.integers(0, 1000))
def test_weights_are_repeated_rows_in_any_order(seed):
    X, y, _ = classification(40, n_classes=3)
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 4, 40)
    rows, model = rng.permutation(np.arange(40).repeat(counts)), SVC(gamma=0.3, tol=1e-9)
    expected = model.fit(X[rows], y[rows]).decision_function(X)
    assert_allclose(model.fit(X, y, counts).decision_function(X), expected, atol=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_offset_changes_nothing(kernel):
    X, y, _ = classification()
    X, model = np.round(16 * X) / 16, SVC(kernel=kernel, tol=1e-9)
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(model.fit(X + 1.7e9, y).decision_function(X + 1.7e9), expected, atol=1e-5)


def test_an_impossible_hard_margin_ends_at_the_stated_limit():
    X = np.random.default_rng(0).normal(size=(40, 2))
    with pytest.warns(ConvergenceWarning, match="10,000,000 steps.*Scale"):
        model = SVC(kernel="linear", C=np.inf).fit(X, np.arange(40) % 2)
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [10**7])


def test_equal_rows_of_both_classes_are_fitted():
    model = SVC().fit([[1], [1], [1], [1], [1]], [0, 1, 1, 0, 1])
    assert model.predict([[1]]).tolist() == [1]


def test_the_cache_stays_within_its_size():
    X, y, _ = classification(4000)
    SVC().fit(X[:600], y[:600])
    tracemalloc.start()
    try:
        SVC(cache_size=8).fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20 < 8 * len(X) ** 2 / 7
    finally:
        tracemalloc.stop()


def test_a_class_with_no_weight_is_left_out():
    X, y, _ = classification(n_classes=3)
    model = SVC(gamma=0.3).fit(X, y, y != 1)
    assert model.classes_.tolist() == [0, 2]
    assert_array_equal(model.predict(X), SVC(gamma=0.3).fit(X[y != 1], y[y != 1]).predict(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": lambda A, B: A}, "shape"),
        ({"kernel": "poly", "degree": 900, "gamma": 1}, "overflows"),
    ],
    ids=["precomputed", "callable", "overflow"],
)
def test_what_cannot_be_done_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        SVC(**settings).fit(*classification())


@pytest.mark.parametrize("kernel", ["linear", "poly", "sigmoid"])
def test_products_that_overflow_are_refused(kernel):
    X, y, _ = classification()
    with pytest.raises(ValueError, match="overflows"):
        SVC(kernel=kernel, gamma=1).fit((X + 9) * 1e200, y)


def test_too_many_classes_are_refused_before_any_work():
    X = np.random.default_rng(0).normal(size=(300_000, 1))
    with pytest.raises(MemoryError, match="pairs of 100,000 classes"):
        SVC().fit(X, np.arange(len(X)) // 3)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_empty_columns_change_nothing(kernel):
    X, y, _ = classification(n_classes=3)
    X[y == 0, 1] = X[:, 3] = 0  # a column that one class lacks, and one that only queries have
    narrow = [sparse.csr_array(table) for table in (X, X + 1)]
    wide = [
        sparse.csr_array((A.data, 5 + 9000 * A.indices, A.indptr), (len(X), 10**5)) for A in narrow
    ]
    expected, model = (SVC(kernel=kernel, gamma=0.2).fit(A, y) for A, _ in (narrow, wide))
    assert_allclose(model.decision_function(wide[1]), expected.decision_function(narrow[1]))
    if kernel == "linear":
        assert_allclose(model.coef_.toarray()[:, 5::9000][:, :4], expected.coef_.toarray())


@pytest.mark.parametrize("kernel", ["poly", "rbf", "sigmoid"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_gamma_scale_is_free_of_units_or_refuses(kernel, container):
    X, y, _ = classification()
    expected = SVC(kernel=kernel).fit(container(X), y).decision_function(X)
    for unit in 2.0**-480, 2.0**480:
        model = SVC(kernel=kernel).fit(container(X * unit), y)
        assert_allclose(model.decision_function(X * unit), expected, atol=1e-9)
    for unit in 2.0**-700, 2.0**700:
        with pytest.raises(ValueError, match="Scale"):
            SVC(kernel=kernel).fit(container(X * unit), y)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed"])
def test_a_kernel_that_rounds_to_a_constant_warns(kernel):
    X, y, _ = classification()
    with pytest.warns(UserWarning, match="tell any two rows apart"):
        SVC(kernel=kernel, gamma=1).fit((X @ X.T if kernel == "precomputed" else X) * 1e-211, y)

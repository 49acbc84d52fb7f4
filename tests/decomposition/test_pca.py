"""PCA against its definition and scikit-learn, and on the inputs that scikit-learn gets wrong."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse, stats
from sklearn import decomposition as peer
from sklearn.datasets import load_digits, load_iris

from chalklearn.decomposition import PCA

ATTRIBUTES = (
    "components_ singular_values_ explained_variance_ explained_variance_ratio_ mean_ "
    "noise_variance_ n_components_ n_samples_"
)
T = 1.7e9  # a time in seconds
each_container = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def cloud(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) / np.arange(1, d + 1) @ rng.normal(size=(d, d)) + 2


def assert_same(actual, expected, tolerance=1e-8):
    for name in ATTRIBUTES.split():
        a, b = getattr(actual, name), getattr(expected, name)
        assert_allclose(a, b, tolerance, tolerance, err_msg=name, strict=np.ndim(b) > 0)


@given(st.integers(2, 30), st.integers(1, 8), st.integers(0, 999))
def test_components_are_eigenvectors_of_the_covariance(n, d, seed):
    X = cloud(n, d, seed)
    model, C = PCA().fit(X), np.atleast_2d(np.cov(X.T))
    V, variances, Z = model.components_, model.explained_variance_, model.transform(X)
    assert_allclose(V @ C, variances[:, None] * V, atol=1e-10)
    assert_allclose(V @ V.T, np.eye(min(n, d)), atol=1e-9)
    assert_allclose(np.atleast_2d(np.cov(Z.T)), np.diag(variances), atol=1e-9)
    assert_allclose(model.inverse_transform(Z), X, atol=1e-8)


@pytest.mark.parametrize("shape", [(200, 8), (20, 40), (150, 80)])
@pytest.mark.parametrize("solver", ["auto", "full", "arpack", "randomized"])
@pytest.mark.parametrize("whiten", [False, True])
def test_it_gives_the_peers_results(shape, solver, whiten):
    X, settings = cloud(*shape), {"svd_solver": solver, "whiten": whiten, "random_state": 0}
    ours, theirs = PCA(3, **settings).fit(X), peer.PCA(3, **settings).fit(X)
    assert_same(ours, theirs)
    assert_allclose(Z := ours.transform(X), theirs.transform(X), atol=1e-8)
    assert_allclose(ours.inverse_transform(Z), theirs.inverse_transform(Z), atol=1e-8)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    for method in () if whiten else ("get_covariance", "get_precision"):
        assert_allclose(getattr(ours, method)(), getattr(theirs, method)(), atol=1e-7)


@pytest.mark.parametrize("shape", [(120, 90), (90, 120)])
def test_an_explicit_randomized_solver_makes_the_peers_approximation(shape):
    X = np.random.default_rng(0).normal(size=shape)
    settings = {"iterated_power": 1, "n_oversamples": 4, "random_state": 3}
    ours = PCA(5, svd_solver="randomized", **settings).fit(X)
    assert_same(ours, peer.PCA(5, svd_solver="randomized", **settings).fit(X))
    assert_array_equal(ours.fit_transform(X), ours.transform(X))
    assert (ours.singular_values_ < 0.99 * PCA(5, **settings).fit(X).singular_values_).all()


@pytest.mark.parametrize("n_components", [None, 0, 0.5, 0.99, "mle"])
def test_the_number_of_components_is_the_peers(n_components):
    X = load_iris().data
    assert_same(PCA(n_components).fit(X), peer.PCA(n_components, svd_solver="full").fit(X))
    assert PCA(0).fit_transform(X).shape == (150, 0)


@pytest.mark.parametrize("seed", range(12))
def test_minkas_choice_is_the_peers_in_any_unit(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 12)) * np.maximum(3 - 0.3 * np.arange(12), 1)
    expected = peer.PCA("mle").fit(X).n_components_
    assert [PCA("mle").fit(X * unit).n_components_ for unit in (1, 1e-9, 1e9)] == [expected] * 3


def test_minkas_choice_for_rows_in_a_subspace_is_its_dimension():
    assert PCA("mle").fit(1e6 * cloud(100, 3) @ cloud(3, 9)).n_components_ == 3


def test_what_the_peers_partial_solvers_refuse_works_here():
    X = load_iris().data
    for n_components in 0, 4, 0.95, "mle":
        assert_same(PCA(n_components, svd_solver="arpack").fit(X), PCA(n_components).fit(X))
    assert PCA(0, svd_solver="randomized").fit_transform(X).shape == (150, 0)
    assert_same(PCA(2, svd_solver="randomized").fit(sparse.csr_array(X)), PCA(2).fit(X))


def test_a_share_of_wide_data_and_of_the_digits():
    for X in cloud(30, 100), load_digits().data:
        assert_same(PCA(0.9).fit(X), peer.PCA(0.9, svd_solver="full").fit(X))


@pytest.mark.parametrize("shape", [(60, 9), (9, 60), (400, 300), (300, 400)])
def test_sparse_input_gives_the_dense_model_with_any_solver(shape):
    X = sparse.random_array(shape, density=0.2, format="csr", rng=0)
    dense = PCA(4, svd_solver="full").fit(X.toarray())
    for solver in "auto", "full":
        assert_same(PCA(4, svd_solver=solver).fit(X), dense)
    assert_allclose(dense.score_samples(X), dense.score_samples(X.toarray()))
    assert PCA().fit(X[:9]).n_components_ == peer.PCA().fit(X[:9]).n_components_


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 6}, "between 0 and"),
        ({"n_components": "mle"}, "n_samples >= n_features"),
        ({"n_components": 0.5, "svd_solver": "randomized"}, "every eigenvalue"),
    ],
)
def test_impossible_numbers_of_components_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        PCA(**settings).fit(cloud(5, 7))


@each_container
@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, T), (np.float32, 1e4)])
@pytest.mark.parametrize("shape", [(2000, 2), (2000, 100), (50, 100)])
def test_variances_and_scores_survive_an_offset(shape, dtype, offset, container):
    deviations = np.append([3, 1], np.full(shape[1] - 2, 0.05))
    X = (np.random.default_rng(0).normal(size=shape) * deviations + offset).astype(dtype)
    near_zero = X.astype(float) - offset
    model, exact = PCA(2).fit(container(X)), peer.PCA(2, svd_solver="full").fit(near_zero)
    assert_allclose(model.explained_variance_, exact.explained_variance_, rtol=1e-5)
    assert_allclose(model.noise_variance_, exact.noise_variance_, rtol=1e-4)
    Z = model.transform(container(X))
    assert Z.dtype == dtype
    assert_allclose(Z, exact.transform(near_zero), atol=10 * np.finfo(dtype).eps * offset)


def orthogonal_columns(n, d):
    """They are exactly orthogonal, have the mean 0, and have the length √n."""
    return linalg.hadamard(n)[:, 1 : d + 1].astype(float)


def exact_determinant(X):
    """Return the determinant of the covariance matrix, in rational arithmetic."""
    A = np.vectorize(Fraction, otypes=[object])(X)
    A = A - A.sum(axis=0) / len(A)
    C, determinant = A.T @ A / (len(A) - 1), Fraction(1)
    while len(C):
        determinant *= C[0, 0]
        C = C[1:, 1:] - np.outer(C[1:, 0], C[0, 1:]) / C[0, 0]
    return float(determinant)


@each_container
@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
def test_small_components_of_columns_in_very_different_units(container, solver):
    X = cloud(60, 5) * [1e-9, 1, 1e12, 1e-3, 1e6]
    model = PCA(whiten=False, svd_solver=solver).fit(container(X))
    assert_allclose(model.explained_variance_.prod(), exact_determinant(X), rtol=1e-9)
    Z = model.set_params(whiten=True).transform(X)
    assert_allclose(np.cov(Z.T), np.eye(5), atol=1e-8)


@each_container
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_small_components_of_nearly_dependent_columns(container, dtype):
    s = 2.0 ** -np.array([0, 12, 24, 36] if dtype == np.float64 else [0, 7, 14, 21])
    X = (orthogonal_columns(256, 4) * s @ linalg.hadamard(4) / 2).astype(dtype)
    assert_allclose(PCA(4).fit(container(X)).singular_values_, 16 * s, rtol=1e-4)


def test_float32_products_give_way_when_they_do_not_resolve_a_component():
    X = orthogonal_columns(256, 128) * np.append([1, 2**-9], np.full(126, 2**-10))
    X = (X @ linalg.hadamard(128)).astype(np.float32)
    assert_allclose(PCA(2).fit(X).singular_values_, 16 * 128**0.5 * np.array([1, 2**-9]), 1e-6)


def test_the_noise_variance_beside_a_huge_column():
    X = orthogonal_columns(64, 4) * [1e10, 3, 2, 1]
    assert_allclose(PCA(1).fit(X).noise_variance_, (9 + 4 + 1) / 3 * 64 / 63)


DEPENDENT = {
    "a sum": lambda X: np.c_[X, X[:, 0] + X[:, 1]],
    "a sum in float32": lambda X: np.c_[X, X[:, 0] + X[:, 1]].astype(np.float32),
    "a sum far from zero": lambda X: np.c_[X, X[:, 0] + X[:, 1]] + T,
    "one-hot columns": lambda X: np.c_[X * 1e4, np.eye(3)[np.arange(len(X)) % 3]],
    "a constant": lambda X: np.c_[X, np.full(len(X), 0.1)],
    "a constant but for rounding": lambda X: np.c_[X, (X[:, 0] + 3.3) - X[:, 0]],
    "as many columns as rows": lambda X: X[:3],
    "more columns than rows": lambda X: X[:5].T,
}


@pytest.mark.parametrize("kind", DEPENDENT)
def test_whitening_does_not_magnify_rounding_error(kind):
    X = DEPENDENT[kind](cloud(300, 3))
    with pytest.warns(UserWarning, match="1 of the . components vary only by rounding"):
        model = PCA(whiten=True).fit(X)
    assert_allclose(model.transform(X)[:, :-1].std(axis=0, ddof=1), 1, rtol=1e-4)
    assert not model.transform(X + 1)[:, -1].any()


@pytest.mark.parametrize(
    "column", [lambda a, b: (a + b).astype(np.float32), lambda a, b: (a + b) - a - b]
)
def test_whitening_warns_of_what_may_be_earlier_rounding(column):
    X = cloud(300, 3)
    with pytest.warns(UserWarning, match="more than a million times"):
        PCA(whiten=True).fit(np.c_[X, column(X[:, 0], X[:, 1])])


@pytest.mark.parametrize("n_components", [0, 2, 5])
@pytest.mark.parametrize("whiten", [False, True])
def test_the_score_is_a_gaussian_density_whether_or_not_it_whitens(n_components, whiten):
    X = cloud(80, 5)
    model, C = (
        PCA(n_components, whiten=whiten).fit(X),
        peer.PCA(n_components).fit(X).get_covariance(),
    )
    assert_allclose(model.get_covariance(), C, atol=1e-12)
    assert_allclose(model.get_precision() @ C, np.eye(5), atol=1e-8)
    assert_allclose(model.score_samples(X), stats.multivariate_normal(X.mean(axis=0), C).logpdf(X))
    assert_allclose(model.score(X), model.score_samples(X).mean())


@pytest.mark.parametrize("n_components", [3, 4])
def test_a_singular_model_says_that_it_has_no_density(n_components):
    model = PCA(n_components).fit(X := DEPENDENT["a sum"](cloud(50, 3)))
    with pytest.warns(UserWarning, match="no density"):
        assert model.score(X) == -np.inf
    with pytest.warns(UserWarning, match="pseudo-inverse"):
        assert_allclose(model.get_precision(), np.linalg.pinv(np.cov(X.T), 1e-12), atol=1e-7)


def test_rows_that_do_not_vary_have_no_variance():
    for X in np.full((5, 3), 0.1), cloud(1, 3):
        model = PCA().fit(X)
        assert not model.explained_variance_.any()
        assert not model.explained_variance_ratio_.any()


@pytest.mark.parametrize("shape", [(70_001, 5), (3001, 70), (70, 3001)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_large_tables_in_either_layout_and_on_any_number_of_threads(shape, dtype):
    X = (np.random.default_rng(0).normal(size=shape) / np.arange(1, shape[1] + 1) + 9).astype(dtype)
    exact = peer.PCA(3, svd_solver="full").fit(X.astype(float))
    for table in X, np.asfortranarray(X):
        one, two = (PCA(3, n_jobs=n).fit_transform(table) for n in (1, 2))
        assert_array_equal(one, two)
        assert_allclose(one, exact.transform(X), atol=1e-10 if dtype == np.float64 else 1e-4)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_named_even_in_a_column_with_no_weight(bad):
    X = np.c_[cloud(200, 70), np.zeros(200)]
    for model in PCA(2).fit(X), PCA(70).fit(X):
        with pytest.raises(ValueError, match=r"NaN|infinity"):
            model.transform(np.c_[X[:, :-1], np.full(200, bad)])


def test_rounding_does_not_choose_the_sign_of_two_equal_weights():
    for seed in range(10):
        assert (PCA().fit(stats.zscore(cloud(30, 2, seed))).components_[:, 0] > 0).all()


def test_x_is_never_overwritten():
    PCA(copy=False).fit(X := cloud(20, 4))
    assert_array_equal(X, cloud(20, 4))


@given(st.lists(st.integers(3, 59), max_size=6, unique=True), st.booleans(), st.booleans())
def test_batches_give_the_model_of_one_fit(cuts, starts_with_fit, is_wide):
    X = cloud(60, 80 if is_wide else 5) + 1e5
    first, *rest = np.split(X, sorted(cuts))
    model = PCA(3).fit(first) if starts_with_fit else PCA(3).partial_fit(first)
    for batch in rest:
        model.partial_fit(batch)
    assert_same(model, PCA(3).fit(X))


def test_batches_keep_small_components():
    s, model = 2.0 ** -np.array([0, 12, 24, 36]), PCA()
    for batch in np.split(orthogonal_columns(256, 4) * s @ linalg.hadamard(4) / 2, [1, 7, 100]):
        model.partial_fit(batch)
    assert_allclose(model.singular_values_, 16 * s, rtol=1e-4)


def test_partial_fit_refuses_to_follow_a_fit_that_kept_too_little():
    model = PCA(2).fit(X := cloud(20, 300))
    with pytest.raises(ValueError, match="the first included"):
        model.partial_fit(X)
    assert model.n_samples_ == 20


@pytest.mark.parametrize("n_components", [2, None, 0.9, "mle"])
def test_the_count_of_components_has_the_peers_type(n_components):
    X = np.random.default_rng(0).normal(size=(40, 4)) * [9, 5, 1, 1]
    ours, theirs = (cls(n_components).fit(X) for cls in (PCA, peer.PCA))
    assert type(ours.n_components_) is type(theirs.n_components_)


@pytest.mark.parametrize("n_components", [None, 2])
def test_fit_transform_leaves_what_partial_fit_needs(n_components):
    X = np.random.default_rng(0).normal(size=(60, 5)) * [1, 30, 0, 2, 1] + 1e6
    model = PCA(n_components)
    assert_allclose(model.fit_transform(X[:40]), PCA(n_components).fit(X[:40]).transform(X[:40]))
    expected = PCA(n_components).fit(X).explained_variance_
    assert_allclose(model.partial_fit(X[40:]).explained_variance_, expected, rtol=1e-9, atol=1e-20)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [1024, 1025])  # all at once, and in blocks
def test_a_small_table_keeps_its_digits_beside_an_offset(n_rows, dtype):
    X = np.random.default_rng(0).integers(9, size=(n_rows, 4)) * [1, 3, 0, 2]
    expected = np.linalg.eigvalsh(np.cov(X.T))[::-1]
    found = PCA().fit((X + 2**23).astype(dtype)).explained_variance_
    assert_allclose(found, expected, rtol=100 * np.finfo(dtype).eps, atol=1e-14)

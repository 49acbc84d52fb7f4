"""The solvers under PCA and TruncatedSVD, against LAPACK and against known spectra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from chalklearn.decomposition import PCA, TruncatedSVD, _lanczos
from chalklearn.decomposition._lanczos import top_eigenpairs
from chalklearn.decomposition._linear_algebra.data_matrix import DataMatrix
from chalklearn.decomposition._svd import computing, truncated_svd


def with_spectrum(n, d, s, seed=0):
    rng = np.random.default_rng(seed)
    U, V = (np.linalg.qr(rng.normal(size=(size, len(s))))[0] for size in (n, d))
    return U * s @ V.T


def assert_triplets(X, k, rtol=1e-9):
    dense = np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)
    with computing(X.shape):
        s, Vt, _ = truncated_svd(DataMatrix(X, is_centred=False, n_jobs=None), k).with_fixed_signs()
    exact = np.linalg.svdvals(dense)
    assert_allclose(s, exact[:k], rtol, 1e-13 * exact[0])
    assert_allclose(Vt @ Vt.T, np.eye(k), atol=1e-9)
    assert (Vt.max(axis=1) >= -Vt.min(axis=1) - 1e-9).all()
    error, least = np.linalg.norm(dense - dense @ Vt.T @ Vt), np.linalg.norm(exact[k:])
    assert_allclose(error, least, 1e-7, 1e-11 * exact[0])  # as Eckart and Young's theorem says


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 99), st.booleans(), st.data())
def test_small_matrices_of_any_rank(n, d, seed, is_sparse, data):
    rng, rank = np.random.default_rng(seed), data.draw(st.integers(0, min(n, d)))
    X = (rng.integers(-1, 3, (n, rank)) @ rng.integers(-1, 2, (rank, d))).astype(float)
    assert_triplets(sparse.csr_array(X) if is_sparse else X, data.draw(st.integers(1, min(n, d))))


SPECTRA = {
    "falling slowly": 1 / np.arange(1, 201) ** 0.1,
    "falling by 1e12": np.logspace(0, -12, 21),
    "one far above the rest": np.append(1e9, np.linspace(2, 1, 99)),
    "of lower rank than is asked for": np.array([3.0, 2, 1]),
    "with more copies than a block has vectors": np.repeat([3.0, 2, 1], [18, 1, 100]),
    "with nearly equal values": np.append(2 + 1e-9 * np.arange(18), np.linspace(1.9, 1, 100)),
    "all equal": np.ones(270),
    "all zero": np.zeros(1),
}


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("shape", [(330, 270), (270, 330)])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_awkward_spectra(spectrum, shape, container):
    assert_triplets(container(with_spectrum(*shape, SPECTRA[spectrum])), 20, rtol=1e-8)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(400, 300), (300, 400)])
def test_lanczos_on_the_rows_of_a_dense_matrix(shape, dtype, monkeypatch):
    monkeypatch.setattr("chalklearn.decomposition._svd._lanczos_is_quicker", lambda A, k: True)
    X = (with_spectrum(*shape, 1 / np.arange(1, 50)) * 100 + 1e3).astype(dtype)
    exact = np.linalg.svdvals(X - X.mean(axis=0, dtype=float))[:2]
    assert_allclose(PCA(2).fit(X).singular_values_, exact, 1e-6 if dtype == np.float32 else 1e-11)


@pytest.mark.parametrize("estimator", [PCA, TruncatedSVD])
def test_the_default_solver_is_accurate_on_a_flat_spectrum(estimator):
    X = np.random.default_rng(0).normal(size=(600, 520))
    exact = np.linalg.svdvals(X - X.mean(axis=0) if estimator is PCA else X)[:5]
    assert_allclose(estimator(5).fit(X).singular_values_, exact, rtol=1e-9)


@pytest.mark.parametrize("tol", [1e-2, 1e-6, 1e-12])
def test_lanczos_meets_its_tolerance_across_restarts(tol):
    eigenvalues, sizes = np.linspace(1, 0, 3000), []

    def times_G(Q):
        sizes.append(len(Q))
        return Q * eigenvalues

    theta, V = top_eigenpairs(times_G, 3000, 3, tol, None)
    assert (np.linalg.norm(V * eigenvalues - theta[:, None] * V, axis=1) <= 1.1 * tol * theta).all()
    assert sum(sizes) > 128 or tol == 1e-2  # so the basis was full, and restarted


def test_lanczos_warns_if_it_stops_short(monkeypatch):
    monkeypatch.setattr(_lanczos, "MAX_STEPS", 3)
    with pytest.warns(ConvergenceWarning, match="Raise tol"):
        TruncatedSVD(3).fit(sparse.random_array((400, 300), density=0.05, rng=0))


@pytest.mark.parametrize("estimator", [PCA, TruncatedSVD])
def test_the_number_of_threads_changes_no_bit_of_a_sparse_fit(estimator):
    X = sparse.random_array((12_000, 9_000), density=0.002, format="csr", rng=0)
    one, two = (estimator(4, tol=1e-3, n_jobs=n).fit(X).components_ for n in (1, 2))
    assert_array_equal(one, two)

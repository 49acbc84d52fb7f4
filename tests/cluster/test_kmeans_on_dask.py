import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

from chalklearn.cluster import KMeans
from chalklearn.cluster._support import kmeans_distributed
from chalklearn.distributed import fit, predict

X, _ = make_blobs(300, 3, centers=4, cluster_std=2, random_state=0)
WEIGHTS = np.r_[np.zeros(50), np.random.default_rng(0).uniform(1, 9, 250)]
containers = pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])


def cut(values):
    chunks = (50, 0, 1, values.shape[0] - 51), *values.shape[1:]
    return da.from_array(values, chunks, asarray=False)


@pytest.fixture
def too_large_to_fetch(monkeypatch):
    monkeypatch.setattr(kmeans_distributed, "_FETCHED_ENTRIES", 100)


@containers
@pytest.mark.parametrize(
    "settings",
    [{}, {"init": "random", "n_init": 2, "tol": 0}, {"init": np.vstack([X[:2], X[:2] + 1e3])}],
    ids=["k-means++", "random", "empty clusters"],
)
def test_the_fit_is_that_in_memory(container, settings):
    model = KMeans(4, random_state=0, **settings)
    expected = clone(model).fit(container(X), sample_weight=WEIGHTS)
    fit(model, cut(container(X)), sample_weight=cut(WEIGHTS))
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, strict=True)
    assert_array_equal(model.labels_, expected.labels_, strict=True)
    assert (model.n_iter_, model.inertia_) == (expected.n_iter_, pytest.approx(expected.inertia_))
    assert_array_equal(predict(model, cut(container(X))).compute(), model.labels_)


@containers
@pytest.mark.usefixtures("too_large_to_fetch")
def test_seeding_on_partitions_finds_clusters_that_a_sample_would_miss(container):
    rows = np.vstack([np.random.default_rng(0).normal(size=(3000, 3)), 1e3 * np.eye(3)]) + 1e9
    model = fit(KMeans(4, random_state=0), cut(container(rows)))
    assert sorted(np.bincount(model.labels_)) == [1, 1, 1, 3000]
    assert model.inertia_ == pytest.approx(3000 * rows[:3000].var(axis=0).sum())


@pytest.mark.usefixtures("too_large_to_fetch")
@pytest.mark.parametrize("init", ["random", lambda X, k, random_state: X[:k]])
def test_other_starts_on_partitions_reach_a_fixed_point(init):
    rows = X.astype(np.float32)
    model = fit(KMeans(3, init=init, n_init=1, tol=0, random_state=0), cut(rows))
    means = np.array([rows[model.labels_ == c].mean(axis=0) for c in range(3)])
    assert_allclose(model.cluster_centers_, means, atol=1e-5, strict=True)


@pytest.mark.usefixtures("too_large_to_fetch")
def test_too_few_distinct_rows_warn():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        assert fit(KMeans(3, random_state=0), cut(X[:2].repeat(100, axis=0))).inertia_ == 0


@pytest.mark.parametrize(
    ("rows", "message"), [(X * np.nan, "NaN"), (X * 1e200, "overflows"), (X * 1e-200, "too small")]
)
@pytest.mark.usefixtures("too_large_to_fetch")
def test_bad_rows_are_named(rows, message):
    with pytest.raises(ValueError, match=message):
        fit(KMeans(), cut(rows))

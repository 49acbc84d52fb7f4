"""Estimates, bounds and updated sums change no result: each step is held to its plain formula."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from chalklearn._core.progress import Progress
from chalklearn._numerics.kmeans.distances import Centres
from chalklearn._numerics.kmeans.lloyd import Stopping, lloyd
from chalklearn._numerics.kmeans.machinery import assignment
from chalklearn._numerics.kmeans.machinery.screening import Points
from chalklearn._numerics.kmeans.queries import distances_to
from chalklearn._numerics.kmeans.seeding import kmeans_plus_plus
from tests.helpers import watching_kernels

CHANGES = {
    "plain": lambda X, rng: X,
    "float32": lambda X, rng: X.astype(np.float32),
    "an offset": lambda X, rng: X + 1e7,
    "two far groups": lambda X, rng: X + 1e6 * (np.arange(len(X)) % 2)[:, None],
    "mixed units": lambda X, rng: X * 10.0 ** rng.integers(-4, 5, X.shape[1]),
    "many zeros": lambda X, rng: X * ((rng.random(X.shape) < 0.5) | (np.arange(X.shape[1]) == 0)),
    "beyond float32": lambda X, rng: np.vstack([X[0] * 1e60, X[1:]]),
    "tiny": lambda X, rng: X * 1e-100,
}
problems = given(
    seed=st.integers(0, 10**6),
    n=st.integers(60, 300),
    d=st.sampled_from([1, 2, 5, 17, 140]),
    k=st.sampled_from([1, 2, 7, 9, 27]),
    container=st.sampled_from([np.asarray, sparse.csr_array]),
)
each_change = pytest.mark.parametrize("change", CHANGES)


def table(seed, n, d, change):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) + rng.normal(size=(4, d))[rng.integers(4, size=n)]
    return CHANGES[change](X, rng), rng.uniform(0.5, 2, n)


def squared_distances(X, centres):
    return ((X[:, None].astype(float) - centres) ** 2).sum(axis=2)


def plain_lloyd(X, w, centres):
    """Return the labels, centres and number of iterations, or None if a cluster runs empty."""
    labels = None
    for n_iter in range(1, 1000):
        previous, labels = labels, squared_distances(X, centres).argmin(axis=1)
        if np.array_equal(previous, labels):
            return labels, centres, n_iter
        if len(set(labels)) < len(centres):
            return None
        members = (labels == c for c in range(len(centres)))
        centres = np.array([np.average(X[rows], axis=0, weights=w[rows]) for rows in members])
    raise AssertionError("Lloyd's algorithm must end.")


def plain_seeds(X, w, k, rng):
    seeds = [rng.choice(len(X), p=w / w.sum())]
    while len(seeds) < k:
        nearest = squared_distances(X, X[seeds]).min(axis=1)
        running = np.cumsum(w * nearest)
        candidates = np.searchsorted(running, rng.uniform(size=2 + int(np.log(k))) * running[-1])
        potentials = w @ np.minimum(squared_distances(X, X[candidates]), nearest[:, None])
        seeds.append(candidates[potentials.argmin()])
    return seeds


@each_change
@problems
def test_the_clusters_are_those_of_plain_lloyd(change, seed, n, d, k, container):
    X, w = table(seed, n, d, change)
    if expected := plain_lloyd(X, w, start := X[:k].astype(float)):
        rows = assignment.Assignment(Points(container(X), w, 1))
        found = lloyd(rows, start, Stopping(1, w.sum(), tol=0), Progress(is_shown=False))
        assert_array_equal(found.labels, expected[0])
        tolerance = 1e-6 if X.dtype == np.float32 else 1e-12
        assert_allclose(found.centres, expected[1], tolerance, tolerance * np.median(abs(X[:, 0])))
        assert found.n_iter in (expected[2], 1)  # the start may be a fixed point
        assert found.inertia == pytest.approx(w @ squared_distances(X, found.centres).min(axis=1))


@each_change
@problems
def test_the_seeds_are_those_of_plain_kmeans_plus_plus(change, seed, n, d, k, container):
    X, w = table(seed, n, d, change)
    found = kmeans_plus_plus(Points(container(X), w, 1), k, np.random.RandomState(seed))
    assert_array_equal(found, plain_seeds(X, w, k, np.random.RandomState(seed)))


@each_change
@problems
def test_every_distance_keeps_its_digits(change, seed, n, d, k, container):
    X, _ = table(seed, n, d, change)
    centres = X[-k:].astype(float)
    found = distances_to(centres, container(X), np.float64, 1)
    assert_allclose(found, np.sqrt(squared_distances(X, centres)), rtol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_tie_goes_to_the_first_centre_and_the_least_lead_decides(container):
    X = 1000.5 + np.array([[-1e-7], [0], [1e-7], [-900], [900]])
    rows = assignment.Assignment(Points(container(X), None, 1))
    rows.assign(Centres.at(np.array([[1001.0], [1000.0]]), rows.is_sparse))
    assert rows.labels().tolist() == [1, 0, 0, 1, 0]


def test_bounds_skip_most_rows():
    X, w = table(0, 5000, 2, "plain")
    n_screened = []

    def count(kernel, arguments):
        if kernel.__name__ == "_assign":
            labels, limits, drifts = arguments[4:7]
            n_screened.append(np.sum(limits <= drifts[labels]))

    rows = assignment.Assignment(Points(X, w, 1))
    with watching_kernels(count):
        lloyd(rows, X[:8].copy(), Stopping(1, w.sum(), tol=0), Progress(is_shown=False))
    assert n_screened[0] == len(X)
    assert np.mean(n_screened) < len(X) / 3


def test_a_heavy_row_that_leaves_a_cluster_takes_no_digits_with_it():
    X = np.r_[np.linspace(0, 1, 20), 4, np.linspace(9, 10, 20)][:, None]
    rows = assignment.Assignment(Points(X, np.where(X[:, 0] == 4, 1e20, 1.0), 1))
    rows.assign(Centres.at(np.array([[2.0], [7.0]]), is_sparse=False))
    rows.totals()
    rows.assign(moved := Centres(np.array([[2.0], [5.0]]), np.empty(0), np.array([0.0, 4.0])))
    assert_allclose(rows.totals().means(moved).values, [[0.5], [4]])

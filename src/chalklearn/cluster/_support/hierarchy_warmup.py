"""Small fits that reach each of agglomerative clustering's ways to find the nearest pair."""

import numpy as np

from chalklearn._core.alerts import without_own_warnings
from chalklearn._core.types import Matrix
from chalklearn.cluster._agglomerative import AgglomerativeClustering
from chalklearn.cluster._hierarchy.metrics import CompiledDistances
from chalklearn.cluster._hierarchy.reciprocal import ReciprocalNeighbors
from chalklearn.cluster._hierarchy.spanning_tree import DeferredSpanningTree


def _rows() -> Matrix:
    return np.random.default_rng(0).random((30, 4))


def fit_small_hierarchies() -> None:
    for linkage in "ward", "single":
        AgglomerativeClustering(linkage=linkage).fit(_rows())
        with without_own_warnings():
            AgglomerativeClustering(linkage=linkage, connectivity=np.eye(30, k=2)).fit(_rows())
    AgglomerativeClustering(linkage="single", metric="canberra").fit(_rows())


def start_large_hierarchies() -> None:
    """Only thousands of rows would lead a fit to these."""
    ReciprocalNeighbors(_rows()).merge_nearest()
    DeferredSpanningTree(CompiledDistances(_rows(), "euclidean"), keep_sides=True).merge_nearest()

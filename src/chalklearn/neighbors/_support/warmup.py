"""Small fits that reach every kernel of this family, in every type."""

from typing import Any

import numpy as np

from chalklearn._numerics.byte_tiles import can_use_vnni
from chalklearn._warmup.exercises import fit_and_use, labels, tables
from chalklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from chalklearn.neighbors._linear_scan import LinearScan
from chalklearn.neighbors._search.heap import empty_heaps


def brute_force_search(dtype: Any) -> None:
    for metric in "euclidean", "manhattan", "cosine":
        fit_and_use(KNeighborsClassifier(algorithm="brute", metric=metric), dtype=dtype)
    fit_and_use(KNeighborsClassifier(), dtype=dtype, n_rows=600, n_columns=20)


def radius_search(dtype: Any) -> None:
    for metric in "euclidean", "cosine", "chebyshev":
        fit_and_use(NearestNeighbors(algorithm="brute", metric=metric), dtype=dtype)
    for search in fit_and_use(NearestNeighbors(), dtype=dtype):
        search.radius_neighbors(sort_results=True)


def search_in_integers(dtype: Any) -> None:
    """These are called directly, since an estimator would skip them on a processor without VNNI."""
    can_use_vnni()
    for X in tables(n_rows=600, dense_only=True, dtypes=[dtype]):
        scan = LinearScan(X, 2.0)
        for Q in tables(dense_only=True):
            scan.search_on_grid(Q, empty_heaps(len(Q), 1))
            scan.mark_on_grid(Q, np.ones(len(Q)), 0, False)


def other_searches() -> None:
    fit_and_use(KNeighborsClassifier())
    KNeighborsClassifier(metric="precomputed").fit(X := 1 - np.eye(9), labels(X)).predict(X)

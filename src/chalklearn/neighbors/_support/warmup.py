"""Small fits that reach every kernel of this family, in every type."""

from typing import Any

import numpy as np

from chalklearn._warmup.exercises import fit_and_use, labels
from chalklearn.neighbors import KNeighborsClassifier, NearestNeighbors


def brute_force_search(dtype: Any) -> None:
    for metric in "euclidean", "manhattan", "cosine":
        fit_and_use(KNeighborsClassifier(algorithm="brute", metric=metric), dtype=dtype)
    fit_and_use(KNeighborsClassifier(), dtype=dtype, n_rows=600, n_columns=20)


def radius_search(dtype: Any) -> None:
    for metric in "euclidean", "cosine", "chebyshev":
        fit_and_use(NearestNeighbors(algorithm="brute", metric=metric), dtype=dtype)
    for search in fit_and_use(NearestNeighbors(), dtype=dtype):
        search.radius_neighbors(sort_results=True)


def other_searches() -> None:
    fit_and_use(KNeighborsClassifier())
    KNeighborsClassifier(metric="precomputed").fit(X := 1 - np.eye(9), labels(X)).predict(X)

"""Small fits that reach every kernel of DBSCAN."""

import numpy as np

from chalklearn._warmup.exercises import tables
from chalklearn.cluster import DBSCAN


def fit_with_trees() -> None:
    for X in *tables(), *tables(n_rows=600, n_columns=8):  # the wider ones sample the tree's work
        DBSCAN(0.5).fit(X)


def fit_with_scans() -> None:
    for X in tables():
        for metric in "euclidean", "cosine", "chebyshev":
            DBSCAN(0.3, metric=metric, algorithm="brute").fit(X)
    DBSCAN(metric="precomputed").fit(1 - np.eye(9))

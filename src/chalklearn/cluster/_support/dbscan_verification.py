"""Checks of DBSCAN."""

from importlib import import_module

import numpy as np

from chalklearn._verification._check import Pair, check, classes
from chalklearn.cluster import DBSCAN


@check("DBSCAN", "a worked example")
def core_border_and_noise() -> Pair:
    """The row at 4 is near the cores at 2 and 6, and joins the first without connecting them."""
    x = np.array([0, 1, 2, 4, 6, 7, 8, 20.0])
    fits = [DBSCAN(2, min_samples=4, algorithm=a).fit(x[:, None]) for a in ("kd_tree", "brute")]
    fits.append(DBSCAN(2, min_samples=4, metric="precomputed").fit(abs(x - x[:, None])))
    expected = [2, 4], [0, 0, 0, 0, 1, 1, 1, -1]
    return [(fit.core_sample_indices_, fit.labels_) for fit in fits], [expected] * 3


@check("DBSCAN", "scikit-learn", library="sklearn")
def same_labels() -> Pair:
    X, y = classes()
    ours, theirs = (
        [
            cls(1.0).fit_predict(X),
            cls(3.0, min_samples=150).fit_predict(X, sample_weight=1 + y),
            cls(99.0).fit_predict(X),
            cls(0.8, metric="minkowski", p=3).fit_predict(X[:70]),
            cls(0.8, metric="chebyshev", algorithm="brute").fit_predict(X[:70]),
        ]
        for cls in (DBSCAN, import_module("sklearn.cluster").DBSCAN)
    )
    return ours, theirs

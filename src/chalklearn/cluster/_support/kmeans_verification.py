"""Checks of k-means."""

import numpy as np

from chalklearn._verification._check import Pair, beside_sklearn, check, rows_alone
from chalklearn.cluster import KMeans


@check("KMeans", "Li Hang 14.2")
def kmeans_of_five_points() -> Pair:
    X = np.array([[0, 2], [0, 0], [1, 0], [5, 0], [5, 2]])
    model = KMeans(2, init=X[:2]).fit(X)
    return [model.labels_, model.cluster_centers_], [[0, 1, 1, 1, 0], [[2.5, 2], [2, 0]]]


@check("KMeans", "four pairs, two of them 1e10 away")
def kmeans_far_apart() -> Pair:
    X = (np.array([0, 1, 10, 11]) + np.array([[0], [1e10]])).reshape(-1, 1)
    model = KMeans(4, init=X[::2]).fit(X)
    return [model.predict(X), model.inertia_], [[0, 0, 1, 1, 2, 2, 3, 3], 2]


kmeans_beside_sklearn = beside_sklearn(
    KMeans(5, random_state=0), rows_alone, "predict transform cluster_centers_ inertia_"
)

"""Checks of agglomerative clustering."""

import numpy as np

from chalklearn._verification._check import Pair, check, rows_alone
from chalklearn.cluster._agglomerative import AgglomerativeClustering

_FIVE_ROWS = [[0, 7, 2, 9, 3], [7, 0, 5, 4, 6], [2, 5, 0, 8, 1], [9, 4, 8, 0, 5], [3, 6, 1, 5, 0]]


@check("AgglomerativeClustering", "Li Hang 14.1")
def five_rows() -> Pair:
    model = AgglomerativeClustering(metric="precomputed", linkage="single", compute_distances=True)
    model.fit(_FIVE_ROWS)
    return [model.children_, model.distances_], [[[2, 4], [0, 5], [1, 3], [6, 7]], [1, 2, 4, 5]]


@check("AgglomerativeClustering ward", "the total sum of squares")
def squares_add_up() -> Pair:
    X = rows_alone()[0]
    graphs = None, np.eye(len(X), k=1)
    models = (AgglomerativeClustering(connectivity=x, compute_distances=True) for x in graphs)
    added = [np.sum(model.fit(X).distances_ ** 2) / 2 for model in models]
    return added, [len(X) * X.var(axis=0).sum()] * 2


@check("AgglomerativeClustering", "scikit-learn", library="sklearn")
def every_linkage() -> Pair:
    from sklearn import cluster

    X = rows_alone()[0][:40]
    graphs, linkages = (None, np.eye(40, k=1) + np.eye(40, k=7)), "ward complete average single"
    ours, theirs = (
        [
            np.concatenate([model.labels_, model.children_.ravel(), model.distances_])
            for linkage in linkages.split()
            for graph in graphs
            for model in [
                cls(3, linkage=linkage, connectivity=graph, compute_distances=True).fit(X)
            ]
        ]
        for cls in (AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    return ours, theirs

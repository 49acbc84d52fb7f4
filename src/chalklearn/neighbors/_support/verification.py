"""Checks of the search for neighbours, and of their votes."""

from chalklearn._verification._check import (
    Pair,
    beside_sklearn,
    check,
    classes,
    numbers,
    rows_alone,
)
from chalklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

_POINTS = [[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]]


@check("NearestNeighbors", "Li Hang 3.2")
def six_points() -> Pair:
    searches = (NearestNeighbors(n_neighbors=1, algorithm=x) for x in ("kd_tree", "brute"))
    found = [search.fit(_POINTS).kneighbors([[3, 4.5]]) for search in searches]
    return found, [([[3.25**0.5]], [[0]])] * 2


@check("NearestNeighbors radius", "a worked example")
def within_a_radius() -> Pair:
    """From (5, 4) the other points are √10, √20, √10, √18 and √8 away."""
    searches = (NearestNeighbors(radius=4, algorithm=x).fit(_POINTS) for x in ("kd_tree", "brute"))
    found = [search.radius_neighbors([[5, 4]], sort_results=True) for search in searches]
    return [(d**2, rows) for (d,), (rows,) in found], [([0, 8, 10, 10], [1, 5, 0, 3])] * 2


@check("KNeighborsClassifier, KNeighborsRegressor", "a worked example")
def votes() -> Pair:
    X, y, query = [[0], [4], [9]], [0, 1, 1], [[1]]
    shares = KNeighborsClassifier(2, weights="distance").fit(X, y).predict_proba(query)
    return [shares, KNeighborsRegressor(2).fit(X, y).predict(query)], [[[0.75, 0.25]], [0.5]]


cosine = beside_sklearn(NearestNeighbors(metric="cosine"), rows_alone, "kneighbors", 1e-7, "cosine")
classifier = beside_sklearn(KNeighborsClassifier(algorithm="brute"), classes)
regressor = beside_sklearn(KNeighborsRegressor(weights="distance", p=1), numbers)

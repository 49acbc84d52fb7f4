"""Exact nearest-neighbour search, and the classifier and regressor that are built on it."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.neighbors._knn import KNeighborsClassifier, KNeighborsRegressor
from chalklearn.neighbors._nearest_neighbors import NearestNeighbors

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"]
__getattr__ = _fall_through(__name__)

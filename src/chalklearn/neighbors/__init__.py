"""Exact nearest neighbours, and the classifier and regressor that they make."""

from chalklearn.neighbors._classifier import KNeighborsClassifier
from chalklearn.neighbors._nearest import NearestNeighbors
from chalklearn.neighbors._regressor import KNeighborsRegressor

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"]

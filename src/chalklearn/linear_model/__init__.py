"""Linear models: least squares, ridge, local fits, logistic regression and the perceptron."""

from chalklearn.linear_model._least_squares import LinearRegression, Ridge
from chalklearn.linear_model._local import LocallyWeightedRegression
from chalklearn.linear_model._logistic import LogisticRegression
from chalklearn.linear_model._perceptron import Perceptron
from chalklearn.linear_model._ridge_cv import RidgeCV, ridge_trace

__all__ = [
    "LinearRegression",
    "LocallyWeightedRegression",
    "LogisticRegression",
    "Perceptron",
    "Ridge",
    "RidgeCV",
    "ridge_trace",
]

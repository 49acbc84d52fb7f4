"""Linear models: least squares, ridge, the lasso, local fits, logistic regression, perceptrons."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.linear_model._generalised_estimators import (
    GammaRegressor,
    PoissonRegressor,
    TweedieRegressor,
)
from chalklearn.linear_model._lasso import ElasticNet, Lasso
from chalklearn.linear_model._lasso_cv import ElasticNetCV, LassoCV
from chalklearn.linear_model._lasso_path import enet_path, lasso_path
from chalklearn.linear_model._least_squares import LinearRegression
from chalklearn.linear_model._locally_weighted import LocallyWeightedRegression
from chalklearn.linear_model._logistic_regression import LogisticRegression
from chalklearn.linear_model._logistic_regression_cv import LogisticRegressionCV
from chalklearn.linear_model._perceptron import Perceptron
from chalklearn.linear_model._ridge import Ridge, ridge_trace
from chalklearn.linear_model._ridge_cv import RidgeCV

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LocallyWeightedRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Perceptron",
    "PoissonRegressor",
    "Ridge",
    "RidgeCV",
    "TweedieRegressor",
    "enet_path",
    "lasso_path",
    "ridge_trace",
]
__getattr__ = _fall_through(__name__)

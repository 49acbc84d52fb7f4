"""Small fits that reach every kernel of this family, in every type."""

from typing import Any

import numpy as np
from scipy import sparse

from chalklearn import explain
from chalklearn._warmup.exercises import fit_and_use, tables
from chalklearn.linear_model import (
    Lasso,
    LassoCV,
    LinearRegression,
    LocallyWeightedRegression,
    Perceptron,
    PoissonRegressor,
    Ridge,
    RidgeCV,
    enet_path,
)
from chalklearn.linear_model import LogisticRegression as Logistic

NEEDS = ("stats",)  # whose kernels this family runs too


def least_squares() -> None:
    for n_rows in 60, 3000:
        fit_and_use(LinearRegression(), Ridge(), RidgeCV(), n_rows=n_rows)
    fit_and_use(Ridge(), n_columns=1100)


def lasso() -> None:
    fit_and_use(Lasso(0.01), LassoCV(alphas=2, cv=2))
    fit_and_use(Lasso(0.01), n_columns=200)
    X = next(tables(n_rows=3, n_columns=4200))
    enet_path(X, X[:, 0], l1_ratio=0, alphas=[1e3])  # too many columns to factorise
    enet_path(X[:, :4], X[:, :2], alphas=2)


def logistic_regression(dtype: Any) -> None:
    fit_and_use(Logistic(C=np.inf), Logistic(l1_ratio=1), dtype=dtype)
    fit_and_use(Logistic(solver="gd", max_iter=2), Logistic(solver="sgd", max_iter=2), dtype=dtype)
    fit_and_use(Logistic(max_iter=2), Logistic(l1_ratio=1, max_iter=1), dtype=dtype, n_columns=1100)
    Logistic().fit(sparse.eye_array(60, 300, dtype=dtype), np.arange(60) % 2)  # columns to merge


def generalised_linear_models(dtype: Any) -> None:
    for X in *tables(dtypes=[dtype]), sparse.eye_array(60, 30, dtype=dtype):
        y = 1.0 + np.arange(60) % 3
        PoissonRegressor(alpha=0).fit(X, y).score(X, y)


def perceptron() -> None:
    fit_and_use(Perceptron())


def local_regression() -> None:
    explain(fit_and_use(LocallyWeightedRegression())[0], next(tables()))

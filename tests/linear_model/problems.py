"""Small problems, and solutions that share no code with the library."""

from fractions import Fraction

import numpy as np


def regression(n_rows=60, n_columns=5, n_targets=None, seed=0):
    """Return X with an offset and some zeros, y, and weights."""
    rng = np.random.default_rng(seed)
    X = (1 + rng.normal(size=(n_rows, n_columns))) * (rng.random((n_rows, n_columns)) < 0.7)
    more = () if n_targets is None else (n_targets,)
    y = X @ rng.normal(size=(n_columns, *more)) + 3 + rng.normal(size=(n_rows, *more))
    return X, y, rng.uniform(0.5, 2, n_rows)


def classification(n_rows=200, n_columns=4, n_classes=2, seed=0):
    """Return classes that overlap, drawn from the logistic model itself."""
    X, _, weights = regression(n_rows, n_columns, seed=seed)
    rng = np.random.default_rng(seed + 1)
    scores = (X - 0.7) @ rng.normal(size=(n_columns, n_classes)) / np.sqrt(n_columns)
    return X, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1), weights


def exact_least_squares(X, y, alpha=0):
    """Return [intercept, *coef], by Gauss-Jordan elimination on fractions."""
    A = np.array([[1, *map(Fraction, row)] for row in np.column_stack([X, y]).tolist()], object)
    M = (A.T @ A)[:-1] + Fraction(0)
    for j in range(1, len(M)):
        M[j, j] += Fraction(alpha)
    for j in range(len(M)):
        M[j] /= M[j, j]
        for i in set(range(len(M))) - {j}:
            M[i] -= M[i, j] * M[j]
    return M[:, -1].astype(float)


def parameters(model):
    return np.append(model.intercept_, model.coef_)

"""The closed forms, written naively: in floats, or in decimals of 700 digits."""

from decimal import Decimal, localcontext

import numpy as np
from scipy.spatial.distance import cdist


def rbf(X, gamma):
    W = np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    np.fill_diagonal(W, 0)
    return W


def knn(X, k, gaussian=False):
    D = cdist(X, X)
    radius = np.sort(D, axis=1)[:, [k - 1]]
    A = (radius >= D) * (np.exp(-4 * (D / radius) ** 2) if gaussian else 1.0)
    np.fill_diagonal(A, 0)
    return np.maximum(A, A.T)


def one_hot(y):
    return (y[:, None] == np.unique(y[y >= 0])).astype(float)


def propagation(W, y):
    F, P, u = one_hot(y), W / W.sum(axis=1, keepdims=True), y < 0
    F[u] = np.linalg.solve(np.eye(u.sum()) - P[u][:, u], P[u][:, ~u] @ F[~u])
    return F


def spreading(W, y, alpha):
    roots = np.sqrt(W.sum(axis=1))
    F = np.linalg.solve(np.eye(len(W)) - alpha * W / np.outer(roots, roots), one_hot(y))
    return F / F.sum(axis=1, keepdims=True)


def poisson(W, y):
    d, Y = W.sum(axis=1), one_hot(y)
    sources = np.where(y[:, None] >= 0, Y - Y[y >= 0].mean(axis=0), 0)
    # A connected graph's Laplacian is singular only along the constant vector. Adding one number to
    # every entry lifts that eigenvalue, and since the sources sum to zero, U is still a solution.
    U = np.linalg.solve(np.diag(d) - W + d.mean() / len(d), sources)
    U -= d @ U / d.sum()
    F = np.exp(U / np.sqrt(d @ (U**2).mean(axis=1) / d.sum()))
    return np.where(y[:, None] >= 0, Y, F / F.sum(axis=1, keepdims=True))


def exactly(W, y, alpha=None):
    """Propagation, or with alpha spreading, by Gauss-Jordan elimination."""
    with localcontext(prec=700):
        W, Y = (np.vectorize(Decimal, otypes=[object])(M) for M in (W, one_hot(y)))
        d = W.sum(axis=1)
        if alpha is None:
            A = np.diag(np.where(y < 0, d, Decimal(1))) - W * (y < 0).astype(int)[:, None]
        else:
            A, Y = np.diag(d) - Decimal(alpha) * W, Y * np.sqrt(d)[:, None]
        M = np.hstack([A, Y])
        for k in range(len(W)):
            pivot_row = M[k] / M[k, k]
            M -= np.outer(M[:, k], pivot_row)
            M[k] = pivot_row
        F = M[:, len(W) :]
        return (F / F.sum(axis=1, keepdims=True)).astype(float)

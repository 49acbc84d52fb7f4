"""Checks of the graph models, and of self-training."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import softmax

from chalklearn._core.types import Array
from chalklearn._verification._check import Pair, beside_sklearn, check, classes
from chalklearn.naive_bayes import GaussianNB
from chalklearn.semi_supervised import (
    LabelPropagation,
    LabelSpreading,
    PoissonLearning,
    SelfTrainingClassifier,
)
from chalklearn.testing._reference import results_of

_N_LABELLED = 20
_EXACT: Any = {"gamma": 0.5, "tol": 1e-9, "max_iter": 100_000}


def _few_labels() -> Pair:
    X, y = classes()
    return X, np.where(np.arange(len(y)) < _N_LABELLED, y, -1)


def _graph() -> tuple[Array, Array]:
    """Return the Gaussian weights W, and the one-hot labels Y with zeros where there are none."""
    X, y = _few_labels()
    return np.exp(-0.5 * cdist(X, X, "sqeuclidean")) - np.eye(len(X)), np.eye(4)[y, :3]


def _on_both_graphs(cls: Any, max_dense_iter: int = 50, **settings: Any) -> list[Array]:
    """Dense graphs and sparse ones have solvers of their own.

    With a larger `max_iter` than these, so small a graph would be solved by elimination.
    """
    X, y = _few_labels()
    inputs = ("rbf", X, max_dense_iter), ("precomputed", sparse.csr_array(_graph()[0]), 300)
    return [
        cls(kind, **_EXACT | {"max_iter": max_iter}, **settings).fit(A, y).label_distributions_
        for kind, A, max_iter in inputs
    ]


@check("LabelPropagation", "Zhu and Ghahramani's closed form", 1e-8)
def harmonic() -> Pair:
    (W, F), l = _graph(), _N_LABELLED
    P = W / W.sum(axis=1, keepdims=True)
    F[l:] = np.linalg.solve(np.eye(len(W) - l) - P[l:, l:], P[l:, :l] @ F[:l])
    return _on_both_graphs(LabelPropagation), [F, F]


@check("LabelSpreading", "Zhou et al.'s closed form", 1e-8)
def spread() -> Pair:
    W, Y = _graph()
    S = W / np.sqrt(np.outer(W.sum(axis=1), W.sum(axis=1)))
    F = np.linalg.solve(np.eye(len(W)) - 0.8 * S, Y)
    found = _on_both_graphs(LabelSpreading, max_dense_iter=1000, alpha=0.8)
    return found, [F / F.sum(axis=1, keepdims=True)] * 2


@check("PoissonLearning", "Calder et al.'s equation", 1e-8)
def poisson() -> Pair:
    (W, F), l = _graph(), _N_LABELLED
    d, sources = W.sum(axis=1), F.copy()
    sources[:l] -= F[:l].mean(axis=0)
    U = np.linalg.solve(np.diag(d) - W + np.outer(d, d), sources)  # the last term sets Σ d u = 0
    F[l:] = softmax(U / np.sqrt(np.average(np.mean(U**2, axis=1), weights=d)), axis=1)[l:]
    return _on_both_graphs(PoissonLearning), [F, F]


@check("LabelSpreading knn", "the same graph, made from its definition", 1e-8)
def neighbours() -> Pair:
    X, y = _few_labels()
    d = cdist(X, X)
    r = np.sort(d, axis=1)[:, [6]]
    model = LabelSpreading("knn", n_neighbors=7, weights="gaussian", tol=1e-9).fit(X, y)
    by_hand = LabelSpreading("precomputed", tol=1e-9).fit(np.exp(-4 * (d / r) ** 2) * (d <= r), y)
    return model.label_distributions_, by_hand.label_distributions_


_RESULTS = "label_distributions_ predict_proba"
propagation = beside_sklearn(LabelPropagation(**_EXACT), _few_labels, _RESULTS, 1e-6)
spreading = beside_sklearn(LabelSpreading(**_EXACT), _few_labels, _RESULTS, 1e-6)


@check("SelfTrainingClassifier", "a worked example")
def outwards() -> Pair:
    model = SelfTrainingClassifier(GaussianNB(), criterion="k_best", k_best=1)
    model.fit([[0], [2], [10], [12], [5], [9], [3.5]], [0, 0, 1, 1, -1, -1, -1])
    return [model.transduction_[4:], model.labeled_iter_[4:]], [[0, 1, 0], [3, 1, 2]]


@check("SelfTrainingClassifier", "scikit-learn", library="sklearn")
def self_training() -> Pair:
    import sklearn.semi_supervised

    inner, names = GaussianNB(), ["predict_proba", "transduction_", "labeled_iter_"]
    reference = sklearn.semi_supervised.SelfTrainingClassifier(inner)
    return results_of(SelfTrainingClassifier(inner), reference, *_few_labels(), None, names)

"""Small fits that reach every kernel of this family, in every type."""

from typing import Any

import numpy as np

from chalklearn import explain
from chalklearn._warmup.exercises import fit_and_use, labels, tables
from chalklearn.neural_network import BernoulliRBM, MLPClassifier
from chalklearn.neural_network._parallel.uniforms import draw_uniforms


def multilayer_perceptron(dtype: Any) -> None:
    fit_and_use(MLPClassifier(4, max_iter=1, early_stopping=True), dtype=dtype)
    fit_and_use(MLPClassifier(4, solver="lbfgs", max_iter=2), dtype=dtype)


def explained_network() -> None:
    X = next(tables())
    y = labels(X)
    explain(MLPClassifier(4, max_iter=1).fit(X, y), X[:1], y[:1])


def boltzmann_machine(dtype: Any) -> None:
    for machine in fit_and_use(BernoulliRBM(4, n_iter=1), BernoulliRBM(1, n_iter=1), dtype=dtype):
        for X in tables():
            machine.gibbs(X)


def many_uniforms() -> None:
    draw_uniforms(np.random.RandomState(0), (2**15,))

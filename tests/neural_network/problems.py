"""Small tasks, one for each kind of output."""

import numpy as np

import chalklearn.neural_network

_rng = np.random.default_rng(0)
X = _rng.normal(size=(230, 5))
TASKS = {
    "binary": ("MLPClassifier", {}, np.where(X[:, 0] * X[:, 1] > 0, "yes", "no")),
    "multiclass": ("MLPClassifier", {}, X[:, :4].argmax(axis=1)),
    "multilabel": ("MLPClassifier", {}, (X[:, :3] > 0).astype(int)),
    "regression": ("MLPRegressor", {}, X[:, 0] * X[:, 1]),
    "multi-output": ("MLPRegressor", {}, np.abs(X[:, :3])),
    "poisson": ("MLPRegressor", {"loss": "poisson"}, _rng.poisson(np.exp(X[:, :2] / 2))),
}


def target(task):
    return TASKS[task][2]


def build(task, library=None, **parameters):
    name, fixed, _ = TASKS[task]
    defaults = {"hidden_layer_sizes": (9, 7), "max_iter": 10, "random_state": 0}
    return getattr(library or chalklearn.neural_network, name)(**defaults | fixed | parameters)


def weights_of(model):
    return np.concatenate([array.ravel() for array in [*model.coefs_, *model.intercepts_]])

"""Small steps that show what a pipeline did with them."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

X = np.random.default_rng(0).normal(size=(40, 3))
Y = (X[:, 0] > 0).astype(int)


class Recorder(RegressorMixin, BaseEstimator):
    """A last step that keeps what it was given."""

    def fit(self, X, y=None, sample_weight=None, X_val=None, extra=None):
        self.seen_ = {"X": X, "sample_weight": sample_weight, "X_val": X_val, "extra": extra}
        return self

    def partial_fit(self, X, y=None, sample_weight=None, X_val=None, extra=None):
        return self.fit(X, y, sample_weight, X_val, extra)

    def fit_predict(self, X, y=None, **params):
        return self.fit(X, y, **params).predict(X)

    def transform(self, X):
        return X

    def predict(self, X, shift=0):
        return np.asarray(X)[:, 0] + shift


class Times(BaseEstimator):
    def __init__(self, factor=2):
        self.factor = factor

    def fit(self, X, y=None, sample_weight=None, X_val=None):
        self.sample_weight_, self.X_val_, self.n_transforms_ = sample_weight, X_val, 0
        return self

    def transform(self, X, bonus=0):
        self.n_transforms_ += 1
        return np.asarray(X) * self.factor + bonus


class Plain:
    """A transformer that knows nothing of scikit-learn."""

    def fit(self, X, y):
        return None

    def transform(self, X):
        return X + 1

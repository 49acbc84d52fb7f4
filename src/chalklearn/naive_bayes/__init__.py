"""Naive Bayes: P(class | x) ∝ P(class) Π_j P(x_j | class), for each kind of feature.

The algorithm is in `_naive_bayes.py`. Each estimator's file gives its model of P(x_j | class).
"""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.naive_bayes._bernoulli import BernoulliNB
from chalklearn.naive_bayes._categorical import CategoricalNB
from chalklearn.naive_bayes._gaussian import GaussianNB
from chalklearn.naive_bayes._mixed import MixedNB
from chalklearn.naive_bayes._multinomial import MultinomialNB

__all__ = ["BernoulliNB", "CategoricalNB", "GaussianNB", "MixedNB", "MultinomialNB"]
__getattr__ = _fall_through(__name__)

"""Mixtures of Gaussians and of coins, fitted by EM."""

from chalklearn.mixture._bernoulli import BernoulliMixture
from chalklearn.mixture._gaussian import GaussianMixture

__all__ = ["BernoulliMixture", "GaussianMixture"]

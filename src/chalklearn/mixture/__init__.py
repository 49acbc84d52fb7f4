"""Mixtures of Gaussian and of Bernoulli distributions, fitted by EM."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.mixture._bernoulli import BernoulliMixture
from chalklearn.mixture._gaussian import GaussianMixture

__all__ = ["BernoulliMixture", "GaussianMixture"]
__getattr__ = _fall_through(__name__)

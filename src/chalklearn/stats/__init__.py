"""Means, variances and correlations that keep their digits, at once or over a stream."""

from chalklearn.stats._functions import corr, cov, mean, std, var
from chalklearn.stats._running import RunningMoments

__all__ = ["RunningMoments", "corr", "cov", "mean", "std", "var"]

"""Hidden Markov models, of symbols and of measurements."""

from chalklearn.hmm._categorical import CategoricalHMM
from chalklearn.hmm._gaussian import GaussianHMM

__all__ = ["CategoricalHMM", "GaussianHMM"]

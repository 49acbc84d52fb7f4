"""Hidden Markov models, of symbols, measurements and counts."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.hmm._categorical import CategoricalHMM
from chalklearn.hmm._gaussian import GaussianHMM
from chalklearn.hmm._multinomial import MultinomialHMM
from chalklearn.hmm._poisson import PoissonHMM

__all__ = ["CategoricalHMM", "GaussianHMM", "MultinomialHMM", "PoissonHMM"]
__getattr__ = _fall_through(__name__)

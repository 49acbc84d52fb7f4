"""Neural networks: multilayer perceptrons and the restricted Boltzmann machine."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.neural_network._classifier import MLPClassifier
from chalklearn.neural_network._rbm import BernoulliRBM
from chalklearn.neural_network._regressor import MLPRegressor

__all__ = ["BernoulliRBM", "MLPClassifier", "MLPRegressor"]
__getattr__ = _fall_through(__name__)

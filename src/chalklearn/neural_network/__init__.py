"""Neural networks: multilayer perceptrons and the restricted Boltzmann machine."""

from chalklearn.neural_network._classifier import MLPClassifier
from chalklearn.neural_network._rbm import BernoulliRBM
from chalklearn.neural_network._regressor import MLPRegressor

__all__ = ["BernoulliRBM", "MLPClassifier", "MLPRegressor"]

"""Learning from many rows and few labels."""

from chalklearn.semi_supervised._poisson import PoissonLearning
from chalklearn.semi_supervised._propagation import LabelPropagation
from chalklearn.semi_supervised._self_training import SelfTrainingClassifier
from chalklearn.semi_supervised._spreading import LabelSpreading

__all__ = ["LabelPropagation", "LabelSpreading", "PoissonLearning", "SelfTrainingClassifier"]

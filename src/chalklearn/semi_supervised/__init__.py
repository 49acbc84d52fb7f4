"""Learning from many rows and few labels."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.semi_supervised._label_propagation import LabelPropagation
from chalklearn.semi_supervised._label_spreading import LabelSpreading
from chalklearn.semi_supervised._poisson_learning import PoissonLearning
from chalklearn.semi_supervised._self_training import SelfTrainingClassifier

__all__ = ["LabelPropagation", "LabelSpreading", "PoissonLearning", "SelfTrainingClassifier"]
__getattr__ = _fall_through(__name__)

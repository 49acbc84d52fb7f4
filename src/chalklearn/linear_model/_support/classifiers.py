"""What another family's linear classifier takes from this one."""

from chalklearn.linear_model._classifier import LabelledRows, LinearClassifier, n_scores
from chalklearn.linear_model._kernels.shuffling import _fisher_yates as shuffle

__all__ = ["LabelledRows", "LinearClassifier", "n_scores", "shuffle"]

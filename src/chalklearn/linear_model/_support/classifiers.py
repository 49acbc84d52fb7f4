"""What another family's linear classifier takes from this one."""

from chalklearn.linear_model._classifier import LabelledRows, LinearClassifier, n_scores

__all__ = ["LabelledRows", "LinearClassifier", "n_scores"]

"""Boosting: a weighted vote of weak classifiers."""

from chalklearn.ensemble._adaboost import AdaBoostClassifier

__all__ = ["AdaBoostClassifier"]

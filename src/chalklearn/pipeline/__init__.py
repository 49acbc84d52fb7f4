"""Estimators in sequence and side by side: ours, scikit-learn's, or anyone's."""

from chalklearn.pipeline._sequence import Pipeline, make_pipeline
from chalklearn.pipeline._union import FeatureUnion, make_union

__all__ = ["FeatureUnion", "Pipeline", "make_pipeline", "make_union"]

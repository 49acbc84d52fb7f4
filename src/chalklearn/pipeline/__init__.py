"""Estimators in sequence and side by side: ours, scikit-learn's, or anyone's."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.pipeline._feature_union import FeatureUnion, make_union
from chalklearn.pipeline._pipeline import Pipeline, make_pipeline

__all__ = ["FeatureUnion", "Pipeline", "make_pipeline", "make_union"]
__getattr__ = _fall_through(__name__)

"""Pictures of models and their data. Each draws on `ax`, or on new axes, and returns it."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError('chalklearn.plot needs matplotlib. Install it, or the extra "plot".')

from chalklearn.cluster._support.dendrogram import dendrogram
from chalklearn.decomposition._support.topics_plot import topics
from chalklearn.decomposition._support.variance_plot import explained_variance
from chalklearn.plot._clusters import clusters
from chalklearn.plot._curves import local_fits, loss_curve, ridge_trace
from chalklearn.plot._grids import correlation_map, rbm_filters
from chalklearn.plot._planes import decision_regions
from chalklearn.plot._rules import rules
from chalklearn.plot._shapley import shap_summary, shap_waterfall
from chalklearn.plot._trellis import trellis
from chalklearn.semi_supervised._support.plots import propagated_labels
from chalklearn.tree._support.plots import tree

__all__ = [
    "clusters",
    "correlation_map",
    "decision_regions",
    "dendrogram",
    "explained_variance",
    "local_fits",
    "loss_curve",
    "propagated_labels",
    "rbm_filters",
    "ridge_trace",
    "rules",
    "shap_summary",
    "shap_waterfall",
    "topics",
    "tree",
    "trellis",
]

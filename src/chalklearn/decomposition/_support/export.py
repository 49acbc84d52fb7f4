"""PCA and TruncatedSVD in ONNX."""

from typing import Any

from chalklearn._onnx import Features, Graph, Numbers
from chalklearn._onnx._functions import affine
from chalklearn.decomposition import PCA, TruncatedSVD


def export_projection(graph: Graph, model: Any, X: Features) -> Numbers:
    """The mean is subtracted before the product, so that a large one costs no digits."""
    W = model._weights()
    return Numbers(affine(X.finite(model) - model._centre(), W), W.shape[1])


BY_CLASS = {PCA: export_projection, TruncatedSVD: export_projection}

"""k-means in ONNX. The prediction is the number of the nearest centre, or of the first such."""

from typing import Any

import numpy as np

from chalklearn._onnx import Classified, Features, Graph, Tensor
from chalklearn._onnx._functions import in_blocks


def export_kmeans(graph: Graph, model: Any, X: Features) -> Classified:
    centres = model._centres()

    def squared_distances(Q: Tensor) -> Tensor:
        differences: Tensor = Q.with_axis(1) - centres  # a product loses digits to an offset
        return (differences * differences).sum(axis=2)

    distances = in_blocks(squared_distances, X.finite(model), centres.size)
    return Classified(np.arange(len(centres)), (-distances).argmax(axis=1))

"""What a model file holds of DBSCAN."""

from typing import Any

import numpy as np

from chalklearn._model_files._schema import State, is_array


def _weights_are_sound(model: Any) -> bool:
    return model._weights is None or is_array(model._weights, np.float64, len(model.labels_))


DBSCAN_STATE = State(
    "labels_ core_sample_indices_ components_ _weights", checks={"_weights": _weights_are_sound}
)

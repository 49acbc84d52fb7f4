"""What the classifier and the regressor share: how much each neighbour's target counts."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from chalklearn._core.checks import check_numbers
from chalklearn._core.parameters import check_argument, keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.types import Indices, Matrix, Table
from chalklearn.neighbors import _base

_WEIGHTS = [StrOptions({"uniform", "distance"}), callable, None]

PARAMETERS = f"""{_base.PARAMETERS}
    weights : "uniform", "distance", callable or None, default="uniform"
        Neighbours count equally, or by 1 / distance (those at distance 0 then count alone), or as
        a function of the array of distances says."""


class VotingNeighbors(_base.BaseNeighbors):
    """Predicts from the targets of a query's neighbours."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_base.BaseNeighbors._parameter_constraints,
        "weights": _WEIGHTS,
    }

    def __init__(
        self,
        n_neighbors: int | None = 5,
        *,
        weights: str | Callable[[Matrix], Matrix] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def _voters(self, X: Table | None) -> tuple[Indices, Matrix]:
        """Return each query's neighbours, and their weights."""
        distances, rows = self._nearest(X)
        check_argument(type(self).__name__, "weights", self.weights, *_WEIGHTS)
        if callable(self.weights):
            return rows, _checked(self.weights(distances), rows.shape)
        weights = np.ones(rows.shape)
        if self.weights == "distance":
            # d_1 / d is 1 / d up to a factor. It cannot overflow, and has the right limit at 0.
            np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
        return rows, weights


def _checked(weights: Any, shape: tuple[int, ...]) -> Matrix:
    checked = check_numbers(weights, shape, np.float64, "What `weights` returned")
    is_bad = (checked.min(axis=1) < 0) | (checked.max(axis=1) == 0)
    if is_bad.any():
        raise ValueError(
            f"`weights` gave query {is_bad.argmax()} a negative weight, or only zero weights. "
            "Each query needs a neighbour of positive weight."
        )
    return checked

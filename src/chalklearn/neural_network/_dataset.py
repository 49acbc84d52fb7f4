"""Checked training data, and the split that holds some of it out."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split

from chalklearn._core.memory import read_only
from chalklearn._core.types import Checked, Indices, Matrix, Vector
from chalklearn._numerics.rows import as_rows
from chalklearn.neural_network._backpropagation import Examples
from chalklearn.neural_network._losses import OUTPUTS


class Dataset(NamedTuple):
    """Some rows of a table. A split copies row numbers, never the table."""

    X: Checked
    Y: Matrix  # a column for each output, or one column of class numbers
    weights: Vector | None
    rows: Indices

    def examples(self, output: str) -> Examples:
        """Return the whole table as kernels take it, for one of the kinds in `OUTPUTS`."""
        weights = read_only(np.empty(0) if self.weights is None else self.weights)
        return Examples(as_rows(self.X), read_only(self.Y), weights, OUTPUTS.index(output))

    def weighed_by_class(self, factors: Vector) -> "Dataset":
        weights = factors[self.Y[:, 0].astype(np.intp)]
        return self._replace(weights=weights if self.weights is None else weights * self.weights)

    def total_weight(self) -> float:
        return float(len(self.rows) if self.weights is None else self.weights[self.rows].sum())


def hold_out(
    data: Dataset, fraction: float, strata: Indices | None, rng: np.random.RandomState
) -> tuple[Dataset, Dataset]:
    """Return the training part and the validation part, with the same share of each stratum.

    A stratum of one row is left to training. So are rows of no weight, which can validate nothing.
    """
    is_eligible = np.ones(len(data.rows), bool) if data.weights is None else data.weights > 0
    if strata is not None:
        is_eligible &= np.bincount(strata, is_eligible)[strata] > 1
    eligible = data.rows[is_eligible]
    n_held = math.ceil(fraction * len(eligible))
    if not 2 <= n_held < len(eligible):
        raise ValueError(
            f"The validation set is too small or too large: validation_fraction={fraction} holds "
            f"out {n_held} of {len(eligible)} usable rows, and it takes 2 to validate and 1 to "
            "train. Change validation_fraction, or pass X_val and y_val."
        )
    if strata is not None:
        strata = strata[is_eligible]
        if min(n_held, len(eligible) - n_held) < len(np.unique(strata)):
            strata = None  # too few rows to give each stratum its share
    kept, held = train_test_split(eligible, test_size=n_held, random_state=rng, stratify=strata)
    kept = np.concatenate([kept, data.rows[~is_eligible]])
    return data._replace(rows=kept), data._replace(rows=held)

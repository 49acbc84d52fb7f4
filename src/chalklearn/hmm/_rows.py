"""What the models share whose observations are rows of numbers: measurements or counts."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from chalklearn._core.checks import check_finite_table, with_plain_names
from chalklearn._core.plain_input import plain_floats, takes_plain_columns
from chalklearn._core.types import Matrix
from chalklearn.hmm._base import BaseHMM
from chalklearn.hmm._input.layout import Layout, split_measurements


class RowHMM(BaseHMM):
    """The first parameter after π and A has a row for each state, and a column for each of X's."""

    _first_A_is_uniform = True  # the initial emissions come from clusters, so the states differ

    @property
    def n_features(self) -> int:
        """The number of columns."""
        name = self._parameters[2]
        if "n_features" in vars(self) and name not in vars(self):
            return int(vars(self)["n_features"])
        return int((np.shape(getattr(self, name)) or (1,))[-1])

    @n_features.setter
    def n_features(self, count: int) -> None:
        if (name := self._parameters[2]) in vars(self) and count != self.n_features:
            raise ValueError(f"n_features is {count}, and {name} has {self.n_features} columns.")
        self.__dict__["n_features"] = count

    def _read(self, X: Any, lengths: Any, *, reset: bool) -> tuple[Matrix, Layout]:
        table, layout = split_measurements(X, lengths)
        table = self._checked(table, reset)
        if not reset and (width := table.shape[1]) != self.n_features:
            name = self._parameters[2]
            raise ValueError(f"X has {width} features, and {name} has {self.n_features}.")
        return table, layout

    def _checked(self, X: Any, reset: bool) -> Matrix:
        table = plain_floats(X, np.float64, lazily=False)
        was_assigned = not reset and type(X) is np.ndarray and "n_features_in_" not in vars(self)
        if table is None or not (was_assigned or takes_plain_columns(self, X, reset)):
            X = with_plain_names(X)
            table = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
            check_finite_table(table, allow_nan=True)
        return np.asarray(table)

    def _count_observed(self, X: Matrix) -> int:
        return int(np.count_nonzero(~np.isnan(X).all(axis=1))) if np.isnan(X.min()) else len(X)

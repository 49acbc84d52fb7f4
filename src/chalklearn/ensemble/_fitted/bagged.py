"""A model that is the mean of its trees, each of which has a seed of its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.types import Indices, Vector
from chalklearn.ensemble._fitted.members import Members, WithMembers
from chalklearn.tree._support.ensembles import (
    SIZE_CONSTRAINTS,
    PackedTrees,
    joined,
)

SHARED_CONSTRAINTS: dict[str, Any] = {
    "n_estimators": [allowed.COUNT],
    "bootstrap": ["boolean"],
    "n_jobs": allowed.N_JOBS,
    "random_state": ["random_state"],
    "verbose": ["verbose"],
    "warm_start": ["boolean"],
    "categorical_features": SIZE_CONSTRAINTS["categorical_features"],
}


class Bagged(WithMembers):
    """The mean of trees that are grown independently."""

    def _new_seeds(self, is_warm: bool) -> Indices:
        """Return the seeds of the trees to add. A warm start gets those that one fit would."""
        n_old = len(self) if is_warm else 0
        if self.n_estimators == n_old:
            warn("A warm start adds no tree unless n_estimators is raised.")
        rng = check_random_state(self.random_state)
        return np.asarray(rng.randint(2**31 - 1, size=self.n_estimators)[n_old:])

    def _add_trees(
        self, member: Any, grow: Callable[[Indices], PackedTrees], is_warm: bool
    ) -> None:
        """Add the trees that `grow` makes of the new seeds. `member` has their settings."""
        kept, seeds, self.estimator_ = self._kept_members(member), self._new_seeds(is_warm), member
        trees = [grow(seeds)] if len(seeds) else []
        if is_warm:
            old_trees, old_seeds = self._members.current()
            trees.insert(0, old_trees)
            seeds = np.concatenate([old_seeds, seeds])
        self._members = Members(joined(trees), seeds, kept)

    def _baseline(self) -> Vector:
        return np.zeros(self._packed().values.shape[1])

    def _scale(self) -> float:
        return 1 / self._packed().n_trees

    def _n_jobs(self) -> int | None:
        return self.n_jobs  # type: ignore[no-any-return]

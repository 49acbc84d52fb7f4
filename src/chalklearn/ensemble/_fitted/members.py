"""`estimators_`: an ensemble's trees as estimators of their own.

An ensemble keeps its trees packed, and makes those estimators only if they are asked for. A user may
then change the list, for example to join two forests, and the ensemble predicts with what it holds.
"""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from chalklearn._core.types import Indices
from chalklearn.ensemble._fitted.model import TreeEnsemble
from chalklearn.tree._support.ensembles import PackedTrees, Schema, packed_members, with_tree


class Members:
    """Packed trees and their seeds, and the estimators that have been made of them, if any."""

    def __init__(self, trees: PackedTrees, seeds: Indices) -> None:
        self._packed = trees, seeds
        self._estimators: Any = None

    def __reduce__(self) -> Any:
        return Members, self.current()

    def estimators(self, member: Any, n_columns: int | None) -> Any:
        """Return a list of copies of the member, or an array with this many columns."""
        if self._estimators is None:
            trees, seeds = self._packed
            made: Any = [with_tree(member, trees.tree(m), x) for m, x in enumerate(seeds.tolist())]
            made = np.fromiter(made, object).reshape(-1, n_columns) if n_columns else made
            self._source, self._schema = [x.tree_ for x in _listed(made)], vars(member)["_schema"]
            self._estimators = made
        return self._estimators

    def replaced_by(self, estimators: Any, schema: Schema) -> "Members":
        other = Members(*self._packed)
        vars(other).update(_estimators=estimators, _source=[None], _schema=schema)
        other.current()
        return other

    def current(self) -> tuple[PackedTrees, Indices]:
        """Return the trees and their seeds, packed anew if the estimators have changed."""
        if self._estimators is not None:
            estimators = _listed(self._estimators)
            if (source := [getattr(x, "tree_", x) for x in estimators]) != self._source:
                trees = packed_members(estimators, self._schema)
                seeds = [
                    x.random_state if isinstance(x.random_state, int) else 0 for x in estimators
                ]
                self._packed, self._source = (trees, np.array(seeds)), source
        return self._packed


def _listed(estimators: Any) -> list[Any]:
    return list(estimators.flat if isinstance(estimators, np.ndarray) else estimators)


class WithMembers(TreeEnsemble):
    """An ensemble that has `estimators_`. `_member()` makes one, complete but for its tree."""

    _members: Members

    @property
    def estimators_(self) -> Any:
        check_is_fitted(self, "_members")
        return self._members.estimators(self._member(), self._trees_in_a_round())

    @estimators_.setter
    def estimators_(self, estimators: Any) -> None:
        check_is_fitted(self, "_members")
        self._members = self._members.replaced_by(estimators, self._schema)

    def __len__(self) -> int:
        check_is_fitted(self, "_members")
        return self._packed().n_trees // (self._trees_in_a_round() or 1)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Any:
        return iter(self.estimators_)

    def _member(self) -> Any:
        raise NotImplementedError

    def _trees_in_a_round(self) -> int | None:
        return None

    def _packed(self) -> PackedTrees:
        return self._members.current()[0]

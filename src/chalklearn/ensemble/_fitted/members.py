"""`estimators_`: an ensemble's trees as estimators of their own.

An ensemble keeps its trees packed, and makes those estimators only if they are asked for. A user
may then change the list, as when joining two forests, and the ensemble predicts with what it holds.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from chalklearn._core.checks import check_is_fitted
from chalklearn._core.fitting import Attempt
from chalklearn._core.types import Indices, Vector
from chalklearn.ensemble._fitted.model import TreeEnsemble
from chalklearn.tree._support.ensembles import (
    PackedTrees,
    as_member,
    cart_rules,
    packed_members,
    with_tree,
)


class Members:
    """Packed trees and their seeds, and the estimators that have been made of them, if any."""

    def __init__(self, trees: PackedTrees, seeds: Indices, earlier: Sequence[Any] = ()) -> None:
        """`earlier` holds any estimators that already stand for the first of the trees."""
        self._packed, self._earlier = (trees, seeds), earlier
        self._estimators: Any = None

    def __reduce__(self) -> Any:
        return Members, self.current()

    def estimators(self, member: Any, n_columns: int | None) -> Any:
        """Return a list of copies of the member, or an array with this many columns."""
        if self._estimators is None:
            trees, seeds = self._packed
            made: Any = list(self._earlier)
            for m in range(len(made), trees.n_trees):
                made.append(with_tree(member, trees.tree(m), int(seeds[m])))
            made = np.fromiter(made, object).reshape(-1, n_columns) if n_columns else made
            self._source, self._member = [x.tree_ for x in _listed(made)], member
            self._estimators = made
        return self._estimators

    def made_so_far(self) -> Sequence[Any]:
        return self._earlier if self._estimators is None else _listed(self._estimators)

    def replaced_by(self, estimators: Any, member: Any) -> "Members":
        other = Members(*self._packed)
        vars(other).update(_estimators=estimators, _source=[None], _member=member)
        other.current()
        return other

    def current(self) -> tuple[PackedTrees, Indices]:
        """Return the trees and their seeds, packed anew if the estimators have changed."""
        if self._estimators is not None:
            estimators = _listed(self._estimators)
            if (source := [getattr(x, "tree_", x) for x in estimators]) != self._source:
                trees = packed_members(estimators, self._member)
                seeds = [
                    x.random_state if isinstance(x.random_state, int) else 0 for x in estimators
                ]
                self._packed, self._source = (trees, np.array(seeds)), source
        return self._packed


def _listed(estimators: Any) -> list[Any]:
    return list(estimators.flat if isinstance(estimators, np.ndarray) else estimators)


class WithMembers(TreeEnsemble):
    """An ensemble that has `estimators_`. `_member()` makes one that lacks only its tree."""

    _members: Members

    @property
    def estimators_(self) -> Any:
        check_is_fitted(self, "_members")
        return self._members.estimators(self._member(), self._trees_in_a_round())

    @estimators_.setter
    def estimators_(self, estimators: Any) -> None:
        check_is_fitted(self, "_members")
        self._members = self._members.replaced_by(estimators, self._member())

    def __len__(self) -> int:
        check_is_fitted(self, "_members")
        return self._packed().n_trees // (self._trees_in_a_round() or 1)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Any:
        return iter(self.estimators_)

    def _start(self, attempt: Attempt) -> bool:
        """Return whether this is a warm start. If it is not, forget any earlier fit."""
        if not (is_warm := bool(self.warm_start) and hasattr(self, "_members")):
            attempt.start_afresh("_members")
        elif self.n_estimators < len(self):
            raise ValueError(
                f"n_estimators={self.n_estimators} is fewer than the {len(self)} that a warm start "
                "keeps. Raise it, or set warm_start=False."
            )
        return is_warm

    def _min_rows_leaf(self, w: Vector) -> int:
        return cart_rules(self._member(), w)[1].min_rows_leaf

    def _member(self) -> Any:
        return as_member(clone(self._unfitted_member()), self, self._member_classes())

    def _unfitted_member(self) -> Any:
        return self.estimator_

    def _member_classes(self) -> Indices:
        """Return the number of classes of each output of a member, which is 1 in regression."""
        return np.ones(1, np.int64)

    def _kept_members(self, new_member: Any) -> Sequence[Any]:
        """Return the estimators that a warm start passes on, so that they keep their settings."""
        if not hasattr(self, "_members"):
            return ()
        is_changed = repr(new_member.get_params()) != repr(self._unfitted_member().get_params())
        return _listed(self.estimators_) if is_changed else self._members.made_so_far()

    def _trees_in_a_round(self) -> int | None:
        return None

    def _packed(self) -> PackedTrees:
        return self._members.current()[0]

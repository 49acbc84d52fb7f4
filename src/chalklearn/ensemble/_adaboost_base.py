"""What AdaBoost's classifier and regressor share: a list of learners, each with a vote."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import get_tags

from chalklearn._core import parameters as allowed
from chalklearn._core.checks import check_is_fitted, check_numbers
from chalklearn._core.sklearn_private import HasMethods
from chalklearn._core.snapshots import SnapshotMixin, on_snapshot
from chalklearn._core.types import Vector

CONSTRAINTS: dict[str, Any] = {
    "estimator": [HasMethods(["fit", "predict"]), None],
    "n_estimators": [allowed.COUNT],
    "learning_rate": [allowed.POSITIVE],
    "random_state": ["random_state"],
}


class AdaBoost(SnapshotMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    estimators_: list[Any]

    def __sklearn_tags__(self) -> Any:
        tags, inputs = super().__sklearn_tags__(), get_tags(self._learner()).input_tags
        for name in "sparse", "allow_nan", "positive_only", "pairwise":
            setattr(tags.input_tags, name, getattr(inputs, name))
        return tags

    def __len__(self) -> int:
        return len(self.estimators_)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    @property
    @on_snapshot
    def feature_importances_(self) -> Vector:
        check_is_fitted(self, "estimators_")
        each = [learner.feature_importances_ for learner in self.estimators_]
        return np.asarray(np.average(each, axis=0, weights=self._alphas()))

    def _learner(self) -> Any:
        raise NotImplementedError

    def _store_votes(self, alphas: list[float], errors: list[float]) -> None:
        unused = 0, self.n_estimators - len(alphas)
        self.estimator_weights_ = np.pad(alphas, unused)
        self.estimator_errors_ = np.pad(errors, unused, constant_values=1)

    def _alphas(self) -> Vector:
        n_learners = len(self.estimators_)
        alphas = self.estimator_weights_[:n_learners]
        return check_numbers(alphas, (n_learners,), np.float64, "estimator_weights_")

"""What these models can do for the commands, `explain` and the plots."""

from typing import Any

from chalklearn._core.capabilities import Capabilities, Curves, capabilities_of
from chalklearn.ensemble._adaboost_base import AdaBoost
from chalklearn.ensemble._fitted.model import TreeEnsemble
from chalklearn.ensemble._gradient_boosting import GradientBoosting
from chalklearn.ensemble._histogram_base import HistogramBoosting
from chalklearn.tree._support.capabilities import column_kinds


def _kinds_of_first_learner(model: Any) -> list[str]:
    first = model.estimators_[0]
    return capabilities_of(first).column_kinds(first)


_OF_TREES = Capabilities(column_kinds=column_kinds)
_SCORES = Curves("score", {"training": "train_score_", "validation": "validation_score_"})
BY_CLASS = {
    AdaBoost: Capabilities(column_kinds=_kinds_of_first_learner, explanation_uses="all targets"),
    TreeEnsemble: _OF_TREES,
    GradientBoosting: _OF_TREES._replace(curves=Curves("loss", {"training": "train_score_"})),
    HistogramBoosting: _OF_TREES._replace(curves=_SCORES),
}

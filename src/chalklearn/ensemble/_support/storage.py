"""What a model file holds of these estimators, and the checks that loading makes."""

from typing import Any

import numpy as np

from chalklearn import ensemble
from chalklearn._model_files._schema import Part, State, is_array
from chalklearn.ensemble._fitted.members import Members
from chalklearn.tree._support.ensembles import PackedTrees, checked
from chalklearn.tree._support.storage import SCHEMA

_LINKS = "identity", "log", "logit", "half logit", "softmax"


def _build_members(trees: Any, seeds: Any) -> Members:
    if not (isinstance(trees, PackedTrees) and is_array(seeds, np.int64, trees.n_trees)):
        raise ValueError("the trees do not match their seeds")
    return Members(trees, seeds)


def _suits_the_columns(model: Any) -> bool:
    trees, (categories, _, encodings) = model._packed(), model._schema
    has_numbers = all(len(x) == len(categories[j]) + 1 for j, x in encodings.items())
    is_packed = isinstance(trees, PackedTrees)
    return is_packed and has_numbers and trees.tests["feature"].max() < model.n_features_in_


def _is_a_forest(model: Any) -> bool:
    n_classes = model._member_classes()
    width = len(n_classes) * n_classes.max()
    has_offset = np.isfinite(getattr(model, "offset_", 0))
    return _suits_the_columns(model) and model._packed().values.shape[1] == width and has_offset


def _is_boosted(model: Any) -> bool:
    trees, n_scores = model._packed(), len(model._constant)
    wanted = len(model.classes_) if model._link == "softmax" else 1
    has_scores = (
        is_array(model._constant, np.float64, wanted) and np.isfinite(model._constant).all()
    )
    is_whole = trees.values.shape[1] == 1 and trees.n_trees % n_scores == 0
    is_binary = len(getattr(model, "classes_", ())) == 2
    has_link = model._link in _LINKS and is_binary == model._link.endswith("logit")
    return (
        _suits_the_columns(model)
        and has_scores
        and is_whole
        and has_link
        and np.isfinite(model._scale())
    )


_PARTS = SCHEMA | {
    "packed trees": Part(
        PackedTrees,
        "roots tests flags values weights impurities n_rows subsets",
        build=lambda *arrays: checked(PackedTrees(*arrays)),
    ),
    "members": Part(Members, "trees seeds", Members.current, _build_members),
}
_ADABOOST = State("estimator_ estimators_ estimator_weights_ estimator_errors_ stop_reason_")
_BAGGED = State("_schema _members estimator_", _PARTS, {"_members": _is_a_forest})
_FOREST = _BAGGED.plus("n_outputs_ _bootstrap oob_score_")
_FOREST_CLASSIFIER = _FOREST.plus("classes_ n_classes_ oob_decision_function_")
_FOREST_REGRESSOR = _FOREST.plus("oob_prediction_")
_BOOSTED = "_schema _constant _link _seed n_trees_per_iteration_ train_score_"
_EXACT = State(_BOOSTED, _PARTS, {"_members": _is_boosted}).plus(
    "_members _estimator _init _rate max_features_ n_estimators_ "
    "oob_scores_ oob_score_ oob_improvement_"
)
_HISTOGRAM = State(_BOOSTED, _PARTS, {"_trees": _is_boosted}).plus(
    "_trees do_early_stopping_ validation_score_"
)
BY_CLASS = {
    ensemble.AdaBoostClassifier: _ADABOOST.plus("classes_ n_classes_ _is_overconfident"),
    ensemble.AdaBoostRegressor: _ADABOOST,
    ensemble.RandomForestClassifier: _FOREST_CLASSIFIER,
    ensemble.RandomForestRegressor: _FOREST_REGRESSOR,
    ensemble.ExtraTreesClassifier: _FOREST_CLASSIFIER,
    ensemble.ExtraTreesRegressor: _FOREST_REGRESSOR,
    ensemble.IsolationForest: _BAGGED.plus("_draws max_samples_ offset_"),
    ensemble.GradientBoostingClassifier: _EXACT.plus("classes_ n_classes_"),
    ensemble.GradientBoostingRegressor: _EXACT.plus("_quantile"),
    ensemble.HistGradientBoostingClassifier: _HISTOGRAM.plus("classes_"),
    ensemble.HistGradientBoostingRegressor: _HISTOGRAM.plus("_quantile"),
}

"""Ensembles: forests, gradient boosting and AdaBoost."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.ensemble._adaboost import AdaBoostClassifier
from chalklearn.ensemble._adaboost_r2 import AdaBoostRegressor
from chalklearn.ensemble._forest_estimators import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from chalklearn.ensemble._gradient_boosting_estimators import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from chalklearn.ensemble._histogram_estimators import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from chalklearn.ensemble._isolation_forest import IsolationForest

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "IsolationForest",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
__getattr__ = _fall_through(__name__)

"""Small fits that reach every kernel of this family, in every type."""

import numpy as np

from chalklearn import ensemble
from chalklearn._warmup.exercises import fit_and_use, labels, tables

NEEDS = ("tree",)  # AdaBoost may boost any of the trees, and exact boosting grows CART


def adaboost() -> None:
    fit_and_use(ensemble.AdaBoostClassifier(n_estimators=2))


def random_forest() -> None:
    fit_and_use(ensemble.RandomForestClassifier(2))


def extra_trees() -> None:
    fit_and_use(ensemble.ExtraTreesRegressor(2), ensemble.IsolationForest(n_estimators=2))


def exact_boosting() -> None:
    X, model = next(tables()), ensemble.GradientBoostingClassifier(n_estimators=3, subsample=0.9)
    for n_classes in 2, 3:
        model.fit(X, labels(X, n_classes)).predict(X)
    model.shap_values(X)


def histogram_boosting() -> None:
    fit_and_use(ensemble.HistGradientBoostingClassifier(max_iter=2, early_stopping=True))


def many_categories() -> None:
    codes = np.arange(6000) % 300
    model = ensemble.HistGradientBoostingRegressor(max_iter=1, categorical_features=[0])
    model.fit(codes[:, None], codes)

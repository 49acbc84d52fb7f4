"""Checks of the forests, of boosting, and of Shapley values."""

import numpy as np
from sklearn.dummy import DummyRegressor

from chalklearn import ensemble
from chalklearn._verification._check import (
    SIX_DECIMALS,
    Pair,
    beside_sklearn,
    check,
    classes,
    numbers,
    two_classes,
)
from chalklearn.ensemble import AdaBoostClassifier
from chalklearn.tree import DecisionTreeRegressor


@check("AdaBoostClassifier", "Li Hang 8.1", SIX_DECIMALS)
def ten_points() -> Pair:
    model = AdaBoostClassifier(n_estimators=3).fit(np.arange(10)[:, None], list("1110001110"))
    f = np.diff(model.predict_log_proba([[6]])[0]) / 2
    thresholds = [learner.tree_.threshold[0] for learner in model]
    ours = [thresholds, model.estimator_errors_, model.estimator_weights_ / 2, f]
    errors, alphas = [3 / 10, 3 / 14, 2 / 11], [0.423649, 0.649641, 0.752039]
    return ours, [[2.5, 8.5, 5.5], errors, alphas, [0.978031]]


samme = beside_sklearn(
    AdaBoostClassifier(n_estimators=10, learning_rate=0.7),
    classes,
    "predict decision_function estimator_weights_",
)


@check("GradientBoostingRegressor", "Li Hang 8.2", 0.005)  # the book keeps two decimals
def boosting_tree() -> Pair:
    X, y = np.arange(1, 11)[:, None], [5.56, 5.7, 5.91, 6.4, 6.8, 7.05, 8.9, 8.7, 9, 9.05]
    settings = {"n_estimators": 6, "learning_rate": 1, "max_depth": 1, "init": "zero"}
    model = ensemble.GradientBoostingRegressor().set_params(**settings).fit(X, y)
    thresholds = [tree.tree_.threshold[0] for tree in model.estimators_[:, 0]]
    ours = [thresholds, model.predict([[1], [3], [4], [5], [7]]), 10 * model.train_score_[[0, -1]]]
    return ours, [[6.5, 3.5, 6.5, 4.5, 6.5, 2.5], [5.63, 5.82, 6.56, 6.83, 8.95], [1.93, 0.17]]


@check("ExtraTreesClassifier, ExtraTreesRegressor", "their training rows")
def interpolation() -> Pair:
    """Each tree sees every row and is grown in full, so it must give each row its own target."""
    (X, labels), y = classes(), numbers()[1]
    P = ensemble.ExtraTreesClassifier(3, random_state=0).fit(X, labels).predict_proba(X)
    predictions = ensemble.ExtraTreesRegressor(3, random_state=0).fit(X, y).predict(X)
    return [P, predictions], [np.eye(3)[labels], y]


@check("RandomForestClassifier, RandomForestRegressor", "the means of their samples")
def bagged_means() -> Pair:
    """A tree on one binary column predicts the mean of its sample's rows on that side."""
    side, y = np.arange(160) % 2, two_classes()[1]
    classifier = ensemble.RandomForestClassifier(4, random_state=0).fit(side[:, None], y)
    regressor = ensemble.RandomForestRegressor(4, random_state=0).fit(side[:, None], y)
    means = [y[rows[side[rows] == 1]].mean() for rows in regressor.estimators_samples_]
    return [classifier.predict_proba([[1]])[0, 1], regressor.predict([[1]])[0]], [
        np.mean(means)
    ] * 2


@check("GradientBoostingClassifier, HistGradientBoostingClassifier", "a Newton step")
def newton_step() -> Pair:
    """From p = 1/2, four rows with one positive have G = 1 and H = 1. So their step is -1."""
    X, y = [[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    exact = ensemble.GradientBoostingClassifier(n_estimators=1, learning_rate=1)
    binned = ensemble.HistGradientBoostingClassifier(
        max_iter=1, learning_rate=1, min_samples_leaf=1
    )
    return [model.fit(X, y).decision_function([[0], [1]]) for model in (exact, binned)], [
        [-1, 1]
    ] * 2


@check("HistGradientBoostingRegressor", "a penalised step")
def penalised_step() -> Pair:
    """From the mean 4, two residuals of 4 and λ = 2 give the step 8 / (2 + 2)."""
    model = ensemble.HistGradientBoostingRegressor(max_iter=1, learning_rate=1, min_samples_leaf=1)
    model.set_params(l2_regularization=2).fit([[0], [0], [1], [1]], [0, 0, 8, 8])
    return model.predict([[0], [1]]), [2, 6]


@check("AdaBoostRegressor", "a worked example")
def one_round_of_r2() -> Pair:
    """Always predicting 0 has the losses 0, 0, 1/4 and 1, whose mean is 5/16."""
    zero = DummyRegressor(strategy="constant", constant=0)
    model = ensemble.AdaBoostRegressor(zero, n_estimators=1).fit([[0]] * 4, [0, 0, 1, 4])
    return [model.estimator_errors_, model.estimator_weights_], [[5 / 16], [np.log(11 / 5)]]


@check("IsolationForest", "a worked example")
def one_outlier() -> Pair:
    """Every tree must cut the 9 off at once, and leave the seven zeros together."""
    model = ensemble.IsolationForest(n_estimators=3, random_state=0).fit([[0]] * 7 + [[9]])
    c7, c8 = (2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n for n in (7, 8))
    return model.score_samples([[0], [9]]), [-(2 ** -((1 + c7) / c8)), -(2 ** -(1 / c8))]


@check("shap_values", "a worked example")
def conjunction() -> Pair:
    """f = 8 a b on fair bits has the mean 2. Given a = 1 it is 4, and given b = 0 it is 0."""
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    model = ensemble.RandomForestRegressor(2, bootstrap=False, random_state=0).fit(X, [0, 0, 0, 8])
    return [model.expected_value_, model.shap_values(X)], [2, [[-1, -1], [-3, 1], [1, -3], [3, 3]]]


# Large leaves leave no ties, which the two libraries would break differently.
_LARGE = {"min_samples_leaf": 15, "random_state": 0}
_SINGLE = 1e-5  # scikit-learn's histograms hold float32 derivatives
r2 = beside_sklearn(
    ensemble.AdaBoostRegressor(DecisionTreeRegressor(max_depth=2), n_estimators=4, random_state=0),
    numbers,
    "predict estimator_weights_",
)
forest_of_classes = beside_sklearn(
    ensemble.RandomForestClassifier(5, max_features=None, max_depth=1).set_params(**_LARGE),
    classes,
    "predict_proba feature_importances_",
)
forest_of_numbers = beside_sklearn(
    ensemble.RandomForestRegressor(5).set_params(**_LARGE), numbers, "predict feature_importances_"
)
exact_boosting = beside_sklearn(
    ensemble.GradientBoostingClassifier(n_estimators=4, max_depth=1).set_params(**_LARGE),
    classes,
    "predict_proba train_score_",
)
histograms_of_classes = beside_sklearn(
    ensemble.HistGradientBoostingClassifier(max_iter=4, max_depth=1),
    two_classes,
    "predict_proba",
    _SINGLE,
)
histograms_of_numbers = beside_sklearn(
    ensemble.HistGradientBoostingRegressor(max_iter=4), numbers, "predict", _SINGLE
)

"""Small fits that reach every kernel of this family, in every type."""

import numpy as np

from chalklearn import ensemble
from chalklearn._warmup.exercises import fit_and_use, labels, tables
from chalklearn.ensemble._histogram_trees import frontier, histograms
from chalklearn.ensemble._histogram_trees.binning import binned
from chalklearn.ensemble._histogram_trees.edges import choose_bins
from chalklearn.ensemble._histogram_trees.growing import scales_and_rules
from chalklearn.ensemble._histogram_trees.partition import partition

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
    ensemble.GradientBoostingRegressor(n_estimators=1).fit(X, labels(X))


def histogram_boosting() -> None:
    fit_and_use(ensemble.HistGradientBoostingClassifier(max_iter=2, early_stopping=True))


def small_trees_on_many_rows() -> None:
    X = next(tables(n_rows=600, n_columns=1))
    ensemble.HistGradientBoostingRegressor(max_iter=2, max_depth=1).fit(X, labels(X)).predict(X)


def many_categories() -> None:
    codes = np.arange(6000) % 300
    model = ensemble.HistGradientBoostingRegressor(max_iter=1, categorical_features=[0])
    model.fit(codes[:, None], codes)


def histogram_steps() -> None:
    """A fit on Dask calls these kernels from Python. Dask itself may not be installed."""
    n = 600
    X, rows, ones = np.arange(n)[:, None] % 300.0, np.arange(n, dtype=np.uint32), np.ones(n)
    model = ensemble.HistGradientBoostingRegressor(max_iter=1).fit(X, X[:, 0])
    limits, terms, sums = frontier.Limits(2, 1, 1), np.empty((n, 2)), np.empty(histograms.WIDTH)
    scales, rules = scales_and_rules(histograms.magnitudes(ones, ones), limits, 0.0, 1.0)
    histograms.gather_terms(ones, ones, scales, rows, terms, sums)
    for n_categories in 0, 300:  # a bin's number takes one byte, and then two
        bins = choose_bins(X, np.arange(n), None, np.array([n_categories]), 255)
        tree = frontier.new_tree(bins, limits, model._constraints(), n, np.arange(2))
        frontier.start_tree(tree, sums, rules)
        table, histogram = binned(X, bins), tree.histograms[tree.nodes["slot"][0]]
        histograms.add_rows(table, rows, terms, 0, 1, histogram)
        histograms.add_zeros(table, (sums[0], sums[1], sums[2]), 0, 1, histogram)
        frontier.search_block(tree, 0, rules)
        frontier.advance(tree, rules)
        partition(table, 0, np.zeros(len(bins.edges), np.uint8), rows.copy(), np.empty_like(rows))

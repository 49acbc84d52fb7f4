"""Every family's kernels run as plain Python, without a warning, to the compiled results.

The mode is fixed at import, so each family runs in a process of its own. `make coverage` runs this
file as a script, to see which lines of the kernels these cases reach.
"""

import os
import pickle
import subprocess
import sys
import warnings
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.validation import has_fit_parameter

from chalklearn import crf, decomposition, ensemble, frequent_patterns, hmm, stats
from chalklearn._core.families import FAMILIES
from chalklearn._verification import checks_of
from chalklearn.feature_extraction.text import TfidfVectorizer
from chalklearn.linear_model import LogisticRegression
from chalklearn.testing._difference import largest_difference
from tests.cluster.test_agglomerative_machinery import large_hierarchies
from tests.helpers import ROOT, run_python
from tests.neighbors.test_grid import searches_on_a_grid
from tests.promises.cases import CASES
from tests.semi_supervised.test_large_graphs import iterative_fits

pytestmark = pytest.mark.subprocess

# Each takes thousands of steps or rows. A small fit below reaches the same kernels.
SLOW_CHECKS = {
    ("LogisticRegression gd, sgd", "Newton's optimum"),
    ("GaussianMixture", "one Gaussian's closed form"),
    ("LabelSpreading", "Zhou et al.'s closed form"),
}
# Parameters that lead a case of the battery to other kernels. `shape` is the shape of X.
VARIANTS = {
    "MLPRegressor": [
        {"activation": "logistic", "solver": "sgd"},
        {"activation": "tanh", "loss": "poisson", "early_stopping": True},
        {"activation": "leaky_relu", "solver": "sgd", "nesterovs_momentum": False},
    ],
    "AgglomerativeClustering-ward": [
        {"linkage": linkage, "connectivity": graph}
        for linkage in ("ward", "complete", "average")
        for graph in (None, np.eye(30, k=2) + np.eye(30, k=4))
    ],
    "NearestNeighbors": [
        {"algorithm": "kd_tree", "leaf_size": 2, "p": 3},
        {"algorithm": "kd_tree", "leaf_size": 2, "p": np.inf},
        {"algorithm": "brute", "metric": "cosine"},
        {"algorithm": "brute", "p": 3},
        {"algorithm": "brute", "p": 1, "shape": (600, 20)},
        {"metric": "hamming"},
    ],
    "DBSCAN": [
        {"algorithm": "brute"},
        {"algorithm": "brute", "metric": "chebyshev", "eps": 0.3},
        {"eps": 0.5, "shape": (520, 6)},
    ],
    "BernoulliRBM": [{"n_components": 600, "n_iter": 1}],
    "LabelPropagation": [{"kernel": "knn"}, {"tol": 0, "max_iter": 50}],
    "LabelSpreading": [{"kernel": "rbf", "gamma": 2}, {"kernel": "rbf", "gamma": 1e4}],
    "LogisticRegression": [
        {"l1_ratio": 0.5},
        {"l1_ratio": 1, "C": 100, "max_iter": 1, "shape": (8, 1100)},
        {"solver": "gd", "max_iter": 3},
        {"C": np.inf},
    ],
    "Perceptron": [{"penalty": "elasticnet", "max_iter": 3}],
    "Ridge": [{"shape": (8, 30)}, {"shape": (8, 1100), "tol": 1e-12}],
    "PCA": [{"shape": (8, 30)}],
    "Lasso": [{"shape": (8, 140)}],
    "BernoulliNB": [{"binarize": 0.5}],
    "LocallyWeightedRegression": [{"shape": (48, 2), "bandwidth": "auto"}],
    "DecisionTreeClassifier": [
        {"splitter": "random", "max_features": 2, "random_state": 0},
        {"max_leaf_nodes": 5, "ccp_alpha": 0.01, "criterion": "entropy"},
    ],
    "DecisionTreeRegressor": [
        {"criterion": "absolute_error"},
        {"monotonic_cst": [1, -1, 0, 0]},
        {"categorical_features": [0], "max_depth": 2},
        {"categorical_features": [0], "splitter": "random", "random_state": 0},
    ],
    "RandomForestClassifier": [
        {"criterion": "entropy", "max_leaf_nodes": 4, "n_estimators": 1, "shape": (220, 4)},
        {"categorical_features": [0], "n_estimators": 2, "shape": (90, 4)},
    ],
    "RandomForestRegressor": [
        {"categorical_features": [0], "n_estimators": 1, "max_depth": 3, "shape": (150, 4)}
    ],
    "GradientBoostingClassifier": [{"subsample": 0.8, "n_estimators": 2}],
    "HistGradientBoostingRegressor": [
        {"loss": "quantile", "quantile": 0.7, "max_bins": 8, "max_features": 0.5, "max_iter": 2},
        {"max_iter": 1, "max_leaf_nodes": 4, "interaction_cst": [[0, 1]]},
    ],
    "SVC": [
        {"kernel": "linear"},
        {"kernel": "sigmoid"},
        {"probability": True, "random_state": 0},
        {"kernel": "poly", "C": 1e4, "tol": 1e-8},
        {"cache_size": 1e-3, "tol": 1e-8, "shape": (70, 4)},
        {"cache_size": 1e-3, "tol": 1e-8, "shape": (70, 33)},
    ],
    "LinearSVC": [
        {"loss": "hinge", "tol": 1e-4},
        {"penalty": "l1"},
        {"multi_class": "crammer_singer", "max_iter": 20},
        {"shape": (8, 300), "max_iter": 201, "tol": 1e-300},
    ],
    "NMF-cd": [{"solver": "mu", "max_iter": 10}, {"n_components": 9, "max_iter": 5}],
    "NMF-plsa": [{"beta_loss": 0.5, "max_iter": 3}, {"beta_loss": 3, "max_iter": 3}],
    "GaussianMixture": [{"covariance_type": "full", "reg_covar": 0.01}],
}


def fit_on_table(case, is_awkward, shape=(30, 4), **parameters):
    """An awkward table is sparse, float32 and weighted, as far as the estimator allows."""
    (X, y), model, options = case.data(*shape), case.new(**parameters), {}
    if parameters.get("loss") == "poisson":
        y = abs(y)
    needs_dense = "categorical_features" in parameters or parameters.get("metric") == "hamming"
    if is_awkward:
        X = X.astype(np.float32)
        if case.takes_sparse and not needs_dense:
            X = sparse.csr_array(X)
        if has_fit_parameter(model, "sample_weight"):
            options["sample_weight"] = np.linspace(0.5, 2, shape[0])
    model.fit(X, y, **options)
    if parameters.get("probability"):
        return model.predict_proba(X[:12])
    return case.dense_output(model, X[:12])


def fit_chain(model, X):
    model.fit(X, lengths=[9, len(X) - 9])
    path = model.predict(X)
    # Paths with the same start, transitions and emissions tie exactly, and rounding picks one.
    factors = [path[0], sorted(pairwise(path)), sorted(zip(path, X[:, 0], strict=True))]
    return [model.score(X), factors, model.predict_proba(X), model.sample(5)[0]]


def fit_counts(model, X):
    return [model.fit(X).score(X), model.predict_proba(X)]


def hmm_fits():
    X = np.random.default_rng(0).normal(size=(24, 2))
    X[12:] += 100  # so far from the rest that some probabilities underflow
    symbols = (X[:, :1] > 0).astype(int)
    for n_states in 2, 3, 4, 9, 20:
        model = hmm.CategoricalHMM(n_states, n_iter=2, random_state=0)
        yield f"{n_states} states", partial(fit_chain, model, symbols)
    for kind in "diag", "full":
        yield kind, partial(fit_chain, hmm.GaussianHMM(2, kind, n_iter=5, random_state=0), X)
    counts = np.abs(X * 20).round()  # small ones, and then large ones
    counts[3] = np.nan
    for model in hmm.PoissonHMM(2, n_iter=2), hmm.MultinomialHMM(2, n_iter=2):
        yield type(model).__name__, partial(fit_counts, model.set_params(random_state=0), counts)


def crf_fits():
    def fit(**parameters):
        sentences = [[["a"], ["b", "c"]], [["b"], ["a"], ["a", "c"]]] * 9
        model = crf.CRF(max_iterations=5, **parameters).fit(sentences, [[*"AB"], [*"BAB"]] * 9)
        return [word["A"] for word in model.predict_marginals(sentences)[1]]

    yield from [("L2", fit), ("L1", partial(fit, c1=0.1))]


def itemset_fits():
    def fit(method):
        rng = np.random.default_rng(0)
        baskets = [set(np.flatnonzero(rng.random(6) < 0.6).tolist()) for _ in range(70)]
        return np.sort(frequent_patterns.frequent_itemsets(baskets, 0.2, method=method).counts)

    yield from [(method, partial(fit, method)) for method in ("apriori", "eclat")]


def moments():
    X = np.random.default_rng(0).random((20, 3)).round()
    for name, table in ("dense", X), ("sparse", sparse.csr_array(X, dtype=np.float32)):
        yield name, lambda table=table: [stats.var(table), stats.cov(table)]


def histogram_fits():
    def fit(X, y, **parameters):
        model = ensemble.HistGradientBoostingClassifier(max_iter=1, max_leaf_nodes=3, **parameters)
        return model.fit(X, y).predict_proba(X[:40])

    rows = np.arange(1100)
    X = np.column_stack([rows % 5, np.where(rows % 3, 0, rows)]).astype(float)
    settings = {"max_bins": 8, "categorical_features": [0], "early_stopping": True}
    yield "categories", partial(fit, X[:200], rows[:200] % 5 == 2, random_state=0, **settings)
    # A node with few of the rows of a large table is read by row. Its columns are constant.
    wide = np.column_stack([rows % 100 == 0, rows % 2, np.zeros((len(rows), 240))])
    yield "by row", partial(fit, wide, (rows % 100 == 0) | (rows % 14 == 1), min_samples_leaf=2)
    yield "on bins", partial(predict_many_rows, np.where(rows[:, None] % 7, X, np.nan))


def predict_many_rows(X):
    model = ensemble.HistGradientBoostingRegressor(
        max_iter=3, max_depth=2, categorical_features=[0]
    )
    return model.fit(X[:200], np.nansum(X[:200] * [90, 1], axis=1)).predict(X[:520])


def text_fits():
    def fit(**parameters):
        texts = [f"Naïve  documents of {i} words" for i in range(20)]
        with patch("chalklearn._text.numbering._MAX_FIRST_CAPACITY", 4):  # so that the table grows
            return TfidfVectorizer(ngram_range=(1, 3), **parameters).fit_transform(texts).toarray()

    yield from [(kind, partial(fit, analyzer=kind)) for kind in ("word", "char")]


def pca_fits():
    def fit(X, setting, value):  # the setting sends a small table the way of a large one
        with patch(f"chalklearn.decomposition.{setting}", value):
            return decomposition.PCA(1).fit_transform(X)

    X = np.random.default_rng(0).random((70, 66)) / np.arange(1, 67) ** 2
    yield "Lanczos", partial(fit, X, "_svd._lanczos_is_quicker", lambda A, k: True)
    yield "by columns", partial(fit, X[:4, :30].copy().T, "_linear_algebra.gram._BLOCK_ENTRIES", 8)


def logistic_fits():
    def fit(X):
        return LogisticRegression().fit(X, np.arange(X.shape[0]) % 2).decision_function(X)

    yield "by columns", partial(fit, np.random.default_rng(0).random((3, 9)).T)
    yield "merged columns", partial(fit, sparse.eye_array(9, 300) + sparse.eye_array(9, 300, k=7))


OTHER_FITS = {
    "linear_model": logistic_fits,
    "cluster": large_hierarchies,
    "neighbors": searches_on_a_grid,
    "semi_supervised": iterative_fits,
    "decomposition": pca_fits,
    "feature_extraction": text_fits,
    "hmm": hmm_fits,
    "crf": crf_fits,
    "frequent_patterns": itemset_fits,
    "stats": moments,
    "ensemble": histogram_fits,
}


def small_fits(family):
    """Yield a name and a function for each fit."""
    for case in CASES:
        if f".{family}." in type(case.estimator).__module__:
            for variant in {}, *VARIANTS.get(case.name, ()):
                yield f"{case} {variant}", partial(fit_on_table, case, False, **variant)
                yield f"{case} {variant} float32", partial(fit_on_table, case, True, **variant)
    yield from OTHER_FITS.get(family, tuple)()


@contextmanager
def arithmetic_warnings_as_errors():
    """The fits are cut short on purpose, so an estimator's own warnings are of no interest."""
    with warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", UserWarning)
        warnings.filterwarnings("ignore", module="(sklearn|hmmlearn|mlxtend)")
        yield


def run_checks_and_fits(family):
    with arithmetic_warnings_as_errors():
        for check in checks_of(family):
            if (check.algorithm, check.against) not in SLOW_CHECKS:
                assert largest_difference(*check.run()) <= check.tolerance, check
        return {name: fit() for name, fit in small_fits(family)}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_passes_its_checks_and_agrees_with_compiled_code(family, tmp_path):
    code = f"""
        import pathlib, pickle
        from chalklearn._core.dispatch import Dispatcher
        from tests.test_plain_python import run_checks_and_fits

        results = run_checks_and_fits({family!r})
        assert not Dispatcher.instances
        pathlib.Path({str(tmp_path / "results")!r}).write_bytes(pickle.dumps(results))
    """
    run_python(code, ROOT, NUMBA_DISABLE_JIT=1)
    results = pickle.loads((tmp_path / "results").read_bytes())
    assert results
    for name, fit in small_fits(family):
        with arithmetic_warnings_as_errors():
            difference = largest_difference(results[name], fit())
        assert difference < (1e-4 if name.endswith("float32") else 1e-8), name


def test_these_cases_reach_every_kernel(tmp_path):
    """If this fails, add to VARIANTS the parameters that lead to the kernel that it names."""

    def python(*arguments):
        settings = {**os.environ, "NUMBA_DISABLE_JIT": "1", "COVERAGE_FILE": str(tmp_path / "data")}
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=ROOT, env=settings, text=True
        )

    python("-m", "coverage", "run", "--source", "src/chalklearn", "-m", "tests.test_plain_python")
    report = python(".ci/kernel_coverage.py", tmp_path / "data").splitlines()
    print(report[-1])
    assert [line for line in report if line.endswith("missed: all")] == []


if __name__ == "__main__":
    for family in sys.argv[1:] or FAMILIES:
        run_checks_and_fits(family)

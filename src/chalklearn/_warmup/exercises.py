"""Small fits that reach every kernel of each family, in every type.

Exercises run side by side, so a family that is slow to compile is split into several.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier

from chalklearn._core.checks import FLOATS
from chalklearn._core.types import Checked, Indices

_METHODS = (
    *("predict", "predict_proba", "decision_function", "transform", "score_samples"),
    *("decision_path", "kneighbors", "radius_neighbors"),
)
_Run = Callable[..., None]


class Exercise(NamedTuple):
    families: tuple[str, ...]
    run: _Run
    is_slow: bool  # to compile, and so is started first


EXERCISES: list[Exercise] = []


def _exercise(
    *families: str, each_float: bool = False, slow: bool = False
) -> Callable[[_Run], _Run]:
    """List a function as an exercise, or with `each_float` as one for each type that it takes."""

    def register(function: _Run) -> _Run:
        runs = [partial(function, dtype) for dtype in FLOATS] if each_float else [function]
        EXERCISES.extend(Exercise(families, run, slow) for run in runs)
        return function

    return register


def _tables(
    n_rows: int = 60, n_columns: int = 4, dense_only: bool = False, dtypes: Sequence[Any] = FLOATS
) -> Iterator[Checked]:
    values = np.random.default_rng(0).random((n_rows, n_columns))
    for dtype in dtypes:
        yield values.astype(dtype)
        if not dense_only:
            yield sparse.csr_array(values.astype(dtype))


def _labels(X: Checked, n_classes: int = 3) -> Indices:
    return np.arange(X.shape[0]) % n_classes


def _use(*models: Any, dtype: Any = None, hides_labels: bool = False, **shape: Any) -> list[Any]:
    """Fit each model to each kind of table, and have each fit answer for each kind."""
    fitted = []
    for model in models:
        for X in _tables(dtypes=[dtype] if dtype else FLOATS, **shape):
            y = _labels(X, 4) - 1 if hides_labels else _labels(X)
            fitted.append(twin := clone(model).fit(X, y if is_classifier(model) else y / 2))
            for queries in _tables(**shape):
                for method in filter(lambda name: hasattr(twin, name), _METHODS):
                    getattr(twin, method)(queries[:60])
    return fitted


@_exercise("stats", "linear_model")
def stats() -> None:
    from chalklearn.stats import cov, var

    for X in _tables():
        var(X)
        cov(X)


@_exercise("preprocessing")
def preprocessing() -> None:
    from chalklearn.preprocessing import StandardScaler, TextVectorizer

    _use(StandardScaler(with_mean=False))
    TextVectorizer("tfidf").fit_transform(["a few words", "and some more words"])


@_exercise("linear_model")
def least_squares() -> None:
    from chalklearn.linear_model import LinearRegression, Ridge, RidgeCV

    for n_rows in 60, 3000:
        _use(LinearRegression(), Ridge(), RidgeCV(), n_rows=n_rows)
    _use(Ridge(), n_columns=1100)


@_exercise("linear_model", each_float=True, slow=True)
def logistic_regression(dtype: Any) -> None:
    from chalklearn.linear_model import LogisticRegression as Logistic

    _use(Logistic(C=np.inf), Logistic(l1_ratio=1), dtype=dtype)
    _use(Logistic(solver="gd", max_iter=2), Logistic(solver="sgd", max_iter=2), dtype=dtype)
    _use(Logistic(max_iter=2), Logistic(l1_ratio=1, max_iter=1), dtype=dtype, n_columns=1100)


@_exercise("linear_model")
def perceptron() -> None:
    from chalklearn.linear_model import Perceptron

    _use(Perceptron())


@_exercise("linear_model")
def local_regression() -> None:
    from chalklearn import explain
    from chalklearn.linear_model import LocallyWeightedRegression

    explain(_use(LocallyWeightedRegression())[0], next(_tables()))


@_exercise("neighbors", "semi_supervised", each_float=True, slow=True)
def brute_force_search(dtype: Any) -> None:
    from chalklearn.neighbors import KNeighborsClassifier

    for metric in "euclidean", "manhattan", "cosine":
        _use(KNeighborsClassifier(algorithm="brute", metric=metric), dtype=dtype)
    _use(KNeighborsClassifier(), dtype=dtype, n_rows=600, n_columns=20)


@_exercise("neighbors", "semi_supervised")
def other_searches() -> None:
    from chalklearn.neighbors import KNeighborsClassifier

    _use(KNeighborsClassifier())
    KNeighborsClassifier(metric="precomputed").fit(X := 1 - np.eye(9), _labels(X)).predict(X)


@_exercise("naive_bayes")
def naive_bayes() -> None:
    from chalklearn.naive_bayes import BernoulliNB, GaussianNB, MixedNB, MultinomialNB

    _use(BernoulliNB(), BernoulliNB(binarize=None), GaussianNB(), MultinomialNB())
    _use(MixedNB(), dense_only=True)


@_exercise("tree", slow=True)
def tree() -> None:
    from chalklearn.tree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor

    for model in _use(C45Classifier(), DecisionTreeClassifier(ccp_alpha=1e-3)):
        model.prune(X := next(_tables()), _labels(X))
    _use(DecisionTreeRegressor())


@_exercise("svm")
def svm() -> None:
    from chalklearn.svm import SVC

    _use(SVC(probability=True), SVC(kernel="linear"), SVC(kernel="poly"))
    _use(SVC(kernel="linear"), n_columns=1)  # whose transpose has another layout
    # Labels that are noise may give only flat sigmoids, which need no kernel.
    X = next(_tables(dense_only=True))
    SVC(probability=True, random_state=0).fit(X, (X[:, 0] > 0.5).astype(int))


@_exercise("ensemble")
def ensemble() -> None:
    from chalklearn.ensemble import AdaBoostClassifier

    _use(AdaBoostClassifier(n_estimators=2))


@_exercise("mixture")
def mixture() -> None:
    from chalklearn.mixture import BernoulliMixture, GaussianMixture

    _use(GaussianMixture(2), GaussianMixture(2, covariance_type="diag"), BernoulliMixture(2))


@_exercise("hmm")
def hmm() -> None:
    from chalklearn.hmm import CategoricalHMM, GaussianHMM

    X = next(_tables())
    gaussians = [(GaussianHMM(2, kind), X) for kind in ("diag", "full")]
    for model, steps in [(CategoricalHMM(2), _labels(X)), *gaussians]:
        model.fit(steps).sample(2)
        for method in model.score, model.predict, model.predict_proba, model.filter:
            method(steps)
        model.n_best(steps, 2)


@_exercise("crf")
def crf() -> None:
    from chalklearn.crf import CRF

    sentences, tags = [[["a"], ["b"]], [["b"], ["a"], ["a"]]], [["A", "B"], ["B", "A", "B"]]
    for model in CRF(), CRF(c1=0.1):
        model.fit(sentences, tags).predict(sentences)
        model.predict_marginals(sentences)


@_exercise("neural_network", each_float=True, slow=True)
def multilayer_perceptron(dtype: Any) -> None:
    from chalklearn.neural_network import MLPClassifier

    _use(MLPClassifier(4, max_iter=1, early_stopping=True), dtype=dtype)
    _use(MLPClassifier(4, solver="lbfgs", max_iter=2), dtype=dtype)


@_exercise("neural_network")
def explained_network() -> None:
    from chalklearn import explain
    from chalklearn.neural_network import MLPClassifier

    X = next(_tables())
    explain(MLPClassifier(4, max_iter=1).fit(X, y := _labels(X)), X[:1], y[:1])


@_exercise("neural_network", each_float=True, slow=True)
def boltzmann_machine(dtype: Any) -> None:
    from chalklearn.neural_network import BernoulliRBM

    for machine in _use(BernoulliRBM(4, n_iter=1), BernoulliRBM(1, n_iter=1), dtype=dtype):
        for X in _tables():
            machine.gibbs(X)


@_exercise("semi_supervised")
def semi_supervised() -> None:
    from chalklearn.semi_supervised import LabelPropagation, LabelSpreading, PoissonLearning

    dense = LabelPropagation(), LabelSpreading()
    linked = LabelPropagation("knn"), LabelSpreading("knn"), PoissonLearning()
    _use(*dense, *linked, hides_labels=True)
    _use(*linked, hides_labels=True, n_rows=3000, n_columns=2, dense_only=True)
    _use(LabelPropagation(tol=0), hides_labels=True)  # which iterating cannot reach
    with config_context(working_memory=0.1):  # so that the graph is too large to keep
        _use(*dense, hides_labels=True, n_rows=300)


@_exercise("frequent_patterns")
def frequent_patterns() -> None:
    from chalklearn.frequent_patterns import association_rules, frequent_itemsets

    for method in "apriori", "eclat":
        association_rules(frequent_itemsets([{"a", "b"}, {"a", "b", "c"}], 0.5, method=method))

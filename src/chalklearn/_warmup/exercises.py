"""For each family, a function of its name that reaches every kernel that it has, in every type."""

from collections.abc import Iterator
from typing import Any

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


def _tables(n_rows: int = 60, n_columns: int = 4, dense_only: bool = False) -> Iterator[Checked]:
    values = np.random.default_rng(0).random((n_rows, n_columns))
    for dtype in FLOATS:
        yield values.astype(dtype)
        if not dense_only:
            yield sparse.csr_array(values.astype(dtype))


def _labels(X: Checked, n_classes: int = 3) -> Indices:
    return np.arange(X.shape[0]) % n_classes


def _use(*models: Any, hides_labels: bool = False, **shape: Any) -> list[Any]:
    """Fit each model to each kind of table, and have each fit answer for each kind."""
    fitted = []
    for model in models:
        for X in _tables(**shape):
            y = _labels(X, 4) - 1 if hides_labels else _labels(X)
            fitted.append(twin := clone(model).fit(X, y if is_classifier(model) else y / 2))
            for queries in _tables(**shape):
                for method in filter(lambda name: hasattr(twin, name), _METHODS):
                    getattr(twin, method)(queries[:60])
    return fitted


def stats() -> None:
    from chalklearn.stats import cov, var

    for X in _tables():
        var(X)
        cov(X)


def preprocessing() -> None:
    from chalklearn.preprocessing import StandardScaler, TextVectorizer

    _use(StandardScaler(with_mean=False))
    TextVectorizer("tfidf").fit_transform(["a few words", "and some more words"])


def linear_model() -> None:
    from chalklearn import explain
    from chalklearn import linear_model as family

    logistic = family.LogisticRegression
    regressions = family.LinearRegression(), family.Ridge(), family.RidgeCV()
    _use(*regressions, logistic(C=np.inf), logistic(l1_ratio=1), family.Perceptron())
    _use(logistic(solver="gd", max_iter=2), logistic(solver="sgd", max_iter=2))
    _use(*regressions, n_rows=3000)
    _use(family.Ridge(), logistic(max_iter=2), logistic(l1_ratio=1, max_iter=1), n_columns=1100)
    explain(_use(family.LocallyWeightedRegression())[0], next(_tables()))


def neighbors() -> None:
    from chalklearn.neighbors import KNeighborsClassifier

    metrics = "euclidean", "manhattan", "cosine"
    _use(*(KNeighborsClassifier(algorithm="brute", metric=metric) for metric in metrics))
    _use(KNeighborsClassifier())
    _use(KNeighborsClassifier(), n_rows=600, n_columns=20)
    KNeighborsClassifier(metric="precomputed").fit(X := 1 - np.eye(9), _labels(X)).predict(X)


def naive_bayes() -> None:
    from chalklearn.naive_bayes import BernoulliNB, GaussianNB, MixedNB, MultinomialNB

    _use(BernoulliNB(), BernoulliNB(binarize=None), GaussianNB(), MultinomialNB())
    _use(MixedNB(), dense_only=True)


def tree() -> None:
    from chalklearn.tree import C45Classifier, DecisionTreeClassifier, DecisionTreeRegressor

    for model in _use(C45Classifier(), DecisionTreeClassifier(ccp_alpha=1e-3)):
        model.prune(X := next(_tables()), _labels(X))
    _use(DecisionTreeRegressor())


def svm() -> None:
    from chalklearn.svm import SVC

    _use(SVC(), SVC(kernel="linear"), SVC(kernel="poly"))


def ensemble() -> None:
    from chalklearn.ensemble import AdaBoostClassifier

    _use(AdaBoostClassifier(n_estimators=2))


def mixture() -> None:
    from chalklearn.mixture import BernoulliMixture, GaussianMixture

    _use(GaussianMixture(2), GaussianMixture(2, covariance_type="diag"), BernoulliMixture(2))


def hmm() -> None:
    from chalklearn.hmm import CategoricalHMM, GaussianHMM

    X = next(_tables())
    gaussians = [(GaussianHMM(2, kind), X) for kind in ("diag", "full")]
    for model, steps in [(CategoricalHMM(2), _labels(X)), *gaussians]:
        model.fit(steps).sample(2)
        for method in model.score, model.predict, model.predict_proba, model.filter:
            method(steps)
        model.n_best(steps, 2)


def crf() -> None:
    from chalklearn.crf import CRF

    sentences, tags = [[["a"], ["b"]], [["b"], ["a"], ["a"]]], [["A", "B"], ["B", "A", "B"]]
    for model in CRF(), CRF(c1=0.1):
        model.fit(sentences, tags).predict(sentences)
        model.predict_marginals(sentences)


def neural_network() -> None:
    from chalklearn.neural_network import BernoulliRBM, MLPClassifier

    _use(MLPClassifier(4, max_iter=1, early_stopping=True), MLPClassifier(4, solver="lbfgs"))
    for machine in _use(BernoulliRBM(4, n_iter=1)):
        for X in _tables():
            machine.gibbs(X)


def semi_supervised() -> None:
    from chalklearn.semi_supervised import LabelPropagation, LabelSpreading, PoissonLearning

    dense = LabelPropagation(), LabelSpreading()
    linked = LabelPropagation("knn"), LabelSpreading("knn"), PoissonLearning()
    _use(*dense, *linked, hides_labels=True)
    _use(*linked, hides_labels=True, n_rows=3000, n_columns=2, dense_only=True)
    _use(LabelPropagation(tol=0), hides_labels=True)  # which iterating cannot reach
    with config_context(working_memory=0.1):  # so that the graph is too large to keep
        _use(*dense, hides_labels=True, n_rows=300)
    neighbors()


def frequent_patterns() -> None:
    from chalklearn.frequent_patterns import association_rules, frequent_itemsets

    for method in "apriori", "eclat":
        association_rules(frequent_itemsets([{"a", "b"}, {"a", "b", "c"}], 0.5, method=method))


def pipeline() -> None:
    """Pipelines have no kernels."""

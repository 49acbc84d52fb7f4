"""Every class that a model file may name. A name, once released, keeps its meaning.

A file names no module. Classes are imported only from here, and only when a file needs them.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.recfunctions import repack_fields

from chalklearn._core.checks import check_matrix

MOST_DEPTH = 100  # of lists, parts and estimators in one another: a pipeline takes three

_FAMILIES = {
    "crf": "CRF",
    "ensemble": "AdaBoostClassifier",
    "hmm": "CategoricalHMM GaussianHMM",
    "linear_model": "LinearRegression LocallyWeightedRegression LogisticRegression Perceptron "
    "Ridge RidgeCV",
    "mixture": "BernoulliMixture GaussianMixture",
    "naive_bayes": "BernoulliNB CategoricalNB GaussianNB MixedNB MultinomialNB",
    "neighbors": "KNeighborsClassifier KNeighborsRegressor NearestNeighbors",
    "neural_network": "BernoulliRBM MLPClassifier MLPRegressor",
    "pipeline": "FeatureUnion Pipeline",
    "pipeline._union": "_Identity",
    "preprocessing": "StandardScaler TableEncoder TextVectorizer",
    "semi_supervised": "LabelPropagation LabelSpreading PoissonLearning SelfTrainingClassifier",
    "svm": "SVC",
    "tree": "C45Classifier DecisionTreeClassifier DecisionTreeRegressor ID3Classifier",
}
ESTIMATORS = {name: f"{home}.{name}" for home, names in _FAMILIES.items() for name in names.split()}


def class_at(place: str) -> Any:
    module, _, name = place.rpartition(".")
    return getattr(import_module(f"chalklearn.{module}"), name)


def place_of(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}".removeprefix("chalklearn.")


class Part(NamedTuple):
    """A piece of fitted state. What can be worked out from its fields is not stored."""

    place: str
    fields: str
    split: Callable[[Any], Any] | None = None  # by default, each field is an attribute
    build: Callable[..., Any] | None = (
        None  # takes the class and the fields; by default it is called
    )

    def fields_of(self, value: Any) -> dict[str, Any]:
        names = self.fields.split()
        values = self.split(value) if self.split else (getattr(value, name) for name in names)
        return dict(zip(names, values, strict=True))

    def built_from(self, fields: dict[str, Any]) -> Any:
        cls, values = class_at(self.place), [fields[name] for name in self.fields.split()]
        return self.build(cls, *values) if self.build else cls(*values)


def _split_tree(tree: Any) -> Any:
    nodes, *arrays = tree.structure
    return repack_fields(nodes), *arrays, tree.n_features, tree.n_classes, tree.shares_missing


def _build_tree(cls: Any, nodes: Any, children: Any, codes: Any, values: Any, *rest: Any) -> Any:
    records = np.zeros(nodes.shape, class_at("tree._nodes.NODE"))
    for name in records.dtype.names or ():
        records[name] = nodes[name]
    return cls(class_at("tree._nodes.Structure")(records, children, codes, values), *rest)


def _build_index(cls: Any, rows: Any, *rest: Any) -> Any:
    return cls.of_prepared(check_matrix(rows, "rows"), *rest)


def _on_rows(cls: Any, X: Any, *rest: Any) -> Any:
    return cls(check_matrix(X, "X"), *rest)


PARTS = {
    "moments": Part("_numerics.moments.Moments", "weight origin offset scatter"),
    "factor": Part("linear_model._factor.Factor", "n_rows weight origin offset R Z rss resolution"),
    "local rows": Part("linear_model._local_fit.Neighbourhood", "positions values log_weights"),
    "tally": Part("naive_bayes._tallies.Tally", "categories counts"),
    "number encoding": Part(
        "preprocessing._encodings.NumberEncoding", "is_date mean scale flags_missing"
    ),
    "category encoding": Part(
        "preprocessing._encodings.CategoryEncoding",
        "categories has_other flags_missing",
        build=lambda cls, categories, *flags: cls(categories, *map(bool, flags)),
    ),
    "text encoding": Part("preprocessing._encodings.TextEncoding", "vocabulary idf"),
    "training state": Part(
        "neural_network._state.TrainingState",
        "solver moments n_steps initial_rate n_rate_cuts best_score n_stale_epochs total_weight "
        "n_rows seed rng rng_at_split",
    ),
    "metric": Part("neighbors._index.Metric", "name parameters"),
    "index": Part(
        "neighbors._index.Index",
        "rows metric unit leaf_size",
        lambda index: (index.prepared_rows(), index.metric, index.unit, index.leaf_size),
        _build_index,
    ),
    "gaussian affinity": Part("semi_supervised._affinity.Gaussian", "X gamma", build=_on_rows),
    "given affinity": Part("semi_supervised._affinity.Precomputed", "X", build=_on_rows),
    "neighbour affinity": Part(
        "semi_supervised._affinity.Neighbours",
        "X k is_gaussian",
        build=lambda cls, *fields: _on_rows(cls, *fields, None),
    ),
    "schema": Part("tree._schema.Schema", "categories dates"),
    "tree": Part(
        "tree._tree.Tree",
        "nodes children codes values n_features n_classes shares_missing",
        _split_tree,
        _build_tree,
    ),
    "kernel": Part("svm._kernels.Kernel", "name gamma coef0 degree"),
    "machine": Part("svm._machine.Machine", "kernel support vectors starts beta intercepts"),
    "monitor": Part("hmm._training.Monitor", "history converged iter n_iter tol verbose"),
    "crf features": Part("crf._features.Features", "offsets labels"),
    "crf weights": Part("crf._weights.Weights", "features states moves"),
}
PART_AT = {part.place: name for name, part in PARTS.items()}

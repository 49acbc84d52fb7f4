"""On awkward but ordinary columns, no estimator does clearly worse than its peer and says nothing.

Each table has three groups of rows in four plain columns, which one of `COLUMNS` then spoils. Both
libraries fit the same rows with the same settings, and are scored on other rows.
"""

import importlib
import warnings
from typing import NamedTuple

import numpy as np
import pytest
from scipy.stats import sem
from sklearn.base import is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, r2_score, roc_auc_score

from chalklearn.linear_model import LinearRegression
from tests.promises.test_protocol import peer_of, public_estimators

N_TRAINING, N_ROWS, CLEAR_LOSS = 300, 900, 0.05
IS_HELD_OUT = np.arange(N_ROWS) >= N_TRAINING
CENTRES = np.array([[0, 0, 0, 0], [4, 4, 0, 2], [0, 4, 4, -2]])


def beside(X, *columns):
    return np.column_stack([X, *columns])


def typed(X):
    """Rows that are served were rounded another way than those that were fitted."""
    return np.where(IS_HELD_OUT[:, None], X.round(4), X)


def components(X):
    centred = X - X[:N_TRAINING].mean(axis=0)
    return centred @ np.linalg.svd(centred[:N_TRAINING], full_matrices=False)[2].T


def pixels(X, rng):
    """Counts in one unit, some of them nearly always zero."""
    lit = np.clip(X @ rng.normal(size=(4, 8)) + 2 * rng.normal(size=(N_ROWS, 8)) - 3, 0, 16)
    return beside(
        lit, rng.integers(1, 17, (N_ROWS, 12)) * (rng.random((N_ROWS, 12)) < 0.01)
    ).round()


COLUMNS = {
    "plain": lambda X, rng: X,
    "rounding error": lambda X, rng: beside(X, (X[:, 0] + X[:, 1]) - X[:, 0] - X[:, 1]),
    "components of a sum": lambda X, rng: components(typed(beside(X, X[:, 0] + X[:, 1]))),
    "a sum in float32": lambda X, rng: typed(beside(X, X[:, :2].sum(axis=1).astype("f"))),
    "constant but for rounding": lambda X, rng: beside(X, (X[:, 0] + 0.3) - X[:, 0]),
    "constant until it is served": lambda X, rng: beside(X, 1 + 1e-3 * IS_HELD_OUT),
    "a coin toss": lambda X, rng: beside(X, rng.integers(2, size=N_ROWS)),
    "a rare flag": lambda X, rng: beside(X, rng.random(N_ROWS) < 0.01),
    "one-hot": lambda X, rng: beside(X, np.eye(4)[rng.integers(4, size=N_ROWS)]),
    "few levels": lambda X, rng: (X / 2).round(),
    "levels with rounding error": lambda X, rng: (X.round() / 3 + X) - X,
    "a repeated column": lambda X, rng: beside(X, X[:, 0]),
    "repeated rows": lambda X, rng: np.where(rng.random((N_ROWS, 1)) < 0.3, 1.0, X),
    "pixels": pixels,
    "faint noise in the same unit": lambda X, rng: beside(X, rng.normal(0, 1e-3, (N_ROWS, 20))),
}


class Table(NamedTuple):
    X: np.ndarray
    groups: np.ndarray
    numbers: np.ndarray


def table_of(columns, seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(rng.permutation(np.arange(N_ROWS // 10) % 3), 10)  # in runs, for the HMMs
    X = CENTRES[groups] + rng.normal(size=(N_ROWS, 4))
    numbers = X @ [1, -1, 0.5, 0] + rng.normal(size=N_ROWS)
    return Table(COLUMNS[columns](X, rng), groups, numbers)


def supervised(model, X, groups, numbers):
    y = numbers if is_regressor(model) else groups
    return [model.fit(X[:N_TRAINING], y[:N_TRAINING]).score(X[N_TRAINING:], y[N_TRAINING:])]


def overlapping(model, X, groups, numbers):
    """Classes that no plane separates, for a fit with no penalty."""
    return supervised(model, X, numbers > np.median(numbers), numbers)


def on_amounts(model, X, groups, numbers):
    return supervised(model, X, groups, np.exp(numbers / 4))


def on_counts(model, X, groups, numbers):
    return supervised(model, np.abs(X), groups, numbers)


def on_codes(model, X, groups, numbers):
    return supervised(model, np.clip(X + 2, 0, 9).round(), groups, numbers)


def few_labels(model, X, groups, _):
    shown = np.where(np.arange(N_TRAINING) % 5, -1, groups[:N_TRAINING])
    return [model.fit(X[:N_TRAINING], shown).score(X[N_TRAINING:], groups[N_TRAINING:])]


def as_features(model, X, _, numbers):
    """Judge a transformer by a ridge regression on what it gives."""
    training, held_out = model.fit_transform(X[:N_TRAINING]), model.transform(X[N_TRAINING:])
    predicted = Ridge().fit(training, numbers[:N_TRAINING]).predict(held_out)
    return [r2_score(numbers[N_TRAINING:], predicted)]


def on_shares(model, X, groups, numbers):
    return as_features(model, np.clip(X / 6, 0, 1), groups, numbers)


def as_neighbours(model, X, groups, _):
    found = model.fit(X[:N_TRAINING]).kneighbors(X[N_TRAINING:], return_distance=False)
    return [np.mean(groups[found] == groups[N_TRAINING:, None])]


def as_detector(model, X, *_):
    """Judge by how well it tells held-out rows from rows that were moved off their group."""
    moved = X[N_TRAINING:] + 2 * X.std(axis=0) * (np.arange(X.shape[1]) < 4)
    scores = model.fit(X[:N_TRAINING]).score_samples(np.vstack([moved, X[N_TRAINING:]]))
    return [roc_auc_score(np.repeat([0, 1], len(moved)), scores)]


def as_clusters(model, X, groups, _):
    """Judge by the groups found, and by the order of size of any loss in log-likelihood."""
    model.fit(X[:N_TRAINING])
    per_row = model.score(X[N_TRAINING:]) / (len(X[N_TRAINING:]) if hasattr(model, "n_iter") else 1)
    found = adjusted_rand_score(groups[N_TRAINING:], model.predict(X[N_TRAINING:]))
    return [found, -np.log10(max(-per_row, 10)) / 5]


def as_partition(model, X, groups, _):
    """Judge a model that cannot predict by the groups that it finds in its training rows."""
    return [adjusted_rand_score(groups[:N_TRAINING], model.fit_predict(X[:N_TRAINING]))]


def as_symbols(model, X, groups, numbers):
    symbols = np.clip(X[:, :1] + X[:, 2:3] * 2 + 2, 0, 11).astype(int)
    return as_clusters(model, symbols, groups, numbers)


def as_counts(model, X, groups, numbers):
    return as_clusters(model, np.abs(2 * X).round().astype(int), groups, numbers)


def as_tags(model, X, groups, _):
    tokens = [dict(zip(map(str, range(X.shape[1])), row, strict=True)) for row in X.tolist()]
    sentences = [tokens[start : start + 20] for start in range(0, N_ROWS, 20)]
    tags, n = groups.astype(str).reshape(-1, 20), N_TRAINING // 20
    predicted = model.fit(sentences[:n], tags[:n].tolist()).predict(sentences[n:])
    return [np.mean(np.array(list(predicted)) == tags[n:])]


def mixture(kind):
    return "GaussianMixture", as_clusters, {"n_components": 3, "covariance_type": kind}


def settings_with(library, name):
    """Composite estimators hold others of their own library."""

    def new(family, cls):
        return getattr(importlib.import_module(f"{library}.{family}"), cls)()

    scaler, ridge = ("preprocessing", "StandardScaler"), ("linear_model", "Ridge")
    builders = {
        "Pipeline": lambda: {"steps": [("a", new(*scaler)), ("b", new(*ridge))]},
        "FeatureUnion": lambda: {"transformer_list": [("a", new(*scaler)), ("b", "passthrough")]},
        "SelfTrainingClassifier": lambda: {"estimator": new("naive_bayes", "GaussianNB")},
    }
    return builders.get(name, dict)()


NETWORK = {"hidden_layer_sizes": (16,), "max_iter": 20, "learning_rate_init": 0.02}
TRIALS = [
    *((name, supervised, {}) for name in ("LinearRegression", "Ridge", "RidgeCV", "Pipeline")),
    *((name, supervised, {}) for name in ("LogisticRegression", "Perceptron", "SVC")),
    *((name, supervised, {}) for name in ("SVR", "LinearSVC")),
    *((name, supervised, {"alpha": 0.01}) for name in ("Lasso", "ElasticNet")),
    *((name, supervised, {"alphas": 20}) for name in ("LassoCV", "ElasticNetCV")),
    *((name, supervised, {}) for name in ("GaussianNB", "BernoulliNB")),
    *((name, supervised, {}) for name in ("KNeighborsClassifier", "KNeighborsRegressor")),
    *((name, supervised, {}) for name in ("DecisionTreeClassifier", "DecisionTreeRegressor")),
    *((name, supervised, NETWORK) for name in ("MLPClassifier", "MLPRegressor")),
    *((name, few_labels, {"kernel": "knn"}) for name in ("LabelPropagation", "LabelSpreading")),
    *((name, few_labels, {"gamma": 1}) for name in ("LabelPropagation", "LabelSpreading")),
    *((name, as_features, {}) for name in ("StandardScaler", "FeatureUnion")),
    ("PCA", as_features, {}),
    ("PCA", as_features, {"whiten": True}),
    ("TruncatedSVD", as_features, {"n_components": 3}),
    *map(mixture, ["full", "diag", "tied", "spherical"]),
    ("LogisticRegression", overlapping, {"C": np.inf}),
    ("LogisticRegressionCV", supervised, {"Cs": 3, "cv": 3}),
    *(
        (f"{name}Regressor", on_amounts, {"alpha": alpha})
        for name in ("Poisson", "Gamma", "Tweedie")
        for alpha in (0, 1)
    ),
    *(
        (f"{family}{kind}", supervised, {"n_estimators": 10})
        for family in ("AdaBoost", "RandomForest", "ExtraTrees", "GradientBoosting")
        for kind in ("Classifier", "Regressor")
    ),
    ("HistGradientBoostingClassifier", supervised, {"max_iter": 10}),
    ("HistGradientBoostingRegressor", supervised, {"max_iter": 10}),
    ("IsolationForest", as_detector, {"n_estimators": 30}),
    *(
        ("CalibratedClassifierCV", supervised, {"method": method, "cv": 3})
        for method in ("sigmoid", "isotonic", "temperature")
    ),
    ("MultinomialNB", on_counts, {}),
    ("CategoricalNB", on_codes, {"min_categories": 10}),
    ("SelfTrainingClassifier", few_labels, {}),
    ("DBSCAN", as_partition, {"eps": 1.0}),
    ("BernoulliRBM", on_shares, {"n_components": 8, "n_iter": 5}),
    (
        "LatentDirichletAllocation",
        on_shares,
        {"n_components": 3, "max_iter": 2, "max_doc_update_iter": 5},
    ),
    ("NMF", on_shares, {"n_components": 3}),
    ("NMF", on_shares, {"n_components": 3, "solver": "mu", "beta_loss": 1}),
    ("NearestNeighbors", as_neighbours, {}),
    *(
        ("AgglomerativeClustering", as_partition, {"n_clusters": 3, "linkage": linkage})
        for linkage in ("ward", "complete", "average", "single")
    ),
    ("KMeans", as_clusters, {"n_clusters": 3}),
    ("GaussianHMM", as_clusters, {"n_components": 3, "n_iter": 30}),
    ("CategoricalHMM", as_symbols, {"n_components": 3, "n_iter": 50, "n_features": 12}),
    ("PoissonHMM", as_counts, {"n_components": 3, "n_iter": 15}),
    ("MultinomialHMM", as_counts, {"n_components": 3, "n_iter": 15}),
    ("CRF", as_tags, {"max_iterations": 30}),
]
FAMILIES = {cls.__name__: family for family, cls in public_estimators()}


def peer_class(name):
    return peer_of(FAMILIES[name], name)


def outcome(cls, library, judge, settings, columns, n_seeds=3):
    """Return each seed's two scores, -1 if they are useless, and whether it warned or refused."""
    scores = []
    for seed in range(n_seeds):
        model = cls(**settings, **settings_with(library, cls.__name__))
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            warnings.simplefilter("ignore", ConvergenceWarning)  # which says nothing of columns
            try:
                found = judge(model, *table_of(columns, seed))
            except ValueError as error:
                found, said = [-1], [error]
        scores.append((np.resize(np.maximum(found, -1), 2), bool(said)))
    return map(np.array, zip(*scores, strict=True))


def silent_loss(ours, name, *trial):
    """Return the most that a score is below the peer's, on average, where we gave no warning.

    Local optima make one seed differ from the next, so a loss is confirmed on more of them.
    """

    def losses(n_seeds):
        our_scores, has_warned = outcome(ours, "chalklearn", *trial, n_seeds)
        their_scores, _ = outcome(peer_class(name), "sklearn", *trial, n_seeds)
        return np.where(has_warned[:, None], 0, their_scores - our_scores)

    if (loss := losses(3).mean(axis=0).max()) < CLEAR_LOSS:
        return loss
    more = losses(16)
    return (more.mean(axis=0) - sem(more)).max()


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "judge", "settings"), TRIALS, ids=[f"{n}-{i}" for i, (n, *_) in enumerate(TRIALS)]
)
def test_no_held_out_score_is_clearly_worse_with_no_warning(name, judge, settings):
    ours = getattr(importlib.import_module(f"chalklearn.{FAMILIES[name]}"), name)
    _, has_warned = outcome(ours, "chalklearn", judge, settings, "plain")
    assert not has_warned.all()  # or its warnings would excuse anything
    losses = {columns: silent_loss(ours, name, judge, settings, columns) for columns in COLUMNS}
    assert {columns: loss for columns, loss in losses.items() if not loss < CLEAR_LOSS} == {}


def test_every_estimator_that_has_a_peer_is_tried():
    on_texts = {"CountVectorizer", "TfidfVectorizer"}  # which are held to the peer's very values
    assert {name for name, *_ in TRIALS} == set(filter(peer_class, FAMILIES)) - on_texts


def test_a_fit_to_rounding_error_is_noticed():
    def keeping_every_column():
        return LinearRegression(tol=0)

    loss = silent_loss(
        keeping_every_column, "LinearRegression", supervised, {}, "components of a sum"
    )
    assert loss > 1

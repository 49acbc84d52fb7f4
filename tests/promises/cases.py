"""Every estimator that the battery holds to the promises. Add each new one here."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from chalklearn import ensemble
from chalklearn._core.snapshots import snapshot
from chalklearn.auto import AutoClassifier, AutoRegressor
from chalklearn.calibration import CalibratedClassifierCV, ConformalRegressor
from chalklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from chalklearn.crf import CRF
from chalklearn.decomposition import NMF, PCA, LatentDirichletAllocation, TruncatedSVD
from chalklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from chalklearn.hmm import CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM
from chalklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    GammaRegressor,
    Lasso,
    LassoCV,
    LinearRegression,
    LocallyWeightedRegression,
    LogisticRegression,
    LogisticRegressionCV,
    Perceptron,
    PoissonRegressor,
    Ridge,
    RidgeCV,
    TweedieRegressor,
)
from chalklearn.mixture import BernoulliMixture, GaussianMixture
from chalklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MixedNB, MultinomialNB
from chalklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from chalklearn.neural_network import BernoulliRBM, MLPClassifier, MLPRegressor
from chalklearn.pipeline import make_pipeline, make_union
from chalklearn.preprocessing import StandardScaler, TableEncoder, TextVectorizer
from chalklearn.semi_supervised import (
    LabelPropagation,
    LabelSpreading,
    PoissonLearning,
    SelfTrainingClassifier,
)
from chalklearn.svm import SVC, SVR, LinearSVC
from chalklearn.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)


@dataclass(frozen=True)
class Case:
    name: str
    estimator: Any
    method: str  # the one whose numbers tell two models apart
    brief: dict = field(default_factory=dict)  # parameters that stop a fit short of convergence
    endless: dict = field(default_factory=dict)  # and that keep it going until it is interrupted
    for_checks: dict = field(default_factory=dict)  # and that suit scikit-learn's checks
    expected_failures: dict = field(default_factory=dict)  # of those checks, each with its reason
    hides_labels: bool = False
    answers_in_float32: bool = True
    valid_tables: tuple = ()  # of those that are bad for most, the ones that mean something here
    wide_shape: tuple = (400, 900)  # large enough for threads to start
    sparse_shape: tuple | None = (6000, 10_000)  # None where the model itself is a dense table

    @property
    def takes_sparse(self):
        return get_tags(self.estimator).input_tags.sparse

    @property
    def takes_queries(self):
        """A model that has only `fit_predict` answers for its training rows, and for no others."""
        return self.method != "fit_predict"

    def new(self, **parameters):
        return clone(self.estimator).set_params(**parameters)

    def data(self, n_rows=90, n_columns=6):
        """Return X in [0, 1], half of it zeros, and a y that depends on it."""
        rng = np.random.default_rng(0)
        X = rng.random((n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.5)
        if is_regressor(self.estimator):
            return X, X[:, 0] - 2 * X[:, 1] + 3 * get_tags(self.estimator).target_tags.positive_only
        if not is_classifier(self.estimator):
            return X, None
        return X, np.where(
            self.hides_labels & (np.arange(n_rows) % 3 > 0), -1, X[:, :3].argmax(axis=1)
        )

    def output(self, model, X):
        if not self.takes_queries:
            with snapshot(model) as fitted:
                check_is_fitted(fitted)
                return fitted.labels_
        result = getattr(model, self.method)(X)
        return result[0] if isinstance(result, tuple) else result

    def dense_output(self, model, X):
        result = self.output(model, X)
        return result.toarray() if sparse.issparse(result) else result

    def __str__(self):
        return self.name


def _mlp(name, cls, method, **parameters):
    reason = "each copy of a repeated row gets its own dropout mask"
    is_stochastic = parameters.get("solver") != "lbfgs"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return Case(
        name,
        cls(hidden_layer_sizes=(24,), max_iter=8, random_state=0, **parameters),
        method,
        brief={"max_iter": 2},
        endless={
            "hidden_layer_sizes": (200, 200),
            "max_iter": 10**9,
            "max_fun": 10**9,
            "n_iter_no_change": np.inf,
            "tol": 0,
        },
        for_checks={"max_iter": 100, "learning_rate_init": 0.02}
        if is_stochastic
        else {"max_iter": 20},
        expected_failures=dict.fromkeys(names, reason) if parameters.get("dropout") else {},
    )


def _in_float64(name, estimator, method="predict_proba", **details):
    return Case(name, estimator, method, answers_in_float32=False, **details)


def _semi_supervised(name, estimator, **details):
    return _in_float64(name, estimator, hides_labels=True, **details)


def _on_raw_tables(name, estimator, method="predict_proba", valid=(), **details):
    details = {"valid_tables": ("NaN", *valid), "wide_shape": (400, 30), **details}
    return _in_float64(name, estimator, method, **details)


def _tree(name, estimator, method="predict_proba", **details):
    return _on_raw_tables(name, estimator, method, valid=["sparse NaN", "text"], **details)


def _ensemble(estimator, method=None, valid=(), **details):
    name, estimator = type(estimator).__name__, estimator.set_params(random_state=0)
    method = method or ("predict_proba" if is_classifier(estimator) else "predict")
    return _on_raw_tables(name, estimator, method, ["sparse NaN", "text", *valid], **details)


def _mixture(name, estimator, **failures):
    reason = "it takes whatever has predict_proba for a classifier"
    failures |= {f"check_estimator_sparse_{kind}": reason for kind in ("array", "matrix")}
    return _in_float64(
        name,
        estimator.set_params(max_iter=5),
        brief={"max_iter": 1},
        endless={"max_iter": 10**9, "tol": 0},
        expected_failures=failures,
    )


_FITS_IN_PLACE = dict.fromkeys(
    ["check_estimators_overwrite_params"], "the steps are parameters, and are fitted in place"
)
_STEPS_DIFFER = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "one long step is not several short ones, in another order",
)
_DRAWS_DIFFER = dict.fromkeys(_STEPS_DIFFER, "repeated rows are drawn differently")
_ONE_PASS = {"max_iter": 1}
_NO_ITERATIONS = {"check_non_transformer_estimators_n_iter": "its y leaves no row to label"}

CASES = [
    _mlp("MLPClassifier", MLPClassifier, "predict_proba"),
    _mlp("MLPClassifier-lbfgs", MLPClassifier, "predict_proba", solver="lbfgs"),
    _mlp("MLPRegressor", MLPRegressor, "predict"),
    _mlp("MLPRegressor-dropout", MLPRegressor, "predict", dropout=0.1, activation="gelu"),
    Case(
        "BernoulliRBM",
        BernoulliRBM(40, n_iter=3, random_state=0),
        "transform",
        endless={"n_iter": 10**9},
        expected_failures=dict.fromkeys(
            ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
            "score_samples flips a unit that is drawn by the row's position",
        ),
    ),
    Case(
        "LatentDirichletAllocation",
        LatentDirichletAllocation(3, max_iter=2, max_doc_update_iter=20, random_state=0),
        "transform",
        brief={"evaluate_every": 1, "perp_tol": 1e-9},
        endless={"max_iter": 10**9},
    ),
    *(
        Case(
            f"NMF-{name}",
            NMF(2, random_state=0, **settings),
            "transform",
            brief=_ONE_PASS,
            endless={"solver": "mu", "max_iter": 10**9, "tol": 0},
            for_checks={"max_iter": 2000, "tol": 1e-6},
        )
        for name, settings in {"cd": {}, "plsa": {"solver": "mu", "beta_loss": 1}}.items()
    ),
    Case(
        "DBSCAN",
        DBSCAN(0.55, min_samples=3),
        "fit_predict",
        for_checks={"eps": 0.5, "min_samples": 5},
    ),
    _in_float64("NearestNeighbors", NearestNeighbors(), "kneighbors"),
    _in_float64(
        "KNeighborsClassifier", KNeighborsClassifier(weights="distance", algorithm="brute")
    ),
    _in_float64("KNeighborsRegressor", KNeighborsRegressor(weights="distance", p=1), "predict"),
    _semi_supervised(
        "LabelPropagation",
        LabelPropagation(gamma="scale"),
        brief=_ONE_PASS,
        for_checks={"gamma": 20},
    ),
    _semi_supervised(
        "LabelSpreading",
        LabelSpreading("knn", weights="gaussian"),
        brief=_ONE_PASS,
        endless={"alpha": 1 - 1e-9, "max_iter": 10**9, "tol": 0},
    ),
    _semi_supervised(
        "PoissonLearning",
        PoissonLearning(),
        brief=_ONE_PASS,
        expected_failures={
            "check_classifiers_classes": "it uses -1 as a class, unless the name is scikit-learn's"
        },
    ),
    _semi_supervised(
        "SelfTrainingClassifier",
        SelfTrainingClassifier(KNeighborsClassifier(weights="distance")),
        expected_failures=_NO_ITERATIONS,
    ),
    Case(
        "Pipeline",
        make_pipeline(
            BernoulliRBM(8, n_iter=2, random_state=0),
            "passthrough",
            MLPRegressor(max_iter=3, random_state=0),
        ),
        "predict",
        for_checks={
            "bernoullirbm": "passthrough",
            "mlpregressor__max_iter": 100,
            "mlpregressor__learning_rate_init": 0.02,
        },
        endless={"mlpregressor__max_iter": 10**9, "mlpregressor__n_iter_no_change": np.inf},
        expected_failures=_FITS_IN_PLACE,
    ),
    Case(
        "FeatureUnion",
        make_union(
            "drop",
            BernoulliRBM(8, n_iter=2, random_state=0),
            BernoulliRBM(3, n_iter=3, random_state=1),
        ),
        "transform",
        expected_failures=_FITS_IN_PLACE,
    ),
    Case("PCA", PCA(2), "transform"),
    Case("PCA-whiten", PCA(2, whiten=True, svd_solver="randomized", random_state=0), "transform"),
    Case("TruncatedSVD", TruncatedSVD(2), "transform"),
    Case("LinearRegression", LinearRegression(), "predict"),
    Case(
        "Ridge",
        Ridge(),
        "predict",
        expected_failures={"check_non_transformer_estimators_n_iter": "it is solved directly"},
    ),
    Case("RidgeCV", RidgeCV(), "predict", sparse_shape=(600, 100_000)),
    Case("Lasso", Lasso(0.01), "predict"),
    Case("ElasticNet", ElasticNet(0.01), "predict"),
    Case("LassoCV", LassoCV(alphas=8, eps=0.1), "predict", for_checks={"eps": 1e-3}),
    Case("ElasticNetCV", ElasticNetCV(alphas=8, eps=0.1), "predict", for_checks={"eps": 1e-3}),
    _in_float64(
        "LocallyWeightedRegression",
        LocallyWeightedRegression(1.0),
        "predict",
        wide_shape=(700, 12),
        sparse_shape=None,
    ),
    Case("LogisticRegression", LogisticRegression(), "predict_proba", brief=_ONE_PASS),
    Case(
        "LogisticRegression-sgd",
        LogisticRegression(solver="sgd", max_iter=10, random_state=0),
        "predict_proba",
        brief=_ONE_PASS,
        endless={"max_iter": 10**9, "tol": 0},
        expected_failures={
            **_STEPS_DIFFER,
            "check_class_weight_classifiers": "on its unscaled X the steps fall short, and say so",
        },
    ),
    Case(
        "LogisticRegressionCV",
        LogisticRegressionCV(alphas=[10, 1], cv=2),
        "predict_proba",
        brief=_ONE_PASS,
    ),
    *(
        Case(type(model).__name__, model.set_params(alpha=0.01), "predict", brief=_ONE_PASS)
        for model in (PoissonRegressor(), GammaRegressor(), TweedieRegressor(power=1.5))
    ),
    Case(
        "Perceptron",
        Perceptron(),
        "decision_function",
        brief=_ONE_PASS,
        endless={"max_iter": 10**9, "tol": None, "penalty": "l2"},
        expected_failures=_STEPS_DIFFER,
    ),
    _in_float64("MultinomialNB", MultinomialNB()),
    _in_float64("BernoulliNB", BernoulliNB()),
    _in_float64("GaussianNB", GaussianNB()),
    _on_raw_tables("CategoricalNB", CategoricalNB(), valid=["text", "infinity"]),
    _on_raw_tables("MixedNB", MixedNB(), valid=["text"]),
    _on_raw_tables("TableEncoder", TableEncoder(), "transform", valid=["text"]),
    Case(
        "StandardScaler",
        StandardScaler(with_mean=False),
        "transform",
        valid_tables=("NaN", "sparse NaN"),
    ),
    _tree(
        "ID3Classifier",
        ID3Classifier(max_depth=4),
        expected_failures={
            "check_class_weight_classifiers": "only min_weight_fraction_leaf keeps leaves mixed"
        },
    ),
    _tree("C45Classifier", C45Classifier()),
    _tree("DecisionTreeClassifier", DecisionTreeClassifier(max_depth=4)),
    _tree("DecisionTreeRegressor", DecisionTreeRegressor(max_depth=6), "predict"),
    _tree(
        "AdaBoostClassifier",
        ensemble.AdaBoostClassifier(n_estimators=6),
        endless={"n_estimators": 10**9, "learning_rate": 1e-9},
    ),
    _ensemble(
        ensemble.AdaBoostRegressor(n_estimators=6, loss="exponential"),
        expected_failures=_DRAWS_DIFFER,
        endless={"n_estimators": 10**7, "learning_rate": 1e-9},
    ),
    _ensemble(
        ensemble.RandomForestClassifier(6),
        expected_failures=_DRAWS_DIFFER,
        endless={"n_estimators": 10**6},
    ),
    _ensemble(ensemble.RandomForestRegressor(6), expected_failures=_DRAWS_DIFFER),
    _ensemble(ensemble.ExtraTreesClassifier(6)),
    _ensemble(ensemble.ExtraTreesRegressor(6)),
    _ensemble(
        ensemble.IsolationForest(n_estimators=6),
        "score_samples",
        endless={"n_estimators": 10**6},
    ),
    _ensemble(ensemble.GradientBoostingClassifier(n_estimators=6), endless={"n_estimators": 10**9}),
    _ensemble(ensemble.GradientBoostingRegressor(n_estimators=6, learning_rate=0.4)),
    _ensemble(
        ensemble.HistGradientBoostingClassifier(max_iter=6, min_samples_leaf=1),
        valid=["infinity"],
        endless={"max_iter": 10**9},
    ),
    _ensemble(
        ensemble.HistGradientBoostingRegressor(max_iter=6, min_samples_leaf=1, learning_rate=0.4),
        valid=["infinity"],
    ),
    _in_float64(
        "SVC",
        SVC(tol=1e-10),
        "decision_function",
        brief=_ONE_PASS,
        endless={"kernel": "sigmoid", "C": 1e9, "tol": 1e-300, "max_iter": 10**15},
        for_checks={"gamma": "auto"},  # "scale" counts each row that has weight once
        sparse_shape=(1500, 40_000),
    ),
    _in_float64(
        "SVR",
        SVR(tol=1e-10),
        "predict",
        for_checks={"gamma": "auto"},
        sparse_shape=(1500, 40_000),
        brief=_ONE_PASS,
    ),
    _in_float64(
        "LinearSVC",
        LinearSVC(tol=1e-10),
        "decision_function",
        brief=_ONE_PASS,
        endless={"multi_class": "crammer_singer", "tol": 1e-300, "max_iter": 10**12},
    ),
    _mixture(
        "GaussianMixture",
        GaussianMixture(3, covariance_type="diag", random_state=0),
        **dict.fromkeys(_STEPS_DIFFER, "repeated rows draw another start"),
    ),
    Case(
        "KMeans",
        KMeans(5, random_state=0),
        "transform",
        brief=_ONE_PASS,
        endless={"n_init": 10**9},
        expected_failures=_DRAWS_DIFFER,
    ),
    _mixture("BernoulliMixture", BernoulliMixture(3, random_state=0)),
    *(
        Case(f"AgglomerativeClustering-{x}", AgglomerativeClustering(3, linkage=x), "fit_predict")
        for x in ("ward", "single")
    ),
    _in_float64("CalibratedClassifierCV", CalibratedClassifierCV(LogisticRegression(), cv=2)),
    _in_float64(
        "CalibratedClassifierCV-temperature",
        CalibratedClassifierCV(method="temperature", cv=2, ensemble=False),
    ),
    _in_float64("ConformalRegressor", ConformalRegressor(Ridge(), cv=3), "predict_interval"),
    # A whole search takes a second, so these try one model. `tests/auto` has the whole ones.
    _on_raw_tables("AutoClassifier", AutoClassifier(model="logistic"), valid=["text"]),
    _on_raw_tables("AutoRegressor", AutoRegressor(model="ridge"), "predict", valid=["text"]),
]
NOT_ON_TABLES = {CategoricalHMM, CRF, GaussianHMM, MultinomialHMM, PoissonHMM}
NOT_ON_TABLES |= {CountVectorizer, TextVectorizer, TfidfVectorizer}


def cases_with(parameter):
    return [case for case in CASES if parameter in case.estimator.get_params()]

"""A small fitted model of each kind. `python -m tests._model_files.zoo` stores any that is new.

Stored fixtures stand for users' files. They are never written again, and neither is their data.
"""

import json
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

import chalklearn
from chalklearn import (
    auto,
    calibration,
    cluster,
    crf,
    decomposition,
    ensemble,
    feature_extraction,
    hmm,
    linear_model,
    mixture,
    naive_bayes,
    neighbors,
    neural_network,
    pipeline,
    preprocessing,
    semi_supervised,
    svm,
    tree,
)
from chalklearn._model_files._archive import VERSION

FIXTURES = Path(__file__).with_name("fixtures")

X = np.maximum(np.sin(np.arange(72.0) ** 2).reshape(24, 3), 0).round(3)
NUMBERS, CLASSES = X @ [1, -2, 3], X.argmax(axis=1)
FEW = np.where(np.arange(24) % 2, -1, CLASSES)
WORDS = np.array(["ash", "elm", "oak"], object)[CLASSES]
TEXTS = [f"a tall {word} tree 很高 {i}" for i, word in enumerate(WORDS)]
FRAME = pd.DataFrame(
    {
        "size": np.where(X[:, 0] > 0, X[:, 0], np.nan),
        "kind": np.roll(WORDS, 1),
        "day": pd.date_range("2020-01-01", periods=24),
    }
)
SENTENCES = np.roll(WORDS, 1).reshape(4, 6).tolist()
TAGS = CLASSES.reshape(4, 6).tolist()
NOTED = FRAME.assign(note=TEXTS)
LONGER = pd.concat([FRAME] * 3, ignore_index=True)
UNEVEN = np.where(LONGER["kind"] == "ash", 9, 1) * np.resize([1, -1, 0.8, -0.8, 0.9], 72)


class Exhibit(NamedTuple):
    model: Any
    data: tuple
    method: str = "predict_proba"

    def fitted(self):
        with warnings.catch_warnings(action="ignore"):
            return clone(self.model).fit(*self.data)

    def outputs(self, model):
        """Return what the model says, and then what it says after more training, if it can."""
        if self.method == "fit_predict":  # which would replace the stored fit
            return [_numbers(model.labels_)]
        results = [_numbers(getattr(model, self.method)(self.data[0]))]
        if hasattr(model, "partial_fit"):
            carried_on = model.partial_fit(*self.data)
            results.append(_numbers(getattr(carried_on, self.method)(self.data[0])))
        return results


def _numbers(result):
    if isinstance(result, np.ndarray) and result.dtype == object:
        return [[list(token.values()) for token in sequence] for sequence in result]
    return np.asarray(result.toarray() if sparse.issparse(result) else result).tolist()


def _regressor(model):
    return Exhibit(model, (X, NUMBERS), "predict")


def _classifier(model, method="predict_proba"):
    return Exhibit(model, (X, WORDS), method)


_MLP = {"hidden_layer_sizes": (3,), "max_iter": 3, "random_state": 0}
_FEW_TREES = {"n_estimators": 2, "random_state": 0}
_FEW_ROUNDS = {"max_iter": 2, "min_samples_leaf": 3, "random_state": 0}
_ALL = [
    _classifier(neural_network.MLPClassifier(**_MLP)),
    _regressor(neural_network.MLPRegressor(solver="sgd", **_MLP)),
    Exhibit(neural_network.BernoulliRBM(2, n_iter=2, random_state=0), (X,), "transform"),
    Exhibit(decomposition.LatentDirichletAllocation(2, random_state=0), (X * 9,), "transform"),
    Exhibit(decomposition.NMF(2, max_iter=5, tol=0, random_state=0), (X,), "transform"),
    Exhibit(neighbors.NearestNeighbors(metric="cosine"), (sparse.csr_array(X),), "kneighbors"),
    _classifier(neighbors.KNeighborsClassifier()),
    _regressor(neighbors.KNeighborsRegressor(metric="canberra")),
    Exhibit(semi_supervised.LabelPropagation(gamma=2), (X, FEW)),
    Exhibit(semi_supervised.LabelSpreading("precomputed"), (X @ X.T + 0.1, FEW)),
    Exhibit(semi_supervised.PoissonLearning(), (X, FEW)),
    Exhibit(semi_supervised.SelfTrainingClassifier(naive_bayes.GaussianNB()), (X, FEW)),
    _regressor(linear_model.LinearRegression()),
    _regressor(linear_model.Ridge()),
    _regressor(linear_model.RidgeCV(np.array([0.1, 1]))),
    _regressor(linear_model.Lasso(0.01)),
    _regressor(linear_model.ElasticNet(0.01)),
    _regressor(linear_model.LassoCV(alphas=3, cv=2)),
    _regressor(linear_model.ElasticNetCV(l1_ratio=[0.5, 1], alphas=3, cv=2)),
    _regressor(linear_model.LocallyWeightedRegression()),
    _classifier(linear_model.LogisticRegression(solver="sgd", max_iter=3, random_state=0)),
    _classifier(linear_model.LogisticRegressionCV(Cs=2, cv=2, use_legacy_attributes=True)),
    Exhibit(linear_model.PoissonRegressor(alpha=0), (X, NUMBERS + 3), "predict"),
    Exhibit(linear_model.GammaRegressor(), (X, NUMBERS + 3), "predict"),
    _regressor(linear_model.TweedieRegressor()),
    _classifier(linear_model.Perceptron(average=True), "decision_function"),
    _classifier(naive_bayes.MultinomialNB()),
    _classifier(naive_bayes.BernoulliNB()),
    _classifier(naive_bayes.GaussianNB()),
    Exhibit(naive_bayes.CategoricalNB(), (FRAME[["kind"]], CLASSES)),
    Exhibit(naive_bayes.MixedNB(), (FRAME, CLASSES)),
    Exhibit(decomposition.PCA(2, whiten=True), (X,), "transform"),
    Exhibit(decomposition.TruncatedSVD(), (X,), "transform"),
    Exhibit(preprocessing.StandardScaler(), (X,), "transform"),
    Exhibit(preprocessing.TextVectorizer("tfidf", min_df=2), (TEXTS,), "transform"),
    Exhibit(feature_extraction.text.CountVectorizer(ngram_range=(1, 2)), (TEXTS,), "transform"),
    Exhibit(feature_extraction.text.TfidfVectorizer(min_df=2), (TEXTS,), "transform"),
    Exhibit(preprocessing.TableEncoder(max_terms=4), (FRAME.assign(note=TEXTS),), "transform"),
    Exhibit(tree.ID3Classifier(max_depth=2), (FRAME, CLASSES)),
    Exhibit(tree.C45Classifier(), (FRAME, WORDS)),
    Exhibit(tree.DecisionTreeClassifier(max_depth=3, class_weight={0: 2}), (FRAME, CLASSES)),
    Exhibit(tree.DecisionTreeRegressor(max_depth=3), (FRAME, NUMBERS), "predict"),
    Exhibit(ensemble.AdaBoostClassifier(n_estimators=2, random_state=0), (FRAME, WORDS)),
    Exhibit(ensemble.AdaBoostRegressor(**_FEW_TREES), (FRAME, NUMBERS), "predict"),
    Exhibit(ensemble.RandomForestClassifier(oob_score=True, **_FEW_TREES), (FRAME, WORDS)),
    Exhibit(ensemble.RandomForestRegressor(**_FEW_TREES), (FRAME, NUMBERS), "predict"),
    Exhibit(ensemble.ExtraTreesClassifier(**_FEW_TREES), (FRAME, CLASSES)),
    Exhibit(ensemble.ExtraTreesRegressor(**_FEW_TREES), (FRAME, X), "predict"),
    Exhibit(ensemble.IsolationForest(**_FEW_TREES), (FRAME,), "score_samples"),
    Exhibit(ensemble.GradientBoostingClassifier(subsample=0.8, **_FEW_TREES), (FRAME, WORDS)),
    Exhibit(ensemble.GradientBoostingRegressor(**_FEW_TREES), (FRAME, NUMBERS), "predict"),
    Exhibit(ensemble.HistGradientBoostingClassifier(**_FEW_ROUNDS), (FRAME, WORDS)),
    Exhibit(ensemble.HistGradientBoostingRegressor(**_FEW_ROUNDS), (FRAME, NUMBERS), "predict"),
    _classifier(svm.SVC(probability=True, random_state=0), "decision_function"),
    _regressor(svm.SVR()),
    _classifier(svm.LinearSVC(), "decision_function"),
    Exhibit(calibration.CalibratedClassifierCV(naive_bayes.MixedNB(), cv=2), (FRAME, WORDS)),
    Exhibit(
        calibration.ConformalRegressor(tree.DecisionTreeRegressor(max_depth=1)),
        (LONGER, UNEVEN),
        "predict_interval",
    ),
    Exhibit(auto.AutoClassifier(model="cart"), (NOTED, WORDS)),
    Exhibit(auto.AutoRegressor(model="ridge"), (NOTED, abs(NUMBERS)), "predict_interval"),
    Exhibit(cluster.KMeans(2, random_state=0), (X,), "transform"),
    Exhibit(mixture.GaussianMixture(2, random_state=0), (X,)),
    Exhibit(mixture.BernoulliMixture(2, random_state=0), (X,)),
    Exhibit(
        cluster.AgglomerativeClustering(3, connectivity=sparse.eye_array(24, k=1, format="csr")),
        (X,),
        "fit_predict",
    ),
    Exhibit(hmm.CategoricalHMM(2, random_state=0), (SENTENCES,)),
    Exhibit(cluster.DBSCAN(0.35, min_samples=3), (X,), "fit_predict"),
    Exhibit(hmm.GaussianHMM(2, random_state=0), (X,)),
    Exhibit(hmm.PoissonHMM(2, random_state=0), ((5 * X).round(),)),
    Exhibit(hmm.MultinomialHMM(2, random_state=0), ((5 * X).round(),)),
    Exhibit(crf.CRF(), ([[[w] for w in x] for x in SENTENCES], TAGS), "predict_marginals"),
    Exhibit(
        pipeline.make_union("passthrough", "drop", preprocessing.StandardScaler()),
        (X,),
        "transform",
    ),
    Exhibit(
        pipeline.make_pipeline(
            pipeline.make_pipeline(preprocessing.StandardScaler(), "passthrough"),
            linear_model.Ridge(),
        ),
        (X, NUMBERS),
        "predict",
    ),
]
ZOO = {type(exhibit.model).__name__: exhibit for exhibit in _ALL}

if __name__ == "__main__":
    (folder := FIXTURES / str(VERSION)).mkdir(parents=True, exist_ok=True)
    for name, exhibit in ZOO.items():
        if not (path := folder / f"{name}.chalk").exists():
            chalklearn.save(model := exhibit.fitted(), path)
            path.with_suffix(".json").write_text(json.dumps(exhibit.outputs(model)) + "\n")

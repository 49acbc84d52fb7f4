"""k-means. Each fit includes its seeding, unless every library is given the same start."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import load_digits, load_sample_image, make_blobs
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import datasets
from benchmarks.workload import OURS, Contender, Workload

Load = Callable[[Path | None], Any]


class _Problem(NamedTuple):
    X: Any
    k: int
    start: Any = None
    n_iter: int = 0  # that scikit-learn takes, and faiss is given

    def model(self, package: str, **settings: Any) -> Any:
        init = "k-means++" if self.start is None else self.start
        kind = import_module(f"{package}.cluster").KMeans
        return kind(self.k, init=init, random_state=0, **settings)


def _inertia(problem: _Problem, centres: Any) -> str:
    """Measure every library's centres in the same way, in float64."""
    X, centres = problem.X.astype(np.float64), np.asarray(centres, np.float64)
    squares = (X.multiply(X) if sparse.issparse(X) else X * X).sum()
    nearest = ((centres * centres).sum(axis=1) - 2 * (X @ centres.T)).min(axis=1)
    return f"inertia {squares + nearest.sum():.7g}"


def _fitting(package: str, **settings: Any) -> Contender:
    def quality(problem: _Problem, model: Any) -> str:
        return f"{_inertia(problem, model.cluster_centers_)}, {model.n_iter_} iterations"

    return Contender(lambda p: p.model(package, **settings).fit(p.X), quality, package)


def _for_faiss(problem: _Problem) -> _Problem:
    """faiss takes only float32, and has no tolerance."""
    n_iter = problem.model("sklearn").fit(problem.X).n_iter_
    return problem._replace(X=np.ascontiguousarray(problem.X, np.float32), n_iter=n_iter)


def _fit_faiss(problem: _Problem) -> Any:
    import faiss

    X, k, start, n_iter = problem
    model = faiss.Kmeans(X.shape[1], k, niter=n_iter, max_points_per_centroid=len(X), seed=0)
    model.train(X, init_centroids=None if start is None else start.astype(np.float32))
    model.assign(X)  # the others return the labels too
    return model.centroids


def _fit(load: Load, k: int, *, is_dense: bool = True, shares_start: bool = False) -> Workload:
    def problem(data: Path | None) -> _Problem:
        X = load(data)
        rows = np.random.default_rng(0).choice(X.shape[0], k, replace=False)
        return _Problem(X, k, X[rows] if shares_start else None)

    contenders = {
        OURS: _fitting("chalklearn"),
        "scikit-learn": _fitting("sklearn"),
        'scikit-learn, `algorithm="elkan"`': _fitting("sklearn", algorithm="elkan"),
        "scikit-learn-intelex": _fitting("sklearnex"),
    }
    if is_dense:
        contenders["faiss"] = Contender(_fit_faiss, _inertia, "faiss", _for_faiss)
    return Workload(problem, contenders)


def _seed(load: Load, k: int) -> Workload:
    def seeding(package: str) -> Contender:
        def run(p: _Problem) -> Any:
            return import_module(f"{package}.cluster").kmeans_plusplus(p.X, k, random_state=0)[0]

        return Contender(run, _inertia)

    contenders = {OURS: seeding("chalklearn"), "scikit-learn": seeding("sklearn")}
    return Workload(lambda data: _Problem(load(data), k), contenders)


def _share_right(prepared: Any, labels: Any) -> str:
    X, centres = prepared[0][:2000].astype(np.float64), prepared[1].astype(np.float64)
    scores = (centres * centres).sum(axis=1) - 2 * (X @ centres.T)
    chosen = scores[np.arange(len(scores)), labels[: len(scores)]]
    return f"{np.mean(chosen <= scores.min(axis=1) + 1e-9):.1%} right"


def _predicting(package: str) -> Contender:
    def prepare(p: _Problem) -> Any:
        model = p.model(package).fit(p.X)
        return p.X, model.cluster_centers_, model

    return Contender(lambda p: p[2].predict(p[0]), _share_right, package, prepare)


def _faiss_index(p: _Problem) -> Any:
    import faiss

    centres = p.model("sklearn").fit(p.X).cluster_centers_.astype(np.float32)
    (index := faiss.IndexFlatL2(p.X.shape[1])).add(centres)
    return np.ascontiguousarray(p.X, np.float32), centres, index


def _predict(load: Load, k: int, *, is_dense: bool = True) -> Workload:
    packages = {OURS: "chalklearn", "scikit-learn": "sklearn", "scikit-learn-intelex": "sklearnex"}
    contenders = {name: _predicting(package) for name, package in packages.items()}
    if is_dense:
        contenders["faiss"] = Contender(
            lambda p: p[2].search(p[0], 1)[1][:, 0], _share_right, "faiss", _faiss_index
        )
    return Workload(lambda data: _Problem(load(data), k), contenders)


def _blobs(deviation: float) -> Load:
    return lambda _: make_blobs(200_000, 24, centers=40, cluster_std=deviation, random_state=0)[0]


def _mnist(data: Path | None) -> Any:
    images = datasets.read_csv(data, "images/mnist_5k.csv.gz", header=None).to_numpy()[:, :-1]
    return np.ascontiguousarray(images / 255)


def _pixels(_: Path | None) -> Any:
    return load_sample_image("china.jpg").reshape(-1, 3) / 255


def _messages(data: Path | None) -> Any:
    return TfidfVectorizer().fit_transform(datasets.text_messages(data)[0])


def _reviews(data: Path | None) -> Any:
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), min_df=2)
    return vectorizer.fit_transform(datasets.hotel_reviews(data)[0])


WORKLOADS = {
    "`KMeans`, 200,000 x 24, 40 clusters that overlap": _fit(_blobs(4), 40),
    "The same, from one given start": _fit(_blobs(4), 40, shares_start=True),
    "`KMeans`, 200,000 x 24, 40 clusters far apart": _fit(_blobs(1), 40),
    "`KMeans`, MNIST, 5,000 x 784, 10 clusters": _fit(_mnist, 10),
    "The same in float32, 50 clusters": _fit(lambda data: _mnist(data).astype(np.float32), 50),
    "`KMeans`, a photo's 273,280 pixels, 64 colours": _fit(_pixels, 64),
    "`KMeans`, TF-IDF of text messages, 20 clusters": _fit(_messages, 20, is_dense=False),
    "`KMeans`, TF-IDF of hotel reviews, 20 clusters": _fit(_reviews, 20, is_dense=False),
    "`KMeans`, digits, 1,797 x 64, 10 clusters": _fit(lambda _: load_digits().data, 10),
    "`kmeans_plusplus`, 200,000 x 24, 40 seeds": _seed(_blobs(4), 40),
    "`predict`, 200,000 x 24, 40 clusters": _predict(_blobs(4), 40),
    "`predict`, MNIST, 10 clusters": _predict(_mnist, 10),
    "`predict`, the photo's pixels, 64 colours": _predict(_pixels, 64),
    "`predict`, the text messages, 20 clusters": _predict(_messages, 20, is_dense=False),
}

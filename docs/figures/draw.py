"""Draws the book's pictures: all of them, or those that are named on the command line."""

import io
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_diabetes, load_digits, make_moons
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import cross_val_score

import chalklearn
from chalklearn import datasets, plot
from chalklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from chalklearn.crf import CRF
from chalklearn.decomposition import NMF, PCA, LatentDirichletAllocation
from chalklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from chalklearn.frequent_patterns import association_rules, frequent_itemsets
from chalklearn.hmm import CategoricalHMM
from chalklearn.linear_model import (
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Perceptron,
    PoissonRegressor,
    lasso_path,
)
from chalklearn.mixture import GaussianMixture
from chalklearn.naive_bayes import GaussianNB, MultinomialNB
from chalklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from chalklearn.neural_network import BernoulliRBM, MLPClassifier
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler, TextVectorizer
from chalklearn.semi_supervised import LabelPropagation
from chalklearn.svm import SVC, SVR
from chalklearn.tree import C45Classifier, DecisionTreeClassifier

PICTURES = {}
BILLS = ["bill_length_mm", "bill_depth_mm"]


def picture(width, height, n_panels=1):
    def register(draw):
        PICTURES[draw.__name__.replace("_", "-")] = draw, (width, height), n_panels

    return register


def penguins(columns):
    birds = datasets.load_penguins().dropna(subset=columns)
    return birds[columns], birds["species"]


def moons():
    return make_moons(300, noise=0.27, random_state=0)


def regions(axes, data, models):
    for ax, (title, model) in zip(axes, models.items(), strict=True):
        plot.decision_regions(model.fit(*data), *data, ax=ax).set_title(title)


@picture(6, 4.2)
def correlations(ax):
    plot.correlation_map(datasets.load_penguins(), ax=ax)


@picture(9, 3.8, 2)
def scaling(*axes):
    scaled = make_pipeline(StandardScaler(), KNeighborsClassifier())
    models = {"Raw: grams drown millimetres": KNeighborsClassifier(), "Standardised": scaled}
    regions(axes, penguins(["bill_length_mm", "body_mass_g"]), models)


@picture(7.5, 4.6)
def ridge_trace(ax):
    plot.ridge_trace(*load_diabetes(return_X_y=True, as_frame=True), ax=ax)


@picture(9.5, 3.8, 2)
def lasso(left, right):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    model = LassoCV().fit(X, y)
    alphas, coefs, _ = lasso_path(X, y - y.mean(), alphas=model.alphas_)
    left.plot(alphas, coefs.T, label=list(X.columns))
    left.legend(fontsize="x-small", ncols=4, loc="lower right")
    left.set(title="Coefficients reach zero one by one")
    right.plot(alphas, model.mse_path_.mean(axis=1), color="black")
    right.set(title="Held-out mean squared error")
    for ax in left, right:
        ax.axvline(model.alpha_, color="0.5", linestyle=":")
        ax.set(xscale="log", xlabel="alpha")


@picture(10, 3.6, 2)
def components(left, right):
    X = load_digits().data
    plot.explained_variance(PCA(40).fit(X), ax=left)
    models = [PCA(k).fit(X) for k in (2, 8, 21)]
    rows = [model.inverse_transform(model.transform(X[:10])) for model in models] + [X[:10]]
    images = np.pad(np.reshape(rows, (4, 10, 8, 8)), [(0, 0), (0, 0), (2, 2), (0, 0)])
    right.imshow(np.block([list(row) for row in images]), "Greys", vmin=0, vmax=16)
    right.set_yticks(12 * np.arange(4) + 5.5, ["2", "8", "21", "all 64"])
    right.set(xticks=[], ylabel="components kept")


@picture(7, 3.8)
def poisson(ax):
    rng, grid = np.random.default_rng(0), np.linspace(0, 10, 200)[:, None]
    x = rng.uniform(0, 10, (200, 1))
    y = rng.poisson(np.exp(0.45 * x[:, 0] - 1))
    ax.scatter(x, y, s=10, color="0.7", linewidths=0)
    ax.axhline(0, color="black", linewidth=0.5)
    for model in PoissonRegressor(alpha=0), LinearRegression():
        ax.plot(grid, model.fit(x, y).predict(grid), label=type(model).__name__)
    ax.set(xlabel="x", ylabel="count")
    ax.legend(fontsize="small")


@picture(7, 3.8)
def local_fits(ax):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 200)
    plot.local_fits(x, np.sin(x) + 0.3 * rng.normal(size=200), (0.02, "auto", 1), ax=ax)


@picture(9, 3.8, 2)
def perceptron(*axes):
    X, y = penguins(["flipper_length_mm", "bill_depth_mm"])
    data = (
        StandardScaler().set_output(transform="pandas").fit_transform(X),
        y.where(y == "Gentoo", "other"),
    )
    regions(axes, data, {f"Order {n}": Perceptron(tol=None, random_state=n) for n in (1, 2)})


@picture(9, 3.8, 2)
def logistic(left, right):
    regions([left], penguins(BILLS), {"Straight borders": (model := LogisticRegression())})
    plot.loss_curve(model, ax=right).set_title("Newton's steps")


@picture(10, 3.4, 3)
def svm(*axes):
    models = {"Linear": SVC(kernel="linear"), "RBF": SVC(), "RBF, gamma=50": SVC(gamma=50)}
    regions(axes, moons(), models)


@picture(9, 3.4, 2)
def svr(*axes):
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 10, 100))
    y = np.sin(x) + 0.2 * rng.normal(size=100)
    for ax, epsilon in zip(axes, (0.1, 0.4), strict=True):
        model = SVR(gamma=0.5, epsilon=epsilon).fit(x[:, None], y)
        f, support = model.predict(x[:, None]), model.support_
        ax.fill_between(x, f - epsilon, f + epsilon, alpha=0.2)
        ax.plot(x, f)
        ax.scatter(x, y, s=10, color="0.6", linewidths=0)
        ax.scatter(x[support], y[support], s=14, color="tab:orange", linewidths=0)
        ax.set_title(f"epsilon={epsilon}: {len(support)} support vectors")


@picture(9, 3.6, 2)
def neighbours(*axes):
    regions(axes, moons(), {f"k = {k}": KNeighborsClassifier(k) for k in (1, 15)})


@picture(9, 3.6, 2)
def dbscan(left, right):
    X = make_moons(500, noise=0.08, random_state=0)[0]
    X = np.r_[X, np.random.default_rng(0).uniform([-1.5, -1], [2.5, 1.5], (30, 2))]
    left.plot(np.sort(NearestNeighbors().fit(X).kneighbors(X, 5)[0][:, -1]))
    left.axhline(0.13, color="grey", linestyle="--")
    left.set(xlabel="rows, sorted", ylabel="least eps that makes the row core", title="The knee")
    model = DBSCAN(0.13).fit(X)
    is_core = np.isin(np.arange(len(X)), model.core_sample_indices_)
    colours = np.array([f"C{k}" if k >= 0 else "black" for k in model.labels_])
    right.scatter(*X.T, s=14, facecolors=np.where(is_core, colours, "none"), edgecolors=colours)
    right.set(title="Core (filled), border and noise (black)")


@picture(9, 3.8, 2)
def naive_bayes(left, right):
    regions([left], penguins(BILLS), {"GaussianNB": GaussianNB()})
    reviews = datasets.load_made_up_reviews()
    model = make_pipeline(TextVectorizer(), MultinomialNB()).fit(reviews.review, reviews.verdict)
    shares = chalklearn.explain(model, "fresh and tasty food, but late")["shares"].iloc[:-2]
    odds = (shares["good"] - shares["bad"])[::-1]
    right.barh(odds.index, odds, color=np.where(odds > 0, "tab:blue", "tab:orange"))
    right.set(xlabel="log odds of a good review", title="MultinomialNB")


@picture(9.5, 3.8)
def tree(ax):
    birds = datasets.load_penguins()
    plot.tree(C45Classifier(min_samples_leaf=8).fit(birds.iloc[:, 1:], birds["species"]), ax=ax)


@picture(9, 3.6, 2)
def pruning(*axes):
    models = {"Full": DecisionTreeClassifier(), "Pruned": DecisionTreeClassifier(ccp_alpha=0.01)}
    regions(axes, moons(), models)


@picture(10, 3.4, 3)
def boosting(*axes):
    regions(
        axes, moons(), {f"After round {n}": AdaBoostClassifier(n_estimators=n) for n in (1, 3, 60)}
    )


@picture(9, 3.6, 2)
def forest(*axes):
    titles = {1: "One tree", 100: "A hundred trees"}
    regions(
        axes, moons(), {x: RandomForestClassifier(n, random_state=0) for n, x in titles.items()}
    )


@picture(7, 3.8)
def gradient_boosting(ax):
    rng, grid = np.random.default_rng(0), np.linspace(0, 10, 500)[:, None]
    x = rng.uniform(0, 10, (300, 1))
    y = np.sin(x[:, 0]) + 0.3 * rng.normal(size=300)
    stages = list(
        GradientBoostingRegressor(max_depth=2, min_samples_leaf=10).fit(x, y).staged_predict(grid)
    )
    ax.scatter(x, y, s=10, color="0.7", linewidths=0)
    for n in 1, 15, 100:
        ax.plot(grid, stages[n - 1], label=f"after round {n}")
    ax.legend(fontsize="small")


@picture(12, 3.8, 2)
def shapley(left, right):
    birds = datasets.load_penguins().dropna(subset="body_mass_g")
    X, y = birds.drop(columns="body_mass_g"), birds["body_mass_g"]
    plot.shap_waterfall(model := HistGradientBoostingRegressor().fit(X, y), X, ax=left)
    plot.shap_summary(model, X, ax=right)


@picture(6.5, 5)
def rules(ax):
    found = frequent_itemsets(datasets.load_made_up_baskets(), 0.05)
    plot.rules(association_rules(found, min_threshold=0.4), n_named=3, ax=ax)


@picture(9, 3.8, 2)
def mixture(left, right):
    X = penguins(BILLS)[0]
    model = GaussianMixture(3, tol=1e-5, random_state=0)
    plot.decision_regions(model.fit(X), X, ax=left).set_title("Found without labels")
    plot.loss_curve(model, ax=right).set_title("EM never falls")


@picture(8, 3.2, 2)
def kmeans(left, right):
    X = penguins(BILLS)[0]
    X = (X - X.mean()) / X.std()
    models = [KMeans(k, n_init=10, random_state=0).fit(X) for k in range(1, 9)]
    plot.decision_regions(models[2], X, ax=left).set_title("Nearest of three centres")
    left.scatter(*models[2].cluster_centers_.T, c="black", marker="X", s=90)
    right.plot(range(1, 9), [model.inertia_ for model in models], "o-")
    right.set(xlabel="k", ylabel="inertia", title="More centres always fit better")


@picture(5.5, 3)
def trellis(ax):
    boxes = CategoricalHMM.from_probabilities(
        {"A": 0.2, "B": 0.4, "C": 0.4},
        [[0.5, 0.2, 0.3], [0.3, 0.5, 0.2], [0.2, 0.3, 0.5]],
        [{"red": p, "white": 1 - p} for p in (0.5, 0.4, 0.7)],
    )
    plot.trellis(boxes, ["red", "white", "red", "white", "white"], ax=ax)


@picture(5.5, 3)
def crf(ax):
    def features(sentence):
        words = sentence.split()
        pairs = zip(["^", *words], words, strict=False)
        return [{"word": word.lower(), "title": word.istitle(), "before": b} for b, word in pairs]

    sentences = ["we flew to New York", "they live in Rome", "trains to Cape Town are slow"]
    labels = ["O O O B-LOC I-LOC", "O O O B-LOC", "O O B-LOC I-LOC O O"]
    model = CRF(c2=0.1, scheme="BIO").fit(map(features, sentences), [y.split() for y in labels])
    plot.trellis(model, features("we live in San Marino"), ax=ax)


@picture(9, 3.6, 2)
def network(left, right):
    X, y = moons()
    model = MLPClassifier((40, 40), learning_rate_init=0.01, max_iter=2000, random_state=0)
    model.set_params(n_iter_no_change=60).fit(X[:80], y[:80], X_val=X[80:], y_val=y[80:])
    plot.decision_regions(model, X[:80], y[:80], ax=left).set_title("80 rows, learnt by heart")
    plot.loss_curve(model, ax=right).set_title("The validation loss turns up")


@picture(7, 3.8)
def rbm_filters(ax):
    model = BernoulliRBM(40, learning_rate=0.05, n_iter=40, random_state=0)
    plot.rbm_filters(model.fit(load_digits().data / 16), ax=ax)


@picture(6.5, 3.8)
def propagation(ax):
    X, truth = make_moons(500, noise=0.08, random_state=0)
    y = np.where(np.isin(np.arange(500), [X[:, 0].argmin(), X[:, 0].argmax()]), truth, -1)
    plot.propagated_labels(LabelPropagation(gamma=30).fit(X, y), y=y, ax=ax)


@picture(6, 1.7)
def topics(ax):
    themes = "room bed quiet clean", "breakfast coffee eggs clean", "station taxi walk quiet"
    rng, words = np.random.default_rng(0), [theme.split() for theme in themes]
    chosen = (rng.choice(3, 12, p=theta) for theta in rng.dirichlet([0.3] * 3, 200))
    texts = [" ".join(rng.choice(words[z], p=[0.4, 0.3, 0.2, 0.1]) for z in zs) for zs in chosen]
    lda = LatentDirichletAllocation(3, max_iter=50, random_state=0)
    plot.topics(make_pipeline(TextVectorizer(), lda).fit(texts), n_terms=4, ax=ax)


@picture(6.5, 2.2)
def leakage(ax):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 5000)), rng.integers(2, size=200)
    before = cross_val_score(GaussianNB(), SelectKBest(k=30).fit_transform(X, y), y)
    inside = cross_val_score(make_pipeline(SelectKBest(k=30), GaussianNB()), X, y)
    bars = ax.barh(["in a pipeline", "before the split"], [inside.mean(), before.mean()])
    ax.bar_label(bars, fmt="{:.0%}", padding=3)
    ax.set(xlim=(0, 1), xlabel="cross-validated accuracy", title="Picking 30 columns of pure noise")


@picture(7, 3.2)
def dendrogram(ax):
    sizes, _ = penguins([*BILLS, "flipper_length_mm", "body_mass_g"])
    model = make_pipeline(StandardScaler(), AgglomerativeClustering(3))
    plot.dendrogram(model.fit(sizes), ax=ax)


@picture(7, 0.8, 12)
def nmf(*axes):
    model = NMF(len(axes), max_iter=1000, random_state=0).fit(load_digits().data)
    for ax, component in zip(axes, model.components_, strict=True):
        ax.imshow(component.reshape(8, 8), cmap="gray_r")
        ax.set(xticks=[], yticks=[])


def draw(name, folder):
    function, size, n_panels = PICTURES[name]
    figure, image = Figure(size, layout="constrained"), io.BytesIO()
    function(*figure.subplots(1, n_panels, squeeze=False)[0])
    figure.savefig(image, dpi=100)
    # A palette makes the file a third of the size.
    small = Image.open(image).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    small.save(folder / f"{name}.png", optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or PICTURES:
        draw(name, Path(__file__).parent)

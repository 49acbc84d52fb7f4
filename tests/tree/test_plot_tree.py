"""plot_tree, and the exports of trees that scikit-learn fitted."""

import inspect
import io
import pickle
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from sklearn import tree as peer
from sklearn.datasets import load_iris
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError

from chalklearn import ensemble
from chalklearn.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    export_graphviz,
    export_text,
    plot_tree,
)
from tests.helpers import needs_peer
from tests.tree.tables import mixed, weather

X, y = load_iris(return_X_y=True)
PEER_TREES = [
    peer.ExtraTreeClassifier(max_depth=3, random_state=0).fit(X, y),
    peer.DecisionTreeClassifier(max_leaf_nodes=6, random_state=0).fit(X, y),  # not in preorder
    peer.DecisionTreeRegressor(max_depth=2, random_state=0).fit(X, y),
    BaggingClassifier(n_estimators=1, random_state=0).fit(X, y)[0],
]


def drawn(model, draw=plot_tree, **options):
    return draw(model, ax=FigureCanvasAgg(Figure()).figure.subplots(), **options)


def texts(model, draw=plot_tree, **options):
    """The peer writes whole numbers with a point, and pads its labels."""
    found = (x.get_text().strip() for x in drawn(model, draw, **options))
    return [re.sub(r"\.0\b(?!%)", "", text) for text in found]


def test_it_takes_the_peers_arguments():
    ours, theirs = (inspect.signature(x).parameters for x in (plot_tree, peer.plot_tree))
    assert {x: ours[x].default for x in theirs} == {x: p.default for x, p in theirs.items()}


@pytest.mark.parametrize("model", PEER_TREES, ids=str)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"feature_names": list("abcd"), "class_names": list("xyz"), "node_ids": True},
        {"label": "root", "proportion": True, "impurity": False, "precision": 4, "max_depth": 1},
    ],
    ids=str,
)
def test_the_annotations_say_what_the_peers_do(model, options):
    assert texts(model, **options) == texts(model, peer.plot_tree, **options)


@pytest.mark.parametrize("model", PEER_TREES, ids=str)
def test_the_exports_take_the_peers_trees(model):
    assert export_text(model, show_weights=True) == peer.export_text(model, show_weights=True)
    edges = [re.findall(r"\d+ -> \d+", f(model)) for f in (export_graphviz, peer.export_graphviz)]
    assert sorted(edges[0]) == sorted(edges[1])
    assert model.tree_.value.flags.writeable


@needs_peer("scikit-learn", (1, 10))
def test_the_peers_tests_of_categories_are_refused():
    table = pd.DataFrame({"town": pd.Categorical(list("abcabc"))})
    model = peer.DecisionTreeClassifier(categorical_features="from_dtype").fit(table, [0, 1, 0] * 2)
    with pytest.raises(ValueError, match="tests categories"):
        export_text(model)


def test_a_multiway_test_labels_every_branch():
    found = [
        text.splitlines()[0] for text in texts(C45Classifier().fit(*weather()), impurity=False)
    ]
    assert found[:5] == ["outlook", "samples = 4", "O", found[3], "R"]
    assert [text for text in found if len(text) == 1] == list("OR01SHN")


def members():
    table, target = mixed(0, 90, missing=0.1, n_classes=2)
    settings = {"n_estimators": 2, "max_depth": 2, "categorical_features": [2, 3]}
    yield ensemble.RandomForestClassifier(**settings, random_state=0).fit(table, target)[1]
    yield ensemble.GradientBoostingClassifier(**settings).fit(table, target).estimators_[1, 0]
    yield ensemble.AdaBoostClassifier(n_estimators=2).fit(X, y)[1]
    yield ensemble.IsolationForest(n_estimators=1, max_samples=8, random_state=0).fit(X)[0]
    yield ID3Classifier().fit(*weather())
    yield DecisionTreeRegressor(max_depth=2).fit(X, X[:, :2])
    yield DecisionTreeClassifier().fit(X, y)
    yield DecisionTreeClassifier().fit(X, 0 * y)


def test_every_tree_is_drawn_with_its_boxes_apart():
    for model in members():
        annotations = drawn(model, filled=True, rounded=True, node_ids=True)
        ax = annotations[0].axes
        ax.figure.savefig(io.BytesIO())
        boxes = [x for x in annotations if x.get_text().startswith("node #")]
        assert len(boxes) == model.tree_.node_count
        assert all(type(x) is Annotation for x in annotations)
        frames = [x.get_bbox_patch().get_window_extent() for x in annotations]
        assert not any(a.overlaps(b) for a, b in combinations(frames, 2))
        assert all(ax.bbox.contains(*corner) for x in frames for corner in x.corners())


def test_colours_fonts_and_the_axes():
    ax, model = Figure().subplots(), DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    ax.plot([0, 1])
    found = plot_tree(model, ax=ax, filled=True, fill_colors=["red", "blue"], fontsize=7)
    fills = [to_hex(x.get_bbox_patch().get_facecolor()) for x in found if "gini" in x.get_text()]
    assert fills == ["#ffffff", "#ff0000", "#0000ff"]
    assert {x.get_fontsize() for x in found} == {7}
    assert not ax.lines
    assert len(pickle.loads(pickle.dumps(ax.figure)).axes[0].texts) == len(found)


def test_dollar_signs_stay_text():
    model = ID3Classifier().fit(pd.DataFrame({r"$\nosuch$": ["$1_$", "$2^$"]}), ["$a^$", "b"])
    found = drawn(model, class_names=True)
    found[0].figure.savefig(io.BytesIO())  # as mathematics, each of these would be an error
    assert found[0].get_text().startswith(r"$\nosuch$")
    assert found[2].get_text() == "$1_$"


def test_spare_names_are_dropped_with_a_warning():
    model = DecisionTreeClassifier().fit(X[:100], y[:100])
    with pytest.warns(UserWarning, match="class_names has 3 names"):
        assert texts(model, class_names=np.array(list("abc")))[-2].endswith("class = b")


@pytest.mark.parametrize(
    ("name", "value"),
    [("label", "some"), ("fontsize", -1), ("ax", 3), ("class_names", ["a"]), ("precision", -1)],
)
def test_bad_arguments_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        plot_tree(PEER_TREES[0], **{name: value})
    with pytest.raises(NotFittedError):
        plot_tree(peer.ExtraTreeClassifier())

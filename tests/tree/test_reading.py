"""Rules, text and Graphviz say what the tree does."""

import io
import re
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from chalklearn.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    export_graphviz,
    export_text,
)
from tests.tree.tables import mixed, weather


def rows_that_meet(rule, X):
    """Read a rule as a pandas query."""
    query = re.sub(r"(x\d) (!=|not in) (\{.*?\}|\d)", r"(\1 \2 \3 & \1.notna())", rule)
    query = re.sub(r"(x\d)((?:(?!x\d).)*) or missing", r"\1\2 or \1.isna()", query)
    query = re.sub(r"(x\d)\.notna\(\)\) or missing", r"\1.notna()) or \1.isna()", query)
    for words, code in (" is not missing", ".notna()"), (" is missing", ".isna()"), (" = ", " == "):
        query = query.replace(words, code)
    return X.eval(query.translate(str.maketrans("{}", "[]")), engine="python")


@pytest.mark.parametrize("cls", [ID3Classifier, DecisionTreeClassifier, DecisionTreeRegressor])
def test_each_rule_selects_the_rows_of_its_leaf(cls):
    X, y = mixed(0, 90, missing=0.15)
    X = pd.DataFrame(X).add_prefix("x")
    model = cls(categorical_features=["x2", "x3"]).fit(X, y)
    rules, leaves = model.rules(), model.apply(X)
    assert len(rules) == model.get_n_leaves()
    for leaf, rule in rules.rule.items():
        assert_array_equal(rows_that_meet(rule, X), leaves == leaf, rule)
        assert rule.count("x0") <= 1
    assert_array_equal(rules.prediction[leaves], model.predict(X))
    assert_array_equal(
        rules.n_samples, np.bincount(leaves, minlength=rules.index[-1] + 1)[rules.index]
    )


def test_rules_merge_intervals_and_count_the_classes():
    X = pd.DataFrame({"time": 1.7e9 + np.array([0, 1, 2, 2, 2, 3])})
    rules = DecisionTreeClassifier().fit(X, list("aabbaa"), [1, 1, 2, 1, 1, 1]).rules()
    assert rules.iloc[1].to_dict() == {
        "rule": "1700000001.5 < time <= 1700000002.5",
        "n_samples": 3,
        "weight": 4,
        "prediction": "b",
        "confidence": 0.75,
        "count_a": 1,
        "count_b": 3,
    }


def test_several_outputs_are_all_shown():
    model = DecisionTreeClassifier().fit([[0], [1], [2]], [["a", "x"], ["b", "x"], ["c", "y"]])
    assert model.rules().prediction_1.tolist() == ["x", "x", "y"]
    assert_allclose(model.rules().count_0_b, [0, 1, 0])
    assert "class: c; class: y" in export_text(model)
    assert "class = c\\nvalue = [0, 1]\\nclass = y" in export_graphviz(model, class_names=True)


def test_text_shows_branches_and_missing_values():
    assert export_text(ID3Classifier().fit(*weather()), max_depth=0, spacing=1).splitlines() == [
        "|- outlook = O",
        "| |- class: 1",
        "|- outlook = R",
        "| |- truncated branch of depth 2",
        "|- outlook = S",
        "| |- truncated branch of depth 2",
    ]
    X = [[1], [2], [np.nan]]
    assert "<= 1.50 or missing" in export_text(DecisionTreeClassifier().fit(X, [0, 1, 0]))
    assert "feature_0 is missing" in export_text(DecisionTreeClassifier().fit(X, [0, 0, 1]))


def test_graphviz_has_every_node_and_branch(tmp_path):
    model = C45Classifier().fit(*weather())
    dot = export_graphviz(model, class_names=["stay", "play"])
    assert (
        '0 [label="outlook\\nentropy = 0.94\\nsamples = 14\\nvalue = [5, 9]\\nclass = play"]' in dot
    )
    assert re.findall(r'-> (\d) \[label="(\w)"', dot) == list(
        zip("1253467", "ORS01HN", strict=True)
    )
    export_graphviz(model, tmp_path / "tree.dot", class_names=["stay", "play"])
    export_graphviz(model, file := io.StringIO(), class_names=["stay", "play"])
    assert (tmp_path / "tree.dot").read_text() == file.getvalue() == dot


def test_graphviz_options():
    model = DecisionTreeRegressor().fit([[0], [1], [2], [3]], [0, 1, 4, 5])
    switches = ["filled", "leaves_parallel", "node_ids", "proportion", "rotate", "rounded"]
    options = dict.fromkeys([*switches, "special_characters"], True)
    dot = export_graphviz(model, max_depth=0, label="none", impurity=False, **options)
    assert '0 [label="node #0\\nx[0] ≤ 1.5\\n100.0%\\n2.5", fillcolor="#' in dot
    assert dot.count("(...)") == 2
    assert all(part in dot for part in ["rankdir=LR", "filled, rounded", "{rank=same; 1; 4}"])


def fills(model, colours):
    return re.findall('fillcolor="(.*?)"', export_graphviz(model, filled=True, fill_colors=colours))


def test_fill_colors_fade_with_the_node():
    X = [[0], [1], [2], [3], [4]]
    classifier = DecisionTreeClassifier().fit(X, [0, 1, 1, 1, 1])
    # The root's lead is 0.6 of a possible 0.8, so a quarter of its colour is white.
    assert fills(classifier, ["red", (0, 0, 1)]) == ["#4040ff", "#ff0000", "#0000ff"]
    regressor = DecisionTreeRegressor().fit(X, [0, 5, 5, 5, 5])
    assert fills(regressor, ["#00ff00"]) == ["#33ff33", "#ffffff", "#00ff00"]
    assert export_graphviz(regressor, fill_colors=["red"]) == export_graphviz(regressor)


def test_fill_colors_that_cannot_be_used_are_named(monkeypatch):
    model = ID3Classifier().fit(*weather())
    for colours in ["red"], ["red", "reddish"], ["red", (255, 0, 0)], "rb":
        with pytest.raises(ValueError, match="fill_colors"):
            fills(model, colours)
    monkeypatch.setitem(sys.modules, "matplotlib.colors", None)
    with pytest.raises(ImportError, match="fill_colors needs matplotlib"):
        fills(model, ["red", "blue"])


def test_names_and_labels_stay_text():
    X = pd.DataFrame({'a"];\\': ["&lt;\n", "\x1b[2J"]})
    model = ID3Classifier().fit(X, ["b\r", "c"])
    assert export_text(model).splitlines()[0] == '|--- a"];\\ = \\x1b[2J'
    dot = export_graphviz(model, class_names=True)
    assert 'label="a\\"];\\\\\\nentropy' in dot
    assert 'label="&amp;lt;\\\\n"' in dot
    assert dot.replace("\n", "").isprintable()


@pytest.mark.parametrize("export", [export_text, export_graphviz])
def test_bad_arguments_are_named(export):
    model = ID3Classifier().fit(*weather())
    for name, value in ("feature_names", ["a"]), ("class_names", ["a"]), ("max_depth", -1):
        with pytest.raises(ValueError, match=name):
            export(model, **{name: value})
    with pytest.raises(NotFittedError):
        export(ID3Classifier())
    with pytest.raises(TypeError, match="decision_tree"):
        export(model.tree_)

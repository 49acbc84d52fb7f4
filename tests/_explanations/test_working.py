"""The working is the textbook's."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso
from sklearn.preprocessing import FunctionTransformer

from chalklearn import datasets, explain
from chalklearn.crf import CRF
from chalklearn.ensemble import AdaBoostClassifier
from chalklearn.frequent_patterns import frequent_itemsets
from chalklearn.hmm import CategoricalHMM, GaussianHMM
from chalklearn.linear_model import LogisticRegression, Ridge
from chalklearn.mixture import BernoulliMixture
from chalklearn.naive_bayes import GaussianNB, MultinomialNB
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler, TableEncoder, TextVectorizer
from chalklearn.semi_supervised import SelfTrainingClassifier
from chalklearn.tree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
)


@pytest.fixture
def loans():
    X = datasets.load_loans()
    return X, X.pop("approved")


@pytest.fixture
def penguins():
    X = datasets.load_penguins()
    return X, X.pop("species")


def test_the_gains_of_the_loans(loans):
    model = ID3Classifier().fit(*loans)
    root = explain(model, *loans)["gains"].loc[["age", "job", "house", "credit"]]
    assert_allclose(root["gain"], [0.083007, 0.323650, 0.419973, 0.362990], atol=1e-6)
    assert_allclose(root["ratio"], [0.052372, 0.352447, 0.432538, 0.231854], atol=1e-6)
    assert root["chosen"].tolist() == [False, False, True, False]
    without_a_house = explain(model, *loans, node=1)["gains"]
    assert without_a_house["gain"].round(3).to_dict() == {
        "job": 0.918,
        "credit": 0.474,
        "age": 0.252,
    }


@pytest.mark.parametrize(
    "model",
    [
        ID3Classifier(max_depth=3),
        C45Classifier(subtree_raising=False),
        DecisionTreeClassifier(max_depth=3, class_weight="balanced", min_samples_leaf=0.02),
    ],
    ids=str,
)
def test_at_every_node_the_test_that_was_chosen_is_the_best(model, penguins):
    tree = model.fit(*penguins).tree_
    for node in np.flatnonzero(~tree.is_leaf):
        explanation = explain(model, *penguins, node=node)
        gains = explanation["gains"]
        merit = gains["ratio" if isinstance(model, C45Classifier) else "gain"]
        assert merit[gains["chosen"]].item() == pytest.approx(merit.iloc[0])
        assert not any("differ" in note or "otherwise" in note for note in explanation.notes)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_gain_is_the_fall_in_impurity(form):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(0.7, size=(60, 4)).astype(float), rng.normal(size=60)
    tree = (model := DecisionTreeRegressor(max_depth=1).fit(form(X), y)).tree_
    after = np.average(tree.impurity[1:], weights=tree.n_node_samples[1:])
    best = explain(model, form(X), y)["gains"].iloc[0]
    assert (best["branches"], best["gain"]) == pytest.approx((after, tree.impurity[0] - after))


def test_gains_on_other_rows_say_so(loans):
    model, (X, y) = ID3Classifier().fit(*loans), loans
    assert "not the gains that grew the tree" in str(explain(model, X[:9], y[:9])).replace(
        "\n", " "
    )
    assert "This node is a leaf" in " ".join(explain(model, X, y, node=2).notes)
    with pytest.raises(ValueError, match="not fitted on"):
        explain(model, X, y.replace("no", "No"))
    with pytest.raises(ValueError, match="no node 99"):
        explain(model, X, y, node=99)


def test_a_path_lists_the_tests_that_the_row_passed(loans):
    path = explain(ID3Classifier().fit(*loans), loans[0], row=2)["path"]
    assert path["test passed"].tolist() == ["", "house = no", "job = yes"]


@pytest.fixture
def boxes():
    moves = [[0.5, 0.2, 0.3], [0.3, 0.5, 0.2], [0.2, 0.3, 0.5]]
    return CategoricalHMM.from_probabilities(
        [0.2, 0.4, 0.4], moves, [[0.5, 0.5], [0.4, 0.6], [0.7, 0.3]]
    )


def test_the_trellis_of_the_boxes(boxes):
    explanation = explain(boxes, [[1, 1], [0, 1, 0]], row=1)
    delta = [[0.1, 0.16, 0.28], [0.028, 0.0504, 0.042], [0.00756, 0.01008, 0.0147]]
    assert_allclose(np.exp(explanation["trellis"][[0, 1, 2]]), delta)
    assert explanation["back-pointers"][[0, 1, 2]][1:].to_numpy().tolist() == [[2, 2, 2], [1, 1, 2]]
    assert explanation.prediction == [2, 2, 2]
    assert explanation["path"]["share"].iloc[-1] == pytest.approx(0.0147 / 0.130218)
    assert explain(boxes)["emissions"].loc[0].tolist() == [0.5, 0.4, 0.7]


def test_a_long_sequence_is_cut_and_still_adds_up():
    x = np.sin(np.arange(3000) / 40) + np.where(np.arange(3000) == 5, np.nan, 0)
    model = GaussianHMM(2, n_iter=200, random_state=0).fit(x)
    explanation, (score, path) = explain(model, x), model.decode(x)
    shares = explanation["path"]["share"]
    assert shares.iloc[:-2].sum() == pytest.approx(score) == shares["(total)"]
    assert explanation.prediction == path.tolist()
    assert "Cut to the 20 first of 3,000 steps." in explanation.notes
    assert explain(model)["rounds"].iloc[-1, 0] == model.monitor_.history[-1]


def test_a_crf_s_trellis_holds_the_best_score_of_all_paths():
    tokens = [{"word": word, "length": len(word)} for word in ["in", "New", "York"]]
    model = CRF(c2=0.1, scheme="BIO").fit([tokens, tokens[::-1]], [list("OBI"), list("BOO")])
    states, moves = model.state_features_, model.transition_features_

    def score(path):
        own = (
            states.get((f"word:{token['word']}", z), 0)
            + token["length"] * states.get(("length", z), 0)
            for token, z in zip(tokens, path, strict=True)
        )
        return sum(own) + moves.get(path[:2], 0) + moves.get(path[1:], 0)

    allowed = [z for z in product("OBI", repeat=3) if "OI" not in "".join(("O", *z))]
    explanation = explain(model, tokens, top=None)
    best = [max(score(path) for path in allowed if path[-1] == end) for end in "OBI"]
    assert_allclose(explanation["trellis"].iloc[-1][list("OBI")].astype(float), best)
    assert explanation["trellis"]["seen"].tolist() == ["in", "New", "York"]
    assert explanation["features"]["share"].sum() == pytest.approx(
        explanation["path"]["features"].sum()
    )
    assert np.log(explanation["path"]["share"].iloc[-1]) == pytest.approx(
        model.n_best([tokens], 1)[0][0][0]
    )
    assert len(explain(model, top=None)["features"]) == len(states)


def test_apriori_s_levels():
    baskets = [set(x) for x in ["125", "24", "23", "124", "13", "23", "13", "1235", "123"]]
    found = frequent_itemsets([*baskets, set("34")], 2, method="apriori", kind="maximal")
    levels = explain(found)["levels"]
    assert levels["kept"].tolist()[:3] == [5, 6, 2]
    assert (levels["joined"] == levels["pruned"] + levels["counted"]).all()
    assert levels["maximal"].sum() == 3
    triangle = frequent_itemsets(
        [set("ab"), set("ac"), set("b"), set("b"), set("c"), set("c")], 1, method="apriori"
    )
    assert explain(triangle)["levels"].loc[3].tolist() == [1, 1, 0, 0]
    with pytest.raises(ValueError, match="method='apriori'"):
        explain(frequent_itemsets(baskets, 2))


def test_rounds_of_boosting_em_and_self_training():
    X, y = np.arange(10)[:, None], list("+++---+++-")
    rounds = explain(AdaBoostClassifier(n_estimators=3).fit(X, y), X, y)["rounds"]
    assert rounds["learner"].tolist() == ["x0 <= 2.5", "x0 <= 8.5", "x0 <= 5.5"]
    assert_allclose(rounds.iloc[:, [1, 3]].T, [[3 / 10, 3 / 14, 2 / 11], [0.7, 0.7, 1]])
    tosses = [[int(side)] for side in "1101001011"]
    coins = BernoulliMixture(2, weights_init=[0.4, 0.6], means_init=[[0.6], [0.7]]).fit(tosses)
    rounds = explain(coins, tosses)["rounds"][["weight 0", "mean 0", "mean 1"]]
    assert_allclose(rounds[:2], [[0.4, 0.6, 0.7], [76 / 187, 51 / 95, 119 / 185]])
    model = SelfTrainingClassifier(GaussianNB(), criterion="k_best", k_best=1)
    model.fit([[0], [2], [10], [12], [5], [9], [3.5]], ["a", "a", "b", "b", None, None, None])
    rounds = explain(model)["self-training"]
    assert rounds.to_dict("list") == {
        "added": [1] * 3,
        "labelled": [5, 6, 7],
        "a": [0, 1, 1],
        "b": [1, 0, 0],
    }


def test_a_pipeline_keeps_the_columns_names(penguins):
    inner = make_pipeline(StandardScaler(), LogisticRegression())
    model = make_pipeline(TableEncoder(), "passthrough", inner).fit(*penguins)
    explanation = explain(model, penguins[0], top=None)
    assert explanation["steps"][["in", "out"]].iloc[0].tolist() == ["344 x 7", "344 x 15"]
    assert (explanation["inner steps"]["seconds"] > 0).all()
    assert {"bill_length_mm", "island=Biscoe"} < set(explanation["shares"].index)


def test_a_pipeline_of_other_libraries_steps():
    X, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30.0)
    assert "pca1" in explain(make_pipeline(PCA(2), Ridge()).fit(X, y), X)["shares"].index
    assert (
        "x1"
        in explain(make_pipeline(FunctionTransformer(np.abs), Ridge()).fit(X, y), X)["shares"].index
    )
    assert "Lasso has no working" in explain(make_pipeline(PCA(2), Lasso()).fit(X, y), X).notes[-1]


def test_unseen_words_are_named():
    model = make_pipeline(TextVectorizer(), MultinomialNB()).fit(["good", "bad bad"], ["+", "-"])
    explanation = explain(model, "good zebra")
    assert list(explanation["shares"].index) == ["(prior)", "good", "(total)", "(probability)"]
    assert "ignored: zebra." in explanation.notes[0]

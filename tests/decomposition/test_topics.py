"""Top terms in `explain` and in `plot.topics`."""

import io
import warnings

import matplotlib
import numpy as np
import pytest
import sklearn.pipeline
from matplotlib.figure import Figure
from sklearn.decomposition import TruncatedSVD
from sklearn.model_selection import GridSearchCV

import chalklearn
from chalklearn import plot
from chalklearn.decomposition import LatentDirichletAllocation
from chalklearn.feature_extraction.text import CountVectorizer
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler, TextVectorizer

TEXTS = ["cat cat cat dog dog pet"] * 5 + ["rice rice rice soup soup bowl"] * 5


def fitted(vectorizer=None, texts=TEXTS, join=make_pipeline):
    steps = vectorizer or CountVectorizer(), LatentDirichletAllocation(2, random_state=0)
    return join(*steps).fit(texts)


def drawn(*arguments, **options):
    ax = plot.topics(*arguments, **options, ax=Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    return [text.get_text() for text in ax.texts]


@pytest.mark.parametrize("join", [make_pipeline, sklearn.pipeline.make_pipeline])
@pytest.mark.parametrize("vectorizer", [CountVectorizer, TextVectorizer])
def test_explain_names_the_words(vectorizer, join):
    table = chalklearn.explain(fitted(vectorizer(), join=join))["topics"]
    assert sorted(x.split(", ")[:3] for x in table["top terms"]) == [
        ["cat", "dog", "pet"],
        ["rice", "soup", "bowl"],
    ]
    np.testing.assert_allclose(table["share of words"], 0.5, atol=1e-3)


def test_a_text_s_words_add_up_to_its_gamma():
    model, text = fitted(), "soup, rice and rice for a cat"
    explanation = chalklearn.explain(model, text)
    topics, words = explanation["topics"], explanation["words"]
    assert topics["top terms"].iloc[0].startswith("rice")
    np.testing.assert_allclose(topics["share"].sort_index(), model.transform([text])[0])
    assert words["count"].dropna().to_dict() == {"rice": 2, "soup": 1, "cat": 1}
    shares = words.drop(columns="count")
    np.testing.assert_allclose(shares.iloc[:-1].sum(), shares.loc["(gamma)"], atol=1e-3)


def test_a_text_of_unknown_words_says_so():
    assert "no word that the model knows" in str(chalklearn.explain(fitted(), "zebra"))


def test_the_plot_finds_the_terms_or_takes_them():
    model = fitted()
    texts = drawn(model, n_terms=2)
    assert sorted([texts[1:3], texts[4:]]) == [["cat", "dog"], ["rice", "soup"]]
    assert drawn(model[-1], model[0].get_feature_names_out(), n_terms=2) == texts
    assert drawn(make_pipeline(model, StandardScaler()).fit(TEXTS), n_terms=2) == texts
    assert drawn(GridSearchCV(model, {}, cv=2).fit(TEXTS), n_terms=2) == texts
    assert set(drawn(model[-1], n_terms=1)) == {"topic 0", "topic 1", "x1", "x4"}
    assert drawn(model, n_terms=2, max_topics=1) == texts[:3]


def test_negative_weights_are_ranked_by_size_and_zeros_are_left_out():
    model = TruncatedSVD(2).fit(np.eye(3))
    model.components_ = np.array([[0.6, -0.8, 0], [0, 0, 0]])
    assert drawn(model, list("abc")) == ["topic 0", "\N{MINUS SIGN}b", "a", "topic 1"]


def test_terms_stay_text():
    model = fitted(CountVectorizer(token_pattern=r"\S+"), [r"$\frac$ <b> " + "\x1b[2j"] * 2)
    assert {r"\$\frac\$", r"\x1b[2j"} <= set(drawn(model))
    explanation = chalklearn.explain(model)
    assert "<b>" not in explanation.to_html()
    assert "\x1b" not in explanation.to_text()


def test_a_character_that_the_font_lacks_comes_from_another():
    """matplotlib ships both fonts, and would warn of a missing glyph."""
    with matplotlib.rc_context({"font.family": "cmss10"}), warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", "findfont")
        assert "щи" in drawn(fitted(texts=["щи soup"] * 2))


def test_a_character_that_no_font_has_warns(monkeypatch):
    manager = matplotlib.font_manager.fontManager
    shipped = [x for x in manager.ttflist if x.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(manager, "ttflist", shipped)
    with pytest.warns(UserWarning, match="'吃好'.*Noto Sans CJK"):
        plot.topics(fitted(texts=["好吃"] * 2), ax=Figure().subplots())


def test_the_plot_s_refusals():
    with pytest.raises(ValueError, match="2 terms, and the model has 6"):
        drawn(fitted(), ["a", "b"])
    with pytest.raises(ValueError, match="has no components_"):
        drawn(StandardScaler().fit([[1]]))

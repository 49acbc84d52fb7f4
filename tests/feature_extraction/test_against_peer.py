"""The vocabulary and the values are scikit-learn's."""

import io
import pickle
import re
import sys
import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction import text as peer

from chalklearn._text.slices import to_strings
from chalklearn.feature_extraction import text as ours
from chalklearn.feature_extraction._splitting import as_runs
from tests.helpers import needs_peer

TEXTS = [
    "The cat sat on the mat, and the cat's hat",
    "",
    "ΟΔΟΣ İstanbul naïve  nai\u0308ve ﬁne™ snake_case x 42 4²",
    "internationalisation internationalization internationalisation\tthe\n\ncat \x1f\0",
    " a ",
    "Привет, мир! 😀😀 the cat sat 好 \ud83d\u3000mat\u3000\u3000",
]
QUERIES = ["the CAT sat on a naïve dog", "", *TEXTS[2:4]]
SETTINGS = [
    {},
    {"lowercase": False, "binary": True},
    {"ngram_range": (1, 3)},
    {"ngram_range": (2, 2), "stop_words": "english"},
    {"ngram_range": (0, 2)},
    {"ngram_range": (0, 1), "analyzer": "char"},
    {"stop_words": ["cat", "мир"], "dtype": np.float32},
    {"strip_accents": "unicode"},
    {"strip_accents": "ascii", "analyzer": "char"},
    {"strip_accents": str.swapcase},
    {"analyzer": "char", "ngram_range": (1, 9)},
    {"analyzer": "char_wb"},
    {"analyzer": "char_wb", "ngram_range": (2, 5)},
    {"analyzer": "char_wb", "ngram_range": (5, 6), "preprocessor": str.upper},
    {"analyzer": str.split},
    {"token_pattern": r"\b[a-z]{3,}\b"},
    {"token_pattern": r"(\w+)\s", "ngram_range": (1, 2), "stop_words": []},
    {"tokenizer": lambda text: text.split("t"), "token_pattern": None, "ngram_range": (1, 3)},
    {"tokenizer": str.split, "token_pattern": None, "stop_words": ["the"]},
    {"min_df": 2, "max_df": 0.4},
    {"max_features": 7, "ngram_range": (1, 2)},
    {"vocabulary": ["mat", "zebra", "the cat", "cat"], "ngram_range": (1, 2)},
    {"vocabulary": {"the": 1, "cat": 0}},
    {"vocabulary": {"the", "cat", "sat"}, "max_features": 1},
]
each_class = pytest.mark.parametrize("name", ours.__all__)


def assert_same(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    assert (ours.nnz, ours.indices.dtype) == (theirs.nnz, theirs.indices.dtype)
    assert ours.has_canonical_format
    assert_allclose(ours.toarray(), theirs.toarray(), 1e-6 if ours.dtype == np.float32 else 1e-14)


def compare(model, reference, texts=lambda: TEXTS, queries=lambda: QUERIES):
    assert_same(model.fit_transform(texts()), reference.fit_transform(texts()))
    assert list(model.vocabulary_.items()) == list(reference.vocabulary_.items())
    assert model.fixed_vocabulary_ == reference.fixed_vocabulary_
    assert_array_equal(
        model.get_feature_names_out(), reference.get_feature_names_out(), strict=True
    )
    assert_same(model.transform(queries()), reference.transform(queries()))


def pair(name, **parameters):
    return getattr(ours, name)(**parameters), getattr(peer, name)(**parameters)


@pytest.mark.usefixtures("each_path")
@each_class
@pytest.mark.parametrize("parameters", SETTINGS, ids=lambda x: "-".join(x))
def test_settings(name, parameters):
    model, reference = pair(name, **parameters)
    compare(model, reference)
    for text in TEXTS:
        assert model.build_analyzer()(text) == reference.build_analyzer()(text)


@pytest.mark.parametrize("norm", ["l1", "l2", None])
@pytest.mark.parametrize("flag", ["use_idf", "smooth_idf", "sublinear_tf", "binary"])
@pytest.mark.parametrize("value", [False, True])
def test_weights(norm, flag, value):
    model, reference = pair("TfidfVectorizer", norm=norm, **{flag: value})
    compare(model, reference)
    assert hasattr(model, "idf_") == model.use_idf
    if model.use_idf:
        assert_allclose(model.idf_, reference.idf_, 1e-15)


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float32, float, bool, None])
@pytest.mark.parametrize("binary", [False, True])
def test_ties_at_max_features_and_types(dtype, binary):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{i}" for i in rng.integers(3000, size=30)) for _ in range(200)]
    compare(*pair("CountVectorizer", max_features=300, dtype=dtype, binary=binary), lambda: texts)


def test_a_corpus_of_several_blocks_and_a_query_that_is_small_beside_it():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"word{i}" for i in rng.zipf(1.3, 40)) for _ in range(600)]
    model, reference = pair("TfidfVectorizer", ngram_range=(1, 2))
    assert abs(model.fit_transform(iter(texts)) - reference.fit_transform(texts)).max() < 1e-15
    assert model.vocabulary_ == reference.vocabulary_
    assert_same(model.transform(texts[:5]), reference.transform(texts[:5]))


@pytest.mark.filterwarnings("ignore:The default token_pattern")
@pytest.mark.usefixtures("each_path")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    st.lists(st.text(st.sampled_from("aB_ \t\u2003Σİ好.\0") | st.characters(), max_size=25)),
    st.sampled_from(["word", "char", "char_wb"]),
    st.lists(st.integers(1, 5), min_size=2, max_size=2),
    st.sampled_from([None, "ascii", "unicode"]),
)
def test_any_text(texts, analyzer, sizes, accents):
    texts = [*texts, "one two three four five"]
    parameters = {"analyzer": analyzer, "ngram_range": tuple(sorted(sizes))}
    compare(*pair("CountVectorizer", strip_accents=accents, **parameters), lambda: texts)


@pytest.mark.long
def test_every_character_of_unicode_is_lowered_and_split_as_python_does():
    texts = [f"a{chr(point)}Σ" for point in range(sys.maxunicode + 1)]
    model = ours.CountVectorizer()
    totals = model.fit_transform(texts).sum(axis=0).A1
    expected = Counter(re.findall(r"\b\w\w+\b", " ".join(map(str.lower, texts))))
    assert dict(zip(model.get_feature_names_out(), totals, strict=True)) == expected


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"(?u)\b\w+\b", r"\w{1,}", r"\w\w\w+", r"\S+", r"\S\S{2,}", r"\b\d+\b", r"[\w'-]+"),
        *(
            r"\b[a-zA-Z]{2,}\b",
            r"(?u)\b[^\d\W][^\d\W]+\b",
            r"[^,\s]+",
            r"[a-zé\]]+",
            r"\b[^\W_]+\b",
        ),
    ],
)
@settings(max_examples=40)
@given(st.lists(st.text("ab Z1_'-,]é好٣\0\n", max_size=20), min_size=1))
def test_a_compiled_pattern_finds_what_re_finds(pattern, texts):
    runs, expected = as_runs(pattern)(texts), [re.findall(pattern, text) for text in texts]
    assert to_strings(runs) == [token for tokens in expected for token in tokens]
    assert np.diff(runs.offsets).tolist() == list(map(len, expected))


@pytest.mark.parametrize(
    "pattern",
    [
        r"\b[\w']+\b",
        r"\b\S+\b",
        r"\w+\b",
        r"\b\w+",
        r"\w+?",
        r"\w*",
        r"\w{2,5}",
        r"(?a)\w+",
        r"\w\d+",
    ],
)
def test_other_patterns_are_left_to_re(pattern):
    assert as_runs(pattern) is None


@pytest.mark.usefixtures("each_path")
@pytest.mark.parametrize(
    "container", [tuple, iter, np.array, pd.Series, lambda x: [text.encode() for text in x]]
)
def test_containers(container):
    compare(*pair("TfidfVectorizer"), lambda: container(TEXTS[:3]), lambda: container(QUERIES))


@pytest.mark.usefixtures("each_path")
@pytest.mark.parametrize("options", [{"encoding": "latin-1"}, {"decode_error": "ignore"}])
def test_files(tmp_path, options):
    contents = [b"caf\xe9s au lait\r\n", b"du lait"]
    paths = [tmp_path / "a", str(tmp_path / "b")]
    for name, content in zip("ab", contents, strict=True):
        (tmp_path / name).write_bytes(content)
    compare(*pair("CountVectorizer", input="filename", **options), *[lambda: paths] * 2)
    compare(
        *pair("CountVectorizer", input="file", **options), *[lambda: map(io.BytesIO, contents)] * 2
    )
    with pytest.raises(UnicodeDecodeError):
        ours.CountVectorizer().fit(contents)


@pytest.mark.parametrize(
    ("documents", "parameters"),
    [
        ([[3, 10, 3], [1]], {"analyzer": list}),
        (np.array([["a", "b"], ["b", "b"]]), {"analyzer": list}),
        ([["a b", "c"], ["a", "b c"]], {"tokenizer": list, "lowercase": False}),
        ([{"text": "aa bb"}, {"text": "bb"}], {"preprocessor": lambda row: row["text"]}),
    ],
)
def test_documents_that_are_not_text(documents, parameters):
    if "tokenizer" in parameters:
        parameters = {**parameters, "token_pattern": None, "ngram_range": (1, 2)}
    compare(*pair("TfidfVectorizer", **parameters), lambda: documents, lambda: documents)


def stemming(self, original):
    return lambda text: [term[:3] for term in original()(text)]


REPLACEMENTS = {
    "build_analyzer": stemming,
    "build_tokenizer": stemming,
    "build_preprocessor": lambda self, original: lambda text: original()(text)[::-1],
    "get_stop_words": lambda self, original: frozenset(["the"]),
    "decode": lambda self, original, doc: original(doc) + " more",
    "_word_ngrams": lambda self, original, tokens, **options: original(tokens[1:], **options),
}


@pytest.mark.usefixtures("each_path")
@each_class
@pytest.mark.parametrize("method", REPLACEMENTS)
def test_a_subclass_may_replace_any_step(name, method):
    def subclass(base):
        def replacement(self, *arguments, **options):
            original = getattr(super(cls, self), method)
            return REPLACEMENTS[method](self, original, *arguments, **options)

        cls = type("Subclass", (base,), {method: replacement, "__module__": __name__})
        return cls(ngram_range=(1, 2))

    model = subclass(getattr(ours, name))
    compare(model, subclass(getattr(peer, name)))
    assert model.vocabulary_ != getattr(ours, name)(ngram_range=(1, 2)).fit(TEXTS).vocabulary_


def test_the_steps_can_be_pickled():
    model, reference = pair("CountVectorizer", strip_accents="unicode", stop_words="english")
    for method in "build_preprocessor", "build_tokenizer", "build_analyzer":
        step = pickle.loads(pickle.dumps(getattr(model, method)()))
        assert step(TEXTS[2]) == getattr(reference, method)()(TEXTS[2])
    assert model.get_stop_words() == peer.ENGLISH_STOP_WORDS


@pytest.mark.parametrize("form", [sparse.csc_matrix, lambda X: X.toarray()])
def test_inverse_transform(form):
    model, reference = (x.fit(TEXTS) for x in pair("TfidfVectorizer"))
    X = form(model.transform([*QUERIES, ""]))
    for a, b in zip(model.inverse_transform(X), reference.inverse_transform(X), strict=True):
        assert_array_equal(a, b, strict=True)


def test_a_vocabulary_and_idf_that_are_given_need_no_fit():
    model, reference = pair("TfidfVectorizer", vocabulary=["cat", "the"])
    model.idf_ = reference.idf_ = np.array([2.0, 0.5])
    assert_same(model.transform(TEXTS), reference.transform(TEXTS))
    assert_same(*(x.transform(TEXTS) for x in pair("CountVectorizer", vocabulary=["the", "cat"])))


@pytest.mark.usefixtures("each_path")
def test_a_vocabulary_that_is_changed_in_place_is_used():
    models = [x.fit(TEXTS) for x in pair("CountVectorizer")]
    for model in models:
        model.transform(QUERIES)
        model.vocabulary_["dog"] = model.vocabulary_.pop("cat")
        model.vocabulary_[7] = model.vocabulary_.pop("mat")
    assert_same(*(model.transform(QUERIES) for model in models))
    for columns in (model.vocabulary_ for model in models):
        columns["dog"], columns["the"] = columns["the"], columns["dog"]
    assert_same(*(model.transform(QUERIES) for model in models))


@each_class
@pytest.mark.parametrize(
    "parameters",
    [
        {"tokenizer": str.split},
        {"analyzer": "char", "stop_words": "english", "tokenizer": str.split, "token_pattern": "a"},
        {"analyzer": str.split, "preprocessor": str.lower, "ngram_range": (1, 2)},
        {"stop_words": ["cat's", "The"]},
        {"vocabulary": ["Cat"]},
    ],
)
def test_the_same_warnings_are_given(name, parameters):
    def starts(model):
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.fit(TEXTS)
        return {(x.category, str(x.message)[:41]) for x in caught}

    model, reference = pair(name, **parameters)
    assert starts(model) == starts(reference) != set()


@needs_peer("scikit-learn", (1, 9))
@each_class
@pytest.mark.parametrize("interface", ["sparray", "spmatrix"])
@pytest.mark.parametrize("n_copies", [1, 20])
def test_sparse_interface(name, interface, n_copies):
    with sklearn.config_context(sparse_interface=interface):
        compare(*pair(name), lambda: TEXTS * n_copies)


@each_class
def test_the_documents_are_not_metadata(name):
    model, reference = pair(name)
    public = [{x for x in dir(each) if x[0] != "_"} for each in (model, reference)]
    assert public[0] == public[1]
    assert str(model.get_metadata_routing()) == str(reference.get_metadata_routing())

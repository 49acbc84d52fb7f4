import json
from itertools import product
from pathlib import Path

import pytest

from chalklearn._tasks.tagging import _chunks

SENTENCES = [
    [(a, "DET", "B-NP"), (b, "NOUN", "I-NP"), (c, "VERB", "O")]
    for a, b, c in product(["the", "a"], ["dog", "cat", "#", "fox"], ["runs", "sleeps", "eats"])
]
CONLL = "-DOCSTART- X O\n\n" + "\n".join("".join(" ".join(t) + "\n" for t in x) for x in SENTENCES)
CONLLU = "".join(
    "# a comment\n1-2\tjoined" + "\t_" * 8 + "\n"
    + "".join(f"{i}\t{word}\t_\t{pos}" + "\t_" * 6 + "\n" for i, (word, pos, _) in enumerate(x, 1))
    + "\n"
    for x in SENTENCES
)  # fmt: skip
each_model = pytest.mark.parametrize("model", ["hmm", "crf"])


@each_model
def test_train_score_and_apply(run, model):
    Path("chunks").write_text(CONLL.replace("\n", "\r\n"))
    trained = json.loads(run(f"tag train chunks --model {model} --out tagger --json").stdout)
    assert (trained["sentences"], trained["accuracy"], trained["f1"]) == (2, 1, 1)
    wrong = json.loads(run("tag score tagger - --json", CONLL.replace("I-NP", "O", 6)).stdout)
    assert (wrong["tokens"], wrong["accuracy"], wrong["f1"]) == (72, 66 / 72, 18 / 24)
    tagged = run("tag apply tagger - --plain", "the yak eats\n").stdout
    assert tagged == "the B-NP\nyak I-NP\neats O\n\n"
    assert "labels sequences" in run("predict tagger penguins.csv", status=1).stderr


@each_model
def test_conllu_is_tagged_in_its_own_column(run, model):
    run(f"tag train - --model {model} --out tagger", CONLLU)
    blank = CONLLU.replace("DET", "_").replace("NOUN", "_")
    assert run("tag apply tagger -", blank).stdout == CONLLU


def test_a_crf_can_use_other_columns_and_learn_any(run):
    run("tag train - --use 2 --out tagger", CONLL)
    assert run("tag apply tagger -", "x DET\ny NOUN\n").stdout == "x DET B-NP\ny NOUN I-NP\n\n"
    assert "Line 1 has no column 2" in run("tag apply tagger -", "x\n", status=1).stderr
    run("tag train - --column 2 --out tagger", CONLL)
    assert run("tag apply tagger -", "a\ncat\n").stdout == "a DET\ncat NOUN\n\n"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", "", "no sentences"),
        ("a X\nb\n", "", "Line 2 has 1 columns"),
        ("a\n\nb\n", "", "both the tags and an input"),
        (CONLL, "--use 3", "both the tags and an input"),
        (CONLL, "--column pos", "number from 1"),
    ],
    ids=range(5),
)
def test_bad_input_is_named(run, text, options, message):
    assert message in run(f"tag train - {options}", text, status=1).stderr


def test_chunks_end_where_their_kind_changes():
    tags = ["I-A", "I-A", "B-A", "I-B", "O", "B-B"]
    assert _chunks([tags]) == {(0, 0, 2, "A"), (0, 2, 3, "A"), (0, 3, 4, "B"), (0, 5, 6, "B")}

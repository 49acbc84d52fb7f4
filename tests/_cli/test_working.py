"""`explain`, and `fit --report`."""

import base64
import csv
import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest

import chalklearn
from chalklearn.hmm import GaussianHMM
from chalklearn.mixture import GaussianMixture
from tests._cli.pages import Page
from tests.helpers import run_python

CLASSIFIERS = "logistic naive-bayes c45 cart knn adaboost mlp id3 svm perceptron categorical-nb"
FITS = [("species", name) for name in CLASSIFIERS.split()]
FITS += [("body_mass_g", name) for name in ("ridge", "cart", "knn", "local", "mlp")]


@pytest.mark.parametrize(("target", "model"), FITS)
@pytest.mark.long
def test_a_row_s_working_ends_in_what_predict_says(run, target, model):
    run(f"fit penguins.csv --target {target} --model {model} --out m.chalk")
    predicted = list(csv.DictReader(io.StringIO(run("predict m.chalk penguins.csv").stdout)))
    for row in 4, 200:  # the first has gaps
        report = json.loads(run(f"explain m.chalk penguins.csv --row {row} --json").stdout)
        expected = predicted[row - 1]["prediction"]
        assert report["prediction"] == (
            expected if target == "species" else pytest.approx(float(expected))
        )
        assert report["title"].endswith(f"row {row}, on line {row + 1}")
    assert run("explain m.chalk").stdout


def test_a_tree_s_gains_need_the_target(run):
    run("fit penguins.csv --target year --model cart --out m.chalk")
    table = pd.read_csv("penguins.csv")
    table.assign(year=table["year"] * 1.0).to_csv("floats.csv", index=False)
    table.drop(columns="year").to_csv("new.csv", index=False)
    output = run("explain m.chalk floats.csv --node 1").stdout
    assert "best test at node 1" in output
    assert "differ" not in output
    assert "gains" not in run("explain m.chalk new.csv").stdout
    assert "with its target" in run("explain m.chalk new.csv --node 1", status=1).stderr


def test_training_rows_count_from_one_as_the_option_does(run):
    run("fit penguins.csv --target species --model knn --out m.chalk")
    rows = json.loads(
        run("explain m.chalk - --row 9 --json", Path("penguins.csv").read_text()).stdout
    )
    assert rows["tables"]["rows"]["rows"][0][:2] == [9, 0]


@pytest.mark.parametrize("kind", ["hmm", "crf"])
def test_a_tagger_s_trellis(run, kind):
    Path("a.conll").write_text("the D\ndog N\n\nbig A\ndog N\nbarks V\n\n" * 5)
    run(f"tag train a.conll --model {kind} --out t.chalk")
    assert (
        "predicts A N V for sentence 2, from line 4"
        in run("explain t.chalk a.conll --row 2").stdout
    )
    assert re.search(r"\n1 +dog ", run("explain t.chalk - --plain", "the dog\n").stdout)
    assert "no sentence 11" in run("explain t.chalk a.conll --row 11", status=1).stderr


@pytest.mark.parametrize("model", [GaussianHMM(2, n_iter=99), GaussianMixture(2, random_state=0)])
def test_models_that_were_saved_from_python(run, model):
    X = pd.read_csv("penguins.csv")[["body_mass_g"]].dropna()
    chalklearn.save(model.fit(X), "m.chalk")
    assert re.search(
        "back-pointers|weight 1", run("explain m.chalk -", X.to_csv(index=False)).stdout
    )


def test_bad_questions(run):
    run("fit penguins.csv --target species --model logistic --out m.chalk")
    assert "the file has 344" in run("explain m.chalk penguins.csv --row 345", status=1).stderr
    assert "need a FILE" in run("explain m.chalk --row 1", status=1).stderr
    assert "decision tree" in run("explain m.chalk penguins.csv --node 0", status=1).stderr
    assert "bill_length_mm" in run("explain m.chalk -", "island\nDream\n", status=1).stderr


@pytest.mark.parametrize(
    ("options", "words", "n_pictures"),
    [
        ("species --model c45", "ROC and calibration", 6),
        ("sex --model svm", "Confusion matrix", 4),
        ("body_mass_g --model cart", "Residuals", 5),
    ],
)
def test_the_report_is_one_page_that_needs_nothing_else(run, options, words, n_pictures):
    report = json.loads(run(f"fit penguins.csv --target {options} --json --report r.html").stdout)
    page = Page("r.html")
    assert [address[:19] for address in page.addresses] == ["data:image/svg+xml;"] * n_pictures
    assert "How the prediction moves" in page.text
    assert report["importances"][0]["column"] in page.text
    assert not page.tags & {"script", "link"}
    assert all(part in page.text for part in (words, "Ranking", "predicts", report["model"]))


def test_a_report_keeps_the_warnings_and_a_user_s_text_as_text(run):
    name, label = "<script>alert(1)</script>", "$a$ <b>好"
    rows = {name: ["<img src=x>", "y"] * 20, "</title>": [label, "no"] * 20}
    pd.DataFrame(rows).to_csv("odd.csv", index=False)
    errors = run("fit odd.csv --target '</title>' --model c45 --report r.html").stderr
    page = Page("r.html")
    assert not page.tags & {"script", "b"}
    assert all(address.startswith("data:") for address in page.addresses)
    assert re.search("warning: (.*)", errors)[1] in page.text
    assert name in page.text
    assert "$a$ &lt;b&gt;好" in base64.b64decode(page.addresses[0].partition(",")[2]).decode()


def test_a_report_without_matplotlib_says_so(run, monkeypatch):
    monkeypatch.setattr("chalklearn._cli.pages.find_spec", lambda _: None)
    errors = run("fit penguins.csv --target sex --model logistic --report r.html").stderr
    assert "no plots" in errors
    assert "no plots" in Page("r.html").text


def test_a_report_overwrites_no_input_or_model(run):
    fit = "fit penguins.csv --target sex"
    assert "also an input" in run(f"{fit} --report penguins.csv", status=1).stderr
    assert "one file" in run(f"{fit} --report a --out ./a", status=1).stderr


@pytest.mark.subprocess
def test_redirected_output_is_utf_8_in_any_locale(run):
    run("fit penguins.csv --target species --model logistic --out model")
    script = """
        import sys
        from chalklearn.__main__ import main
        sys.argv[1:] = ["explain", "model"]
        main()
    """
    printed = run_python(script, PYTHONIOENCODING="cp1252")
    assert printed == run("explain model").stdout.strip()
    with pytest.raises(UnicodeEncodeError):
        printed.encode("cp1252")

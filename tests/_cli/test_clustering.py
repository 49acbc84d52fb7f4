"""`cluster`, from a file to its rows, its words, its model and its page."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from tests._cli.pages import Page

X, Y = make_blobs([120, 80, 40], centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
BLOBS = pd.DataFrame(X, columns=["width", "height"])


def clustered(run, table, options=""):
    result = run(f"cluster - --json {options}", table.to_csv(index=False))
    return json.loads(result.stdout), result.stderr


def test_the_penguins_fall_into_their_species_and_are_described_in_their_own_columns(run):
    words = " ".join(run("cluster penguins.csv --out rows.csv").stdout.split())
    rows, penguins = pd.read_csv("rows.csv"), pd.read_csv("penguins.csv")
    pd.testing.assert_frame_equal(rows.drop(columns="cluster"), penguins)
    assert rows["cluster"].equals(rows["species"].map({"Adelie": 0, "Gentoo": 1, "Chinstrap": 2}))
    inside, outside = penguins.groupby(rows["cluster"] != 1)["flipper_length_mm"].mean()
    assert words.startswith("3 clusters in 344 rows. A gap sets each one apart")
    assert f"flipper_length_mm is high {inside:.0f} {outside:.0f}" in words
    assert "island is Dream 100% 20%" in words


def test_without_out_only_the_rows_go_to_standard_output(run):
    result = run("cluster penguins.csv --k 2")
    assert sorted(pd.read_csv(io.StringIO(result.stdout))["cluster"].unique()) == [0, 1]
    assert "what sets it apart" in result.stderr
    assert "was chosen" not in result.stderr


def test_its_model_predicts_the_same_clusters_and_explains_them(run):
    run("cluster penguins.csv --drop year --k 4 --out rows.csv --save m.chalk")
    new = pd.read_csv("penguins.csv").drop(columns="year").iloc[:, ::-1].to_csv(index=False)
    answers = pd.read_csv(io.StringIO(run("predict m.chalk -", new).stdout))["prediction"]
    assert answers.tolist() == pd.read_csv("rows.csv")["cluster"].tolist()
    explanation = json.loads(run("explain m.chalk penguins.csv --row 200 --json").stdout)
    assert explanation["prediction"] == answers[199]


def test_noise_has_no_clear_clusters(run):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame({"a": rng.normal(size=300), "b": rng.choice(["x", "y"], 300)})
    assert not clustered(run, noise)[0]["clear"]
    assert "There are no clear clusters" in run("cluster -", noise.to_csv(index=False)).stderr


def test_a_k_that_cuts_a_group_is_said_to(run):
    words = run("cluster - --k 4 --out rows.csv", BLOBS.to_csv(index=False)).stdout
    labels = pd.read_csv("rows.csv")["cluster"]
    first, second = sorted(labels[Y == 0].unique())
    assert f"No clear gap separates clusters {first} and {second}." in words
    assert "Leave out --k" in run("cluster penguins.csv --k 100").stderr


@pytest.mark.parametrize(
    "table",
    [
        BLOBS * [1e6, 1e-6] + [1e12, 0],
        BLOBS.assign(same=7, empty=None, word="one"),
        BLOBS.assign(**{x: np.resize([0.3, 0.1 + 0.2], len(Y)) for x in "abcdef"}),
        BLOBS.assign(id=np.random.default_rng(0).permutation(len(Y))),
        BLOBS.assign(width=pd.Timestamp("2020") + pd.to_timedelta(100 * X[:, 0], "D").round("D")),
    ],
    ids=["units", "constants", "rounding", "identifier", "dates"],
)
def test_the_clusters_do_not_depend_on_how_the_table_is_kept(run, table):
    assert clustered(run, table)[0]["labels"] == Y.tolist()


def test_an_identifier_can_be_kept(run):
    table = BLOBS.assign(year=range(len(Y)))
    assert "--keep 'year'" in clustered(run, table)[1]
    assert "year" in clustered(run, table, "--keep year")[0]["columns_used"]


def test_a_wild_value_is_named_and_takes_no_cluster(run):
    table = BLOBS.copy()
    table.loc[row := np.argmax(Y == 1), "width"] = 99999
    report, errors = clustered(run, table)
    assert report["labels"] == Y.tolist()
    assert f"99999 on line {row + 2}" in errors


def test_zero_and_one_count_as_much_as_no_and_yes(run):
    is_rare = np.arange(len(Y)) % 30 == 0
    as_numbers, _ = clustered(run, BLOBS.assign(flag=1 * is_rare))
    as_words, _ = clustered(run, BLOBS.assign(flag=np.where(is_rare, "yes", "no")))
    assert as_numbers["tried"] == as_words["tried"]
    assert as_numbers["labels"] == Y.tolist()


def test_texts_are_described_by_their_terms(run):
    rng = np.random.default_rng(0)
    words = (
        ["rice", "soup", "salt", "tasty", "noodle", "spicy"],
        ["room", "bed", "quiet", "clean", "desk", "lift"],
    )
    texts = [" ".join(rng.choice(words[k], rng.integers(5, 9))) for k in np.minimum(Y, 1)]
    report, _ = clustered(run, pd.DataFrame({"note": texts}))
    assert adjusted_rand_score(np.minimum(Y, 1), report["labels"]) == 1
    trait = report["clusters"][report["labels"][Y.argmin()]]["traits"][0]
    assert trait["value"] in words[0]
    assert trait["inside"] == np.mean([trait["value"] in x for x in np.array(texts)[Y == 0]])
    assert trait["outside"] == 0


def test_an_earlier_cluster_column_is_kept(run):
    result = run("cluster -", BLOBS.assign(cluster=Y).to_csv(index=False))
    assert result.stdout.startswith("width,height,cluster,cluster_new\n")
    assert "--drop it" in result.stderr


@pytest.mark.parametrize("text", ["a\n1\n2\n", "a,b\n1,x\n1,x\n5,y\n", "a\nx\ny\nx\ny\nx\ny\nx\n"])
def test_the_smallest_tables(run, text):
    report = json.loads(run("cluster - --json --report r.html", text).stdout)
    assert (report["k"], report["clear"]) == (2, False)


@pytest.mark.parametrize(
    ("options", "text", "cause"),
    [
        ("", "a,b\n1,x\n1,x\n", "No two rows differ"),
        ("--k 3", "a\n1\n2\n2\n1\n", "only 2 different rows"),
        ("", "id\n" + "\n".join(map(str, range(30))), "--keep 'id'"),
        ("--keep b", "a\n1\n2\n", "'b'"),
        ("--out m.chalk", "a\n1\n2\n", "--save 'm.chalk'"),
        ("--out a --save ./a", "a\n1\n2\n", "--out and --save name one file"),
    ],
)
def test_bad_requests(run, options, text, cause):
    assert cause in run(f"cluster - {options}", text, status=1).stderr
    assert not Path("a").exists()


def test_the_report_draws_the_clusters_and_keeps_a_user_s_text_as_text(run):
    name, values = "<script>alert(1)</script>", np.array(["<b>好", "$a$", "=1+1"])
    table = BLOBS.assign(**{name: values[Y]}, id=range(len(Y)))
    rows = run("cluster - --report r.html", table.to_csv(index=False)).stdout
    page = Page("r.html")
    assert [address[:19] for address in page.addresses] == ["data:image/svg+xml;"] * 2
    assert not page.tags & {"script", "b", "link"}
    assert all(x in page.text for x in (f"{name} is <b>好", "3 clusters", "like an identifier"))
    assert "$a$" in base64.b64decode(page.addresses[1].partition(",")[2]).decode()
    assert ",'=1+1," in rows

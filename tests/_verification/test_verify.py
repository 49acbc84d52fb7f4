import json
import re
import shutil

import pytest
from typer.testing import CliRunner

from chalklearn._cli import app
from chalklearn._core.families import FAMILIES
from chalklearn._verification import checks_of
from tests.helpers import ROOT, run_python
from tests.promises.test_protocol import public_estimators


def verify(*arguments):
    return CliRunner().invoke(app, ["verify", *arguments], catch_exceptions=False)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_check_passes_and_none_is_skipped(family):
    result = verify(family, "--json")
    assert [x for x in json.loads(result.stdout)["checks"] if x["verdict"] != "ok"] == []
    assert result.exit_code == 0


def test_every_estimator_has_a_check_that_needs_no_other_library():
    for module, cls in public_estimators():
        family = module.partition(".")[0]
        assert family in FAMILIES
        named = " ".join(check.algorithm for check in checks_of(family) if not check.library)
        assert cls.__name__ in re.findall(r"\w+", named)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setattr("chalklearn._verification.find_spec", lambda _: None)
    result = verify("hmm")
    assert "skipped: hmmlearn is not installed" in result.stdout
    assert "5 agree, 0 miss, 4 skipped" in result.stdout
    assert result.exit_code == 0


@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [
        (lambda *_: 1.0, "MISS"),
        (lambda *_: float("nan"), "MISS: ValueError"),
        (lambda *_: 1 / 0, "MISS: ZeroDivisionError"),
    ],
)
def test_a_wrong_or_broken_formula_is_a_miss(monkeypatch, wrong, verdict):
    monkeypatch.setattr("chalklearn.ensemble._samme.vote_weight", wrong)
    result = verify("ensemble")
    assert verdict in result.stdout
    assert " agree, 2 miss" in result.stdout
    assert result.exit_code == 1


def test_an_unknown_family_lists_the_known():
    assert "Choose from stats" in verify("trees").stderr


@pytest.mark.subprocess
def test_an_edit_to_a_compiled_formula_is_caught_at_once(tmp_path):
    """The first run fills the cache, which the second must not be fooled by."""
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "src/chalklearn", tmp_path / "chalklearn", ignore=skipped)
    code = """
        from chalklearn._cli import app
        print("status", app(["verify", "stats"], standalone_mode=False))
    """
    assert run_python(code, tmp_path).endswith("0 miss, 0 skipped\nstatus None")
    source = tmp_path / "chalklearn/_numerics/moments.py"
    right = "squares[j] += w_i * deviation * deviation"
    source.write_text(source.read_text("utf-8").replace(right, f"{right} * 1.000001"), "utf-8")
    output = run_python(code, tmp_path)
    assert re.search(r"mean, var, std .* 1.0e-06 +1e-09 +MISS", output)
    assert output.endswith("status 1")

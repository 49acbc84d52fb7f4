"""A user's settings replace the command line's own choices."""

import pytest
from typer.testing import CliRunner

import chalklearn
from chalklearn import datasets
from chalklearn._cli import app


@pytest.mark.parametrize("alpha", [1, 4])
def test_alpha_replaces_the_c_that_is_chosen_for_text(alpha, tmp_path):
    def coefficients(setting):
        line = ["fit", str(datasets.path("made_up_reviews")), "--target", "verdict"]
        line += ["--model", "logistic", "--set", setting, "--out", str(tmp_path / setting)]
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return chalklearn.load(tmp_path / setting)[-1].coef_

    assert (coefficients(f"alpha={alpha}") == coefficients(f"C={1 / alpha}")).all()

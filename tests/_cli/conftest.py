import shlex
import shutil

import pytest
from typer.testing import CliRunner

from chalklearn import datasets
from chalklearn._cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in a folder that holds the bundled data."""
    monkeypatch.chdir(tmp_path)
    for name in "penguins", "made_up_reviews", "made_up_baskets":
        shutil.copy(datasets.path(name), tmp_path)

    def run(line, stdin=None, status=0):
        result = CliRunner().invoke(app, shlex.split(line), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run

import re
import subprocess
import sys
import zipfile

import pytest
from typer.testing import CliRunner

from chalklearn import __version__
from chalklearn._cli import app
from tests.helpers import ROOT, run_python


def test_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"chalklearn {__version__}\n"


@pytest.mark.subprocess
def test_importing_the_package_or_its_command_loads_nothing_heavy():
    code = "import sys, chalklearn._cli; print({'numpy', 'numba', 'sklearn'} & set(sys.modules))"
    assert run_python(code) == "set()"


@pytest.mark.subprocess
def test_the_demo_runs_from_a_wheel_and_compiles_only_the_first_time(tmp_path, run):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    assert (tmp_path / "chalklearn" / "py.typed").exists()
    code = """
        import sys, chalklearn._cli
        sys.stderr = sys.stdout
        print(chalklearn.__file__)
        chalklearn._cli.app(["demo"])
    """
    first, second = (run_python(code, tmp_path, NUMBA_CACHE_DIR=None) for _ in range(2))
    assert first.startswith(str(tmp_path))
    assert "Compiling" in first
    assert "Compiling" not in second
    ours, theirs = map(float, re.findall(r"learn +([\d.]+)% +\d+ +[\d.]+ s", second))
    assert ours == theirs > 95
    assert "送得太慢了: bad" in second
    suggestions = re.findall(r"^  chalklearn (.*)", second, re.MULTILINE)
    assert [run(line).exit_code for line in suggestions] == [0] * 5

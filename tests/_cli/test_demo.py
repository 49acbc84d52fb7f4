import re
import shutil
import subprocess
import sys
import zipfile

import pytest
from typer.testing import CliRunner

from chalklearn import __version__
from chalklearn._cli import app
from chalklearn._core.cache import writable_folder
from chalklearn._warmup import warm_up
from tests.helpers import ROOT, run_python


def test_version():
    version, machine_code = CliRunner().invoke(app, ["--version"]).stdout.splitlines()
    assert version == f"chalklearn {__version__}"
    assert machine_code.startswith("Shipped machine code is ")


@pytest.mark.subprocess
def test_importing_the_package_or_its_command_loads_nothing_heavy():
    code = "import sys, chalklearn._cli; print({'numpy', 'numba', 'sklearn'} & set(sys.modules))"
    assert run_python(code) == "set()"


def test_the_demo(run):
    tour = run("demo").stdout
    ours, theirs = map(float, re.findall(r"learn +([\d.]+)% +\d+ +[\d.]+ s", tour))
    assert ours == theirs > 95
    assert "送得太慢了: bad" in tour
    suggestions = re.findall(r"^  chalklearn (.*)", tour, re.MULTILINE)
    assert [run(line).exit_code for line in suggestions] == [0] * 5


@pytest.mark.subprocess
def test_installed_from_source_the_demo_compiles_only_the_first_time(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*-py3-none-any.whl"))).extractall(tmp_path)
    assert (tmp_path / "chalklearn" / "py.typed").exists()
    code = """
        import sys, chalklearn._cli
        sys.stderr = sys.stdout
        print(chalklearn.__file__)
        chalklearn._cli.app(["demo"])
    """
    # Another environment has compiled all but the rules, which is quicker than starting afresh.
    warm_up(["tree", "naive_bayes", "preprocessing", "neural_network"])
    skipped = shutil.ignore_patterns("chalklearn.frequent_patterns.*", "*.lock", ".*")
    shutil.copytree(writable_folder(), tmp_path / "cache/chalklearn-kernels", ignore=skipped)
    first, second = (run_python(code, tmp_path, NUMBA_CACHE_DIR="cache") for _ in range(2))
    assert first.startswith(str(tmp_path))
    assert "Compiling" in first
    assert "Compiling" not in second

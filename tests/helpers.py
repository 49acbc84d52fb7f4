"""Tools that tests of several packages share."""

import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import pytest

from chalklearn._core.kernel import _Kernel

ROOT = Path(__file__).parents[1]

short_fits = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
flat_solutions = pytest.mark.filterwarnings("ignore:.*nearly flat")
collinear_columns = pytest.mark.filterwarnings("ignore:.*collinear")
tiny_columns = pytest.mark.filterwarnings("ignore:What the columns .* add to the others")


def needs_peer(distribution, least):
    """Skip a comparison with what a peer has only done since some release."""
    release = tuple(map(int, version(distribution).split(".")[:2]))
    return pytest.mark.skipif(release < least, reason=f"{distribution} is older than {least}")


def run_python(code, cwd=None, timeout=300, **environment):
    """Run code in a fresh interpreter and return what it prints. None unsets a variable."""
    merged = {**os.environ, **environment}
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=cwd,
        env={name: str(value) for name, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@contextmanager
def watching_kernels(watch):
    """Call watch(kernel, arguments) before each call that Python makes to a kernel."""
    call = _Kernel.__call__

    def watched(kernel, *arguments):
        watch(kernel, arguments)
        return call(kernel, *arguments)

    with mock.patch.object(_Kernel, "__call__", watched):
        yield

import pytest

from tests.helpers import run_python


def test_the_command(run):
    assert run("warmup stats Naive-Bayes").stdout.endswith(": stats, naive_bayes.\n")
    assert "There is no family 'forest'" in run("warmup forest", status=1).stderr


@pytest.mark.subprocess
def test_it_is_refused_where_nothing_would_be_kept(tmp_path):
    code = """
        import os, sys
        from chalklearn._cli import app
        sys.stderr, os.access = sys.stdout, lambda *_: False  # since root can write anywhere
        print(app(["warmup", "stats"], standalone_mode=False))
    """
    assert run_python(code, NUMBA_CACHE_DIR=tmp_path, NUMBA_OPT=1).endswith("NUMBA_CACHE_DIR.\n1")

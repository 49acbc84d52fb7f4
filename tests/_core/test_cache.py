"""The kernel cache, tried on a small package in fresh interpreters."""

import os

import pytest

from tests.helpers import run_python

pytestmark = pytest.mark.subprocess

FILES = {
    "__init__.py": "",
    "constants.py": "FACTOR = 2\n",
    "inner.py": """
from chalklearn._core.kernel import kernel
from toy.constants import FACTOR

@kernel
def times(x):
    return FACTOR * x + 0
""",
    "outer.py": """
from chalklearn._core.kernel import kernel
from toy import inner

@kernel
def first(x):
    return inner.times(x[0])
""",
    "unrelated.py": "",
}
CALL = """
import numpy as np
from chalklearn._core.kernel import on_first_compilation
from toy.outer import first
{between}
with on_first_compilation(lambda: print("compiled", end=" ")):
    print(first(np.array([10])))
"""


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / name).write_text(text)
    return tmp_path / "toy"


def call(toy, between="", **environment):
    environment = {"NUMBA_CACHE_DIR": None, "PYTHONDONTWRITEBYTECODE": 1, **environment}
    return run_python(CALL.format(between=between), cwd=toy.parent, **environment)


def edit(path, old, new):
    """Change a file but not its size or time, as an installer might."""
    stamp = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))


def test_an_upgrade_recompiles_what_it_touches_and_nothing_else(toy):
    assert call(toy) == "compiled 20"
    (toy / "unrelated.py").write_text("x = 1")
    assert call(toy) == "20"
    edit(toy / "inner.py", "+ 0", "+ 1")
    assert call(toy) == "compiled 21"
    edit(toy / "constants.py", "2", "3")
    assert call(toy) == "compiled 31"
    assert len(list(toy.glob("__pycache__/*.nbc"))) == 1


def test_an_edit_after_import_does_not_label_old_code_as_new(toy):
    assert call(toy, "open('toy/constants.py', 'w').write('FACTOR = 5')") == "compiled 20"
    assert call(toy) == "compiled 50"


def test_bounds_checks_have_their_own_entries(toy):
    assert call(toy) == "compiled 20"
    assert call(toy, NUMBA_BOUNDSCHECK=1) == "compiled 20"
    assert call(toy) == "20"


def test_a_damaged_entry_is_compiled_again(toy):
    call(toy)
    (entry,) = toy.glob("__pycache__/*.nbc")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert call(toy) == "compiled 20"
    assert call(toy) == "20"


def test_a_read_only_install_uses_the_home_cache_or_none(toy, tmp_path):
    (toy / "__pycache__").write_text("a file, so that even root cannot make the folder")
    home = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": None}
    assert [call(toy, **home), call(toy, **home)] == ["compiled 20", "20"]
    nowhere = {"HOME": toy / "__pycache__", "XDG_CACHE_HOME": None}
    assert [call(toy, **nowhere), call(toy, **nowhere)] == ["compiled 20", "compiled 20"]

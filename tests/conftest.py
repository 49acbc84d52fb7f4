import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from chalklearn._core.garbage import lasting_objects

# Idle threads of BLAS and OpenMP would spin on the cores that the other test processes need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

# No deadline, since a first example may have to compile.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

FOLDERS = sorted(
    {test.parent.name.lstrip("_") for test in Path(__file__).parent.glob("*/test_*.py")}
)


def pytest_addoption(parser):
    parser.addoption("--only", choices=FOLDERS, help="one folder, with its cases of the battery")


def _is_within(path, config, *folders):
    parts = path.relative_to(config.rootpath).parts
    return not {part.lstrip("_") for part in parts}.isdisjoint(folders)


def pytest_ignore_collect(collection_path, config):
    if (only := config.getoption("only")) and collection_path.suffix == ".py":
        return not _is_within(collection_path, config, only, "promises") or None
    return None


def family_of(value):
    """Return the package of the estimator that a test's parameter is or holds, if there is one."""
    held = getattr(value, "estimator", value) if type(value).__name__ == "Case" else value
    package, _, rest = str(getattr(held, "__module__", "")).partition(".")
    return rest.partition(".")[0] if package == "chalklearn" else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        return _is_within(item.path, config, only) or only in map(family_of, parameters)

    if only := config.getoption("only"):
        items[:] = filter(is_wanted, items)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What pytest's collection imports and makes lasts to the end."""
    with lasting_objects():
        return (yield)


@pytest.fixture
def hears_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def small_blocks(monkeypatch):
    """Give a file of a few hundred lines a head, a tail and many blocks for Arrow between them."""
    monkeypatch.setattr("chalklearn._table_files._text._FIRST_BLOCK_CHARACTERS", 64)
    for name, size in ("BLOCK_CHARACTERS", 200), ("TAIL_CHARACTERS", 100), ("HEAD_LINES", 20):
        monkeypatch.setattr(f"chalklearn._table_files._delimited.{name}", size)

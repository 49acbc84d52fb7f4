"""Workers rehearse what the main process has not reached, and only if it has had to compile."""

import os
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

from chalklearn._core.kernel import kernel
from chalklearn._warmup.ahead import compiling_ahead

pytestmark = pytest.mark.subprocess


@pytest.fixture(autouse=True)
def workers(monkeypatch):
    """Give this process two cores, and list the processes that it starts."""
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    started, start = [], subprocess.Popen

    def record(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", record)
    return started


def compile_something():
    namespace = {"__name__": "sys"}  # which has no source, and so no cache
    exec("def nothing(): pass", namespace)
    kernel(namespace["nothing"])()


def test_a_worker_s_pieces_come_last_and_it_is_stopped_at_the_end(tmp_path, workers):
    fails, marks, hangs = partial(int, "x"), (tmp_path / "done").touch, partial(time.sleep, 9999)
    with compiling_ahead([(tmp_path / "mine").touch, fails, marks, hangs, int]) as positions:
        assert next(positions) == 0
        compile_something()
        folder = Path(workers[0].args[-1])
        while not (folder / "3").exists():
            assert workers[0].poll() is None
            time.sleep(0.05)
        assert list(positions) == [4, 1, 2, 3]
    assert os.listdir(tmp_path) == ["done"]
    assert [worker.poll() is None for worker in workers] == [False]
    assert not folder.exists()


def test_no_worker_starts_if_nothing_is_compiled(workers):
    with compiling_ahead([int] * 3) as positions:
        assert list(positions) == [0, 1, 2]
    assert not workers


def test_where_no_worker_can_start_this_process_does_it_all(monkeypatch):
    monkeypatch.setattr("sys.executable", "no such program")
    with compiling_ahead([int] * 3) as positions:
        compile_something()
        assert list(positions) == [0, 1, 2]

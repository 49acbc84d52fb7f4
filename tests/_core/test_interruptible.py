import _thread
import threading
import time

import numpy as np
import pytest

from chalklearn._core.interruptible import factorise_interruptibly, map_interruptibly
from chalklearn._core.progress import Progress

LARGE = np.broadcast_to(1.0, (2000, 2000))


def test_ctrl_c_does_not_wait_for_a_long_call(hears_ctrl_c):
    may_end, has_ended = threading.Event(), threading.Event()

    def long_call(_):
        _thread.interrupt_main()
        may_end.wait(30)
        has_ended.set()

    with pytest.raises(KeyboardInterrupt):
        factorise_interruptibly(long_call, LARGE)
    assert not has_ended.is_set()
    may_end.set()


def test_a_long_call_gives_its_result_or_its_error():
    assert factorise_interruptibly(np.sum, LARGE, axis=0)[0] == 2000
    with pytest.raises(ValueError, match="axis"):
        factorise_interruptibly(np.sum, LARGE, axis=2)


@pytest.mark.parametrize("failing", [0, 1])
@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_one_fit_that_fails_ends_the_others_and_those_within_them(failing, error):
    have_started, finished = threading.Barrier(2, timeout=60), []

    def long_fit(k):
        for _ in range(3000):
            Progress(is_shown=False).advance()
            time.sleep(0.01)
        finished.append(k)

    def fit(k):
        have_started.wait()
        if k == failing:
            raise error("the cause")
        map_interruptibly(long_fit, [k], 1)

    with pytest.raises(error, match="the cause"):
        map_interruptibly(fit, [0, 1], 2)
    assert not finished

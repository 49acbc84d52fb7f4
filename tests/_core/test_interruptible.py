import _thread
import threading

import numpy as np
import pytest

from chalklearn._core.interruptible import interruptibly

LARGE = np.broadcast_to(1.0, (2000, 2000))


def test_ctrl_c_does_not_wait_for_a_long_call(hears_ctrl_c):
    may_end, has_ended = threading.Event(), threading.Event()

    def long_call(_):
        _thread.interrupt_main()
        may_end.wait(30)
        has_ended.set()

    with pytest.raises(KeyboardInterrupt):
        interruptibly(long_call, LARGE)
    assert not has_ended.is_set()
    may_end.set()


def test_a_long_call_gives_its_result_or_its_error():
    assert interruptibly(np.sum, LARGE, axis=0)[0] == 2000
    with pytest.raises(ValueError, match="axis"):
        interruptibly(np.sum, LARGE, axis=2)

"""A model that one thread refits is, to every other thread, the old model or the new one."""

import pickle
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from chalklearn._core import snapshots
from chalklearn.pipeline import make_pipeline
from chalklearn.preprocessing import StandardScaler
from tests.helpers import short_fits
from tests.promises import test_sequences
from tests.promises.cases import CASES

pytestmark = [short_fits, pytest.mark.long]


def holds_a_lock(frame):
    """Before Python 3.12, `cached_property` holds one for all the objects of a class."""
    callers = (caller.f_code.co_qualname for caller, _ in traceback.walk_stack(frame))
    return snapshots.lock._is_owned() or "cached_property.__get__" in callers


def at_each_return(work, look, every=1):
    """Run `work`. As functions of ours return, pause it while another thread calls `look`."""
    returns = iter(range(10**9))

    def pause(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        is_ours = module.startswith("chalklearn.") and "._core." not in module
        if event == "return" and is_ours and not holds_a_lock(frame) and next(returns) % every == 0:
            looks.append(other.submit(look).result())

    looks = []
    with ThreadPoolExecutor(1) as other:
        sys.setprofile(pause)
        try:
            return work(), looks
        finally:
            sys.setprofile(None)


def two_data_sets(case):
    (X, y), rows = case.data(), slice(-1, 40, -1)
    return (X, y), (X[rows] ** 2, None if y is None else np.minimum(y[rows], 1))


def answer_of(case, model):
    return pickle.dumps(case.output(model, case.data()[0][:20]).tolist())


@pytest.mark.parametrize("case", CASES, ids=str)
def test_other_threads_see_the_old_model_until_a_fit_ends(case):
    first, second = two_data_sets(case)
    for method in filter(lambda name: hasattr(case.estimator, name), ["fit", "partial_fit"]):
        model = case.new().fit(*first)
        old, train = answer_of(case, model), getattr(model, method)

        def look(model=model):
            return answer_of(case, model), answer_of(case, pickle.loads(pickle.dumps(model)))

        _, seen = at_each_return(lambda train=train: train(*second), look, every=7)
        assert old in seen[0]
        assert {answer for pair in seen for answer in pair} <= {old, answer_of(case, model)}


@pytest.mark.parametrize("case", [case for case in CASES if case.takes_queries], ids=str)
def test_a_call_reads_one_model_however_often_it_is_refitted(case):
    first, second = two_data_sets(case)
    model = case.new().fit(*first)
    old = answer_of(case, model)

    def refit():
        model.fit(*second)
        if hasattr(model, "partial_fit"):
            model.partial_fit(*second)

    method = getattr(model, case.method)  # finding it may call functions of ours
    result, refits = at_each_return(lambda: method(first[0][:20]), refit)
    assert refits
    assert pickle.dumps((result[0] if isinstance(result, tuple) else result).tolist()) == old


@pytest.mark.parametrize("case", test_sequences.CASES, ids=lambda c: type(c.estimator).__name__)
def test_so_it_is_with_sequences(case):
    model, fewer = case.fitted(), [part[:5] for part in case.data]
    old = case.output(model)
    _, seen = at_each_return(lambda: model.fit(*fewer), lambda: case.output(model), every=29)
    assert old in seen
    assert set(seen) <= {old, case.output(model)}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_two_fits_of_one_model_take_turns(case):
    model, data_sets, start = case.new(), two_data_sets(case), threading.Barrier(2)
    either = {answer_of(case, case.new().fit(*data)) for data in data_sets}

    def fit_and_answer(data):
        start.wait()
        return {answer_of(case, model.fit(*data)) for _ in range(3)}

    with ThreadPoolExecutor(2) as pool:
        assert set().union(*pool.map(fit_and_answer, data_sets)) <= either


def test_a_step_that_trains_as_it_transforms_keeps_what_it_learns():
    class Adaptive(StandardScaler):
        def transform(self, X):
            return StandardScaler.transform(self.partial_fit(X), X)

    step = Adaptive().fit([[0], [2]])
    make_pipeline(make_pipeline(step)).transform([[7]])
    assert_array_equal(step.mean_, [3])

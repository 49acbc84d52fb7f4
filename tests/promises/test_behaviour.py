"""Results, threads, memory, progress and Ctrl-C."""

import os
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from tests.helpers import run_python, short_fits
from tests.promises.cases import CASES, cases_with

pytestmark = short_fits


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


@each([case for case in CASES if hasattr(case.estimator, "predict_proba")])
@pytest.mark.parametrize("scale", [1, 1e6])
def test_probabilities_are_finite_and_sum_to_one(case, scale):
    X, y = case.data()
    model = case.new().fit(X, y)
    P = model.predict_proba(X * scale)
    assert_allclose(P.sum(axis=1), 1)
    assert P.min() >= 0
    assert_array_equal(model.classes_[P.argmax(axis=1)], model.predict(X * scale))
    if hasattr(model, "predict_log_proba"):
        assert_allclose(np.exp(model.predict_log_proba(X * scale)), P, atol=1e-12)


@each([case for case in CASES if case.brief])
def test_stopping_short_warns_with_the_remedy(case):
    with pytest.warns(ConvergenceWarning, match="Raise max_iter") as caught:
        case.new(**case.brief).fit(*case.data())
    assert caught[0].filename == __file__


@each(cases_with("n_jobs"))
def test_the_number_of_threads_changes_no_bit(case):
    X, y = case.data(n_rows=700, n_columns=900)
    outputs = [case.output(case.new(n_jobs=n).fit(X, y), X) for n in (1, 2, 3)]
    assert_array_equal(outputs[0], outputs[1])
    assert_array_equal(outputs[0], outputs[2])


@each(CASES)
def test_several_threads_can_fit_at_once(case):
    X, y = case.data(n_rows=400, n_columns=900)
    expected = case.output(case.new().fit(X, y), X)
    with ThreadPoolExecutor(3) as pool:
        for output in pool.map(
            lambda model: case.output(model.fit(X, y), X), [case.new() for _ in range(3)]
        ):
            assert_array_equal(output, expected)


@each(CASES)
def test_blocks_agree_with_the_whole(case):
    X, y = case.data()
    model = case.new().fit(X, y)
    with sklearn.config_context(working_memory=0.002):
        in_blocks = case.output(model, X)
    assert_allclose(in_blocks, case.output(model, X), rtol=1e-12)


@each(CASES)
def test_sparse_input_is_not_densified(case):
    shape = 6000, 10_000
    X = sparse.random_array(shape, density=0.001, format="csr", rng=0)
    y = case.data(n_rows=shape[0])[1]
    case.output(case.new().fit(X[:90], None if y is None else y[:90]), X[:90])
    tracemalloc.start()
    try:
        case.output(case.new().fit(X, y), X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * shape[0] * shape[1] / 3


@each(cases_with("verbose"))
def test_verbose_prints_plain_lines_and_changes_nothing(case, capsys):
    X, y = case.data()
    expected = case.output(case.new().fit(X, y), X)
    assert capsys.readouterr().out == ""
    assert_array_equal(case.output(case.new(verbose=True).fit(X, y), X), expected)
    printed = capsys.readouterr().out
    assert "Iteration 1, " in printed
    assert "\x1b" not in printed


PRELUDE = """
import pickle, warnings
import numpy as np
warnings.simplefilter("ignore")
with open("job", "rb") as file:
    model, method, X, y, endless = pickle.load(file)
expected = getattr(model.fit(X, y), method)(X)
"""


@pytest.fixture
def job(case, tmp_path):
    data = case.data(n_rows=400, n_columns=900)
    (tmp_path / "job").write_bytes(pickle.dumps((case.new(), case.method, *data, case.endless)))
    return tmp_path


@pytest.mark.subprocess
@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@each(CASES)
def test_a_forked_child_can_fit_and_a_second_process_compiles_nothing(job):
    forking = """
import os
if os.fork() == 0:
    os._exit(not np.array_equal(getattr(model.fit(X, y), method)(X), expected))
print(os.wait()[1])
"""
    assert run_python(PRELUDE + forking, cwd=job) == "0"
    watching = """
from numba.core import event
compiled = event.RecordingListener()
event.register("numba:compile", compiled)
"""
    assert run_python(watching + PRELUDE + "print(len(compiled.buffer))", cwd=job) == "0"


@pytest.mark.subprocess
@each([case for case in CASES if case.endless])
def test_ctrl_c_ends_an_endless_fit_and_leaves_a_usable_model(job):
    interrupting = """
import _thread, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(1, _thread.interrupt_main).start()
try:
    model.set_params(**endless).fit(X, y)
except KeyboardInterrupt:
    print(np.isfinite(getattr(model, method)(X)).all())
"""
    assert run_python(PRELUDE + interrupting, cwd=job) == "True"

import pytest

from chalklearn._core.families import FAMILIES
from chalklearn._warmup import exercises
from tests.helpers import ROOT, run_python

# A kernel's signatures are those that this process has needed, whether compiled or loaded.
AFTER_WARMING = """
import gc, warnings
import numpy as np, pandas as pd
from scipy import sparse
from sklearn.utils.validation import has_fit_parameter
from chalklearn._core.kernel import _Kernel
from chalklearn._verification import run_checks
from chalklearn._warmup import warm_up
from tests.promises.cases import CASES

def needed():
    kernels = [k for k in gc.get_objects() if type(k) is _Kernel and "dispatcher" in vars(k)]
    return {(k.__module__, k.__name__, types) for k in kernels for types in k.dispatcher.signatures}

warm_up([], lambda family: None)
before = needed()
warnings.simplefilter("ignore")
for case in CASES:
    for dtype in np.float32, np.float64:
        X, y = case.data(300, 30)
        X = X.astype(dtype)
        for table in [X, pd.DataFrame(X), *[sparse.csr_matrix(X)] * case.takes_sparse]:
            case.output(case.new().fit(table, y), table)
        if has_fit_parameter(case.estimator, "sample_weight"):
            case.output(case.new().fit(X, y, sample_weight=np.arange(len(X))), X[:1])
run_checks(["hmm", "crf", "stats", "frequent_patterns", "preprocessing"], lambda family: None)
print(len(before) > 50, *sorted(map(str, needed() - before)), sep="\\n")
"""


def test_every_family_has_its_exercises():
    assert all(callable(getattr(exercises, family)) for family in FAMILIES)


@pytest.mark.subprocess
def test_ordinary_use_needs_no_other_kernel():
    assert run_python(AFTER_WARMING, ROOT, timeout=1200) == "True"


def test_the_command(run):
    assert run("warmup stats Naive-Bayes").stdout.endswith(": stats, naive_bayes.\n")
    assert "There is no family 'forest'" in run("warmup forest", status=1).stderr


def test_it_is_refused_where_nothing_would_be_kept(run, monkeypatch):
    monkeypatch.setattr("chalklearn._warmup.has_cache_folder", lambda: False)
    assert "NUMBA_CACHE_DIR" in run("warmup", status=1).stderr

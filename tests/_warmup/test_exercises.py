import numba
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.utils.validation import has_fit_parameter

from chalklearn import explain
from chalklearn._core.families import FAMILIES
from chalklearn._verification import run_checks
from chalklearn._warmup import warm_up
from tests.helpers import ROOT, watching_kernels
from tests.promises.cases import CASES

WITHOUT_TABLES = {"hmm", "crf", "stats", "frequent_patterns", "preprocessing", "feature_extraction"}


def kernels_reached(work):
    reached = set()
    with watching_kernels(
        lambda kernel, arguments: reached.add(
            (kernel.__module__, kernel.__name__, *map(numba.typeof, arguments))
        )
    ):
        work()
    return reached


def use(family):
    for case in CASES:
        if f".{family}." not in type(case.estimator).__module__:
            continue
        for dtype in np.float32, np.float64:
            X, y = case.data(300, 30)
            X = X.astype(dtype)
            for table in [X, pd.DataFrame(X), *[sparse.csr_matrix(X)] * case.takes_sparse]:
                case.output(case.new().fit(table, y), table)
            if family != "preprocessing":
                explain(case.new().fit(X, y), X[:1] if case.takes_queries else X)
            if has_fit_parameter(case.estimator, "sample_weight"):
                case.output(case.new().fit(X, y, sample_weight=np.arange(len(X))), X[:1])
    if family in WITHOUT_TABLES:
        run_checks([family], lambda _: None)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "pipeline"])
def test_after_warming_one_family_its_ordinary_use_needs_no_other_kernel(family):
    needed = kernels_reached(lambda: use(family))
    assert needed
    assert needed - kernels_reached(lambda: warm_up([family])) == set()


def test_pipelines_have_no_kernels_to_warm():
    sources = list((ROOT / "src/chalklearn/pipeline").glob("*.py"))
    assert sources
    assert not any("@kernel" in path.read_text("utf-8") for path in sources)

"""Heavy rows of the other tables, on the wheel's machine code and on code that is compiled here."""

from benchmarks.families import workloads_of
from benchmarks.wheel import installed_wheel
from benchmarks.workload import OURS, Workload

NEEDLESS_COLUMNS = ("Peak memory",)

_ROWS = {  # by how their names begin
    "neural_network": ("Adam, 50,000", "Adam, 20,000", "Adam, sparse", "L-BFGS", "RBM, 10"),
    "neighbors": ("10 neighbours", "The same, 200,000", "The same, Manhattan"),
    "semi_supervised": ("`LabelPropagation`, 10 neighbours", "`LabelPropagation`, RBF, 8,000"),
    "linear_model": ("`var`", "`Ridge`, the same", "`LogisticRegression`, 500", "`Perceptron`"),
    "naive_bayes": ("`MultinomialNB`", "`GaussianNB`"),
    "tree": ("Full entropy", "Full regression", "`predict`"),
    "frequent_patterns": ("mushroom", "T10I4D100K"),
    "sequences": ("Viterbi, 64", "Baum-Welch", "`Gaussian"),
    "svm": ("RBF, two classes, 20,000",),
    "ensemble": ("50 stumps",),
}


def _both_ways(workload: Workload) -> Workload:
    local = workload.contenders[OURS]
    from_wheel = local._replace(site=installed_wheel)
    return Workload(workload.load, {OURS: local, f"{OURS}, from the wheel": from_wheel})


WORKLOADS = {
    name: _both_ways(workload)
    for family, beginnings in _ROWS.items()
    for name, workload in workloads_of(family).items()
    if name.startswith(beginnings)
}

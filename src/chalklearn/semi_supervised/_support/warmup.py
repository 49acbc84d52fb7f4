"""Small fits that reach every kernel of this family, in every type."""

import numpy as np
from sklearn import config_context

from chalklearn._warmup.exercises import fit_and_use
from chalklearn.semi_supervised import LabelPropagation, LabelSpreading, PoissonLearning
from chalklearn.semi_supervised._graphs.dense import MANY_ROWS

NEEDS = ("neighbors",)  # whose kernels this family runs too


def semi_supervised() -> None:
    dense = LabelPropagation(), LabelSpreading()
    linked = LabelPropagation("knn"), LabelSpreading("knn"), PoissonLearning()
    fit_and_use(*dense, *linked, hides_labels=True)
    fit_and_use(*dense, hides_labels=True, n_rows=MANY_ROWS + 1, dense_only=True)
    fit_and_use(*linked, hides_labels=True, n_rows=3000, n_columns=2, dense_only=True)
    fit_and_use(LabelPropagation(tol=0), hides_labels=True)  # which iterating cannot reach
    with config_context(working_memory=0.1):  # so that the graph is too large to keep
        fit_and_use(*dense, hides_labels=True, n_rows=300)


def one_label_on_a_long_path() -> None:
    X, y = np.linspace(0, 1, MANY_ROWS + 1)[:, None], [0] + [-1] * MANY_ROWS
    LabelSpreading().fit(X, y)  # whose first product needs only that row's weights
    LabelSpreading("knn", n_neighbors=3).fit(X, y)  # whose far end underflows

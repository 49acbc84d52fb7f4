"""Small fits that reach every kernel of this family, in every type."""

from typing import Any

from chalklearn._warmup.exercises import fit_and_use, labels, tables
from chalklearn.svm import SVC, SVR, LinearSVC


def svm() -> None:
    fit_and_use(SVC(probability=True), SVC(kernel="linear"), SVC(kernel="poly"))
    # Labels that are noise may give only flat sigmoids, which need no kernel.
    X = next(tables(dense_only=True))
    SVC(probability=True, random_state=0).fit(X, (X[:, 0] > 0.5).astype(int))
    fit_and_use(SVR(), SVR(kernel="linear"))


def svm_in_rounds() -> None:
    """A tiny cache makes small tables take several working sets, recomputed or cached."""
    for n_columns in 4, 40:
        fit_and_use(SVR(cache_size=1e-3), n_columns=n_columns)
    X = next(tables(dense_only=True))
    SVC(kernel="linear", C=1e4).fit(X, labels(X, 2))  # which needs Newton's method


def linear_svc(dtype: Any) -> None:
    models = LinearSVC(), LinearSVC("l1"), LinearSVC(loss="hinge", max_iter=40)
    fit_and_use(*models, LinearSVC(multi_class="crammer_singer", max_iter=2), dtype=dtype)
    # Wide rows, on which Newton's method takes over from a descent that cannot meet its tol.
    wide = LinearSVC(tol=1e-300, max_iter=201), LinearSVC("l1", max_iter=1)
    fit_and_use(*wide, dtype=dtype, n_columns=1100)

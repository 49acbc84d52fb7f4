"""What the graph models share: building the graph, storing a solution, and prediction.

The algorithms hold the labels Y and the scores F with one row for each class and one column for
each training row, which is the transpose of the papers' layout.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_is_fitted, check_numbers, check_table, check_weights
from chalklearn._core.memory import require_memory
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table
from chalklearn._numerics.rbf import choose_gamma
from chalklearn.semi_supervised import _affinity as affinities
from chalklearn.semi_supervised._graphs.dense import Graph
from chalklearn.semi_supervised._graphs.laplacian import Settings, Solution
from chalklearn.semi_supervised._labels import PartialLabels, read_labels

_NEGLIGIBLE = 1e-12  # a share of a query's weight that rounding would hide in its probabilities

CONSTRAINTS: dict[str, Any] = {
    "kernel": [StrOptions({"rbf", "knn", "precomputed"}), callable],
    "gamma": [allowed.NOT_NEGATIVE, StrOptions({"scale"})],
    "n_neighbors": [allowed.COUNT],
    "weights": [StrOptions({"uniform", "gaussian"})],
    "max_iter": [allowed.COUNT],
    "tol": [allowed.NOT_NEGATIVE],
    "n_jobs": allowed.N_JOBS,
}

PARAMETERS = """\
kernel : "rbf", "knn", "precomputed" or callable
        The graph: Gaussian weights between all rows; edges to each row's nearest; X itself, with
        a column for each training row; or kernel(training rows, other rows), dense or sparse. An
        asymmetric graph A becomes max(A, Aᵀ).
    gamma : float or "scale"
        For "rbf", the weight is exp(-gamma ‖x - x'‖²). "scale" is 1 / (n_features · X.var()).
    n_neighbors : int
        For "knn", how many rows are near to a row, itself included.
    weights : {"uniform", "gaussian"}
        For "knn", an edge of length d weighs 1, or exp(-4 d² / r²), where r is the distance to the
        row's last neighbour.
    max_iter : int
        The most iterations of the solver.
    tol : float
        The most by which any entry of `label_distributions_` may differ from the exact solution.
    {n_jobs}"""

ATTRIBUTES = """\
classes_ : array of shape (n_classes,)
        The labels.
    label_distributions_ : array of shape (n_samples, n_classes)
        Each training row's distribution over them: uniform if no label reaches it.
    transduction_ : array of shape (n_samples,)
        Each training row's likeliest label, or its -1, None or NaN if no label reaches it.
    reached_ : array of shape (n_samples,)
        Whether a path of non-zero weights joins the row to a labelled one.
    n_iter_ : int
        The number of the solver's iterations.
    X_ : array or sparse matrix
        The training rows.
    n_features_in_, feature_names_in_ : int, and array of str
        The number of X's columns, and their names if X had them."""


class GraphModel(SnapshotMixin, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that labels the nodes of a graph. Each subclass's `fit` runs its algorithm."""

    _parameter_constraints = CONSTRAINTS

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.kernel == "precomputed"
        return tags

    def predict_proba(self, X: Table) -> Matrix:
        """Return the mean of the training rows' distributions, weighted by their affinity."""
        check_is_fitted(self, "_affinity")
        X = check_table(self, X, reset=False)
        shape = self._affinity.X.shape[0], len(self.classes_)
        F = check_numbers(self.label_distributions_, shape, np.float64, "label_distributions_")
        reached = check_numbers(self.reached_, shape[:1], np.float64, "reached_")
        sums = self._affinity.weighted_sums(X, np.column_stack([F, reached]), self.n_jobs)
        if not np.isfinite(sums).all():
            raise ValueError("X's weights or distances overflow. Scale it as it was in training.")
        if n_unreached := np.sum(sums[:, -1] <= _NEGLIGIBLE * sums[:, :-1].sum(axis=1)):
            warn(
                f"No label reaches {n_unreached} of the {len(sums)} rows to predict. Their "
                f"probabilities are uniform, so their class means nothing. {self._remedy()}"
            )
        return normalise_rows(sums[:, :-1])

    def predict(self, X: Table) -> Array:
        """Return the likeliest label of each new row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(np.take(self.classes_, winners))

    def score(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict` on the rows that have a label in y."""
        predictions = self.predict(X)
        weights = check_weights(sample_weight, len(predictions), "sample_weight")
        labels = read_labels(y, len(predictions))
        rows = labels.numbers >= 0
        if weights is not None and not weights[rows].any():
            raise ValueError("The labelled rows' weights are all zero, so none can be scored.")
        truth = labels.classes.astype(object)[labels.numbers[rows]]
        is_right = truth == predictions[rows].astype(object)
        return float(np.average(is_right, weights=None if weights is None else weights[rows]))

    def _build_graph(self, X: Table, y: Any) -> tuple[Graph, PartialLabels, Indices]:
        """Return the graph of X, the labels, and the rows that a path joins to a labelled row."""
        X = check_table(self, X, reset=True)
        labels = read_labels(y, X.shape[0])
        n_bytes = 80 * X.shape[0] * len(labels.classes)
        require_memory(n_bytes, "Solving", "Use fewer classes or rows.")
        self.X_ = X if self.kernel == "precomputed" else X.copy()
        self._affinity = self._choose_affinity(self.X_)
        graph = self._affinity.graph(self.n_jobs)
        if not np.isfinite(graph.degrees).all():
            raise ValueError("The graph's weights or distances overflow. Scale X down.")
        return graph, labels, graph.reached_from(np.flatnonzero(labels.numbers >= 0))

    def _choose_affinity(self, X: Checked) -> affinities.Affinity:
        if self.kernel == "rbf":
            return affinities.GaussianAffinity(X, choose_gamma(X, self.gamma))
        if self.kernel == "knn":
            is_gaussian = self.weights == "gaussian"
            return affinities.NeighborAffinity(X, int(self.n_neighbors), is_gaussian, self.n_jobs)
        if callable(self.kernel):
            return affinities.CallableAffinity(X, self.kernel)
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"With kernel='precomputed', X must be square, and is {X.shape}.")
        return affinities.Affinity(X)

    def _settings(self) -> Settings:
        return Settings(float(self.tol), int(self.max_iter), self.n_jobs)

    def _distributions(self, F: Matrix, graph: Graph, labels: PartialLabels) -> Matrix:
        """Return each training row's distribution, given its scores."""
        return normalise_rows(F)

    def _assign_classes(
        self, solution: Solution, graph: Graph, labels: PartialLabels, reached: Indices
    ) -> None:
        """Step 4: give each row its class of highest score. Warn if any cannot be trusted."""
        self.classes_, self.n_iter_ = labels.classes, solution.n_iter
        self.reached_ = np.bincount(reached, minlength=len(labels.numbers)) > 0
        solution.scores[:, ~self.reached_] = 1 / len(labels.classes)
        self.label_distributions_ = self._distributions(solution.scores.T, graph, labels)
        winners = self.label_distributions_.argmax(axis=1)
        self.transduction_ = labels.filled(np.where(self.reached_, winners, -1))
        if n_unreached := np.sum(~self.reached_):
            warn(
                f"No label reaches {n_unreached} of the {len(winners)} rows. They stay unlabelled "
                f"in transduction_, and are False in reached_. {self._remedy()}"
            )
        if solution.error > self.tol:
            is_cut_short = solution.n_iter >= self.max_iter
            warn(
                f"{type(self).__name__} stopped after {solution.n_iter} iterations, not yet sure "
                f"to be within tol={self.tol} in every row. "
                f"{'Raise max_iter or tol' if is_cut_short else 'Raise tol'}. If parts of the "
                "graph are joined only by tiny weights, lower gamma or raise working_memory.",
                ConvergenceWarning,
            )

    def _remedy(self) -> str:
        change = "join the graph's parts"
        if self.kernel == "rbf":
            change = "scale X and lower gamma (try gamma='scale')"
        elif self.kernel == "knn":
            change = "raise n_neighbors"
        return f"Label a row in each part of the graph, or {change}."


def normalise_rows(F: Matrix) -> Matrix:
    """Scale each row to sum to one. A row with nothing in it becomes uniform."""
    F = np.maximum(F, 0, order="C")
    F[~F.any(axis=1)] = 1
    F /= F.sum(axis=1, keepdims=True)
    return F

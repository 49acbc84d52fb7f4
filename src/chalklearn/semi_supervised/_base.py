"""What the graph models share: the graph, the rows that labels reach, and prediction."""

from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_numbers, check_table, check_weights
from chalklearn._core.fitting import fitting
from chalklearn._core.memory import require_memory
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.snapshots import SnapshotMixin
from chalklearn._core.types import Array, Checked, Indices, Matrix, Table
from chalklearn._numerics.rbf import warn_if_kernel_is_constant
from chalklearn.semi_supervised import _affinity as affinities
from chalklearn.semi_supervised._class_mass import (
    dominant_class,
    normalise_class_mass,
    wanted_masses,
)
from chalklearn.semi_supervised._dense_graph import Graph
from chalklearn.semi_supervised._labels import accuracy_where_labelled, read_labels
from chalklearn.semi_supervised._laplacian import Limits, Solution

_NEGLIGIBLE = 1e-12  # a share of a query's weight that rounding would hide in its probabilities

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
    n_jobs : int or None
        The most threads to use; None takes all that are allowed. It never changes the model."""

CLASS_MASS = """\
class_mass : "labels", array of shape (n_classes,) or None
        Class mass normalisation: scale each class's scores on the unlabelled rows, so that their
        totals are in proportion to the counts of the labels (plus one), or to these numbers.
        `tol` applies before that. None leaves them as they are."""

ATTRIBUTES = """\
classes_ : array of shape (n_classes,)
        The labels.
    label_distributions_ : array of shape (n_samples, n_classes)
        Each training row's distribution over them: uniform if no label reaches it.
    transduction_ : array of shape (n_samples,)
        Each training row's likeliest label, or its mark in y if no label reaches it.
    reached_ : array of shape (n_samples,)
        Whether a path of non-zero weights joins the row to a labelled one.
    n_iter_ : int
        Iterations of the solver.
    X_ : array or sparse matrix
        The training rows.
    n_features_in_ : int
        Columns of X.
    feature_names_in_ : array of str
        Their names, if X had them."""


class GraphModel(SnapshotMixin, ClassifierMixin, BaseEstimator, metaclass=ABCMeta):  # type: ignore[misc]
    """Lets labels flow along the edges of a graph. Subclasses say by which equations."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "kernel": [StrOptions({"rbf", "knn", "precomputed"}), callable],
        "gamma": [allowed.NOT_NEGATIVE, StrOptions({"scale"})],
        "n_neighbors": [allowed.COUNT],
        "weights": [StrOptions({"uniform", "gaussian"})],
        "max_iter": [allowed.COUNT],
        "tol": [allowed.NOT_NEGATIVE],
        "n_jobs": allowed.N_JOBS,
    }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.kernel == "precomputed"
        return tags

    def fit(self, X: Table, y: Any) -> Self:
        """Label the rows of X. In y, -1, None and NaN mark the rows that have no label yet."""
        with fitting(self):
            X = check_table(self, X, reset=True)
            labels = read_labels(y, X.shape[0])
            n_classes = len(labels.classes)
            require_memory(80 * X.shape[0] * n_classes, "Solving", "Use fewer classes or rows.")
            self.X_ = X if self.kernel == "precomputed" else X.copy()
            self._affinity = self._choose_affinity(self.X_)
            graph = self._affinity.graph(self.n_jobs)
            if not np.isfinite(graph.degrees).all():
                raise ValueError("The graph's weights or distances overflow. Scale X down.")

            # Labelled rows start sure of their class, and the others with no opinion.
            labelled = np.flatnonzero(labels.numbers >= 0)
            F = np.full((n_classes, X.shape[0]), 1 / n_classes)
            F[:, labelled] = np.arange(n_classes)[:, None] == labels.numbers[labelled]
            reached = graph.reached_from(labelled)
            limits = Limits(float(self.tol), int(self.max_iter), self.n_jobs)
            solution = self._solve(graph, F, labels.numbers >= 0, reached, limits)

            self.classes_, self.n_iter_ = labels.classes, solution.n_iter
            self.reached_ = np.bincount(reached, minlength=X.shape[0]) > 0
            F = _normalised(solution.X.T)
            self.label_distributions_ = self._adjusted(graph, F, labels.numbers)
            winners = self.label_distributions_.argmax(axis=1)
            self.transduction_ = labels.filled(np.where(self.reached_, winners, -1))
            self._report(solution)
        return self

    def predict_proba(self, X: Table) -> Matrix:
        """Return the mean of the training rows' distributions, weighted as the graph would."""
        check_is_fitted(self, "_affinity")
        X = check_table(self, X, reset=False)
        shape = self._affinity.n_rows, len(self.classes_)
        F = check_numbers(self.label_distributions_, shape, np.float64, "label_distributions_")
        reached = check_numbers(self.reached_, shape[:1], np.float64, "reached_")
        sums = self._affinity.weighted_sums(X, np.column_stack([F, reached]), self.n_jobs)
        if not np.isfinite(sums).all():
            raise ValueError("X's weights or distances overflow. Scale it as it was in training.")
        if n_lost := np.sum(sums[:, -1] <= _NEGLIGIBLE * sums[:, :-1].sum(axis=1)):
            warn(
                f"No label reaches {n_lost} of the {len(sums)} rows to predict. Their "
                f"probabilities are uniform, so their class means nothing. {self._remedy()}"
            )
        return _normalised(sums[:, :-1])

    def predict(self, X: Table) -> Array:
        """Return the likeliest label of each new row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_)[winners]  # type: ignore[no-any-return]

    def score(self, X: Table, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict` on the rows that have a label in y."""
        predictions = self.predict(X)
        weights = check_weights(sample_weight, len(predictions), "sample_weight")
        return accuracy_where_labelled(y, predictions, weights)

    @abstractmethod
    def _solve(
        self, graph: Graph, F: Matrix, is_labelled: Array, reached: Indices, limits: Limits
    ) -> Solution:
        """Fill in the `reached` columns of F, of shape (classes, rows), and return it."""

    def _adjusted(self, graph: Graph, F: Matrix, labels: Indices) -> Matrix:
        """Return the rows' final distributions, given those of the solution."""
        return F

    def _choose_affinity(self, X: Checked) -> affinities.Affinity:
        if self.kernel == "rbf":
            if not isinstance(self.gamma, str):
                warn_if_kernel_is_constant(X, float(self.gamma))
            return affinities.Gaussian(X, self.gamma)
        if self.kernel == "knn":
            is_gaussian = self.weights == "gaussian"
            return affinities.Neighbours(X, int(self.n_neighbors), is_gaussian, self.n_jobs)
        if self.kernel == "precomputed":
            return affinities.Precomputed(X)
        return affinities.Function(X, self.kernel)

    def _report(self, solution: Solution) -> None:
        if n_lost := np.sum(~self.reached_):
            warn(
                f"No label reaches {n_lost} of the {len(self.reached_)} rows. They stay unlabelled "
                f"in transduction_, and are False in reached_. {self._remedy()}"
            )
        if solution.error > self.tol:
            is_cut_short = solution.n_iter >= self.max_iter
            warn(
                f"{type(self).__name__} stopped after {solution.n_iter} iterations, not yet sure "
                f"to be within tol={self.tol} in every row. "
                f"{'Raise max_iter or tol' if is_cut_short else 'Raise tol'}. If parts of the "
                "graph hang on tiny weights, lower gamma or raise working_memory.",
                ConvergenceWarning,
            )

    def _remedy(self) -> str:
        change = "join the graph's parts"
        if self.kernel == "rbf":
            change = "scale X and lower gamma (try gamma='scale')"
        elif self.kernel == "knn":
            change = "raise n_neighbors"
        return f"Label a row in each part of the graph, or {change}."


class MassModel(GraphModel):
    """A graph model whose scores for a class all rise with the reach of that class's labels."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **GraphModel._parameter_constraints,
        "class_mass": [StrOptions({"labels"}), "array-like", None],
    }
    class_mass: Any = None  # for pickles that lack it

    def _adjusted(self, graph: Graph, F: Matrix, labels: Indices) -> Matrix:
        free, n_labels = (
            np.flatnonzero(self.reached_ & (labels < 0)),
            np.bincount(labels[labels >= 0]),
        )
        shares, whole = n_labels / n_labels.sum(), "labels"
        remedy = "PoissonLearning, or class mass normalisation (class_mass='labels')"
        if self.class_mass is not None:
            shares = wanted_masses(self.class_mass, n_labels)
            F[free] = _normalised(normalise_class_mass(F[free], shares))
            whole, remedy = "class mass", "PoissonLearning"
        if dominant := dominant_class(graph, F, labels, free, shares):
            c, share = dominant
            warn(
                f"{type(self).__name__} put {share:.0%} of the unlabelled rows in class "
                f"{self.classes_.tolist()[c]!r}, which has {shares[c]:.0%} of the {whole}. Its "
                "solution is nearly flat away from the labelled rows, so one class leads almost "
                f"everywhere. Use {remedy}."
            )
        return F


def _normalised(F: Matrix) -> Matrix:
    """Scale each row to sum to one. A row with nothing in it becomes uniform."""
    F = np.maximum(F, 0, order="C")
    F[~F.any(axis=1)] = 1
    F /= F.sum(axis=1, keepdims=True)
    return F

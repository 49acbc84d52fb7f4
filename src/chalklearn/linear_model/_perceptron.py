"""The perceptron in its primal form (Li Hang, algorithm 2.1). Labels are y = ±1, and η is the rate.

1. Choose initial values of w and b.
2. Take a training row (x_i, y_i).
3. If y_i (w·x_i + b) ≤ 0, the row is misclassified: set w <- w + η y_i x_i and b <- b + η y_i.
4. Return to step 2, until no row is misclassified.

Step 2 goes through all the rows in passes. Step 4 never ends if the classes overlap, so by default
we stop once the loss no longer falls. The penalty and the averaging of w are not in the book.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedShuffleSplit

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_finite_table, check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.kernel import kernel
from chalklearn._core.machine import prefetch
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.plain_input import is_finite
from chalklearn._core.progress import Progress, progress
from chalklearn._core.sklearn_private import Interval, StrOptions
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix, Seed, Table, Vector
from chalklearn._numerics.rows import Rows, as_rows
from chalklearn._numerics.scores import linear_scores
from chalklearn._numerics.streaming import prefetch_row
from chalklearn.linear_model._classifier import LabelledRows, LinearClassifier, n_scores
from chalklearn.linear_model._kernels import lazy_weights as lazy
from chalklearn.linear_model._kernels.shuffling import row_orders, shuffling_seeds
from chalklearn.linear_model._sparse_least_squares import is_wide_and_sparse

_INTERCEPT_RATE_ON_TEXT = 0.01
_ENTRIES_PER_THREAD, _WORK_PER_CALL = 2**17, 2**25


class Pass(NamedTuple):
    n_visits: int  # the number of rows
    n_mistakes: int
    loss: float  # -Σ y (w·x + b) over the mistakes, as each was met


def perceptron(
    X: Rows, eta_y: Vector, weights: lazy.Weights, orders: Iterator[Indices],
    is_finished: Callable[[Pass], bool],
) -> Iterator[Pass]:  # fmt: skip
    """Train w and b, which `weights` holds, and yield the result of each pass over the rows.

    eta_y holds η y_i, times the row's weight. `orders` gives the order of the rows in each pass.
    The kernel takes `size` rows at a time, so that Ctrl-C is heard.
    """
    size = _WORK_PER_CALL // (100 if X.is_sparse else len(weights.v)) + 1
    for order in orders:
        n_mistakes, loss = 0, 0.0
        for first in range(0, len(order), size):  # steps 2 and 3
            n_more, more_loss = _correct_mistakes(X, eta_y, weights, order[first : first + size])
            n_mistakes, loss = n_mistakes + n_more, loss + more_loss
        yield (result := Pass(len(order), n_mistakes, loss))
        if is_finished(result):  # step 4
            return


@kernel
def _correct_mistakes(
    X: Rows, eta_y: Vector, weights: lazy.Weights, order: Indices
) -> tuple[int, float]:
    """Take steps 2 and 3 on these rows. Return the number of mistakes, and their loss.

    A row of weight 0 never counts as a mistake. A margin that is NaN or infinite always does, so
    that the caller sees it in the loss.
    """
    n_mistakes, loss = 0, 0.0
    for t in range(len(order)):
        i = order[t]  # step 2
        prefetch(eta_y, prefetch_row(X, order, t))  # shuffled rows would otherwise stall
        margin = np.sign(eta_y[i]) * lazy.score(weights, X, i)  # y_i (w·x_i + b)
        lazy.apply_l2(weights)
        if (margin <= 0 and eta_y[i] != 0) or not math.isfinite(margin):  # step 3
            lazy.add(weights, eta_y[i], X, i)  # w += η y_i x_i and b += η y_i
            n_mistakes, loss = n_mistakes + 1, loss - margin
        lazy.end_visit(weights)
    lazy.flush(weights)
    return n_mistakes, loss


def _penalty(w: Vector, l2: float, l1: float) -> float:
    with np.errstate(over="ignore"):
        of_l2 = l2 * np.square(w).sum() / 2 if l2 else 0.0
        return float(of_l2 + (l1 * np.abs(w).sum() if l1 else 0.0))


@with_sections()
class Perceptron(LinearClassifier):
    """Rosenblatt's rule: for each row that it gets wrong, w += η y x and b += η y, with y = ±1.

    With more than two classes, each is learnt against the rest.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet"}, optional
        Shrink w a little at each row.
    alpha, l1_ratio : float, default 1e-4 and 0.15
        The penalty's strength, and L1's share of the elastic net.
    fit_intercept : bool, default True
    max_iter : int, default 1000
        The most passes over the rows.
    tol : float or None, default 1e-3
        Stop when the mean loss has not fallen by this for `n_iter_no_change` passes. None runs
        until the first pass with no mistake, which comes if the classes can be separated.
    shuffle : bool, default True
        Visit the rows in a new order in each pass.
    verbose : int, default 0
    eta0 : float, default 1
        The step η.
    {n_jobs}
    random_state : int or RandomState, default 0
    early_stopping, validation_fraction : bool and float, default False and 0.1
        Hold out this share of the rows, and watch their accuracy in place of the loss.
    n_iter_no_change : int, default 5
    class_weight : dict or "balanced", optional
        Multiplies the step of a class's rows; with over two classes, only in learning that class.
        "balanced" counts each class's rows, whatever their weights.
    warm_start : bool, default False
        Start from the coefficients of the last fit.
    average : bool, default False
        Predict with the mean of w over every row visited, which is steadier where classes overlap.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_, intercept_ : arrays of shape (n_scores, n_features) and (n_scores,)
        There is one score for two classes, and otherwise one for each.
    n_iter_, t_ : int and float
        The number of passes, and one more than the number of rows visited.
    n_updates_ : array of shape (n_scores,)
        The number of mistakes that were corrected.

    References
    ----------
    Rosenblatt (1958). The perceptron: a probabilistic model for information storage and
    organization in the brain. Psychological Review 65(6).

    Li Hang, *Statistical Learning Methods*, algorithm 2.1.

    Examples
    --------
    >>> from chalklearn.linear_model import Perceptron
    >>> model = Perceptron(shuffle=False, tol=None).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_.tolist(), model.intercept_.tolist(), model.n_updates_.tolist()
    ([[1.0, 1.0]], [-3.0], [7])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{name: ["boolean"] for name in ("fit_intercept", "shuffle", "average")},
        **{name: ["boolean"] for name in ("early_stopping", "warm_start")},
        "penalty": [StrOptions({"l2", "l1", "elasticnet"}), None],
        "alpha": [allowed.NOT_NEGATIVE],
        "l1_ratio": [allowed.UP_TO_ONE],
        "max_iter": [allowed.COUNT],
        "tol": [allowed.NOT_NEGATIVE, None],
        "verbose": ["verbose"],
        "eta0": [allowed.POSITIVE],
        "n_jobs": allowed.N_JOBS,
        "random_state": ["random_state"],
        "validation_fraction": [Interval(Real, 0, 1, closed="neither")],
        "n_iter_no_change": [allowed.COUNT],
        "class_weight": [dict, StrOptions({"balanced"}), None],
    }

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 0.001,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Mapping[Any, float] | str | None = None,
        warm_start: bool = False,
        average: bool = False,
    ) -> None:
        keep_parameters(self, locals())

    def fit(
        self,
        X: Table,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make passes over the rows, from zero or from the given coefficients."""
        with fitting(self) as attempt, progress(self, self.max_iter) as report:
            if not self.warm_start:
                attempt.start_afresh()
            rows = self._read(X, y, sample_weight, None, is_partial=False)
            W = self._start(coef_init, intercept_init, resumes=False)  # step 1
            runs = [perceptron(*problem) for problem in self._binary_problems(rows, W)]  # steps 2-4
            n_mistakes = self._run_side_by_side(runs, rows, W, self.max_iter, report)
            if n_mistakes and not self.early_stopping:
                self._warn_of_mistakes(rows)
        return self

    def partial_fit(
        self,
        X: Table,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one pass over these rows. The first call needs `classes`."""
        with fitting(self):
            if self.early_stopping:
                raise ValueError("partial_fit makes one pass. Set early_stopping=False.")
            rows = self._read(X, y, sample_weight, classes, is_partial=True)
            W = self._start(None, None, resumes=hasattr(self, "t_"))
            runs = [perceptron(*problem) for problem in self._binary_problems(rows, W)]
            self._run_side_by_side(runs, rows, W, 1, Progress(is_shown=False))
        return self

    def _class_sizes(self, labels: Indices, totals: Vector) -> Vector:
        """Count the rows, as scikit-learn does: here a row's weight only lengthens its step."""
        return np.bincount(labels, minlength=len(totals)).astype(np.float64)

    def _start(self, coef: Any, intercept: Any, resumes: bool) -> Matrix:
        """Return a row [w b] for each score, and set the counts to zero unless training resumes."""
        W = np.zeros((n_scores(self.classes_), self.n_features_in_ + 1))
        if hasattr(self, "coef_"):
            unaveraged = getattr(self, "_last", None) if self.average else None
            W[:] = self._fitted_theta().T if unaveraged is None else unaveraged
        if coef is not None:
            W[:, :-1] = check_numbers(np.atleast_2d(coef), W[:, :-1].shape, float, "coef_init")
        if intercept is not None:
            W[:, -1] = check_numbers(np.ravel(intercept), (len(W),), float, "intercept_init")
        if not resumes:
            self._totals, self._n_visits = np.zeros(W.shape), np.zeros(len(W))
            self.n_updates_, self.t_ = np.zeros(len(W), np.int64), 1.0
        self._totals = self._totals.copy()  # Σ [w b] over the visits, which is updated in place
        return W

    def _binary_problems(self, rows: LabelledRows, W: Matrix) -> Iterator[tuple[Any, ...]]:
        """Yield the arguments of `perceptron` for each row of W, which it will train in place.

        With more than two classes, row k learns class k against the rest, and only the rows of
        class k are given their class's weight. c holds the rows' weights.
        """
        if not sparse.issparse(rows.X):
            rows = rows._replace(X=np.require(rows.X, None, ["C", "A"]))
        X, totals = as_rows(rows.X), self._totals if self.average else np.zeros(W.shape)
        for k, seed in enumerate(shuffling_seeds(self.random_state, len(W))):
            is_positive, c = rows.labels == (k if len(W) > 1 else 1), rows.weights
            if len(W) > 1 and self.class_weight is not None:
                c = np.where(is_positive, c, rows.row_weights)
            eta_y, is_held_out = self.eta0 * np.where(is_positive, c, -c), self._held_out(rows)
            orders = row_orders(is_held_out, seed if self.shuffle else None)
            is_finished = self._stopping_rule(W[k], rows, is_positive, is_held_out)
            yield X, eta_y, self._weights_for(rows, W[k], totals[k]), orders, is_finished

    def _run_side_by_side(
        self, runs: list[Iterator[Pass]], rows: LabelledRows, W: Matrix,
        max_iter: int, report: Progress,
    ) -> int:  # fmt: skip
        """Advance all the runs by one pass at a time, so that progress can be shown, and store W.

        A run that has finished gives None. Return the number of mistakes in the runs' last passes.
        """
        n_jobs = self.n_jobs if rows.X.size > _ENTRIES_PER_THREAD else 1
        n_visits, n_updates, last_mistakes = ([0] * len(W) for _ in range(3))
        for iteration in range(1, max_iter + 1):
            passes = parallel_map(lambda run: next(run, None), runs, n_jobs)
            if not (made := {k: result for k, result in enumerate(passes) if result}):
                break
            if not (is_finite(W) and all(math.isfinite(result.loss) for result in made.values())):
                check_finite_table(rows.X)
                raise ValueError("The weights have overflowed. Scale X, or lower eta0.")
            for k, result in made.items():
                n_visits[k] += result.n_visits
                n_updates[k] += result.n_mistakes
                last_mistakes[k] = result.n_mistakes
            self.n_iter_ = iteration
            report.advance(mistakes=sum(last_mistakes))
        self.t_ += self.n_iter_ * len(rows.labels)
        self.n_updates_ = self.n_updates_ + n_updates
        self._last = W if self.average else None  # from which training goes on
        if self.average:
            self._n_visits = self._n_visits + n_visits
            W = self._totals / self._n_visits[:, None]
        self._keep_coefficients(W[:, :-1], W[:, -1], rows.X.dtype)
        return int(sum(last_mistakes))

    def _weights_for(self, rows: LabelledRows, w: Vector, total: Vector) -> lazy.Weights:
        """Wrap [w b] and its running total for the kernel.

        On text, every mistake moves b and few move the weight of a rare word, so b is slowed down.
        """
        l2, l1 = (self.eta0 * strength for strength in self._strengths())
        is_like_text = is_wide_and_sparse(rows.X) and rows.X.shape[0] < rows.X.shape[1]
        rate = float(self.fit_intercept) * (_INTERCEPT_RATE_ON_TEXT if is_like_text else 1.0)
        decay = float(max(1.0 - l2, 0.0))
        return lazy.new_weights(w, total, rate, decay, float(l1), bool(self.average))

    def _strengths(self) -> tuple[float, float]:
        """Return the L2 and the L1 part of alpha."""
        share = {"l2": 0.0, "l1": 1.0}.get(str(self.penalty), float(self.l1_ratio))
        return (self.alpha * (1 - share), self.alpha * share) if self.penalty else (0.0, 0.0)

    def _held_out(self, rows: LabelledRows) -> Array:
        is_held_out = np.zeros(len(rows.labels), bool)
        if self.early_stopping:
            check_finite_table(rows.X)
            splitter = StratifiedShuffleSplit(
                1, test_size=self.validation_fraction, random_state=self.random_state
            )
            is_held_out[next(splitter.split(is_held_out, rows.labels))[1]] = True
            if not rows.weights[is_held_out].any():
                raise ValueError("The validation rows' weights are all zero. Use another seed.")
        return is_held_out

    def _stopping_rule(
        self, wb: Vector, rows: LabelledRows, is_positive: Array, is_held_out: Array
    ) -> Callable[[Pass], bool]:
        """Return step 4's test for the run that trains wb = [w b].

        With tol=None it is the book's, except that a penalty never stops changing w. Otherwise it
        watches the held-out error rate, or else the mean loss with its penalty.
        """
        if self.tol is None:
            return lambda result: not (result.n_mistakes or self.penalty)
        w, b, (l2, l1) = wb[:-1], wb[-1:], self._strengths()
        best, n_without_gain = np.inf, 0

        def has_stopped_falling(result: Pass) -> bool:
            nonlocal best, n_without_gain
            if self.early_stopping:
                z = linear_scores(rows.X[is_held_out], w[:, None], b, 1)[:, 0]
                is_wrong = (z > 0) != is_positive[is_held_out]
                error = float(np.average(is_wrong, weights=rows.row_weights[is_held_out]))
            else:
                error = result.loss / result.n_visits + (_penalty(w, l2, l1) if l2 or l1 else 0.0)
            n_without_gain = n_without_gain + 1 if error > best - self.tol else 0
            best = min(best, error)
            return bool(n_without_gain == self.n_iter_no_change)

        return has_stopped_falling

    def _warn_of_mistakes(self, rows: LabelledRows) -> None:
        Z = linear_scores(rows.X, self.coef_.T, self.intercept_, self.n_jobs)
        chosen = Z.argmax(axis=1) if Z.shape[1] > 1 else Z[:, 0] > 0
        if n_wrong := np.count_nonzero((chosen != rows.labels) & (rows.weights > 0)):
            remedy = "Raise max_iter" if self.n_iter_ == self.max_iter else "Go on"
            other = "LogisticRegression" if self.average else "average=True or LogisticRegression"
            warn(
                f"The perceptron stopped after {self.n_iter_} passes, with mistakes left on "
                f"{n_wrong:,} of {len(Z):,} rows. {remedy} with tol=None, which runs until the "
                f"first pass with no mistake. If the classes overlap, none will come: use {other}.",
                ConvergenceWarning,
            )

"""Perceptron."""

from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.utils import check_random_state

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.checks import check_finite_table, check_numbers
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.progress import Progress, progress
from chalklearn._core.sklearn_private import Interval, StrOptions
from chalklearn._core.threads import parallel_map
from chalklearn._core.types import Array, Indices, Matrix, Seed, Table, Vector
from chalklearn._numerics.rows import as_rows
from chalklearn._numerics.scores import linear_scores
from chalklearn.linear_model._classifier import Examples, LinearClassifier
from chalklearn.linear_model._iterative import is_wide_and_sparse
from chalklearn.linear_model._mistakes import Learner, Pass, Task, learn, shuffling

_SLOW_INTERCEPT = 0.01
_SEEDS = 2**31 - 1
_ENTRIES_PER_THREAD = 2**17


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

    Examples
    --------
    >>> from chalklearn.linear_model import Perceptron
    >>> model = Perceptron(shuffle=False, tol=None).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_.tolist(), model.intercept_.tolist(), model.n_updates_.tolist()
    ([[1.0, 1.0]], [-3.0], [7])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{
            name: ["boolean"]
            for name in ("fit_intercept", "shuffle", "early_stopping", "warm_start", "average")
        },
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
            W = self._start(coef_init, intercept_init)
            self._totals, self._n_visits = np.zeros(W.shape), np.zeros(len(W))
            self.n_updates_, self.t_ = np.zeros(len(W), np.int64), 1.0
            is_clean = self._train(rows, W, self.max_iter, report)
            if not (is_clean or self.early_stopping):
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
            W = self._start(None, None)
            if not hasattr(self, "t_"):
                self._totals, self._n_visits = np.zeros(W.shape), np.zeros(len(W))
                self.n_updates_, self.t_ = np.zeros(len(W), np.int64), 1.0
            self._train(rows, W, 1, Progress(is_shown=False))
        return self

    def _class_sizes(self, labels: Indices, totals: Vector) -> Vector:
        """Rows, whatever their weights, as in scikit-learn: here a weight only lengthens a step."""
        return np.bincount(labels, minlength=len(totals)).astype(np.float64)

    def _start(self, coef: Any, intercept: Any) -> Matrix:
        """Return a row [w b] for each score."""
        n_scores = len(self.classes_) if len(self.classes_) > 2 else 1
        W = np.zeros((n_scores, self.n_features_in_ + 1))
        if hasattr(self, "coef_"):
            unaveraged = getattr(self, "_last", None) if self.average else None
            W[:] = self._parameters().T if unaveraged is None else unaveraged
        if coef is not None:
            W[:, :-1] = check_numbers(np.atleast_2d(coef), W[:, :-1].shape, float, "coef_init")
        if intercept is not None:
            W[:, -1] = check_numbers(np.ravel(intercept), (n_scores,), float, "intercept_init")
        return W

    def _train(self, rows: Examples, W: Matrix, max_iter: int, report: Progress) -> bool:
        """Advance every score's passes together. Returns whether the last had no mistake."""
        X = rows.X if sparse.issparse(rows.X) else np.require(rows.X, None, ["C", "A"])
        rows, totals = rows._replace(X=X), self._totals.copy()
        counts = np.zeros((len(W), 2), np.int64)  # of visits and of mistakes
        learners = map(Learner, W, totals, np.zeros(W.shape))
        runs = list(
            map(partial(self._passes, rows), range(len(W)), learners, self._seeds(len(W)), counts)
        )
        n_jobs, last = self.n_jobs if X.size > _ENTRIES_PER_THREAD else 1, dict[int, Pass]()
        for iteration in range(1, max_iter + 1):
            passes = parallel_map(lambda run: next(run, None), runs, n_jobs)
            if not (made := {k: result for k, result in enumerate(passes) if result}):
                break
            if not np.isfinite(np.append(W, [result.loss for result in made.values()])).all():
                check_finite_table(X)
                raise ValueError("The weights have overflowed. Scale X, or lower eta0.")
            last, self.n_iter_ = last | made, iteration
            report.advance(mistakes=sum(result.n_mistakes for result in last.values()))
        self.t_ += self.n_iter_ * len(rows.labels)
        self.n_updates_ = self.n_updates_ + counts[:, 1]
        self._keep(W, totals, counts[:, 0], X.dtype)
        return not any(result.n_mistakes for result in last.values())

    def _keep(self, W: Matrix, totals: Matrix, n_visits: Indices, dtype: Any) -> None:
        self._last = W if self.average else None
        if self.average:
            self._totals, self._n_visits = totals, self._n_visits + n_visits
            W = totals / self._n_visits[:, None]
        self._keep_coefficients(W[:, :-1], W[:, -1], dtype)

    def _seeds(self, n_scores: int) -> list[int]:
        """Draw them as scikit-learn does, so that one `random_state` gives the same model."""
        random = check_random_state(self.random_state)
        streams = (
            [random]
            if n_scores == 1
            else map(check_random_state, random.randint(_SEEDS, size=n_scores))
        )
        return [int((stream.randint(1, _SEEDS), stream.randint(_SEEDS))[1]) for stream in streams]

    def _passes(
        self, rows: Examples, k: int, learner: Learner, seed: int, counts: Indices
    ) -> Iterator[Pass]:
        """Yield the result of each pass for score k, until it is time to stop."""
        is_positive = rows.labels == (k if len(self.classes_) > 2 else 1)
        task, is_held = self._task(rows, is_positive), self._held_out(rows)
        order = np.arange(len(is_held))
        shuffle = shuffling(len(order), seed) if self.shuffle else order
        best, n_idle = np.inf, 0
        while n_idle < self.n_iter_no_change:
            order = order[shuffle]
            visited = order[~is_held[order]] if self.early_stopping else order
            result = learn(task, learner, visited, int(counts[0]))
            counts += len(visited), result.n_mistakes
            yield result
            if self.tol is not None:
                badness = self._badness(result, learner, rows, is_positive, is_held)
                n_idle = n_idle + 1 if badness > best - self.tol else 0
                best = min(best, badness)
            elif not (result.n_mistakes or self.penalty):
                return

    def _task(self, rows: Examples, is_positive: Array) -> Task:
        weights = rows.weights
        if len(self.classes_) > 2 and self.class_weight is not None:
            weights = np.where(is_positive, weights, rows.own_weights)
        l2, l1 = (self.eta0 * strength for strength in self._strengths())
        steps = self.eta0 * np.where(is_positive, weights, -weights)
        # Every row moves b, and few move a rare word's weight, so at one rate b would drown those.
        is_like_text = is_wide_and_sparse(rows.X) and rows.X.shape[0] < rows.X.shape[1]
        rate = float(self.fit_intercept) * (_SLOW_INTERCEPT if is_like_text else 1.0)
        settings = rate, max(1.0 - l2, 0.0), float(l1), bool(self.average)
        return Task(as_rows(rows.X), steps, *settings)

    def _strengths(self) -> tuple[float, float]:
        """Return the L2 and the L1 part of alpha."""
        share = {"l2": 0.0, "l1": 1.0}.get(str(self.penalty), float(self.l1_ratio))
        return (self.alpha * (1 - share), self.alpha * share) if self.penalty else (0.0, 0.0)

    def _held_out(self, rows: Examples) -> Array:
        is_held = np.zeros(len(rows.labels), bool)
        if self.early_stopping:
            check_finite_table(rows.X)
            splitter = StratifiedShuffleSplit(
                1, test_size=self.validation_fraction, random_state=self.random_state
            )
            is_held[next(splitter.split(is_held, rows.labels))[1]] = True
            if not rows.weights[is_held].any():
                raise ValueError("The validation rows' weights are all zero. Use another seed.")
        return is_held

    def _badness(
        self, result: Pass, learner: Learner, rows: Examples, is_positive: Array, is_held: Array
    ) -> float:
        """Return the held-out error rate, or else the pass's mean loss with its penalty."""
        w, b = learner.w[:-1], learner.w[-1:]
        if self.early_stopping:
            z = linear_scores(rows.X[is_held], w[:, None], b, 1)[:, 0]
            is_wrong = (z > 0) != is_positive[is_held]
            return float(np.average(is_wrong, weights=rows.own_weights[is_held]))
        l2, l1 = self._strengths()
        with np.errstate(over="ignore"):
            penalty = (l2 and l2 * np.square(w).sum() / 2) + (l1 and l1 * np.abs(w).sum())
        return float(result.loss / len(is_held) + penalty)

    def _warn_of_mistakes(self, rows: Examples) -> None:
        Z = linear_scores(rows.X, self.coef_.T, self.intercept_, self.n_jobs)
        chosen = Z.argmax(axis=1) if Z.shape[1] > 1 else Z[:, 0] > 0
        if n_wrong := np.count_nonzero((chosen != rows.labels) & (rows.weights > 0)):
            remedy = "Raise max_iter" if self.n_iter_ == self.max_iter else "Go on"
            warn(
                f"The perceptron stopped after {self.n_iter_} passes, with mistakes left on "
                f"{n_wrong:,} of {len(Z):,} rows. {remedy} with tol=None, which runs until the "
                "first pass with no mistake. If the classes overlap, none will come: use "
                + (
                    "LogisticRegression." if self.average else "average=True or LogisticRegression."
                ),
                ConvergenceWarning,
            )

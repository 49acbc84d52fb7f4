"""Logistic regression whose penalty is chosen by cross-validation.

1. Split the rows into folds.
2. For each fold, fit the other rows under every penalty, along a `regularisation_path`.
3. Score each of those fits on the fold's own rows.
4. Choose the penalty with the best mean score, and fit all the rows under it, starting from the
   mean of the folds' fits. With `refit=False`, average each fold's best fit instead.
"""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from chalklearn._core import parameters as allowed
from chalklearn._core.alerts import warn
from chalklearn._core.callbacks import fit_task
from chalklearn._core.checks import check_finite_table, check_is_fitted
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.progress import Progress, progress
from chalklearn._core.sklearn_private import (
    Hidden,
    StrOptions,
    select_metadata,
    takes_sample_weight,
)
from chalklearn._core.threads import single_threaded_blas, thread_count
from chalklearn._core.types import Array, Indices, Matrix, Seed, Table, Vector
from chalklearn._solvers.design import design_of
from chalklearn._solvers.objective import Objective
from chalklearn.linear_model._classifier import LabelledRows, n_scores
from chalklearn.linear_model._logistic.folds import (
    ROW_MEASURES,
    FoldResults,
    mean_measures,
    side_by_side,
)
from chalklearn.linear_model._logistic.grid import (
    BY_RELEASE,
    Grid,
    attributes_of,
    grid_of,
    is_in_alphas,
    scores_by_class_weight,
)
from chalklearn.linear_model._logistic.likelihood import LogisticLoss
from chalklearn.linear_model._logistic.path import Optimum, regularisation_path
from chalklearn.linear_model._logistic_regression import (
    BY_NEWTON,
    UNSET,
    LogisticRegression,
    Settings,
    maximise_likelihood,
    start_for_newton,
)

Paths = list[list[Optimum]]  # of one fold: for each L1 ratio, from the strongest penalty down
_SHARED = "fit_intercept dual solver tol max_iter class_weight n_jobs verbose random_state"


@with_sections()
class LogisticRegressionCV(LogisticRegression):
    """`LogisticRegression` that chooses its `C` and `l1_ratio` by cross-validation.

    Parameters
    ----------
    Cs : int or list of float, default 10
        The values of C to try, or how many, evenly spaced in the logarithm from 1e-4 to 1e4.
    alphas : int or list of float, default 10
        Another way to say Cs=1/alphas. Give only one of the two.
    l1_ratios : list of float, optional
        The shares of L1 in the penalty to try. By default there is only 0.
    fit_intercept : bool, default True
    cv : int, splitter or list of splits, optional
        By default five stratified folds.
    dual : bool, default False
        Accepted for compatibility. The solution is the same.
    penalty : {"l2", "l1", "elasticnet"}, optional
        The older way to say l1_ratios=[0], l1_ratios=[1], or that there are l1_ratios.
    scoring : str or callable, optional
        By default the accuracy. `score` uses it too.
    solver : str, default "lbfgs"
        All of scikit-learn's names run Newton's method, with any penalty.
    tol : float, default 1e-4
    max_iter : int, default 100
        These two apply to each fit, as in `LogisticRegression`.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows. "balanced" is worked out once, from all rows.
        With scikit-learn 1.10 or newer installed, it weighs the folds' scores too, as that does.
    {n_jobs}
    verbose : int, default 0
    refit : bool, default True
        Fit all the rows under the best penalty. Otherwise average each fold's best fit.
    intercept_scaling : float, default 1
        With solver="liblinear", the penalty is on the intercept too, divided by this.
    random_state : int or RandomState, optional
        Accepted for compatibility. Nothing is random.
    use_legacy_attributes : bool, optional
        Give the attributes their older shapes. The default is the installed scikit-learn's: True
        before its release 1.10, and False from then on.

    Attributes
    ----------
    classes_, coef_, intercept_, solver_
        As in `LogisticRegression`.
    Cs_, alphas_, l1_ratios_ : arrays
        The values that were tried.
    C_, alpha_, l1_ratio_ : float
        Those that were chosen. In the older shape, each is repeated for every score.
    scores_ : array of shape (n_folds, n_l1_ratios, n_Cs)
        In the older shape, a dict that gives each score's class an array of the shape
        (n_folds, n_Cs, n_l1_ratios), without the last axis if `l1_ratios` was not given.
    coefs_paths_ : array of shape (n_folds, n_l1_ratios, n_Cs, n_scores, n_features + 1)
        Each fit's coefficients, and its intercept if it has one. In the older shape, a dict like
        `scores_`, whose arrays have one more axis.
    n_iter_ : array of shape (n_folds, n_l1_ratios, n_Cs)
        In the older shape, it has an axis of length 1 and then those of an array in `scores_`.
    loss_curve_ : list of float
        The objective after each iteration of the fit to all the rows.

    References
    ----------
    Friedman, Hastie and Tibshirani (2010). Regularization paths for generalized linear models via
    coordinate descent. Journal of Statistical Software 33(1).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from chalklearn.linear_model import LogisticRegressionCV
    >>> model = LogisticRegressionCV(Cs=[0.01, 10, 10_000], scoring="neg_log_loss")
    >>> model.set_params(use_legacy_attributes=False).fit(*load_iris(return_X_y=True)).C_
    10.0
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **{
            name: LogisticRegression._parameter_constraints[name]  # noqa: SLF001
            for name in [*_SHARED.split(), "intercept_scaling"]
        },
        "Cs": [allowed.COUNT, "array-like", Hidden(StrOptions({UNSET}))],
        "alphas": [allowed.COUNT, "array-like"],
        "l1_ratios": ["array-like", None, Hidden(StrOptions({BY_RELEASE}))],
        "cv": ["cv_object"],
        "penalty": [StrOptions({"l1", "l2", "elasticnet", UNSET})],
        "scoring": [str, callable, None],
        "solver": [StrOptions(BY_NEWTON)],
        "refit": ["boolean"],
        "use_legacy_attributes": ["boolean", Hidden(StrOptions({BY_RELEASE, UNSET}))],
    }

    def __init__(
        self,
        *,
        alphas: int | ArrayLike = 10,
        Cs: int | ArrayLike = 10,
        l1_ratios: ArrayLike | None = BY_RELEASE,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = UNSET,
        scoring: str | Callable[..., float] | None = BY_RELEASE,
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Mapping[Any, float] | str | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Seed = None,
        use_legacy_attributes: bool | str = BY_RELEASE,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: ArrayLike, sample_weight: Any = None, **params: Any) -> Self:
        """Score each penalty, and fit the best. `params` are routed to the splitter and scorer."""
        with fitting(self) as attempt, fit_task(self, X, y, sample_weight):
            attempt.start_afresh()
            grid, rows = grid_of(self), self._read(X, y, sample_weight, None, is_partial=False)
            weights = None if sample_weight is None else rows.row_weights
            if self.class_weight is not None and scores_by_class_weight():
                weights = rows.weights
            for_scorer, for_splitter = self._metadata("fit", weights, params)
            splitter = check_cv(self.cv, rows.labels, classifier=True)
            folds = list(splitter.split(rows.X, rows.labels, **for_splitter))  # step 1
            with np.errstate(all="ignore"), single_threaded_blas():
                results = self._cross_validate(rows, folds, grid, for_scorer)  # steps 2 and 3
                C, rho, Theta = self._choose(grid, results)  # step 4
                if self.refit:
                    self._refit(rows, 1 / C, rho, Theta)
                else:
                    self._keep_coefficients(Theta[:-1].T, Theta[-1], rows.X.dtype)
                    self.loss_curve_, self._standard_errors = [], "refit=False averages the folds"
                for name, value in attributes_of(self, grid, results, C, rho).items():
                    setattr(self, name, value)
        return self

    def score(self, X: Table, y: ArrayLike, sample_weight: Any = None, **params: Any) -> float:
        """Return the score by `scoring`. `params` are routed to the scorer."""
        if self._scoring() == "accuracy" and not sklearn.get_config()["enable_metadata_routing"]:
            self._metadata("score", None, params)
            return float(super().score(X, y, sample_weight))
        for_scorer, _ = self._metadata("score", sample_weight, params)
        return float(self._scorer()(self, X, y, **for_scorer))

    def get_metadata_routing(self) -> Any:
        """Return how `fit` and `score` pass their arguments to the splitter and the scorer."""
        to_splitter = MethodMapping().add(caller="fit", callee="split")
        to_scorer = MethodMapping().add(caller="fit", callee="score")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(splitter=self.cv, method_mapping=to_splitter).add(
            scorer=self._scorer(), method_mapping=to_scorer.add(caller="score", callee="score")
        )

    @property
    def solver_(self) -> str:
        check_is_fitted(self)
        chosen = "newton-cd" if any(self.l1_ratios_) else "lbfgs"
        return chosen if self.solver == "auto" else str(self.solver)

    def _scoring(self) -> Any:
        return "accuracy" if self.scoring in (None, BY_RELEASE) else self.scoring

    def _scorer(self) -> Any:
        return check_scoring(scoring=self._scoring())

    def _metadata(self, method: str, weights: Any, params: dict[str, Any]) -> tuple[Any, Any]:
        """Return the scorer's arguments and the splitter's."""
        weighted = {} if weights is None else {"sample_weight": weights}
        if sklearn.get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **weighted, **params)
            return routed.scorer.score, routed.splitter.get("split", {})
        if params:
            raise ValueError(f"Set enable_metadata_routing=True to pass {sorted(params)}.")
        return (weighted if weighted and takes_sample_weight(self._scorer()) else {}), {}

    def _may_centre(self) -> bool:
        return bool(self.fit_intercept and self.solver != "liblinear")

    def _settings(self, last_fit: Matrix | None = None) -> Settings:
        return Settings(self.solver, self.tol, self.max_iter, "auto", None, last_fit)

    def _cross_validate(
        self, rows: LabelledRows, folds: list[Any], grid: Grid, for_scorer: Any
    ) -> FoldResults:
        if not folds:
            raise ValueError("cv gave no folds. If it is a generator, it has been used up.")
        origin = self._origin(rows)  # which the folds share, so that their Hessians agree
        if not np.isfinite(origin).all():
            check_finite_table(rows.X)
        with progress(self, len(folds)) as report:

            def run(pilot: Paths | None, fold: tuple[Indices, Indices], n_threads: int) -> Paths:
                paths = self._fit_fold(rows, origin, grid, fold[0], pilot, n_threads)
                report.advance(steps=sum(fit.n_iter for path in paths for fit in path))
                return paths

            pilot, work = run(None, folds[0], thread_count(self.n_jobs)), rows.X.size
            others = side_by_side(partial(run, pilot), folds[1:], work, self.n_jobs)
        coefficients, n_iter, has_converged = _stacked([pilot, *others], grid)
        scores = [  # on this thread, since a user's scorer may not be safe on several
            self._score_fold(rows, grid, test, models, for_scorer)
            for (_, test), models in zip(folds, coefficients, strict=True)
        ]
        if not has_converged.all():
            warn(
                f"Not converged in {np.sum(~has_converged)} of the folds' {n_iter.size} fits. "
                "Raise max_iter, or leave out the weakest penalties.",
                ConvergenceWarning,
            )
        return FoldResults(coefficients, np.reshape(scores, n_iter.shape), n_iter, has_converged)

    def _fit_fold(
        self, rows: LabelledRows, origin: Vector, grid: Grid, train: Indices,
        pilot: Paths | None, n_threads: int,
    ) -> Paths:  # fmt: skip
        """Step 2. The pilot is the first fold, whose Hessians serve the others."""
        weights, paths = rows.weights[train], []
        if not (total := weights.sum()):
            raise ValueError("A fold leaves no row with weight to learn from. Choose another cv.")
        A = design_of(X := rows.X[train], origin, self.fit_intercept)
        loss = LogisticLoss(
            A, rows.labels[train], weights / total, n_scores(self.classes_), n_threads
        )
        for position, rho in enumerate(grid.l1_ratios):
            alphas = grid.alphas[grid.strongest_first()]
            penalties = [self._elastic_net(alpha / total, rho) for alpha in alphas]
            start = start_for_newton(first := Objective(loss, penalties[0]), X, self._settings())
            limits, other_fold = (self.tol, self.max_iter), pilot[position] if pilot else None
            paths.append(list(regularisation_path(first, start, penalties, *limits, other_fold)))
        return paths

    def _score_fold(
        self, rows: LabelledRows, grid: Grid, test: Indices, models: Array, for_scorer: Any
    ) -> Any:
        """Step 3. Return the score of each L1 ratio and strength in turn."""
        X, y, scoring = rows.X[test], rows.labels[test], self._scoring()
        models = models.reshape(-1, *models.shape[2:])
        metadata = select_metadata(rows.labels, for_scorer, test)
        if not len(y):
            raise ValueError("A fold has no rows to score. Choose another cv.")
        if isinstance(scoring, str) and scoring in ROW_MEASURES:
            w = metadata.get("sample_weight", np.ones(len(y)))
            return mean_measures(scoring, X, y, w, models)
        # A scorer that is named, such as "f1", takes the class number 1 to be the positive one.
        classes = np.arange(len(self.classes_)) if isinstance(scoring, str) else self.classes_
        scorer, scores = self._scorer(), []
        for (rho, C), fit in zip(product(grid.l1_ratios, grid.Cs), models, strict=True):
            model = LogisticRegression(C=C, l1_ratio=rho)
            model.classes_, model.n_features_in_ = classes, self.n_features_in_
            model.coef_, model.intercept_ = fit[:, :-1], fit[:, -1]
            scores.append(scorer(model, X, classes[y], **metadata))
        return scores

    def _choose(self, grid: Grid, results: FoldResults) -> tuple[float, float, Matrix]:
        """Return C, the L1 ratio, and the mean of the folds' fits. The first C wins a tie."""
        scores = results.scores.swapaxes(1, 2).reshape(len(results.scores), -1)
        is_scored = ~np.isnan(scores).all(axis=1)
        if not is_scored.all():
            warn(f"The folds {np.flatnonzero(~is_scored).tolist()} scored NaN, and were left out.")
        folds = np.flatnonzero(is_scored)
        scores = scores[folds].sum(axis=0, keepdims=True) if self.refit else scores[folds]
        if not len(folds) or np.isnan(scores).all():
            raise ValueError("Every penalty scored NaN. Use larger folds, or another scoring.")
        strengths, ratios = np.divmod(np.nanargmax(scores, axis=1), len(grid.l1_ratios))
        C = grid.Cs[strengths].mean()
        if not self.refit and is_in_alphas(self):
            C = 1 / grid.alphas[strengths].mean()
        Theta = results.coefficients[folds, ratios, strengths].mean(axis=0).T
        return float(C), float(grid.l1_ratios[ratios].mean()), Theta

    def _refit(self, rows: LabelledRows, alpha: float, rho: float, start: Matrix) -> None:
        total_weight, quiet = float(rows.weights.sum()), Progress(is_shown=False)
        objective = Objective(self._loss(rows), self._elastic_net(alpha / total_weight, rho))
        result = maximise_likelihood(objective, rows.X, self._settings(start), quiet)
        self._check_and_keep(objective, result, rows.X, total_weight)


def _stacked(folds: list[Paths], grid: Grid) -> tuple[Array, Array, Array]:
    """Return the coefficients, the iterations and the convergence, in the order of the grid."""
    order = np.argsort(grid.strongest_first())

    def table(read: Callable[[Optimum], Any]) -> Array:
        return np.array([[[read(path[i]) for i in order] for path in paths] for paths in folds])

    n_iter = table(lambda fit: np.int32(fit.n_iter))
    return table(lambda fit: fit.coefficients.T), n_iter, table(lambda fit: fit.has_converged)

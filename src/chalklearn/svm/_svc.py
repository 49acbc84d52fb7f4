"""The support vector classifier with a kernel (Li Hang, Algorithm 7.4). For labels y = ±1:

1. Choose a kernel K and a penalty C, and solve the dual problem for the multipliers α.
2. Compute the intercept b from the rows with 0 < α_t < C.
3. Classify a query q by the sign of f(q) = Σ_t α_t y_t K(q, x_t) + b.

`_smo.py` does steps 1 and 2, and `_decision_functions.py` does step 3. `_one_vs_one.py` applies
them to each pair of classes.
"""

import math
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from chalklearn._core.checks import check_is_fitted, check_weights
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import class_numbers, class_weights, classes_of
from chalklearn._core.memory import read_only
from chalklearn._core.parameters import check_argument, keep_parameters
from chalklearn._core.progress import progress
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.snapshots import on_snapshot
from chalklearn._core.types import Array, Indices, Matrix, Seed, Table, Vector
from chalklearn.svm._base import KERNEL_PARAMETERS, SHARED_CONSTRAINTS, BaseSVM
from chalklearn.svm._kernels import choose_kernel
from chalklearn.svm._one_vs_one import TrainedPair, class_scores, count_votes, train_one_vs_one
from chalklearn.svm._probabilities import coupled_probabilities
from chalklearn.svm._smo import Settings

_SHAPE = StrOptions({"ovo", "ovr"})


def _wants_probabilities(model: "SVC") -> bool:
    return model.probability not in (False, "deprecated")


@with_sections(kernel=KERNEL_PARAMETERS)
class SVC(ClassifierMixin, BaseSVM):  # type: ignore[misc]
    """The soft-margin support vector classifier, with one machine for each pair of classes.

    Parameters
    ----------
    C : float, default=1.0
        The penalty for each unit of margin violation. Infinity gives the hard margin.
    {kernel}
    probability : bool or "deprecated", default="deprecated"
        True adds `predict_proba`, by Platt scaling on five folds, which makes the fit several
        times slower. The default is scikit-learn's spelling of False.
    tol : float, default=1e-3
        Stop when no pair of rows violates the optimality conditions by more than this.
    cache_size : float, default=200
        The most memory for rows of the kernel matrix, in MiB, over all threads.
    class_weight : dict, "balanced" or None, default=None
        Multiplies C for each class. "balanced" is inversely proportional to its number of rows.
    verbose : bool, default=False
        Show each round's violation.
    max_iter : int, default=-1
        The most steps for a pair of classes. -1 means 10 million, or 100 a row if that is more.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With three or more classes, whether `decision_function` scores classes or pairs.
    break_ties : bool, default=False
        Settle tied votes by `decision_function`, rather than for the first class.
    random_state : int, RandomState or None, default=None
        Draws the folds for `probability`. Nothing else is random.
    n_jobs : int or None, default=None
        The most threads to use; None takes all that are allowed.

    Attributes
    ----------
    classes_, class_weight_ : arrays of shape (n_classes,)
        The labels that have any weight, and their multipliers of C.
    support_, support_vectors_ : arrays of shape (n_SV,) and (n_SV, n_features)
        The rows with α > 0, by class. A precomputed or callable kernel keeps no vectors.
    n_support_ : array of shape (n_classes,)
        How many support vectors each class has.
    dual_coef_ : array of shape (n_classes - 1, n_SV)
        Each support vector's y α, against each other class in turn.
    intercept_, n_iter_ : arrays of shape (n_pairs,)
        Each pair's constant and number of steps, in the order (0, 1), (0, 2), ..., (1, 2), ...
    coef_ : array of shape (n_pairs, n_features)
        Each pair's weights, for the linear kernel.
    probA_, probB_ : arrays of shape (n_pairs,), or empty without `probability`
        A pair's first class has probability 1 / (1 + exp(A f + B)), where f is positive for it.
    fit_status_ : int
        1 if the limit on steps was reached, and otherwise 0.
    shape_fit_, n_features_in_, feature_names_in_ : tuple, int and array of str
        The training table's shape and columns.

    References
    ----------
    C. Cortes and V. Vapnik (1995). Support-vector networks. Machine Learning 20(3), 273-297.

    J. C. Platt (1998). Sequential minimal optimization: a fast algorithm for training support
    vector machines. Technical Report MSR-TR-98-14, Microsoft Research.

    R.-E. Fan, P.-H. Chen and C.-J. Lin (2005). Working set selection using second order information
    for training support vector machines. Journal of Machine Learning Research 6, 1889-1918.

    Li Hang. Statistical Learning Methods, Algorithms 7.4 and 7.5.

    Examples
    --------
    >>> from chalklearn.svm import SVC
    >>> model = SVC(kernel="linear").fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_.tolist(), model.intercept_.tolist(), model.support_.tolist()
    ([[0.5, 0.5]], [-2.0], [2, 0])
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **SHARED_CONSTRAINTS,
        "probability": ["boolean", StrOptions({"deprecated"})],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [_SHAPE],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Table, y: Table, sample_weight: ArrayLike | None = None) -> Self:
        """Find the widest margin between each pair of classes. A row's weight multiplies its C."""
        with fitting(self) as attempt:
            attempt.start_afresh("_sigmoids")
            X, y = self._check_training_data(X, y)
            labels, C = self._labels_and_bounds(y, sample_weight)
            kernel = choose_kernel(X, C, self.kernel, self.gamma, self.coef0, self.degree)
            # The first violation is 2, and must not pass the test.
            settings = self._settings(len(y))._replace(tol=min(float(self.tol), 1.0))
            rng = check_random_state(self.random_state) if _wants_probabilities(self) else None
            with progress(self, None) as bar:  # Steps 1 and 2
                self._functions, pairs = train_one_vs_one(X, labels, C, kernel, settings, rng, bar)
            self._set_attributes(pairs, settings)
        return self

    def decision_function(self, X: Table) -> Matrix:
        """Return signed scores: for two classes, one that is positive for the second.

        For more, "ovo" gives each pair's, positive for its first class. "ovr" gives each class's
        votes, plus a fraction that grows with its pairs' scores.
        """
        if (n_classes := self._n_classes()) == 2:
            return self._from_decisions(X, np.negative, 1)[:, 0]
        check_argument("SVC", "decision_function_shape", self.decision_function_shape, _SHAPE)
        if self.decision_function_shape == "ovo":
            return self._from_decisions(X, lambda F: F, math.comb(n_classes, 2))
        return self._from_decisions(X, lambda F: class_scores(F, n_classes), n_classes)

    def predict(self, X: Table) -> Array:
        """Return the class that wins the most pairs."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        score, n_classes = class_scores if self.break_ties else count_votes, self._n_classes()
        winners = self._from_decisions(X, lambda F: score(F, n_classes).argmax(axis=1), 1)  # Step 3
        return np.asarray(np.take(self.classes_, winners))

    @available_if(_wants_probabilities)  # type: ignore[untyped-decorator]
    @on_snapshot
    def predict_proba(self, X: Table) -> Matrix:
        """Return each class's probability. Near a border, `predict` may choose another class."""
        k, A, B = self._n_classes(), self.probA_, self.probB_
        if not len(A):
            raise NotFittedError("This SVC was fitted without probability=True. Fit it again.")
        return self._from_decisions(X, lambda F: coupled_probabilities(F, A, B, k), k)

    @available_if(_wants_probabilities)  # type: ignore[untyped-decorator]
    @on_snapshot
    def predict_log_proba(self, X: Table) -> Matrix:
        """Return the logarithms of the probabilities, which are finite."""
        return np.asarray(np.log(self.predict_proba(X)))

    @property
    @on_snapshot
    def probA_(self) -> Vector:
        return self._sigmoid_parameter(0)

    @property
    @on_snapshot
    def probB_(self) -> Vector:
        return self._sigmoid_parameter(1)

    def _sigmoid_parameter(self, row: int) -> Vector:
        check_is_fitted(self)
        return read_only(getattr(self, "_sigmoids", np.empty((2, 0)))[row])

    def _labels_and_bounds(self, y: Array, sample_weight: Any) -> tuple[Indices, Vector]:
        """Return each row's class number, and its C. A row of no weight gets the class -1."""
        classes = classes_of(self, y, None, is_partial=False)
        labels = class_numbers(y, classes, "y")
        by_class = class_weights(self.class_weight or {}, classes, np.bincount(labels))
        by_row = check_weights(sample_weight, len(y), "sample_weight")
        weights = by_class[labels] * (1.0 if by_row is None else by_row)
        present = np.unique(labels[weights > 0])
        if len(present) < 2:
            cause = "y has 1 class" if len(classes) == 1 else "the others' weights are all zero"
            raise ValueError(f"SVC needs two classes, and has {classes[present]}: {cause}.")
        self.classes_, self.class_weight_ = classes[present], by_class[present]
        labels = np.where(weights > 0, np.searchsorted(present, labels), -1)
        return labels, self._bounds(weights)

    def _set_attributes(self, pairs: list[TrainedPair], settings: Settings) -> None:
        self._publish(max(pair.violation for pair in pairs), settings)
        self.n_support_ = np.diff(self._functions.starts).astype(np.int32)
        self.n_iter_ = np.array([pair.n_steps for pair in pairs])
        if _wants_probabilities(self):
            self._sigmoids = np.array([pair.sigmoid for pair in pairs]).T.copy()

    def _sign(self) -> int:
        """We give a pair's first class y = 1. With two classes, scikit-learn gives it y = -1."""
        return -1 if len(self.classes_) == 2 else 1

    def _n_classes(self) -> int:
        if not hasattr(self, "_functions"):
            check_is_fitted(self, "_functions")
        if len(self.classes_) != (n_classes := len(self._functions.starts) - 1):
            raise ValueError(f"classes_ must have the {n_classes} classes that were fitted.")
        return n_classes

"""MLPClassifier: labels in, probabilities out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit, log_expit
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from chalklearn._core.labels import class_numbers, class_weights, classes_of
from chalklearn._core.parameters import keep_parameters
from chalklearn._core.sklearn_private import StrOptions
from chalklearn._core.sparse_output import as_configured_csr
from chalklearn._core.types import Array, Indices, Matrix, Seed, Table, Vector
from chalklearn._numerics.softmax import softmax
from chalklearn.neural_network._dataset import Dataset
from chalklearn.neural_network._docs import with_shared_docs
from chalklearn.neural_network._mlp import BaseMLP
from chalklearn.neural_network._validation import Given


@with_shared_docs
class MLPClassifier(ClassifierMixin, BaseMLP):  # type: ignore[misc]
    """A multilayer perceptron that minimises cross-entropy.

    Two classes share one logistic output. More get a softmax. An indicator matrix, for rows with
    several labels, gets a logistic output for each column.

    Parameters
    ----------
    {parameters}
    class_weight : dict, "balanced" or None, default=None
        Multiplies each row's weight by its class's, in validation too. "balanced" gives every
        class the same total.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    {attributes}

    Examples
    --------
    Exclusive or, which no linear model can learn:

    >>> from chalklearn.neural_network import MLPClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> model = MLPClassifier((8,), "tanh", solver="lbfgs", random_state=0).fit(X, y)
    >>> model.predict([[1, 0], [1, 1]]).tolist()
    ['differ', 'same']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseMLP._parameter_constraints,
        "class_weight": [None, Mapping, StrOptions({"balanced"})],
    }
    _has_sparse_labels = False

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str | Sequence[str] = "relu",
        *,
        solver: str = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 1e-3,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Seed = None,
        tol: float = 1e-4,
        verbose: bool | int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        max_fun: int = 15000,
        dropout: float | Sequence[float] = 0.0,
        scoring: str | Callable[..., float] | None = None,
        n_jobs: int | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @available_if(BaseMLP._can_train_in_parts)  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Table,
        y: Table,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Train for one epoch on these rows, from wherever training has reached.

        The first call needs `classes`: every label that any call will bring.
        """
        return self._partial_fit(Given(X, y, sample_weight), classes=classes)

    def predict(self, X: Table) -> Any:
        """Return each row's likeliest label, or its indicators if y was an indicator matrix."""
        decisions = self._predict(X, self._decide)
        if not self._is_multilabel():
            return np.asarray(self.classes_)[decisions[:, 0]]
        return as_configured_csr(decisions) if self._has_sparse_labels else decisions

    def predict_proba(self, X: Table) -> Matrix:
        """Return the probability of each class, in an array of shape (n_samples, n_classes)."""
        return self._predict(X, lambda Z: self._probabilities(Z, as_logs=False))

    def predict_log_proba(self, X: Table) -> Matrix:
        """Return the logarithms of `predict_proba`, which stay finite where that rounds to 0."""
        return self._predict(X, lambda Z: self._probabilities(Z, as_logs=True))

    def _probabilities(self, Z: Matrix, *, as_logs: bool) -> Matrix:
        if len(self.classes_) == 1:
            return np.full_like(Z, 0 if as_logs else 1)
        if self.out_activation_ == "softmax":
            P = np.empty_like(Z)
            softmax(Z, P)
            return Z if as_logs else P
        both_sides = Z if self._is_multilabel() else np.hstack([-Z, Z])
        result: Matrix = log_expit(both_sides) if as_logs else expit(both_sides)
        return result

    def _decide(self, Z: Matrix) -> Array:
        if self.out_activation_ == "softmax":
            return Z.argmax(axis=1, keepdims=True)  # type: ignore[no-any-return]
        return ((Z > 0) & (len(self.classes_) > 1)).astype(np.int64)

    def _default_score(self, Y: Matrix, predictions: Array, weights: Vector | None) -> float:
        return float(np.average((predictions == Y).all(axis=1), weights=weights))

    def _is_multilabel(self) -> bool:
        return self.out_activation_ == "logistic" and self.n_outputs_ > 1

    def _usual_output(self) -> str:
        return "softmax" if self.n_outputs_ > 1 else "logistic"

    def _choose_outputs(self, y: Array, given: Given, *, is_partial: bool, **known: Any) -> None:
        if is_partial and self.class_weight == "balanced":
            raise ValueError(
                "partial_fit cannot balance classes that it has not seen yet. Give class_weight "
                "as a dict, for example from sklearn.utils.compute_class_weight on a sample."
            )
        is_new = not hasattr(self, "classes_")
        self.classes_ = classes_of(self, y, known.get("classes"), is_partial=is_partial)
        if is_new:
            self.n_outputs_ = len(self.classes_) if y.ndim == 2 or len(self.classes_) > 2 else 1
            self.out_activation_ = "logistic" if y.ndim == 2 else self._usual_output()
        else:
            self._check_outputs()
        self._has_sparse_labels = sparse.issparse(given.y)

    def _check_outputs(self) -> None:
        n_classes, n_outputs = len(getattr(self, "classes_", ())), self._layer_sizes[-1]
        fits = n_classes in (1, 2) if n_outputs == 1 else n_classes == n_outputs
        if not fits or self.out_activation_ not in ("logistic", self._usual_output()):
            raise ValueError(
                f"A network of {n_outputs} outputs cannot have {n_classes} labels in classes_ and "
                f"out_activation_={self.out_activation_!r}. Assign them to match, or fit again."
            )

    def _encode(self, y: Array, dtype: Any, name: str) -> Matrix:
        if not self._is_multilabel():
            return class_numbers(y, self.classes_, name).astype(dtype)[:, None]
        if y.shape[1:] != (self.n_outputs_,) or not ((y == 0) | (y == 1)).all():
            raise ValueError(f"{name} must be a matrix of 0 and 1, with {self.n_outputs_} columns.")
        return np.ascontiguousarray(y, dtype)

    def _strata(self, data: Dataset) -> Indices | None:
        return None if self._is_multilabel() else data.Y[:, 0].astype(np.intp)

    def _weigh(self, data: Dataset, training: Dataset) -> Dataset:
        if self.class_weight is None:
            return data
        totals = np.bincount(training.Y[:, 0].astype(np.intp), training.weights, len(self.classes_))
        return data.weighed_by_class(self._class_factors(totals))

    def _class_factors(self, totals: Vector) -> Vector:
        if self._is_multilabel():
            raise ValueError("class_weight needs one label a row. Use sample_weight instead.")
        return class_weights(self.class_weight, self.classes_, totals)

"""KNeighborsClassifier: the neighbours vote."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from chalklearn._core.checks import check_table_and_target, flatten_column
from chalklearn._core.distinct import numbered
from chalklearn._core.docstrings import with_sections
from chalklearn._core.fitting import fitting
from chalklearn._core.labels import labels_in
from chalklearn._core.memory import row_blocks
from chalklearn._core.types import Array, Indices, Matrix, Table
from chalklearn.neighbors._base import ATTRIBUTES
from chalklearn.neighbors._ties import mean_position_of_class, warn_of_biased_ties
from chalklearn.neighbors._voting import PARAMETERS, VotingNeighbors

_BLOCK_ROWS = 8192


@with_sections(parameters=PARAMETERS, attributes=ATTRIBUTES)
class KNeighborsClassifier(ClassifierMixin, VotingNeighbors):  # type: ignore[misc]
    """Gives a query the class with most weight among its neighbours, or the first of those tied.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : array of shape (n_classes,), or a list of them
        The labels; a list if y had several columns.
    outputs_2d_ : bool
        Whether it had.
    {attributes}

    Examples
    --------
    >>> from chalklearn.neighbors import KNeighborsClassifier
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [5], [6]], ["low", "low", "high", "high"])
    >>> model.predict([[2]]).tolist(), model.predict_proba([[2]]).round(2).tolist()
    (['low'], [[0.33, 0.67]])
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Table, y: Table) -> Self:
        """Index the rows of X. y has a label for each, or a column of labels for each output."""
        with fitting(self):
            X, y = check_table_and_target(self, X, y, reset=True)
            y = flatten_column(y)
            labels_in(y)  # which refuses continuous numbers
            outputs = [numbered(column) for column in y.reshape(len(y), -1).T]
            self.outputs_2d_ = y.ndim == 2
            self.classes_ = [classes for _, classes in outputs] if y.ndim == 2 else outputs[0][1]
            self._labels = np.array([numbers for numbers, _ in outputs])
            self._build(X)
            warn_of_biased_ties(self, map(mean_position_of_class, self._labels))
        return self

    def predict(self, X: Table | None) -> Array:
        """Return each query's class. With X=None, each training row's, judged by the others."""
        rows, weights = self._voters(X)
        outputs = []
        for classes, labels in self._outputs():
            blocks = row_blocks(len(rows), 8 * len(classes), _BLOCK_ROWS)
            votes = (_votes(labels[rows[block]], weights[block], len(classes)) for block in blocks)
            outputs.append(classes[np.concatenate([part.argmax(axis=1) for part in votes])])
        return np.column_stack(outputs) if self.outputs_2d_ else outputs[0]

    def predict_proba(self, X: Table | None) -> Any:
        """Return each class's share of the neighbours' weight; a list, if y had several columns."""
        rows, weights = self._voters(X)
        totals = weights.sum(axis=1, keepdims=True)
        shares = [
            _votes(labels[rows], weights, len(classes)) / totals
            for classes, labels in self._outputs()
        ]
        return shares if self.outputs_2d_ else shares[0]

    def _outputs(self) -> list[tuple[Array, Indices]]:
        classes = self.classes_ if self.outputs_2d_ else [self.classes_]
        return list(zip(map(np.asarray, classes), self._labels, strict=True))


def _votes(labels: Indices, weights: Matrix, n_classes: int) -> Matrix:
    """votes[i, c] = Σ_j weights[i, j] [labels[i, j] = c]"""
    shape = len(labels), n_classes
    cells = np.ravel_multi_index((np.arange(len(labels))[:, None], labels), shape)
    return np.bincount(cells.ravel(), weights.ravel(), shape[0] * shape[1]).reshape(shape)

"""k-means: the clusters with their sizes and centres, and a row's distance to each, by column."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from chalklearn._core.types import Matrix
from chalklearn._explanations._explanation import Explanation, Section
from chalklearn._explanations._question import Question, row_as_vector
from chalklearn._explanations._truncation import (
    MAX_COLUMNS,
    largest,
    sum_table,
    top_rows,
    truncation_note,
)


def explain_kmeans(model: Any, question: Question) -> Explanation:
    return question.answer(model, _sections(model, question))


def _sections(model: Any, question: Question) -> Iterator[Section]:
    centres, top = model._centres(), question.top
    labels = np.asarray(getattr(model, "labels_", ()))
    sizes = pd.Series(labels).value_counts().reindex(range(len(centres)), fill_value=0).to_numpy()
    table = pd.DataFrame({"size": sizes}).rename_axis("cluster")
    formula = "size counts the training rows that are nearest to this centre"
    if question.X is None:
        yield top_rows("clusters", formula, table, sizes, top, "largest", "clusters")
        yield _centres(centres, sizes, question.column_names(model), top)
        return
    x = row_as_vector(model._table(question.one_row()))
    table["distance"] = distances = np.sqrt(((x - centres) ** 2).sum(axis=1))
    formula = f"the row goes to the nearest centre\n{formula}"
    yield top_rows("clusters", formula, table, -distances, top, "nearest", "clusters")
    shown = largest(-distances, top and MAX_COLUMNS // 2)
    yield sum_table(
        "squared distances",
        "distance² = Σ (value - centre)², over the columns",
        pd.DataFrame({"value": x, "own centre": centres[shown[0]]}, question.column_names(model)),
        ((x - centres[shown]) ** 2).T,
        [f"cluster {c}" for c in shown],
        top,
        after={"distance²": distances[shown] ** 2, "distance": distances[shown]},
    ).noting(truncation_note(len(shown), len(centres), "nearest", "clusters"))


def _centres(centres: Matrix, sizes: Any, names: pd.Index, top: int | None) -> Section:
    """List first the columns in which the clusters differ most."""
    shown, shares = np.sort(largest(sizes, top and MAX_COLUMNS)), (sizes + 1e-9) / (sizes.sum() + 1)
    spreads = shares @ (centres - np.average(centres, axis=0, weights=shares)) ** 2
    table = pd.DataFrame(centres[shown].T, names, [f"cluster {c}" for c in shown])
    formula = "each centre is the mean of its cluster's rows"
    section = top_rows("centres", formula, table, spreads, top, "most telling", "columns")
    return section.noting(truncation_note(len(shown), len(centres), "largest", "clusters"))

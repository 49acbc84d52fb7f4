"""Rows in a plane, coloured by cluster."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_array

from chalklearn._canvas import GREY, add_legend, axes_for, colours, label, legend_marker, names_in
from chalklearn._core.types import Checked, Matrix, Table

_MAX_ROWS = 10_000
_NOISE = -1


def clusters(X: Table, labels: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the rows of X in their clusters' colours. The label −1, which is noise, is grey.

    More than two columns are projected on their first two principal components, so clusters that
    overlap here may be apart in another direction. Of over 10,000 rows, a sample is drawn.
    """
    points = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
    if np.shape(labels) != (n_rows := points.shape[0],):
        raise ValueError(f"labels has shape {np.shape(labels)}. Give one a row: ({n_rows},).")
    codes, names = pd.factorize(np.asarray(labels), sort=True, use_na_sentinel=False)
    is_noise = np.array([name == _NOISE for name in names.tolist()])
    palette = np.tile(GREY, (len(names), 1))
    palette[~is_noise] = colours(int(np.sum(~is_noise)))
    # In random order, no cluster is drawn over all of another.
    rows = np.random.default_rng(0).permutation(n_rows)[:_MAX_ROWS]
    (plane, (x_name, y_name)), ax = _plane(points[rows], names_in(X, points.shape[1])), axes_for(ax)
    size = float(np.clip(600 / np.sqrt(len(rows)), 4, 30))
    ax.scatter(*plane.T, size, palette[codes[rows]], alpha=0.8, linewidths=0, rasterized=True)
    ax.set(xlabel=x_name, ylabel=y_name)
    if points.shape[1] == 1:
        ax.set_yticks([])
    shown = np.where(is_noise, "noise", names.astype(object))
    add_legend(ax, [legend_marker(colour) for colour in palette], shown)
    return ax


def _plane(X: Checked, names: list[str]) -> tuple[Matrix, list[str]]:
    """Return two coordinates for each row, and what they mean. One column is spread at random."""
    if min(X.shape) > 2:
        from chalklearn.decomposition import PCA

        plane = (pca := PCA(2, random_state=0)).fit_transform(X)
        shares = enumerate(pca.explained_variance_ratio_, 1)
        return plane, [f"component {j} ({share:.0%} of the variance)" for j, share in shares]
    plane = X[:, :2].toarray() if sparse.issparse(X) else X[:, :2]
    if plane.shape[1] == 1:
        return np.c_[plane, np.random.default_rng(0).random(len(plane))], [label(names[0]), ""]
    return plane, [label(name) for name in names[:2]]

"""The pictures of `cluster --report`."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from chalklearn import plot
from chalklearn._canvas import colours, label
from chalklearn._core.types import Indices
from chalklearn._table_files._options import CATEGORY, NUMBER
from chalklearn._tasks.clustering import Clustering
from chalklearn._tasks.images import panels, picture

_MAX_PANELS, _MAX_CATEGORIES, _MAX_CLUSTERS = 6, 8, 12


def pictures_of(clustering: Clustering) -> dict[str, str]:
    """Return a map of the rows, and the columns that tell the largest clusters apart."""
    table, labels = clustering.encoded.table, clustering.labels
    rows = picture("The clusters", (7, 5), _map, clustering)
    traits = (x for cluster in clustering.report["clusters"] for x in cluster["traits"])
    names = dict.fromkeys(x["column"] for x in sorted(traits, key=lambda x: -abs(x["correlation"])))
    is_shown = labels < _MAX_CLUSTERS
    draws = [
        partial(_DRAW[table.kinds[name]], table.frame[name][is_shown], labels[is_shown])
        for name in names
        if table.kinds[name] in _DRAW
    ][:_MAX_PANELS]
    columns = {"columns": panels("The columns by cluster", (3, 2.7), 3, draws)} if draws else {}
    return {"rows": rows, **columns}


def _map(clustering: Clustering, *, ax: Axes) -> None:
    X, names = clustering.encoded.X, clustering.encoded.encoder.get_feature_names_out()
    numbers = clustering.encoded.table.frame.select_dtypes("number")
    is_plane = len(names) <= 2 and list(names) == list(numbers)  # so it can have the user's units
    plot.clusters(numbers if is_plane else X, clustering.labels, ax=ax)


def _boxes(column: pd.Series, labels: Indices, *, ax: Axes) -> None:
    groups = column.astype(float).dropna().groupby(labels[column.notna()])
    places, values = zip(*groups, strict=True)
    style = {"patch_artist": True, "showfliers": False, "medianprops": {"color": "black"}}
    boxes = ax.boxplot(values, positions=places, widths=0.6, **style)["boxes"]
    for box, colour in zip(boxes, colours(labels.max() + 1)[list(places)], strict=True):
        box.set_facecolor(colour)
    _name_axes(ax, column)


def _shares(column: pd.Series, labels: Indices, *, ax: Axes) -> None:
    """Shade the share of each cluster that has each of the commonest categories."""
    commonest = column.value_counts().index[:_MAX_CATEGORIES]
    sizes = np.maximum(np.bincount(labels), 1)
    shares = [np.bincount(labels, column.isin([value])) / sizes for value in commonest]
    ax.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto")
    ax.set_yticks(range(len(commonest)), [label(value, 14) for value in commonest])
    _name_axes(ax, column)


def _name_axes(ax: Axes, column: pd.Series) -> None:
    ax.set_title(label(column.name), fontsize="medium")
    ax.set_xlabel("cluster")
    ax.xaxis.set_major_locator(MaxNLocator(_MAX_CLUSTERS, integer=True))
    ax.xaxis.set_major_formatter("{x:.0f}")
    ax.tick_params(labelsize="small")


_DRAW = {NUMBER: _boxes, CATEGORY: _shares}

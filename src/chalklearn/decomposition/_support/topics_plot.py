"""Each topic's top terms, as bars."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from chalklearn._canvas import axes_for, colours, label
from chalklearn._canvas.fonts import families_for
from chalklearn._core import parameters as allowed
from chalklearn._core.parameters import check_argument
from chalklearn._explanations._truncation import truncation_note
from chalklearn.decomposition._support.topics import N_TERMS, components_and_terms, top_terms

_PANELS_ACROSS = 5
_LONGEST_BAR = 0.9  # of a panel's width


def topics(
    model: Any,
    terms: Sequence[Any] | None = None,
    *,
    n_terms: int = N_TERMS,
    max_topics: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the top terms of each topic of LatentDirichletAllocation, NMF or TruncatedSVD.

    A pipeline's vectorizer names the terms. For a lone model, pass its `get_feature_names_out()`
    as `terms`. Each topic is on its own scale, and a negative weight has a hollow bar and a minus.
    """
    check_argument("topics", "n_terms", n_terms, allowed.COUNT)
    check_argument("topics", "max_topics", max_topics, allowed.COUNT)
    components, names = components_and_terms(model, terms)
    shown = components[:max_topics]
    chosen = [top_terms(weights, n_terms) for weights in shown]
    words = [[label(name, 22) for name in names[places]] for places in chosen]
    style = {"family": families_for(word for listed in words for word in listed), "va": "center"}
    across, height = min(len(shown), _PANELS_ACROSS), max(map(len, chosen)) + 2
    lines = math.ceil(len(shown) / across) * height
    ax = axes_for(ax, (1.8 * across, 0.2 * lines + 0.3))
    for k, colour in enumerate(colours(len(shown))):
        left, top, weights = k % across, k // across * height, shown[k, chosen[k]]
        ax.text(left, top, f"topic {k}", fontweight="bold", fontsize="small", va="center")
        places = top + 1 + np.arange(len(weights))
        lengths = _LONGEST_BAR * np.abs(weights) / np.abs(weights).max(initial=0)
        faces = [(*colour[:3], 0.35 * (weight > 0)) for weight in weights]
        ax.barh(places, lengths, 0.85, left, color=faces, edgecolor=colour, linewidth=0.5)
        for place, word, weight in zip(places, words[k], weights, strict=True):
            ax.text(
                left + 0.02,
                place,
                "\N{MINUS SIGN}" * int(weight < 0) + word,
                fontsize="small",
                **style,
            )
    ax.set(xlim=(-0.02, across), ylim=(lines - 1, -1))
    ax.set_axis_off()
    ax.set_title(truncation_note(len(shown), len(components), "first", "topics"), fontsize="small")
    return ax

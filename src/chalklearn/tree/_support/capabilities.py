"""What these models can do for the commands, `explain` and the plots."""

from typing import Any

from chalklearn._core.capabilities import Capabilities
from chalklearn._core.columns import CATEGORY, DATE, NUMBER
from chalklearn.tree._base import BaseTree


def column_kinds(model: Any) -> list[str]:
    (categories, dates, _), width = model._schema, model.n_features_in_
    return [CATEGORY if j in categories else DATE if j in dates else NUMBER for j in range(width)]


BY_CLASS = {
    BaseTree: Capabilities(
        column_kinds=column_kinds, has_nodes=True, explanation_uses="all targets"
    )
}

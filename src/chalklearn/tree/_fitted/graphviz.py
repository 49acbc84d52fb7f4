"""export_graphviz: a tree in the DOT language."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from chalklearn._core.parameters import check_argument
from chalklearn._core.sklearn_private import HasMethods
from chalklearn.tree._fitted.boxes import Box, Options, boxes_of
from chalklearn.tree._fitted.readable import readable_model


def export_graphviz(
    decision_tree: Any,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: ArrayLike | None = None,
    class_names: ArrayLike | bool | None = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
    fill_colors: Sequence[Any] | None = None,
) -> str | None:
    """Return a fitted tree as Graphviz source, or write that to `out_file`, a path or open file.

    Parameters
    ----------
    decision_tree : a fitted tree
        One of ours, or one of scikit-learn's.
    max_depth : int or None, default=None
        Nodes below this depth are drawn as "(...)".
    feature_names, class_names : lists of str, default=None
        Names for the columns and classes. A node names its class only with `class_names`, which
        may be True for the labels themselves.
    label : "all", "root" or "none", default="all"
        Which nodes say what their figures are.
    impurity, node_ids, proportion : bool
        Whether nodes show their impurity, their number, and shares in place of counts.
    filled, rounded, rotate, leaves_parallel, special_characters : bool
        Colour by prediction; round the corners; draw from left to right; line the leaves up; use ≤.
    precision, fontname : int and str, default=3 and "helvetica"
        The digits after the point, and the font.
    fill_colors : list of colours, default=None
        With `filled`, a colour for each class, or one for regression, in any form that matplotlib
        reads. With several outputs, give one for each class of the first; only the first is drawn.
    """
    caller, options = "export_graphviz", Options.among(locals())
    model = readable_model(caller, decision_tree, max_depth)
    check_argument(caller, "out_file", out_file, str, os.PathLike, HasMethods("write"), None)
    boxes = boxes_of(caller, model, options, "≤" if special_characters else "<=")
    style = ", ".join(name for name, is_on in (("filled", filled), ("rounded", rounded)) if is_on)
    lines = [
        "digraph Tree {",
        f"rankdir={'LR' if rotate else 'TB'};",
        f'node [shape=box, style="{style}", fontname={_quoted(fontname)}];',
        f"edge [fontname={_quoted(fontname)}];",
        *_statements(boxes, leaves_parallel),
        "}\n",
    ]
    if out_file is None:
        return "\n".join(lines)
    if hasattr(out_file, "write"):
        out_file.write("\n".join(lines))
    else:
        Path(out_file).write_text("\n".join(lines), encoding="utf-8")
    return None


def _statements(boxes: list[Box], in_line: bool) -> Iterator[str]:
    """Yield the DOT statements of the nodes and edges. `in_line` puts the leaves on one level."""
    for node, lines, branches, colour in boxes:
        fill = f', fillcolor="{colour}"' if colour else ""
        yield f"{node} [label={_quoted(*lines)}{fill}];"
        for child, answer in branches.items():
            yield f"{node} -> {child} [label={_quoted(answer)}];"
    if in_line:
        yield f"{{rank=same; {'; '.join(str(box.node) for box in boxes if not box.branches)}}};"


def _quoted(*lines: str) -> str:
    """Return a DOT string that shows the lines as they are. Graphviz would expand an entity."""
    escaped = (x.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for x in lines)
    return '"' + "\\n".join(escaped) + '"'

"""What these models can do for the commands, `explain` and the plots."""

from typing import Any

from chalklearn._core.capabilities import Capabilities
from chalklearn._core.columns import CATEGORY
from chalklearn._text.numbering import unknown_terms
from chalklearn.feature_extraction.text import CountVectorizer


def _unknown_terms(model: Any, text: Any) -> list[str]:
    if model.input == "file":  # which has been read already
        return []
    return unknown_terms(model._blocks_of_terms(text), model._known_vocabulary())


BY_CLASS = {
    CountVectorizer: Capabilities(column_kinds=lambda _: [CATEGORY], unknown_terms=_unknown_terms)
}

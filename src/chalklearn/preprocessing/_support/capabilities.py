"""What these models can do for the commands, `explain` and the plots."""

from typing import Any

from chalklearn._core.capabilities import Capabilities
from chalklearn._core.columns import CATEGORY
from chalklearn._text.numbering import unknown_terms
from chalklearn.preprocessing import TableEncoder, TextVectorizer
from chalklearn.preprocessing._table_encoder import is_free_text as is_free_text  # for commands


def _unknown_terms(model: Any, text: Any) -> list[str]:
    return unknown_terms(model._blocks_of_terms(text), model.vocabulary_)


BY_CLASS = {
    TableEncoder: Capabilities(column_kinds=lambda model: list(model.kinds_)),
    TextVectorizer: Capabilities(column_kinds=lambda _: [CATEGORY], unknown_terms=_unknown_terms),
}

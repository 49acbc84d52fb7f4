"""From raw data to features. The vectorizers of documents are in the module `text`."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.feature_extraction import text

__all__ = ["text"]
__getattr__ = _fall_through(__name__)

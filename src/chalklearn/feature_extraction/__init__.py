"""From raw data to features. The vectorizers of documents are in the module `text`."""

from chalklearn.feature_extraction import text

__all__ = ["text"]

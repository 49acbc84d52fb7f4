"""Conditional random fields, which label sequences from any features of their tokens."""

from chalklearn._core.peers import fall_through as _fall_through
from chalklearn.crf._crf import CRF

__all__ = ["CRF"]
__getattr__ = _fall_through(__name__)

"""Conditional random fields, which label sequences from any features of their tokens."""

from chalklearn.crf._crf import CRF

__all__ = ["CRF"]

"""Checks of the decompositions."""

"""Checks of the clusterings."""

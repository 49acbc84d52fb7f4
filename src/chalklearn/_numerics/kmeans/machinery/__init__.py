"""Estimates and bounds that spare k-means most of its distances, and change no result."""

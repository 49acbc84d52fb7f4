"""The working of a clustering."""

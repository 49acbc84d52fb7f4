"""The working of a decomposition."""

"""Linear models: least squares, ridge, local fits and logistic regression."""

__all__: list[str] = []

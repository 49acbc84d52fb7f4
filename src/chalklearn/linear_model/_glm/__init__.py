"""The parts of a generalised linear model: its deviance, and checks of a fit."""

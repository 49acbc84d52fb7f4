"""Optimisation that the families share. A solver knows nothing of the model that it fits.

A linear model states an `Objective`, which is a `LinearLoss` on a `Design` plus a `Penalty`, and
hands it to `newton` or `gradient_descent`. `conjugate_gradients` and `lbfgs` take plain functions.
`working_sets` minimises a quadratic under an L1 penalty, or under a whole path of them.
"""

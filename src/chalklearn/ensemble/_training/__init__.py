"""What the fits share around their algorithms: targets, weights, scores and early stopping."""

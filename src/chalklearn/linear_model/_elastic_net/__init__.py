"""What the lasso and the elastic net share: the centred problem, and the errors of its folds."""

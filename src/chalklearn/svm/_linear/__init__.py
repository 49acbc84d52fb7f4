"""The losses and solvers of `LinearSVC`, which keep w itself and form no kernel matrix."""

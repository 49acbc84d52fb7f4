"""What a model file holds of these estimators, and the checks that loading makes."""

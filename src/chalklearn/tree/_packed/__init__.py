"""Many binary trees in one set of arrays, which is how an ensemble keeps them.

| Module | Job |
|---|---|
| `trees` | the arrays, joining and checking them, and importances |
| `conversion` | to and from a single `Tree` |
| `prediction` | each row's leaves, and the sum of their values |
| `small_trees`, `bins` | that sum for small trees, on vectors of the rows' bins |
| `shapley` | each feature's contribution to that sum |
"""

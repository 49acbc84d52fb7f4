"""The machinery under histogram boosting: growing a tree on the derivatives (g, h) of a loss.

| Module | Job |
|---|---|
| `growing` | the loop over splits, its threads and its buffers |
| `splits` | the gain of a split, and the best split in a histogram |
| `frontier` | the growing tree, and which leaf is split next |
| `constraints` | the features that a node may try, and monotonic leaves |
| `edges`, `binning` | choosing each column's bins, and X as the numbers of bins |
| `histograms`, `partition` | the two passes over a node's rows |
"""

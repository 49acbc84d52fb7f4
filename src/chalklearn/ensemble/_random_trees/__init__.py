"""The machinery under the forests: CART for nodes that try a few features, drawn at random.

The single tree's grower keeps every column sorted in every node. Here a node reads only the columns
that it draws, adds them up in histograms, and sorts as little of them as it can.

| Module | Job |
|---|---|
| `choice` | which settings this grower serves |
| `growing` | the loop over nodes, and its buffers |
| `columns` | X by columns, as ranks or as values, and a node's cells of one column |
| `samples` | a node's samples D: their sums, impurity and prediction |
| `splits` | one feature's best split, or a random one |
| `cuts`, `histograms` | the best of a list of cuts, and listing those that may be the best |
| `classes` | cuts under the Gini index or entropy, for any number of classes |
| `categories` | ordering a column's categories, and the subset that a cut of them makes |
| `sorting` | sorting a node's ranks |
| `thresholds` | from a cut of ranks to a threshold in X |
"""

"""The machinery under the forests: CART for nodes that try a few features, drawn at random.

The single tree's grower keeps every column sorted in every node. Here a node reads only the columns
that it draws, and sorts them if it needs to.

| Module | Job |
|---|---|
| `choice` | which settings this grower serves |
| `growing` | the loop over nodes, and its buffers |
| `columns` | X by columns, as ranks or as values, and a node's cells of one column |
| `samples` | a node's samples D: their sums, impurity and prediction |
| `splits` | one feature's best split, or a random one |
| `classes` | the best cut under the Gini index or entropy, for any number of classes |
| `sorting` | sorting a node's ranks |
"""

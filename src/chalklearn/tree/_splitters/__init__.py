"""The machinery under ID3, C4.5 and CART: finding splits in a table that is sorted once.

| Module | Job |
|---|---|
| `problem` | the training data, and the limits on a tree's size |
| `sorting`, `spacing` | sorting each column, and describing the gaps between its values |
| `statistics`, `subsets` | the sums from which a node's impurity and prediction follow |
| `examining` | what a node predicts, and which features vary in it |
| `search` | a node's samples D, and the rules that every split of them must obey |
| `thresholds`, `categories` | the exact splitters, which find one feature's best split |
| `squared_error` | the quickest search for a threshold, which the forests share |
| `gini` | passing over the thresholds that cannot win under the Gini index |
| `random_splits` | the random splitter, and the draw of `max_features` |
| `frontier` | the growing tree, and the queue that takes the place of recursion |
| `partition` | dividing a node's samples among its children |
| `workspace`, `grower` | buffers, threads and Ctrl-C |

A splitter is a function of D and a `search.SPLIT` record, in which it leaves its feature's best
split. The algorithms call the splitters, and nothing in this package calls an algorithm by name.
"""

"""Search in few dimensions, by SciPy's k-d tree, with ties settled by row order."""

import numpy as np
from scipy.spatial import KDTree

from chalklearn._core.memory import row_blocks
from chalklearn._core.types import Checked, Indices, Matrix
from chalklearn._numerics.pairwise import like
from chalklearn.neighbors._heap import Found

_GROWTH = 4


class Tree:
    """Finds neighbours by a Minkowski distance with p of 1, 2 or infinity."""

    def __init__(self, X: Matrix, p: float, leaf_size: int) -> None:
        # Splitting at midpoints builds twice as fast as at medians, and queries no slower.
        self.tree, self.p = KDTree(X, leaf_size, balanced_tree=False, copy_data=True), p

    def own_rows(self) -> tuple[Checked, Indices]:
        """Return the rows leaf by leaf, so that consecutive queries walk the same branches."""
        return self.tree.data[self.tree.indices], self.tree.indices

    def block_size(self) -> int:
        return 2048

    def nearest(self, Q: Checked, k: int) -> Found:
        return self._nearest(like(Q, self.tree.data), k, k + 1)

    def _nearest(self, Q: Matrix, k: int, n_asked: int) -> Found:
        """The tree breaks ties its own way, so ask for more until the k-th distance is passed."""
        n_asked = min(n_asked, self.tree.n)
        answer = self.tree.query(Q, n_asked, p=self.p)
        distances, rows = (array.reshape(len(Q), n_asked) for array in answer)
        has_tie = (distances[:, 1:] == distances[:, :-1]).any(axis=1)
        order = np.lexsort((rows[has_tie], distances[has_tie]))
        rows[has_tie] = np.take_along_axis(rows[has_tie], order, axis=1)
        found = Found(distances[:, :k], rows[:, :k])
        is_open = (distances[:, k - 1] == distances[:, -1]) & (distances[:, -1] < np.inf)
        if n_asked < self.tree.n and is_open.any():
            # Many ties come from repeated rows, and then the queries tend to repeat too.
            distinct, which = np.unique(Q[is_open], axis=0, return_inverse=True)
            blocks = row_blocks(len(distinct), 64 * _GROWTH * n_asked, 2**18 // n_asked)
            parts = [self._nearest(distinct[block], k, _GROWTH * n_asked) for block in blocks]
            for array, pieces in zip(found, zip(*parts, strict=True), strict=True):
                array[is_open] = np.concatenate(pieces)[which.ravel()]
        return found

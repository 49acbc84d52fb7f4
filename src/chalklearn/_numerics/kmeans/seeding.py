"""The first centres of k-means, by greedy k-means++ (Arthur and Vassilvitskii, 2007).

D_i is the distance from row i to the nearest seed so far, and the potential is Σ_i w_i D_i².

1. Draw the first seed from the rows, with probabilities in proportion to w_i.
2. Draw a few candidates, with probabilities in proportion to w_i D_i².
3. Make a seed of the candidate that leaves the least potential.
4. Repeat steps 2 and 3 until there are k seeds.
"""

import math

import numpy as np

from chalklearn._core.types import Indices
from chalklearn._numerics.kmeans.machinery.potential import Potential
from chalklearn._numerics.kmeans.machinery.screening import Points


def kmeans_plus_plus(
    points: Points, k: int, rng: np.random.RandomState, n_candidates: int | None = None
) -> Indices:
    """Return the positions of k rows that lie far apart."""
    potential = Potential(points, n_candidates := n_candidates or 2 + int(math.log(k)))
    seeds = [potential.add_first(potential.draw(rng.random_sample(1)))]  # Step 1
    while len(seeds) < k:  # Step 4
        candidates = potential.draw(rng.random_sample(n_candidates))  # Step 2
        seeds.append(potential.add_best(candidates))  # Step 3
    return np.array(seeds)

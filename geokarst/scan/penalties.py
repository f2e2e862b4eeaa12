"""What a source's freedom to fit the noise costs it, in χ²."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

PASSAGE_COST = 6.0
"""For a passage's azimuth and length."""
DEPTH_COST = 4.0
"""For each e-fold that a source is shallower: there is room for e² times as many, and χ² is
twice the logarithm of the odds."""


@dataclass(frozen=True)
class Depths:
    """The range that is searched, in metres.

    Attributes
    ----------
    depths
        Those of the lattices, from the shallowest down.
    samples
        How many independent anomalies of each depth the surveyed ground has room for.
    """

    depths: Sequence[float]
    samples: Sequence[float]

    @property
    def middle(self) -> float:
        return math.sqrt(self.depths[0] * self.depths[-1])

    @property
    def limit(self) -> float:
        """A fit may go this deep, so that a void just beyond the range is not put within it."""
        return 2 * self.depths[-1]

    def cost(self, depth: float, passage: bool = False) -> float:
        """Return the cost of a source; a chamber in the deeper half of the range has none.

        Examples
        --------
        >>> depths = Depths([4, 25], [400, 10])
        >>> depths.cost(10), round(depths.cost(5, passage=True), 2)
        (0.0, 8.77)
        """
        return DEPTH_COST * max(math.log(self.middle / depth), 0.0) + PASSAGE_COST * passage

    def freedom(self, depth: float) -> float:
        """Return how many samples tell the noise at the scale of a depth."""
        within = np.interp(math.log(depth), np.log(self.depths), np.log(self.samples))
        return math.exp(within) * min(1.0, self.depths[-1] / depth) ** 2

    def score(self, z: np.ndarray, depth: float, passage: bool = False) -> np.ndarray:
        """Return z-scores less their cost, and less what the noise is uncertain by.

        A site holds few anomalies as broad as a deep source's, so it tells little of how large
        they are by nature. With ν samples, the likelihood ratio is ``ν log(1 + z²/ν)``, not z².

        Examples
        --------
        >>> Depths([4, 25], [400, 10]).score(np.array([-1.0, 2.0, 10.0]), 25).round(1).tolist()
        [-1.0, 1.8, 4.9]
        """
        freedom = self.freedom(depth)
        ratio = freedom * np.log1p(z * z / freedom)
        # Where it is large this is √(ratio − cost), and where it is small it keeps its order.
        return np.where(z > 0, ratio / np.sqrt(ratio + (self.cost(depth, passage) + 1e-9)), z)

    def needed(self, score: float, depth: float) -> float:
        """Return the z that gives a chamber some score.

        Examples
        --------
        >>> round(Depths([4, 25], [400, 10]).needed(4.897, 25), 1)
        10.0
        """
        ratio = score * (score + math.sqrt(score**2 + 4 * self.cost(depth))) / 2
        freedom = self.freedom(depth)
        return math.sqrt(freedom * math.expm1(min(ratio / freedom, 100)))

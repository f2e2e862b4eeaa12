"""The network's teacher: extremely randomised trees, each grown on a balanced bootstrap.

All the trees grow together, one level at a time, in whole-array steps. That takes a fraction of
the time that importing scikit-learn would.

References
----------
Geurts, Ernst and Wehenkel (2006), Extremely randomized trees. Machine Learning 63(1), 3–42.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_PER_CLASS = 600
_ROWS_IN_ALL_TREES = 120_000
_MOST_TREES = 400
_VOTERS = 32
"""Trees that vote on one row. The network averages over rows, which removes their noise."""
_LARGEST_LEAF = 4
_DEPTH = 16
_FEWEST_TRIES = 5


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all the trees, whose roots come first.

    Attributes
    ----------
    features, thresholds, children
        A row goes to a node's child if its feature is at most the threshold, and else to the node
        after that. A leaf is its own child.
    cave_shares
        Of the training rows in each node.
    importance
        The impurity that each feature removed.
    """

    trees: int
    depth: int
    features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    cave_shares: np.ndarray
    importance: np.ndarray

    @classmethod
    def grow(
        cls,
        values: np.ndarray,
        is_cave: np.ndarray,
        chances: np.ndarray,
        random: np.random.Generator,
    ) -> Self:
        """Grow the trees on ``values`` by feature by row, trying features by their ``chances``."""
        classes = np.flatnonzero(is_cave), np.flatnonzero(~is_cave)
        per_class = min(_MOST_PER_CLASS, *map(len, classes))
        trees = min(_MOST_TREES, _ROWS_IN_ALL_TREES // (2 * per_class))
        tries = max(_FEWEST_TRIES, math.isqrt(len(values)))
        # `rows` lists the rows of the level's first node, then of its second, and so on.
        rows = np.hstack([random.choice(own, (trees, per_class)) for own in classes]).ravel()
        sizes = np.full(trees, 2 * per_class)
        caves = sizes // 2
        levels = []
        nodes = 0
        importance = np.zeros(len(values))
        for depth in range(_DEPTH + 1):
            features = np.zeros(len(sizes), np.intp)
            thresholds = np.full(len(sizes), np.inf, np.float32)
            children = nodes + np.arange(len(sizes))
            levels.append((features, thresholds, children, caves / np.maximum(sizes, 1)))
            nodes += len(sizes)
            splits = (caves > 0) & (caves < sizes) & (sizes > _LARGEST_LEAF)
            if depth == _DEPTH or not splits.any():
                break
            rows = rows[np.repeat(splits, sizes)]
            sizes = sizes[splits]
            tried = random.choice(len(values), (tries, len(sizes)), p=chances)
            features[splits], thresholds[splits], gains, above = _best_splits(
                values, rows, is_cave[rows], sizes, tried, random
            )
            children[splits] = nodes + 2 * np.arange(len(sizes))
            importance += np.bincount(features[splits], gains, len(values))
            places = np.repeat(2 * np.arange(len(sizes)), sizes) + above
            caves = np.bincount(places[is_cave[rows]], minlength=2 * len(sizes))
            sizes = np.bincount(places, minlength=len(caves))
            # A level has under 2 × 120,000 / 5 nodes, and NumPy sorts 16 bits in linear time.
            rows = rows[np.argsort(places.astype(np.uint16), kind="stable")]
        features, thresholds, children, shares = map(np.concatenate, zip(*levels, strict=True))
        return cls(trees, depth, features, thresholds, children, shares, importance)

    def votes(self, values: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return the mean share of cave in the leaves that each row reaches."""
        rows = np.arange(values.shape[1])
        nodes = (random.integers(self.trees, size=len(rows)) + np.c_[:_VOTERS]) % self.trees
        starts = self.features * len(rows)
        for _ in range(self.depth):
            above = values.take(starts.take(nodes) + rows) > self.thresholds.take(nodes)
            nodes = self.children.take(nodes) + above
        return self.cave_shares[nodes].mean(axis=0)


def _best_splits(
    values: np.ndarray,
    rows: np.ndarray,
    is_cave: np.ndarray,
    sizes: np.ndarray,
    tried: np.ndarray,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Cut each node at random in each tried feature, and keep the cut with the most Gini gain.

    Returns each node's feature, threshold and gain, and whether each row lies above its cut.
    """
    starts = sizes.cumsum() - sizes
    held = values.take(np.repeat(tried * values.shape[1], sizes, axis=1) + rows)
    lowest = np.minimum.reduceat(held, starts, axis=1)
    highest = np.maximum.reduceat(held, starts, axis=1)
    cuts = lowest + (highest - lowest) * random.random(tried.shape, np.float32)
    above = held > np.repeat(cuts, sizes, axis=1)
    rows_above = np.add.reduceat(above, starts, axis=1, dtype=np.int32)
    caves_above = np.add.reduceat(above & is_cave, starts, axis=1, dtype=np.int32)
    expected = rows_above * np.add.reduceat(is_cave, starts, dtype=np.int32) / sizes
    gains = (caves_above - expected) ** 2 * sizes / np.maximum(rows_above * (sizes - rows_above), 1)
    best = gains.argmax(axis=0)
    chosen = best, np.arange(len(sizes))
    return (
        tried[chosen],
        cuts[chosen],
        gains[chosen],
        above[np.repeat(best, sizes), np.arange(len(rows))],
    )

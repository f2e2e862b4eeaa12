"""How rough the ground is around each place: one covariance cannot suit all of a large site."""

import numpy as np
import scipy

from geokarst._core.numerics.robust import deviation_of

FEWEST_NODES = 500
"""That can tell how much the scores at one depth vary."""
WINDOW = 15
"""In every second node: the width of the ground that a score is held against."""
USUAL_NODES = 30
"""The whole site's scatter counts as this many nodes of each window, which steadies a thin one."""
CLIP = 2.0
CLIPPED_VARIANCE = 0.9205
"""A score counts for this many deviations at most, so that a void is not taken for rough ground;
and the variance of normal scores that are clipped so."""


def local_scatter(z: np.ndarray, seen: np.ndarray) -> np.ndarray | None:
    """Return how much z-scores vary around every second node, if there are enough to tell.

    Examples
    --------
    >>> z = np.random.default_rng(0).normal(size=(100, 200)) * np.repeat([1, 3], 100)
    >>> local_scatter(z, np.ones(z.shape, bool))[25, [20, 80]].round().tolist()
    [1.0, 3.0]
    """
    if np.count_nonzero(seen) < FEWEST_NODES:
        return None
    z = z[::2, ::2].astype(np.float32)
    seen = seen[::2, ::2]
    usual = deviation_of(z[seen]) ** 2

    def total_around(values: np.ndarray) -> np.ndarray:
        return WINDOW**2 * scipy.ndimage.uniform_filter(
            scipy.ndimage.uniform_filter(values, WINDOW), WINDOW
        )

    count = total_around(seen.astype(np.float32)) + USUAL_NODES
    variance = np.full(z.shape, usual, np.float32)
    for _ in range(4):
        squares = np.minimum(z * z, CLIP**2 * variance) * seen / CLIPPED_VARIANCE
        variance = np.maximum(total_around(squares) + USUAL_NODES * usual, 0) / count
    return np.sqrt(variance)

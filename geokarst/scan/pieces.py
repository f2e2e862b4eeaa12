"""When two fitted bodies are pieces of one source."""

import math

import numpy as np

from geokarst.scan.layers import axes_of
from geokarst.scan.shapes import Body


def overlaps(body: Body, other: Body) -> bool:
    """Return whether a body's centre lies too near another for the two to be told apart."""
    reach = min(body.depth, other.depth)
    return body.is_near(other, reach) and bool(other.distance(body.centre) < reach)


def spanning(body: Body, other: Body, gap: float = 1.5) -> Body | None:
    """Return the passage that spans two sources, if they lie in line within ``gap`` depths.

    Examples
    --------
    >>> both = spanning(Body(0, 0, depth=5, length=20), Body(0, 25, depth=5, length=20))
    >>> float(both.y), float(both.length)
    (12.5, 45.0)
    """
    depth = max(body.depth, other.depth)
    if not body.is_near(other, gap * depth):
        return None
    ends = np.vstack([body.ends, other.ends])
    spreads, (along, _) = axes_of(ends)
    if spreads[1] > 0.2 * depth:
        return None
    chainage = ends @ along
    length = np.ptp(chainage)
    if body.length or other.length:
        depth = max(body, other, key=lambda one: one.length).depth
    else:
        length *= 1.7
    x, y = (ends[chainage.argmin()] + ends[chainage.argmax()]) / 2
    return Body(x, y, depth, math.atan2(*along), length)

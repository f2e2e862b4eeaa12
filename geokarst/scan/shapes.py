"""The anomaly that a buried point or line gives in each method. Lengths are in metres."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

Kernel = Callable[[np.ndarray, np.ndarray, np.ndarray | float], np.ndarray]
"""From the offsets east and north of a point source, and its depth, to its anomaly."""

LONGEST = 30
"""The longest passage that is fitted as one source, in depths."""
ENDLESS = 24
"""The length in depths of a passage that a single profile crosses."""


@dataclass(frozen=True)
class Body:
    """A level line of sources, or with no length a point.

    Attributes
    ----------
    azimuth
        In radians clockwise from north.
    crossed
        The stations lie on one line, which crosses the body at right angles at ``(x, y)``.
    room
        How far off the next line of stations is. A crossed body stops short of it.
    """

    x: float
    y: float
    depth: float
    azimuth: float = 0.0
    length: float = 0.0
    crossed: bool = False
    room: float = math.inf

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.x, self.y])

    @property
    def direction(self) -> np.ndarray:
        return np.array([math.sin(self.azimuth), math.cos(self.azimuth)])

    @property
    def ends(self) -> np.ndarray:
        """The two ends of the part that the stations can see."""
        return self.centre + np.outer([-0.5, 0.5], self.length * self.direction)

    @property
    def span(self) -> float:
        """The length over which its mass is spread."""
        return min(ENDLESS * self.depth, 1.2 * self.room) if self.crossed else self.length

    def is_near(self, other: "Body", reach: float) -> bool:
        """Return whether two bodies can come within some reach of each other in plan."""
        apart = math.hypot(self.x - other.x, self.y - other.y)
        return apart < reach + (self.length + other.length) / 2

    def distance(self, places: np.ndarray) -> np.ndarray:
        """Return how far places, with x and y on the last axis, lie from its axis in plan.

        Examples
        --------
        >>> Body(0, 0, depth=5, length=20).distance(np.array([[3, 0], [3, 14]])).tolist()
        [3.0, 5.0]
        """
        offsets = places - self.centre
        along = np.clip(offsets @ self.direction, -self.length / 2, self.length / 2)
        return np.linalg.norm(offsets - along[..., None] * self.direction, axis=-1)


def kernel_of(shape: str, bearing: float | None = None) -> Kernel:
    """Return the point source of a method's ``shape``, positive for a high.

    Examples
    --------
    >>> kernel_of("missing mass")(np.array([0.0, 4.0]), np.zeros(2), 3.0).round(3).tolist()
    [0.111, 0.024]
    """
    if shape != "line current":
        return {"missing mass": _mass, "current sink": _sink}.get(shape, _patch)
    if bearing is None:
        return _patch
    eastward = math.sin(math.radians(bearing))
    northward = math.cos(math.radians(bearing))

    def crossover(east: np.ndarray, north: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
        # Summed along a line, this is the vertical field of the current induced in it.
        return -(east * eastward + north * northward) / depth * _mass(east, north, depth)

    return crossover


def responses(kernel: Kernel, bodies: Sequence[Body], places: np.ndarray) -> np.ndarray:
    """Return the anomaly of each body of unit strength, as one row for each."""
    count = 1 + max(math.ceil(1.3 * body.span / body.depth) for body in bodies)
    shares = (np.arange(count) + 0.5) / count - 0.5
    origin = bodies[0].centre
    points = np.array(
        [body.centre - origin + np.outer(shares * body.span, body.direction) for body in bodies],
        np.float32,
    )
    east, north = (places - origin).T.astype(np.float32, order="C")
    depths = np.array([body.depth for body in bodies], np.float32)[:, None, None]
    return kernel(east - points[..., :1], north - points[..., 1:], depths).mean(axis=1)


def _mass(east: np.ndarray, north: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
    squared = east * east + north * north + depth * depth
    return depth / (squared * np.sqrt(squared))


def _sink(east: np.ndarray, north: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
    return 1 / np.sqrt(east * east + north * north + depth * depth)


def _patch(east: np.ndarray, north: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
    # Numbers too small for single precision are very slow to multiply.
    return np.exp(np.maximum((east * east + north * north) * (-0.7 / (depth * depth)), -25))

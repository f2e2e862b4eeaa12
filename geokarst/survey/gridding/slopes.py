"""The slope of a field at each station, from the readings at the other ends of its edges.

The slopes are those that bend the triangles' edges least (Nielson 1983). That flattens every
curve a little. So where the field is smooth, only the bending beyond its own curvature counts.
"""

from typing import NamedTuple, Self

import numpy as np

from geokarst.survey.gridding.delaunay import kernel

FULLY_CURVED = (0.1, 0.7)
"""Between these two agreements, the field's own curvature goes from ignored to allowed for."""
LEAST_SOFTENING = 0.3
"""The share of the softening that is left where the field is smooth."""
ROUNDS = 2
"""Of finding the curvature from the slopes, and the slopes from it. Two more gain 2%."""


class Edges(NamedTuple):
    """The links between stations, each with its step in place and its rise in value."""

    stations: int
    start: np.ndarray
    stop: np.ndarray
    x: np.ndarray
    y: np.ndarray
    rise: np.ndarray

    @classmethod
    def of(cls, places: np.ndarray, values: np.ndarray, triangles: np.ndarray) -> Self:
        start, stop = ends_of(triangles, len(places))
        x, y, rise = (own[stop] - own[start] for own in (*places.T, values))
        return cls(len(places), start, stop, x, y, rise)

    def total(self, at_start: np.ndarray, at_stop: np.ndarray | None = None) -> np.ndarray:
        """Return each station's sum over its edges. By default, both ends get the same."""
        return _total(self, at_start, at_start if at_stop is None else at_stop)

    def around(self, values: np.ndarray) -> np.ndarray:
        """Return the mean over each station and its neighbours."""
        neighbours = self.total(values[self.stop], values[self.start])
        return (values + neighbours) / (1 + self.total(np.ones(self.start.size)))

    def range_around(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the lowest and the highest over each station and its neighbours."""
        return _range_around(self, values)

    def weights(self, softening: np.ndarray | float) -> np.ndarray:
        """Return each edge's stiffness. Those shorter than ``softening`` are about equal."""
        square = self.x**2 + self.y**2 + softening**2
        return 1 / (square * np.sqrt(square))


def ends_of(triangles: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the two ends of each edge between the first ``count`` points, once."""
    start, stop = triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()
    first, last = np.minimum(start, stop), np.maximum(start, stop)
    links = np.sort((first << 32 | last)[last < count])
    links = links[np.diff(links, prepend=-1) > 0]
    return links >> 32, links & 0xFFFFFFFF


def find_slopes(edges: Edges, softening: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each station's slope, and the weights of the edges that gave them.

    Edges shorter than ``softening`` count for no more than others, since the slope between close
    readings is mostly noise.
    """
    planes = _Planes(edges, edges.weights(softening))
    slopes = planes.through(edges.rise, edges.rise)
    slopes = planes.relaxed(slopes, np.zeros(edges.start.size))
    smoothness = np.interp(edges.around(agreement(edges, slopes)), FULLY_CURVED, [0, 1])
    smoothness = (smoothness[edges.start] + smoothness[edges.stop]) / 2
    closer = _Planes(edges, edges.weights(softening * (1 - (1 - LEAST_SOFTENING) * smoothness)))
    for _ in range(ROUNDS):
        # Across a line that wavers, the shortest edges would give wild curvatures.
        changes = (along[edges.stop] - along[edges.start] for along in slopes)
        of_x, of_y = (planes.through(change, change) for change in changes)
        slopes = closer.relaxed(slopes, smoothness * _sags(edges, of_x, of_y))
    return slopes, closer.weights


def agreement(edges: Edges, slopes: np.ndarray) -> np.ndarray:
    """Return, from −1 to 1, how well both ends of a station's edges agree on their curves.

    They agree on a smooth field, and not on noise, a spike or a step.
    """
    there, back = misses(edges, slopes)
    # On a parabola, the two tangents miss by equal and opposite amounts.
    return ratio(edges.total(-2 * there * back), edges.total(there * there + back * back))


def ratio(above: np.ndarray | float, below: np.ndarray) -> np.ndarray:
    """Divide, with 0 for a station that has no edges."""
    return above / np.where(below > 0, below, np.inf)


class _Planes:
    """Fits a plane to the edges of each station, by weighted least squares."""

    def __init__(self, edges: Edges, weights: np.ndarray) -> None:
        self.edges = edges
        self.weights = weights
        x, y = edges.x, edges.y
        xx, xy, yy = (edges.total(weights * term) for term in (x * x, x * y, y * y))
        self.inverse = np.array([yy, -xy, xx]) * ratio(1, xx * yy - xy * xy)

    def through(self, at_start: np.ndarray, at_stop: np.ndarray) -> np.ndarray:
        """Return the slopes that best give these rises along the edges, as each end sees them."""
        return _fit(self.edges, self.weights, self.inverse, at_start, at_stop)

    def relaxed(self, slopes: np.ndarray, sags: np.ndarray) -> np.ndarray:
        """Return slopes that bend the edges less, beyond what their ``sags`` account for.

        Each of two sweeps of Jacobi's method at least halves their error.
        """
        for _ in range(2):
            there, back = misses(self.edges, slopes)
            slopes = slopes - self.through(there + (back + sags) / 2, back + (there - sags) / 2)
        return slopes


@kernel
def misses(edges: Edges, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return by how much the tangents at each edge's start and stop rise more than it does."""
    there = np.empty(edges.start.size)
    back = np.empty(edges.start.size)
    for edge in range(there.size):
        start, stop = np.uint32(edges.start[edge]), np.uint32(edges.stop[edge])
        x, y = edges.x[edge], edges.y[edge]
        there[edge] = slopes[0, start] * x + slopes[1, start] * y - edges.rise[edge]
        back[edge] = slopes[0, stop] * x + slopes[1, stop] * y - edges.rise[edge]
    return there, back


@kernel
def _sags(edges: Edges, of_x: np.ndarray, of_y: np.ndarray) -> np.ndarray:
    """Return how far below each edge's far end a tangent passes, given the slopes' own slopes."""
    sags = np.zeros(edges.start.size)
    for edge in range(sags.size):
        x, y = edges.x[edge], edges.y[edge]
        for end in (np.uint32(edges.start[edge]), np.uint32(edges.stop[edge])):
            twist = of_x[1, end] + of_y[0, end]
            sags[edge] += (of_x[0, end] * x * x + twist * x * y + of_y[1, end] * y * y) / 4
    return sags


@kernel
def _fit(
    edges: Edges,
    weights: np.ndarray,
    inverse: np.ndarray,
    at_start: np.ndarray,
    at_stop: np.ndarray,
) -> np.ndarray:
    slopes = np.zeros((2, edges.stations))
    for edge in range(weights.size):
        start, stop = np.uint32(edges.start[edge]), np.uint32(edges.stop[edge])
        x, y = weights[edge] * edges.x[edge], weights[edge] * edges.y[edge]
        slopes[0, start] += x * at_start[edge]
        slopes[1, start] += y * at_start[edge]
        slopes[0, stop] += x * at_stop[edge]
        slopes[1, stop] += y * at_stop[edge]
    for station in range(edges.stations):
        x, y = slopes[0, station], slopes[1, station]
        slopes[0, station] = inverse[0, station] * x + inverse[1, station] * y
        slopes[1, station] = inverse[1, station] * x + inverse[2, station] * y
    return slopes


@kernel
def _total(edges: Edges, at_start: np.ndarray, at_stop: np.ndarray) -> np.ndarray:
    sums = np.zeros(edges.stations)
    for edge in range(at_start.size):
        sums[np.uint32(edges.start[edge])] += at_start[edge]
        sums[np.uint32(edges.stop[edge])] += at_stop[edge]
    return sums


@kernel
def _range_around(edges: Edges, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = values.copy(), values.copy()
    for edge in range(edges.start.size):
        start, stop = np.uint32(edges.start[edge]), np.uint32(edges.stop[edge])
        for own, other in ((start, stop), (stop, start)):
            low[own] = min(low[own], values[other])
            high[own] = max(high[own], values[other])
    return low, high

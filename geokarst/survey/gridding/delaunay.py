"""Delaunay triangles, by inserting points one at a time and flipping edges (Lawson 1977).

SciPy's Qhull works in any dimension and takes several times as long in two, so it serves only
small surveys. Points are rounded to whole numbers, so that which side of an edge they lie on is
exact, and an edge is flipped only when rounding cannot be the reason.

A triangle's edges are numbered ``3 * triangle + k``, anticlockwise. ``starts`` holds the point
that each starts from, and ``twins`` the same edge as the neighbouring triangle has it.
"""

import numpy as np
from numba import njit
from scipy.spatial import Delaunay

from geokarst._core.compiling import compiled

FAR_CORNERS = 10 * np.array([[-1, -1.1], [1, -1.4], [1.3, 1], [-1.2, 1]])
"""In widths of the site. Without them, points on a straight line would have no triangles."""
STEPS = 2**26
"""Across the site. Products of distances to the far corners still fit in 64 bits."""
FEW = 8000
"""Qhull takes so many points in hundredths of a second, which is not worth compiling for."""

kernel = compiled(error_model="numpy")


def triangulate(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the three points of each triangle, and the radius of the circle through them.

    The triangles also join four far corners, numbered after the points. Those that do have an
    infinite radius.

    Examples
    --------
    >>> triangles, radii = triangulate(np.array([[0.0, 0.0], [6.0, 0.0], [0.0, 8.0]]))
    >>> sorted(triangles[radii.argmin()].tolist()), float(radii.min())
    ([0, 1, 2], 5.0)
    """
    size = np.ptp(points, axis=0).max() or 1
    scaled = (points - points.min(axis=0)) / size
    whole = np.rint(STEPS * np.r_[scaled, FAR_CORNERS + 0.5]).astype(np.int64)
    if len(points) <= FEW:
        triangles = Delaunay(whole).simplices.astype(np.int64)
    else:
        triangles = _triangles(whole, _order(scaled)).reshape(-1, 3)
    return triangles, _radii(points, triangles)


def _order(scaled: np.ndarray) -> np.ndarray:
    """Return an order in which each point is near the last, in ever denser passes over the site."""
    bits = (scaled * 65_535).astype(np.int64)
    for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        bits = (bits | bits << shift) & mask
    along_curve = np.argsort((bits[:, 0] << 1 | bits[:, 1]) * len(bits) + np.arange(len(bits)))
    passes = np.zeros(len(bits), np.int8)
    for power in range(1, 8):
        passes[:: 8**power] = -power
    return along_curve[np.argsort(passes, kind="stable")]


@kernel
def _triangles(points: np.ndarray, order: np.ndarray) -> np.ndarray:
    count = order.size
    starts = np.empty(6 * count + 6, np.int64)
    # The last twin is a spare, for the edges of the frame to write to.
    twins = np.empty(6 * count + 7, np.int64)
    for edge in range(6):
        starts[edge] = count + (edge if edge < 3 else (edge - 1) % 4)
        twins[edge] = 5 if edge == 2 else 2 if edge == 5 else -1
    pending = np.empty(count + 8, np.int64)
    used = 6
    for point in order:
        home = _locate(points, starts, twins, used - 3, point)
        if home < 0:
            continue
        # Split the triangle in three. In each, the first edge is the old one.
        pending[0], pending[1], pending[2] = home, used, used + 3
        used += 6
        for k in range(2, -1, -1):
            edge = pending[k]
            starts[edge] = starts[home + k]
            _join(twins, edge, twins[home + k])
        for k in range(3):
            edge, following = pending[k], pending[(k + 1) % 3]
            starts[edge + 1] = starts[following]
            starts[edge + 2] = point
            _join(twins, edge + 1, following + 2)
        waiting = 3
        while waiting:
            waiting -= 1
            edge = pending[waiting]
            twin = twins[edge]
            if twin < 0:
                continue
            other = twin - twin % 3
            after, before = other + (twin + 1) % 3, other + (twin + 2) % 3
            start, end, apex = starts[edge], starts[edge + 1], starts[before]
            if not _is_in_circle(points, start, end, point, apex):
                continue
            beyond_start, beyond_end, beside = twins[after], twins[before], twins[edge + 1]
            starts[edge + 1] = apex
            starts[other], starts[other + 1], starts[other + 2] = apex, end, point
            _join(twins, edge, beyond_start)
            _join(twins, other, beyond_end)
            _join(twins, other + 1, beside)
            _join(twins, edge + 1, other + 2)
            pending[waiting + 1] = other
            waiting += 2
    return starts[:used]


@njit(inline="always")
def _join(twins: np.ndarray, edge: int, twin: int) -> None:
    twins[edge] = twin
    twins[twin] = edge


@kernel
def _turn(points: np.ndarray, a: int, b: int, c: int) -> int:
    """Return twice a triangle's area, negative if its points run clockwise."""
    forward = (points[b, 0] - points[a, 0]) * (points[c, 1] - points[a, 1])
    return forward - (points[b, 1] - points[a, 1]) * (points[c, 0] - points[a, 0])


@kernel
def _locate(
    points: np.ndarray, starts: np.ndarray, twins: np.ndarray, home: int, point: int
) -> int:
    """Walk to the triangle around a point. Return its first edge, or −1 if the point is in use."""
    random = point
    while True:
        # Trying the edges in a changing order keeps the walk from going round in circles.
        random = (random * 1_103_515_245 + 12_345) % 2**31
        edges_touched = 0
        for attempt in range(3):
            k = (random // 65_536 + attempt) % 3
            turn = _turn(points, starts[home + k], starts[home + (k + 1) % 3], point)
            if turn < 0:
                home = twins[home + k] // 3 * 3
                break
            edges_touched += turn == 0
        else:
            return home if edges_touched < 2 else -1


@kernel
def _is_in_circle(points: np.ndarray, a: int, b: int, c: int, point: int) -> bool:
    """Return whether a point is surely inside the circle through an anticlockwise triangle."""
    total = size = 0.0
    for _ in range(3):
        x, y = float(points[a, 0] - points[point, 0]), float(points[a, 1] - points[point, 1])
        term = (x * x + y * y) * _turn(points, point, b, c)
        total += term
        size += abs(term)
        a, b, c = b, c, a
    # A flat triangle, from a point that fell on an edge, always gives way.
    return total > 1e-14 * size or _turn(points, a, b, c) == 0


def _radii(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    first, second, third = (points[:, 0] + 1j * points[:, 1]).take(triangles.T, mode="clip")
    one, other = second - first, third - first
    areas = abs(one.real * other.imag - one.imag * other.real) / 2
    is_inner = (np.maximum.reduce(triangles.T.copy()) < len(points)) & (areas > 0)
    sides = abs(one * other * (one - other))
    return np.divide(sides, 4 * areas, out=np.full(len(triangles), np.inf), where=is_inner)

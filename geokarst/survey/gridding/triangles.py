"""The triangles between scattered stations, and the spacing that they reveal."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from geokarst._core.tiling.workspace import parallel_map
from geokarst.survey.gridding.delaunay import triangulate
from geokarst.survey.gridding.lattice import patches_of


@dataclass(frozen=True)
class Spacing:
    """The distance between stations along lines, and between the lines.

    For scattered stations the two are alike. A traverse is a line, straight or bent, that has
    no other beside it, though others may cross it; its two distances are equal.
    """

    along: float
    between: float
    is_traverse: bool = False

    @property
    def mean(self) -> float:
        return math.sqrt(self.along * self.between)

    @property
    def reach(self) -> float:
        """The radius of the largest empty circle that still counts as surveyed ground."""
        return max(1.1 * self.between, 2.2 * self.mean)


def measure_spacing(points: np.ndarray) -> Spacing:
    """Return the spacing of two or more distinct stations."""
    fine = _spacing(points)
    # Dense readings with GPS jitter look like a narrow scatter, until they are thinned.
    row, column = (points // fine.between).astype(np.int64).T
    thinned = points[np.unique(row * (column.max() + 1) + column, return_index=True)[1]]
    if len(thinned) > 20:
        coarse = _spacing(thinned)
        if not coarse.is_traverse and coarse.between > 4 * fine.between:
            return Spacing(fine.along, coarse.between)
    return fine


def _shapes(points: np.ndarray) -> np.ndarray:
    """Return the area, middle side and circumradius of each triangle between the stations."""
    triangles, radii = triangulate(points)
    corners = points[triangles[np.isfinite(radii)]]
    dx, dy = np.moveaxis(corners - np.roll(corners, 1, axis=1), -1, 0)
    areas = abs(dx[:, 0] * dy[:, 1] - dx[:, 1] * dy[:, 0]) / 2
    return np.array([areas, np.sort(np.hypot(dx, dy))[:, 1], radii[np.isfinite(radii)]])


def _spacing(points: np.ndarray) -> Spacing:
    patches = patches_of(points)
    # The second neighbour is still a whole step away where stations come in close pairs.
    rank = 2 if len(points) > 4 else 1
    steps = parallel_map(lambda patch: KDTree(patch).query(patch, [rank + 1])[0], patches)
    along = float(np.median(steps))
    area, side, radius = np.hstack(parallel_map(_shapes, patches))
    if area.size:
        # A triangle between two lines has two sides that span the gap. These weights keep both
        # the many slivers inside a line and the few triangles across a void from deciding.
        weights = np.sqrt(area)
        circle = np.quantile(radius, 0.5, weights=weights, method="inverted_cdf")
        narrow, between, wide = np.quantile(
            side, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf"
        ).tolist()
        diagonal = np.hypot(*np.ptp(points, axis=0))
        # The triangles along a traverse are flat, and those inside a loop or bend are huge.
        is_bend = circle > max(3 * along, 0.3 * diagonal)
        # Between lines that cross or fan out, they come in every width.
        is_fan = between > max(4 * along, 0.12 * diagonal) and wide > 1.6 * narrow
        if circle <= 1.1 * between and not is_bend and not (is_fan and _lines_cross(patches[0])):
            return Spacing(along, max(along, between))
    return Spacing(along, along, is_traverse=True)


def _lines_cross(points: np.ndarray) -> bool:
    """Return whether the steps from station to station run on different bearings."""
    east, north = (points[KDTree(points).query(points, 2)[1][:, 1]] - points).T
    # Doubling the angles makes a step forwards and a step back alike.
    return bool(abs(np.exp(2j * np.arctan2(east, north)).mean()) < 0.9)

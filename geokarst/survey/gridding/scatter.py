"""Interpolate between stations that are scattered, or lie along lines at any bearing.

The surface is a spline on the Delaunay triangles. A triangle's circumcircle holds no station, so
a large one marks ground that nobody walked, and stays blank.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from geokarst._core.grid import Grid, Window
from geokarst._core.tiling import tiles
from geokarst._core.tiling.workspace import parallel_map
from geokarst.survey.gridding import spline
from geokarst.survey.gridding.delaunay import kernel, triangulate
from geokarst.survey.gridding.slopes import ends_of
from geokarst.survey.gridding.triangles import Spacing

TILE = 400
"""Cells along a tile. Triangulating is faster, and takes less memory, in small pieces."""
SOFTENING = 0.4
"""Of the distance between lines. See :func:`slopes.find_slopes`."""


def interpolate(points: np.ndarray, values: np.ndarray, grid: Grid, spacing: Spacing) -> np.ndarray:
    """Return a surface on the square cells of ``grid`` for each row of ``values``."""
    # From here on, positions are in cells: whole numbers are the centres of rows and columns.
    places = np.c_[grid.north - points[:, 1], points[:, 0] - grid.west] / grid.dx - 0.5
    places, values, cells = _cell_means(places, values, grid.shape[1])
    reach = _local_reach(places, cells, grid.shape, max(spacing.reach / grid.dx, 2))
    surface = _Surface(places, values, reach, spacing, SOFTENING * spacing.between / grid.dx)
    result = np.full((len(values), *grid.shape), np.nan)
    side = max(TILE, 8 * round(surface.halo))
    windows = tiles.windows(grid.shape, (side, side))
    for window, blocks in zip(windows, parallel_map(surface.tile, windows), strict=True):
        if blocks is not None:
            result[:, *window] = blocks
    # Not even a smooth crest may pass all of the readings.
    for layer, own in zip(result, values, strict=True):
        np.clip(layer, own.min(), own.max(), out=layer)
    return result


def nearest_class(points: np.ndarray, classes: np.ndarray, grid: Grid, cover: np.ndarray) -> None:
    """Give each cell of ``cover`` that is not NaN the class of the nearest station."""
    tree = KDTree(points)
    for window in tiles.windows(grid.shape):
        block = cover[window]
        part = grid.part(window)
        rows, columns = np.nonzero(np.isfinite(block))
        block[rows, columns] = classes[tree.query(np.c_[part.x[columns], part.y[rows]])[1]]


@dataclass(frozen=True)
class _Surface:
    """Readings in the order of their cells, and the largest circle that each may border."""

    places: np.ndarray
    values: np.ndarray
    reach: np.ndarray
    spacing: Spacing
    softening: float

    @cached_property
    def rows(self) -> np.ndarray:
        return np.rint(self.places[:, 0])

    @cached_property
    def halo(self) -> float:
        """How far beyond a tile the stations can shape its triangles."""
        return 2 * self.reach.max() + 2

    def tile(self, window: Window) -> np.ndarray | None:
        corner = np.array([window[0].start, window[1].start])
        shape = np.array([window[0].stop, window[1].stop]) - corner
        halo = self.halo
        band = slice(*np.searchsorted(self.rows, corner[0] + [-halo, shape[0] + halo]))
        near = abs(self.places[band, 1] - corner[1] - shape[1] / 2) < shape[1] / 2 + halo
        if not near.any():
            return None
        places = self.places[band][near] - corner
        reach = self.reach[band][near]
        triangles, radii = triangulate(places)
        first, second, third = np.r_[reach, np.zeros(4)][triangles.T]
        is_surveyed = radii <= np.maximum(np.maximum(first, second), third)
        surveyed = triangles.compress(is_surveyed, axis=0)
        blocks = np.full((len(self.values), *shape), np.nan)
        for block, values in zip(blocks, self.values, strict=True):
            knots = spline.fit(places, values[band][near], surveyed, self.softening)
            spline.paint(block, surveyed, knots)
            if np.isnan(block).any():
                self._add_rim(block, _outline(triangles[~is_surveyed], knots, reach))
        return blocks

    def _add_rim(self, block: np.ndarray, outline: np.ndarray) -> None:
        """Carry the surface on into the blank cells beside the outline."""
        beside = (outline[:, :2] > -2) & (outline[:, :2] < np.add(block.shape, 1))
        places, slopes, levels = np.hsplit(outline[beside.all(axis=1)], [2, 4])
        steps = np.indices((3, 3)).reshape(2, -1).T - 1
        cells = (np.rint(places).astype(int)[:, None] + steps).reshape(-1, 2)
        cells = cells[((cells >= 0) & (cells < block.shape)).all(axis=1)]
        is_beside = np.zeros(block.shape, bool)
        is_beside[*cells.T] = True
        cells = np.argwhere(is_beside & np.isnan(block))
        distance, nearest = KDTree(places).query(cells)
        # The rim always covers a station's own cell, and makes a traverse three cells wide.
        close = distance <= (1.5 if self.spacing.is_traverse else 0.75)
        cells = cells[close]
        nearest = nearest[close]
        rise = ((cells - places[nearest]) * slopes[nearest]).sum(axis=1)
        values, low, high = levels[nearest].T
        block[*cells.T] = np.clip(values + rise, low, high)


def _outline(blank: np.ndarray, knots: spline.Knots, reach: np.ndarray) -> np.ndarray:
    """Return a row for each station of the blank triangles, and for steps along their short links.

    Each holds a place, a slope, a value, and the lowest and highest that the surface may be.
    """

    def known(stations: np.ndarray) -> np.ndarray:
        parts = knots.places, knots.slopes, knots.values, knots.low, knots.high
        return np.column_stack([part[stations] for part in parts])

    alone = np.unique(blank[blank < len(reach)])
    start, stop = ends_of(blank, len(reach))
    length = np.hypot(*(knots.places[stop] - knots.places[start]).T)
    count = np.where(length <= 1.25 * np.minimum(reach[start], reach[stop]), 8 * length, 0)
    count = count.astype(int)
    link = np.repeat(np.arange(count.size), count)
    share = (np.arange(link.size) - (np.cumsum(count) - count)[link] + 0.5) / count[link]
    between = known(start)[link] + share[:, None] * (known(stop) - known(start))[link]
    return np.r_[known(alone), between]


def _cell_means(places: np.ndarray, values: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """Average the stations in each cell: close readings that disagree would bend the spline."""
    row, column = np.rint(places).astype(np.int64).T
    cells, member = np.unique(row * width + column, return_inverse=True)
    count = np.bincount(member)
    row, column, *means = (np.bincount(member, part) / count for part in (*places.T, *values))
    return np.column_stack([row, column]), np.array(means), cells


def _local_reach(
    places: np.ndarray, cells: np.ndarray, shape: tuple[int, int], reach: float
) -> np.ndarray:
    """Return a longer reach in the sparse part of a survey that has denser infill."""
    if len(places) <= 12:
        return np.full(len(places), reach)
    occupant = np.full(shape, -1, np.int32)
    occupant.flat[cells] = np.arange(cells.size)
    own = _third_neighbours(places, occupant, reach, 4 * reach)
    # A few stations on their own are not a sparse part.
    return np.minimum(own, np.partition(own, -6)[-6])


@kernel
def _third_neighbours(
    places: np.ndarray, occupant: np.ndarray, least: float, most: float
) -> np.ndarray:
    """Return each station's distance to its third neighbour, held between two limits."""
    distances = np.empty(len(places))
    height, width = occupant.shape
    for station in range(len(places)):
        down, across = places[station, 0], places[station, 1]
        own_row, own_column = round(down), round(across)
        first = second = third = most * most
        # Search ever wider square rings of cells, until none can hold a nearer station.
        ring = 0
        while third > max(least, ring) ** 2:
            ring += 1
            for row in range(max(own_row - ring, 0), min(own_row + ring + 1, height)):
                step = 1 if abs(row - own_row) == ring else 2 * ring
                for column in range(own_column - ring, own_column + ring + 1, step):
                    if 0 <= column < width and occupant[row, column] >= 0:
                        other = occupant[row, column]
                        square = (places[other, 0] - down) ** 2 + (places[other, 1] - across) ** 2
                        third = max(second, min(third, square))
                        second = max(first, min(second, square))
                        first = min(first, square)
        distances[station] = max(math.sqrt(third), least)
    return distances

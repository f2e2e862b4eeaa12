"""The attraction of a DEM's relief: exact prisms near a station, and ever larger blocks beyond.

Lengths are in metres. Rows and columns count cells from the DEM's north-west corner, so the centre
of the first cell is at 0.5, 0.5. Attractions are for unit density and a unit constant of gravity.
"""

from dataclasses import dataclass

import numpy as np
import scipy
import xarray as xr

from geokarst._core.grid import Window
from geokarst._core.tiling import tiles

NEAR = 7
"""Prisms reach this many cells from the station's own."""
FINEST = 1.5
"""The cells beside a station are divided until they are no larger than this."""
REACH = 10
"""A block is used whole once this many of its own size lie between it and the station."""
PATCH = 1024
"""Stations are taken in squares of this many cells, each with the DEM around it."""
OVERVIEW = 1024
"""The whole DEM is held in blocks so large that about this many lie along a side."""
BATCH = 64
SHARPENING = 10


@dataclass(frozen=True, eq=False)
class Stations:
    """Where the instrument stood.

    Attributes
    ----------
    ground
        The ground's height in the DEM's datum.
    tripod
        The instrument's height above the ground.
    """

    row: np.ndarray
    column: np.ndarray
    ground: np.ndarray
    tripod: np.ndarray

    def part(self, which: np.ndarray) -> "Stations":
        return Stations(self.row[which], self.column[which], self.ground[which], self.tripod[which])


class Surface:
    """Part of a DEM as smooth ground.

    Straight lines between coarse cells would cut across every doline, so those get a cubic spline.
    """

    def __init__(self, block: np.ndarray, window: Window, spacing: tuple[float, float]) -> None:
        self.corner = window[0].start, window[1].start
        self.known = np.isfinite(block).astype(np.float32)
        self.order = 3 if max(spacing) > FINEST else 1
        nearest = scipy.ndimage.distance_transform_edt(
            self.known == 0, return_distances=False, return_indices=True
        )
        filled = np.nan_to_num(block[tuple(nearest)])
        self.nodes = scipy.ndimage.spline_filter(filled) if self.order == 3 else filled

    def at(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """Return the heights between the cells, and NaN where the DEM has none."""
        where = np.array([row - self.corner[0], column - self.corner[1]]) - 0.5
        heights = scipy.ndimage.map_coordinates(
            self.nodes, where, order=self.order, prefilter=False
        )
        return np.where(
            scipy.ndimage.map_coordinates(self.known, where, order=1) >= 0.25, heights, np.nan
        )

    def sharpen(self, stations: Stations) -> None:
        """Draw coarse cells, which round off dolines and knolls, towards the levelled stations."""
        row = stations.row - self.corner[0] - 0.5
        column = stations.column - self.corner[1] - 0.5
        # The four cells around each station, and the share of each in its height.
        corners = np.floor([row, column]).astype(int)[:, None] + np.indices((2, 2)).reshape(2, 4, 1)
        weights = (1 - abs(corners[0] - row)) * (1 - abs(corners[1] - column))
        cells = np.ravel_multi_index(tuple(corners), self.nodes.shape)
        shares = weights / np.maximum(np.bincount(cells.ravel(), weights.ravel())[cells], 1)
        for _ in range(SHARPENING):
            misfit = np.nan_to_num(stations.ground - self.at(stations.row, stations.column))
            np.add.at(self.nodes, tuple(corners), shares * misfit)


def heights_at(
    dem: xr.Variable, spacing: tuple[float, float], row: np.ndarray, column: np.ndarray
) -> np.ndarray:
    """Return the DEM's heights between its cells, and NaN where it has none."""
    heights = np.empty(row.size)
    for which, window in _patches(row, column, 8):
        surface = Surface(tiles.read(dem, window).astype(float), window, spacing)
        heights[which] = surface.at(row[which], column[which])
    return heights


def relief_attraction(
    dem: xr.Variable, spacing: tuple[float, float], stations: Stations
) -> np.ndarray:
    """Return how much less each station is pulled down than it would be on level ground."""
    datum = float(np.median(stations.ground))
    stations = Stations(stations.row, stations.column, stations.ground - datum, stations.tripod)
    halvings = max(0, int(np.ceil(np.log2(np.sqrt(dem.size) / OVERVIEW))))
    overview = _overview(dem, datum, halvings)
    total = np.zeros(stations.row.size)
    for which, window in _patches(stations.row, stations.column, (2 * REACH + 2) << halvings):
        block = tiles.read(dem, window).astype(float) - datum
        corner = window[0].start, window[1].start
        levels = [(_sums(block, corner), corner)] if halvings else []
        for _ in range(1, halvings):
            sums, (top, left) = levels[-1]
            levels.append((_halved(sums), (top // 2, left // 2)))
        levels += [(sums, (0, 0)) for sums in overview]
        surface = Surface(block, window, spacing)
        if max(spacing) > FINEST:
            surface.sharpen(stations.part(which))
        for batch in np.array_split(which, -(-which.size // BATCH)):
            some = stations.part(batch)
            total[batch] = _near(surface, spacing, some)
            for level, (sums, origin) in enumerate(levels):
                is_top = level == len(levels) - 1
                total[batch] += _far(sums, origin, level, is_top, spacing, some)
    return total


def _patches(row: np.ndarray, column: np.ndarray, margin: int) -> list[tuple[np.ndarray, Window]]:
    """Return groups of stations, each with a window around it that starts on a whole block."""
    _, patch = np.unique(row // PATCH + 1j * (column // PATCH), return_inverse=True)
    block = margin & -margin

    def span(cells: np.ndarray) -> slice:
        return slice(
            int(cells.min() - margin) // block * block - block,
            int(cells.max() + margin) // block * block + 2 * block,
        )

    groups = [np.flatnonzero(patch == number) for number in range(patch.max() + 1)]
    return [(which, (span(row[which]), span(column[which]))) for which in groups]


def _sums(block: np.ndarray, corner: tuple[int, int]) -> np.ndarray:
    """Return what adds up over a block: its cells, their rows, columns, heights and squares."""
    known = np.isfinite(block)
    rows, columns = np.indices(block.shape) + np.reshape(corner, (2, 1, 1)) + 0.5
    heights = np.where(known, block, 0)
    return np.array([known, known * rows, known * columns, heights, heights**2])


def _halved(sums: np.ndarray) -> np.ndarray:
    sums = np.pad(sums, [(0, 0), (0, sums.shape[1] % 2), (0, sums.shape[2] % 2)])
    return sums[:, ::2, ::2] + sums[:, 1::2, ::2] + sums[:, ::2, 1::2] + sums[:, 1::2, 1::2]


def _overview(dem: xr.Variable, datum: float, halvings: int) -> list[np.ndarray]:
    """Return the whole DEM's sums, in blocks that double until a few cover it."""
    side = max(512, 1 << halvings)
    whole = np.zeros((5, *(-(-length // (1 << halvings)) for length in dem.shape)))
    for window in tiles.windows(dem.shape, (side, side)):
        corner = window[0].start, window[1].start
        sums = _sums(tiles.read(dem, window).astype(float) - datum, corner)
        for _ in range(halvings):
            sums = _halved(sums)
        top, left = (start >> halvings for start in corner)
        whole[:, top : top + sums.shape[1], left : left + sums.shape[2]] = sums
    levels = [whole]
    while max(levels[-1].shape[1:]) > 2 * REACH:
        levels.append(_halved(levels[-1]))
    return levels


def _near(surface: Surface, spacing: tuple[float, float], stations: Stations) -> np.ndarray:
    """Return the attraction of prisms on a lattice that is centred on each station.

    On the DEM's own lattice, a station on a slope would stand beside a step.
    """
    down, across, size = _near_lattice(max(spacing))
    rise = surface.at(stations.row[:, None] + down, stations.column[:, None] + across)
    rise -= stations.ground[:, None]
    # Where the DEM misses the station's own height, it is bent to meet it within a cell or two.
    rise -= np.nan_to_num(rise[:, :1]) * np.exp(-(down**2 + across**2) / 2)
    tripod = stations.tripod[:, None]
    footprint = across * spacing[0], down * spacing[1], size * spacing[0], size * spacing[1]
    return np.nansum(_sheet(*footprint, tripod) - _sheet(*footprint, tripod - rise), axis=1)


def _near_lattice(cell: float) -> np.ndarray:
    """Return the offsets and sizes of the prisms in cells, starting with the station's own."""
    prisms = []
    size = 1.0
    reach = NEAR
    while True:
        down, across = np.indices((2 * reach + 1,) * 2).reshape(2, -1) - reach
        is_finest = size * cell <= FINEST
        used = np.maximum(abs(down), abs(across)) > (-1 if is_finest else 2)
        prisms.append(np.array([down, across, np.ones(down.size)])[:, used] * size)
        if is_finest:
            lattice = np.hstack(prisms)
            return lattice[:, np.argsort(np.hypot(*lattice[:2]), kind="stable")]
        size /= 3


def _sheet(
    x: np.ndarray, y: np.ndarray, width: np.ndarray, length: np.ndarray, depth: np.ndarray
) -> np.ndarray:
    """Return the integral of 1 / distance over a level rectangle, centred at x and y."""
    total = np.zeros(np.broadcast_shapes(x.shape, depth.shape))
    depth = abs(depth)
    for east in (-1, 1):
        for north in (-1, 1):
            u = x + east * width / 2
            v = y + north * length / 2
            r = np.sqrt(u**2 + v**2 + depth**2)
            corner = u * np.log(v + r) + v * np.log(u + r) - depth * np.arctan2(u * v, depth * r)
            total += east * north * corner
    return total


def _far(
    sums: np.ndarray,
    origin: tuple[int, int],
    level: int,
    is_top: bool,
    spacing: tuple[float, float],
    stations: Stations,
) -> np.ndarray:
    """Return the attraction of one size of block, between the smaller ones and the larger."""
    weight = np.ones((stations.row.size, 1, 1))
    inner = np.ones((stations.row.size, 1, 1))
    picks = []
    for axis, position in enumerate((stations.row, stations.column)):
        own = (position // (1 << level)).astype(int)[:, None]
        if is_top:
            blocks = origin[axis] + np.arange(sums.shape[1 + axis]) + 0 * own
        else:
            blocks = 2 * (own // 2 - REACH) + np.arange(4 * REACH + 2)
        if level:
            covered = (abs(blocks - own) <= REACH).astype(float)
        else:
            covered = (NEAR + 1 - abs(blocks + 0.5 - position[:, None])).clip(0, 1)
        index = blocks - origin[axis]
        inside = (index >= 0) & (index < sums.shape[1 + axis])
        weight = weight * np.expand_dims(inside, 2 - axis)
        inner = inner * np.expand_dims(covered, 2 - axis)
        picks.append(np.expand_dims(np.where(inside, index, 0), 2 - axis))
    weight = weight * (1 - inner) * sums[0][picks[0], picks[1]]
    station, down, across = np.nonzero(weight)
    cells, *totals = sums[:, picks[0][station, down, 0], picks[1][station, 0, across]]
    row, column, height, square = (total / cells for total in totals)
    squared = ((row - stations.row[station]) * spacing[1]) ** 2
    squared += ((column - stations.column[station]) * spacing[0]) ** 2
    tripod = stations.tripod[station]
    depth = stations.ground[station] + tripod - height
    # A block is two columns, which have the mean and the spread of its cells' heights.
    spread = np.sqrt(np.maximum(square - height**2, 0))
    pull = 1 / np.sqrt(squared + tripod**2)
    pull -= sum(0.5 / np.sqrt(squared + (depth + way * spread) ** 2) for way in (-1, 1))
    area = weight[station, down, across] * spacing[0] * spacing[1]
    return np.bincount(station, area * pull, minlength=stations.row.size)

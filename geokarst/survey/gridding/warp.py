"""Move a layer onto other cells: another extent, spacing, bearing or CRS."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr
from rasterio import Affine
from rasterio.crs import CRS

from geokarst._core.crs import LONGITUDE_LATITUDE, ground_spacing, transformer
from geokarst._core.errors import InputError
from geokarst._core.grid import SAME_PLACE, Bounds, Grid, Window, describe_bounds, north_up
from geokarst._core.limits import check_shape
from geokarst._core.tiling import tiles
from geokarst._core.units import METRES_PER_DEGREE

Points = tuple[np.ndarray, np.ndarray]

MOST_READ = 2**21
"""Source cells held at once."""
FINER = 1.05
"""A source is averaged along an axis where a new cell spans more of its cells than this."""


def resample(layer: xr.DataArray, grid: Grid, *, classes: bool = False) -> xr.DataArray:
    """Return ``layer`` on ``grid``, deferred.

    A layer that shares the grid's cells is only cropped or padded. Otherwise it is averaged along
    an axis where it is finer, and interpolated linearly along one where it is not. Gaps keep their
    place and size, and a plane stays a plane up to every edge. Only an even gradient is carried
    beyond the range of the readings, and then by half a cell.

    Parameters
    ----------
    classes
        The values are codes: take the commonest or the nearest one, and invent none.
    """
    layer = north_up(layer)
    source = Grid.of(layer)
    variable = layer.variable
    offset = grid.offset_in(source)
    if offset and not _may_wrap(source, grid):
        dtype = tiles.float_type(layer.dtype)
        values = tiles.deferred(
            lambda w: tiles.read(variable, shifted(w, offset)), grid.shape, dtype
        )
    else:
        values = regrid(variable, source.transform, source.crs, grid, classes=classes)
    return tiles.relabel(values, grid.wrap(values, attrs=layer.attrs).rename(layer.name))


def shifted(window: Window, offset: tuple[int, int]) -> Window:
    """Return ``window`` moved by some rows and columns."""
    rows, columns = (slice(s.start + n, s.stop + n) for s, n in zip(window, offset, strict=True))
    return rows, columns


def regrid(
    values: xr.Variable, transform: Affine, crs: CRS | None, grid: Grid, *, classes: bool
) -> xr.Variable:
    """Return the values that :func:`resample` would, for cells at any bearing."""
    from geokarst.survey.gridding import sampling

    locate = _Locator(transform, values.shape, crs, grid)
    box = locate.box()
    dtype = tiles.float_type(values.dtype)

    def at(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        down, across = map(_reach, (rows, columns), box, values.shape)
        cells = (down.stop - down.start) * (across.stop - across.start)
        if cells == 0:
            return np.full(rows.shape, np.nan, dtype)
        if cells > MOST_READ and rows.size > 1:
            axis = int(rows.shape[1] > rows.shape[0])
            halves = (np.array_split(positions, 2, axis) for positions in (rows, columns))
            return np.concatenate(list(map(at, *halves)), axis)
        block = tiles.read(values, (down, across))
        # One memory layout, so that the kernel is compiled once.
        block, rows, columns = (
            np.require(a, requirements=["C", "W"]) for a in (block, rows, columns)
        )
        return sampling.sample(block, (down.start, across.start), rows, columns, box, classes)

    return tiles.deferred(lambda window: at(*locate.window(window)), grid.shape, dtype)


def bounds_in(grid: Grid, crs: CRS | None) -> Bounds:
    """Return the extent of ``grid`` in another CRS. East passes 180° rather than wrap around."""
    if not (crs and grid.crs) or crs == grid.crs:
        return grid.bounds
    west, south, east, north = grid.bounds
    lattice = np.meshgrid(np.linspace(west, east, 33), np.linspace(south, north, 33))
    x, y = _converter(grid.crs, crs)(*lattice)
    known = np.isfinite(x) & np.isfinite(y)
    if not known.any():
        raise _misplaced(grid)
    x, y = x[known], y[known]
    if crs.is_geographic:
        x = _near(x, x[x.size // 2], crs)
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())


def projected(grid: Grid, crs: CRS) -> Grid:
    """Return the grid in ``crs`` that covers ``grid`` with cells of the same size on the ground."""
    if crs == grid.crs:
        return grid
    corners = _converter(grid.crs, crs)(*_middle_cell(grid))
    if not np.isfinite(corners).all():
        raise _misplaced(grid)
    (x, x_right, x_below), (y, y_right, y_below) = corners
    cell = Affine(x_right - x, x_below - x, 0, y_right - y, y_below - y, 0)
    return covering(bounds_in(grid, crs), cell, crs)


def covering(bounds: Bounds, cell: Affine, crs: CRS | None) -> Grid:
    """Return the north-up grid over ``bounds`` that is as fine as a tilted ``cell``, each way."""
    west, south, east, north = bounds
    inverse = ~cell
    dx, dy = 1 / math.hypot(inverse.a, inverse.d), 1 / math.hypot(inverse.b, inverse.e)
    check_shape((north - south) / dy, (east - west) / dx, "Check its coordinates and CRS.")
    rows, columns = (
        max(1, math.ceil(cells - SAME_PLACE))
        for cells in ((north - south) / dy, (east - west) / dx)
    )
    west = (west + east - columns * dx) / 2
    north = (south + north + rows * dy) / 2
    return Grid(west, north, dx, dy, (rows, columns), crs)


def local_utm(grid: Grid) -> CRS:
    """Return the WGS 84 UTM zone of the middle of ``grid``, or the polar grid beyond the zones."""
    longitude, latitude = (float(axis[0]) for axis in _middle_in_degrees(grid))
    if not -80 <= latitude <= 84:
        return CRS.from_epsg(5041 if latitude > 0 else 5042)
    zone = int((longitude + 180) % 360 // 6) + 1
    return CRS.from_epsg((32600 if latitude >= 0 else 32700) + zone)


def is_true_to_scale(grid: Grid) -> bool:
    """Return whether lengths on the grid are lengths on the ground, to within 2%.

    They are not in degrees, nor in Web Mercator away from the equator.
    """
    if not (grid.crs and grid.crs.is_projected):
        return not (grid.crs and grid.crs.is_geographic)
    _middle_in_degrees(grid)  # refuses coordinates that are no place in this CRS
    return ground_spacing(grid) == grid.spacing


@dataclass(frozen=True)
class _Locator:
    """Finds where the cells of ``grid`` lie among the rows and columns of a source."""

    transform: Affine
    shape: tuple[int, ...]
    crs: CRS | None
    grid: Grid

    def window(self, window: Window) -> Points:
        """Return the positions of the centres of some cells."""
        rows, columns = (np.arange(span.start, span.stop) for span in window)
        if self.crs == self.grid.crs:
            return self._in_cells(*self._exact(rows[:, None], columns))
        # Converting every cell is slow. Nodes at most 2 km apart stray by under 0.1 m between
        # them, and they are fixed to the grid, so that no position depends on the window.
        step = int(np.clip(2000 / _cell_metres(self.grid), 1, 32))
        down, across = (np.arange(a[0] // step, a[-1] // step + 2) * step for a in (rows, columns))
        x, y = self._exact(down[:, None], across)
        return self._in_cells(
            *(_between(_between(a.T, columns, step).T, rows, step) for a in (x, y))
        )

    def box(self) -> tuple[float, float]:
        """Return how many rows and columns of the source a cell spans, or 1 if it is no coarser."""
        rows, columns = np.meshgrid(*(np.linspace(0, size - 1, 5) for size in self.grid.shape))
        here, below, right = (
            np.array(self._in_cells(*self._exact(rows + down, columns + across))).reshape(2, -1)
            for down, across in [(0, 0), (1, 0), (0, 1)]
        )
        spans = np.hypot(below - here, right - here)
        spans = spans[:, np.isfinite(spans).all(axis=0)]
        height, width = np.median(spans, axis=1).tolist() if spans.size else (1, 1)
        return (height if height > FINER else 1.0), (width if width > FINER else 1.0)

    def _exact(self, rows: np.ndarray, columns: np.ndarray) -> Points:
        grid = self.grid
        x, y = grid.west + (columns + 0.5) * grid.dx, grid.north - (rows + 0.5) * grid.dy
        if self.crs == grid.crs:
            return x, y
        convert = _converter(grid.crs, self.crs)
        x, y = convert(*np.broadcast_arrays(x, y))
        if self.crs and self.crs.is_geographic:
            x = _near(x, convert(*_middle_cell(grid))[0][0], self.crs)
        return x, y

    def _in_cells(self, x: np.ndarray, y: np.ndarray) -> Points:
        source = self.transform
        if self.crs and self.crs.is_geographic:
            middle = source.c + (source.a * self.shape[1] + source.b * self.shape[0]) / 2
            x = _near(x, middle, self.crs)
        x, y = x - source.c, y - source.f
        inverse = ~source
        return inverse.d * x + inverse.e * y, inverse.a * x + inverse.b * y


def _between(nodes: np.ndarray, cells: np.ndarray, step: int) -> np.ndarray:
    """Interpolate along the first axis, from nodes at every ``step``-th cell."""
    before = cells // step - cells[0] // step
    return nodes[before] + np.diff(nodes, axis=0)[before] * (cells % step / step)[:, None]


def _reach(positions: np.ndarray, box: float, size: int) -> slice:
    """Return the source rows or columns that cells at ``positions`` draw on."""
    low, high = (extreme.reduce(positions, axis=None) for extreme in (np.fmin, np.fmax))
    span = np.clip(np.nan_to_num([low - box / 2 - 2, high + box / 2 + 3]), 0, size)
    return slice(int(span[0]), int(span[1]))


def _near(longitudes: np.ndarray, middle: float, crs: CRS) -> np.ndarray:
    """Return longitudes moved by whole turns to within half a turn of ``middle``."""
    turn = round(math.tau / crs.units_factor[1], 6)
    return longitudes - turn * np.round((longitudes - middle) / turn)


def _may_wrap(source: Grid, grid: Grid) -> bool:
    """Return whether ``grid`` could reach cells of ``source`` the other way round the Earth."""
    edges = [*source.bounds[::2], *grid.bounds[::2]]
    return bool(grid.crs and grid.crs.is_geographic) and max(edges) - min(edges) > 360


def _cell_metres(grid: Grid) -> float:
    if grid.crs and grid.crs.is_geographic:
        return math.degrees(max(grid.dx, grid.dy) * grid.crs.units_factor[1]) * METRES_PER_DEGREE
    return max(grid.spacing)


def _middle_cell(grid: Grid) -> Points:
    """Return x and y of the grid's middle, of one cell to its east, and of one to its south."""
    west, south, east, north = grid.bounds
    x, y = (west + east) / 2, (south + north) / 2
    return np.array([x, x + grid.dx, x]), np.array([y, y, y - grid.dy])


def _middle_in_degrees(grid: Grid) -> Points:
    convert = _converter(grid.crs, LONGITUDE_LATITUDE, roughly=True)
    longitudes, latitudes = convert(*_middle_cell(grid))
    if not (abs(longitudes[0]) <= 360 and abs(latitudes[0]) <= 90):
        raise _misplaced(grid)
    return longitudes, latitudes


def _misplaced(grid: Grid) -> InputError:
    return InputError(
        f"its coordinates ({describe_bounds(grid.bounds)}) cannot be converted from its CRS. "
        "Check that the CRS is the right one."
    )


def _converter(
    source: CRS | None, target: CRS | None, *, roughly: bool = False
) -> Callable[..., Points]:
    """Return a function that converts x and y, to NaN where it cannot."""
    if not (source and target):
        raise InputError("a grid with no CRS cannot be aligned with one that has. Give its crs.")
    conversion = transformer(source, target, roughly=roughly)

    def convert(x: np.ndarray, y: np.ndarray) -> Points:
        x, y = conversion.transform(np.array(x, float), np.array(y, float))
        known = np.isfinite(x) & np.isfinite(y)
        return np.where(known, x, np.nan), np.where(known, y, np.nan)

    return convert

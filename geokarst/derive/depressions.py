"""Closed hollows, such as dolines, found by filling the DEM until all of it drains.

Each tile is filled as far as its seams with other tiles. The basins along the seams then make a
small network of their own, whose water levels finish every tile.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import xarray as xr

from geokarst._core.grid import Window, arranged_like, overlaps
from geokarst._core.heights import height_units
from geokarst._core.tiling import scratch, tiles
from geokarst.derive import basins
from geokarst.derive.layout import on_one_grid

SIDES: list[Any] = [np.s_[0], np.s_[:, 0], np.s_[-1], np.s_[:, -1]]
"""North, west, south and east."""
INNER = np.s_[1:-1, 1:-1]


def depression_depth(dem: xr.DataArray) -> xr.DataArray:
    """Return the filled DEM minus the DEM.

    Water moves to any of a cell's eight neighbours, and leaves at the grid's edges and at gaps.

    Parameters
    ----------
    dem
        Heights, on a grid of any size.

    Returns
    -------
    xarray.DataArray
        In the DEM's units; 0 on ground that drains.

    References
    ----------
    Barnes (2016), Parallel priority-flood depression filling for trillion cell digital elevation
    models, Computers & Geosciences 96, for the tiles. Cordonnier, Bovy and Braun (2019), A
    versatile, linear complexity algorithm for flow routing in topographies with depressions, Earth
    Surface Dynamics 7, for the basins.

    Examples
    --------
    >>> from geokarst._core.grid import Grid
    >>> doline = Grid(0, 3, 1, 1, (3, 3)).wrap(np.array([[9.0, 9, 9], [9, 2, 7], [9, 9, 9]]))
    >>> depression_depth(doline)[1].to_numpy().tolist()
    [0.0, 5.0, 0.0]
    """
    (upright,) = on_one_grid(dem)
    seams: list[Any] = []
    dtypes = [tiles.float_type(upright.dtype), np.dtype(np.uint16)]
    fill = partial(_fill_tile, upright.variable)
    filled, outlets = scratch.keep_all(fill, upright.shape, dtypes, tallies=seams)
    water = _water_levels(seams)
    windows = [tile.window for tile in seams]

    def depth(z: np.ndarray, window: Window) -> np.ndarray:
        result = np.empty(z.shape, z.dtype)
        level = tiles.read(filled, window)
        outlet = outlets[window].to_numpy()
        for tile, part in overlaps(windows, window):
            basins.measure_depth(z[part], level[part], outlet[part], water[tile], result[part])
        return result

    result = tiles.apply(depth, upright, located=True).rename("depression_depth")
    result.attrs = {"units": units} if (units := height_units(dem)) else {}
    return arranged_like(result, dem)


@dataclass(frozen=True)
class _Seams:
    """What the other tiles need to know of one: its outlets, which are the basins on its seams.

    Attributes
    ----------
    passes
        Between its outlets.
    north, west, south, east
        The outlet of each cell on a side. The last two lie on the next tiles' first cells.
    """

    window: Window
    outlets: int
    passes: basins.Passes
    north: np.ndarray
    west: np.ndarray
    south: np.ndarray
    east: np.ndarray
    south_heights: np.ndarray
    east_heights: np.ndarray


def _fill_tile(dem: xr.Variable, window: Window) -> list[Any]:
    """Return a tile filled as far as its seams, each cell's outlet there, and the seams."""
    rows, columns = window
    shared = (
        slice(rows.start, min(rows.stop + 1, dem.shape[0])),
        slice(columns.start, min(columns.stop + 1, dem.shape[1])),
    )
    inner = tiles.read(dem, shared)
    z = np.full(np.add(inner.shape, 2), -np.inf, inner.dtype)
    np.copyto(z[INNER], inner, where=np.isfinite(inner))
    is_seam = [rows.start > 0, columns.start > 0, shared[0] != rows, shared[1] != columns]
    # A wall along each seam keeps the water in.
    for side in compress(SIDES, is_seam):
        z[side] = np.inf
    labels, count = basins.find_basins(z)
    passes = basins.find_passes(z, labels)
    is_outlet = np.arange(count) == basins.OUTSIDE
    for side in compress(SIDES, is_seam):
        is_outlet[labels[INNER][side]] = True
    outlet, water, passes = basins.drain(passes, is_outlet)
    outlet = outlet.astype(np.uint16)
    north, west, south, east = (outlet[labels[INNER][side]] for side in SIDES)
    seams = _Seams(
        window,
        int(is_outlet.sum()),
        _lowest(passes),
        north,
        west,
        south,
        east,
        z[INNER][-1].copy(),
        z[INNER][:, -1].copy(),
    )
    shape = rows.stop - rows.start, columns.stop - columns.start
    filled = np.empty(shape, z.dtype)
    outlets = np.empty(shape, outlet.dtype)
    basins.flood(z, labels, water, outlet, filled, outlets)
    return [filled, outlets, seams]


def _water_levels(seams: list[_Seams]) -> list[np.ndarray]:
    """Return, for each tile, the level of the water at each of its outlets."""
    starts = np.cumsum([0] + [tile.outlets for tile in seams], dtype=np.int32)
    index = {(tile.window[0].start, tile.window[1].start): i for i, tile in enumerate(seams)}

    def numbered(tile: int, outlets: np.ndarray) -> np.ndarray:
        return np.where(outlets == basins.OUTSIDE, 0, starts[tile] + outlets).astype(np.int32)

    def passes_of(i: int) -> basins.Passes:
        tile = seams[i]
        rows, columns = tile.window
        one, other, heights = tile.passes
        found = [(numbered(i, one), numbered(i, other), heights)]
        if below := index.get((rows.stop, columns.start)):
            beyond = numbered(below, seams[below].north)
            found.append((numbered(i, tile.south), beyond, tile.south_heights))
        if beside := index.get((rows.start, columns.stop)):
            beyond = numbered(beside, seams[beside].west)
            found.append((numbered(i, tile.east), beyond, tile.east_heights))
        return _lowest(_joined(found))

    is_outside = np.zeros(starts[-1], bool)
    is_outside[starts[:-1]] = True
    _, water, _ = basins.drain(_joined(map(passes_of, range(len(seams)))), is_outside)
    return np.split(water, starts[1:-1])


def _joined(parts: Iterable[basins.Passes]) -> basins.Passes:
    one, other, heights = map(np.concatenate, zip(*parts, strict=True))
    return one, other, heights


def _lowest(passes: basins.Passes) -> basins.Passes:
    """Return only the lowest pass between each pair of different basins."""
    one, other, heights = passes
    pairs = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
    order = np.argsort(heights)
    lowest = order[np.unique(pairs[order], return_index=True)[1]]
    lowest = lowest[one[lowest] != other[lowest]]
    return one[lowest], other[lowest], heights[lowest]

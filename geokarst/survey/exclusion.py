"""Blank a layer where the recipe's ``exclude`` says that it cannot be trusted, as by a fence."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xarray as xr

from geokarst._core.grid import Grid
from geokarst._core.readings import Readings, extent_of, in_crs, values_at
from geokarst._core.tiling import tiles
from geokarst.reduce.visits import read_again
from geokarst.survey.gridding import warp
from geokarst.survey.gridding.alignment import natural
from geokarst.survey.site import Origin

Excluded = Callable[[Grid], xr.DataArray]
"""Gives 1 for the excluded cells of a grid."""

CELLS_A_SIDE = 4000
"""Readings are told apart from excluded ground on a grid this fine."""


def reduced_without(
    readings: Readings, excluded: Excluded, reduce: Callable[[Readings], Readings]
) -> Readings:
    """Return reduced readings, with those on excluded ground rejected.

    They take no part in the reduction, unless their station was read again: a base beside a
    fence still tells the drift.
    """
    read_once = ~read_again(readings)
    readings = reduce(_rejecting(readings, _are_excluded(readings, excluded) & read_once))
    return _rejecting(readings, _are_excluded(readings, excluded))


def _rejecting(readings: Readings, chosen: np.ndarray) -> Readings:
    return readings.assign(
        rejected=np.where(chosen, "on excluded ground", readings.get("rejected", ""))
    )


def _are_excluded(readings: Readings, excluded: Excluded) -> np.ndarray:
    """Return which readings were taken on excluded ground."""
    west, south, east, north = extent_of(readings)
    cell = max(east - west, north - south) / CELLS_A_SIDE or 1.0
    shape = int((north - south) / cell) + 3, int((east - west) / cell) + 3
    grid = natural(Grid(west - cell, north + cell, cell, cell, shape, readings.attrs.get("crs")))
    placed = readings["x"].notna().to_numpy()
    places = in_crs(readings[placed], grid.crs)
    inside = np.zeros(len(readings), bool)
    inside[placed] = values_at(excluded(grid), places) == 1
    return inside


def blanked(origin: Origin, excluded: Excluded) -> Origin:
    """Return a layer without its excluded cells, so that nothing is derived from them either."""
    own = Grid.of(origin.layer)
    inside = warp.resample(excluded(natural(own)), own, classes=True)
    layer = tiles.apply(lambda block, out: np.where(out == 1, np.nan, block), origin.layer, inside)
    return replace(origin, layer=layer)

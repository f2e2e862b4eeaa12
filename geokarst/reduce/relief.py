"""The terrain correction: what the slab leaves out where the ground is not level."""

import numpy as np
import pandas as pd
import xarray as xr

from geokarst._core.crs import ground_spacing
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, describe_bounds, north_up
from geokarst._core.heights import heights_in_metres
from geokarst._core.readings import Readings, extent_of, in_crs, noted
from geokarst.reduce.bouguer import (
    DENSITY,
    SLAB,
    check_density,
    instrument_heights,
    station_heights,
)
from geokarst.reduce.corrections import corrected, milligal, recorded, started
from geokarst.reduce.prisms import FINEST, Stations, heights_at, relief_attraction


def terrain(readings: Readings, dem: xr.DataArray, *, density: float = DENSITY) -> Readings:
    """Add back the pull of hills above each station, and of the rock that hollows lack.

    The DEM is used on its own cells, out to its own edge. It is shifted to meet each station's
    levelled height, so its datum does not matter.

    Parameters
    ----------
    readings
        Placed gravity, with ``height``.
    dem
        Heights on a projected grid. They are in metres unless its ``units`` or its CRS say
        otherwise; on a grid in feet, ``units`` must say.
    density
        Of the ground, in kg/m³.

    Returns
    -------
    Readings
        With ``terrain_correction``, less any that the gravimeter had made.

    References
    ----------
    Nagy, Papp and Benedek (2000), The gravitational potential and its derivatives for the prism,
    Journal of Geodesy 74, 552–560.

    Examples
    --------
    Level ground needs no correction, even if the DEM has another datum.

    >>> dem = xr.DataArray(np.full((3, 3), 130.0), {"y": [20, 10, 0], "x": [0, 10, 20]})
    >>> readings = pd.DataFrame({"x": [10.0], "y": 10.0, "value": 5.0, "height": 100.0})
    >>> readings.attrs["units"] = "mGal"
    >>> terrain(readings, dem)["value"].round(6).tolist()
    [5.0]
    """
    readings = started(readings)
    unit = milligal(readings)
    check_density(density)
    levelled = station_heights(readings)
    heights, grid = _in_metres(dem)
    spacing = ground_spacing(grid)
    row, column = _cells(readings, grid)
    placed = np.isfinite(row + column)
    setups = np.column_stack([row, column, levelled, instrument_heights(readings)])[placed]
    setups, setup = np.unique(setups, axis=0, return_inverse=True)
    row, column, levelled, tripod = setups.T
    under = heights_at(heights, spacing, row, column) if placed.any() else np.array([])
    off = np.isnan(under)
    if off.sum() >= off.size / 2:
        raise InputError(
            f"the elevation layer ({describe_bounds(grid.bounds)}) has no heights under most of "
            f"the stations ({describe_bounds(extent_of(readings))}). Check both CRSs, or list the "
            "steps in reduce without terrain."
        )
    datum = float(np.median((under - levelled)[~off]))
    # Fine cells hold the ground's shape, so all of the DEM moves to meet each station. Of coarse
    # ones, the levelling knows better how far a station lies below or above the distant ground.
    ground = np.where(off | (max(spacing) > FINEST), levelled + datum, under)
    stations = Stations(row, column, ground, tripod)
    attraction = np.zeros(len(readings))
    attraction[placed] = relief_attraction(heights, spacing, stations)[setup.ravel()]
    attraction[~placed] = np.median(attraction[placed])
    own = readings.get("meter_terrain", pd.Series(0.0, readings.index)).fillna(0)
    added = (SLAB / (2 * np.pi) * density * attraction - own) * unit
    result = recorded(corrected(readings, terrain=added), "terrain", density=float(density))
    notes = []
    if abs(datum) > 0.1:
        side = "above" if datum > 0 else "below"
        notes.append(
            f"the DEM lies {abs(datum):.2f} m {side} the levelling, and was shifted to it."
        )
    if off.any():
        notes.append(
            f"stations off the DEM, whose terrain correction is incomplete: {off.sum():,}."
        )
    return noted(result, *notes)


def heights_under(readings: Readings, dem: xr.DataArray) -> np.ndarray:
    """Return the DEM's height in metres at each reading, or NaN."""
    heights, grid = _in_metres(dem)
    spacing = ground_spacing(grid)
    row, column = _cells(readings, grid)
    placed = np.isfinite(row + column)
    under = np.full(len(readings), np.nan)
    if placed.any():
        under[placed] = heights_at(heights, spacing, row[placed], column[placed])
    return under


def _in_metres(dem: xr.DataArray) -> tuple[xr.Variable, Grid]:
    dem = heights_in_metres(north_up(dem))
    return dem.variable, Grid.of(dem)


def _cells(readings: Readings, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    places: pd.DataFrame = in_crs(readings[["x", "y"]], grid.crs)
    row = (grid.north - places["y"].to_numpy(float)) / grid.dy
    return row, (places["x"].to_numpy(float) - grid.west) / grid.dx

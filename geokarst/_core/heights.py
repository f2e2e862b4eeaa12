"""The unit of a DEM's heights, which need not be that of its coordinates."""

import xarray as xr

from geokarst._core.crs import vertical_unit
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, metres_per_unit
from geokarst._core.tiling import tiles
from geokarst._core.units import metres_in


def height_units(dem: xr.DataArray) -> str:
    """Return the stated unit, else that of a vertical CRS, else metres; empty if it is in doubt."""
    if stated := str(dem.attrs.get("units") or "").strip():
        return stated
    crs = Grid.of(dem).crs
    if unit := dem.attrs.get("height_units") or vertical_unit(crs):
        return str(unit)
    # State Plane DEMs come with heights in feet and in metres, and nothing tells them apart.
    return "m" if not crs or crs.is_geographic or metres_per_unit(crs) == 1 else ""


def metres_per_height(dem: xr.DataArray) -> float:
    """Return the length of one unit of the heights."""
    units = height_units(dem)
    if metres := metres_in(units):
        return metres
    cause = (
        f"the heights' units, {units!r}, are not a known length"
        if units
        else "the CRS is not in metres and the heights have no units, so they could be either"
    )
    layer = f"layer {dem.name!r}" if dem.name else "the heights"
    raise InputError(f"{cause}. Give {layer} units of 'm' or 'ft'.")


def heights_in_metres(dem: xr.DataArray) -> xr.DataArray:
    """Return a ``(y, x)`` grid of heights in metres."""
    metres = metres_per_height(dem)
    converted = dem if metres == 1 else tiles.apply(lambda block: block * metres, dem)
    return converted.assign_attrs(units="m")

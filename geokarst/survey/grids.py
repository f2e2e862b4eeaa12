"""From a grid as its file stores it to a layer: cropped, masked, scaled and north-up."""

import os
from pathlib import Path
from typing import Any

import xarray as xr
from rasterio import Affine

from geokarst import scratch, tiles
from geokarst.errors import about
from geokarst.grid import SAME_PLACE, Bounds, Grid
from geokarst.survey import formats, warp
from geokarst.survey.dummies import blank, find_dummies
from geokarst.survey.raster import Raster


def read_grid(
    path: str | os.PathLike[str], *, band: int | str | None = None, crs: Any = None
) -> xr.DataArray:
    with about(str(path)):
        return to_layer(formats.open_raster(Path(path), band))[0]


def footprint(raster: Raster) -> Grid:
    """Return the north-up grid that ``raster`` comes out on, from its header alone."""
    transform, (rows, columns) = raster.transform, raster.values.shape
    x, y = _corners(transform, (0, 0, columns, rows))
    if _is_rotated(raster):
        return warp.covering((min(x), min(y), max(x), max(y)), transform, raster.crs)
    return Grid(min(x), max(y), abs(transform.a), abs(transform.e), (rows, columns), raster.crs)


def to_layer(
    raster: Raster, *, within: Bounds | None = None, classes: bool = False
) -> tuple[xr.DataArray, dict[float, int]]:
    grid = footprint(raster)
    values = raster.values
    (stored,) = scratch.keep_all(lambda w: [tiles.read(values, w)], values.shape, [values.dtype])
    dummies = find_dummies(stored)
    clean = tiles.deferred(
        lambda w: blank(tiles.read(stored, w), dummies) * raster.scale + raster.offset,
        values.shape,
        values.dtype,
    )
    if _is_rotated(raster):
        clean = warp.regrid(clean, raster.transform, raster.crs, grid, classes=classes)
    elif raster.transform.e > 0:
        clean = clean[::-1]
    return grid.wrap(clean), dummies


def _is_rotated(raster: Raster) -> bool:
    t, (rows, columns) = raster.transform, raster.values.shape
    return abs(t.b) * rows > SAME_PLACE * abs(t.a) or abs(t.d) * columns > SAME_PLACE * abs(t.e)


def _corners(t: Affine, bounds: Bounds) -> tuple[list[float], list[float]]:
    corners = [(u, v) for u in bounds[::2] for v in bounds[1::2]]
    return [t.a * u + t.b * v + t.c for u, v in corners], [
        t.d * u + t.e * v + t.f for u, v in corners
    ]

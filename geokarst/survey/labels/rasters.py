"""Read the cells that a raster marks, as polygons where there are not too many."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import xarray as xr
from rasterio import Affine, features
from rasterio.crs import CRS

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, Window, north_up
from geokarst._core.tiling import tiles
from geokarst.survey.gridding import warp
from geokarst.survey.labels.placing import check_placed, missed
from geokarst.survey.labels.selection import WHERE_KEYS, Purpose
from geokarst.survey.readers import formats, grids
from geokarst.survey.readers.features import Features

MAX_TRACED_EDGES = 1_000_000
"""A raster with more cell edges than this on its outline is resampled instead of traced."""
MOST_CODES = 8
"""How many a message lists."""


def marked_cells(
    path: Path,
    grid: Grid,
    crs: CRS | None,
    reach: float,
    purpose: Purpose | None,
    where: Mapping[str, Any] | None,
) -> xr.DataArray:
    """Return 1 where a raster marks ground around the grid, on its own cells.

    Those are the codes of ``where``, or else all but zero. Labels may have only one such code.
    """
    raster = formats.open_raster(path)
    crs = raster.crs or crs or grid.crs
    check_placed(crs, grid)
    raster = replace(raster, crs=crs if grid.crs else None)
    whole = grids.footprint(raster)
    # Beyond the grid too, so that the cut leaves no sliver that would take the cells it touches.
    down, across = (math.ceil(reach / side) + 2 for side in (grid.dy, grid.dx))
    rows, width = grid.shape
    around = grid.part((slice(-down, rows + down), slice(-across, width + across)))
    if not shapely.box(*warp.bounds_in(whole, grid.crs)).intersects(shapely.box(*around.bounds)):
        raise missed(Features(np.array([shapely.box(*whole.bounds)]), whole.crs), grid, None)
    # The code for cave may occur only off the site, so all of a file of modest size is looked at.
    is_modest = whole.size <= 16 * max(grid.size, tiles.TILE**2)
    near = warp.bounds_in(around, whole.crs)
    layer = tiles.defer(north_up(grids.to_layer(raster, within=near, classes=True)[0]))
    if where:
        codes = np.array(_stated_codes(where), layer.dtype)
        return tiles.apply(lambda block: np.isin(block, codes), layer, dtype=np.float32)
    if purpose:
        _check_one_code(grids.to_layer(raster, classes=True)[0] if is_modest else layer, purpose)
    return tiles.apply(lambda block: np.abs(block) > 0, layer, dtype=np.float32)


def _stated_codes(where: Mapping[str, Any]) -> list[float]:
    codes = np.ravel(next(iter(where.values()))).tolist()
    if len(where) > 1 or any(isinstance(code, str) for code in codes):
        raise InputError("it is a raster, so choose its cells by number, as in { code = 1 }.")
    return codes


def _check_one_code(layer: xr.DataArray, purpose: Purpose) -> None:
    def first_codes(_: Window, block: np.ndarray) -> np.ndarray:
        return np.unique(block[np.abs(block) > 0])[: MOST_CODES + 1]

    codes = np.unique(np.concatenate(tiles.scan(first_codes, layer)))
    if codes.size > 1:
        shown = ", ".join(f"{code:g}" for code in codes[:MOST_CODES])
        raise InputError(
            f"it holds several codes ({shown}{', …' * (codes.size > MOST_CODES)}). Say under "
            f"[labels] which is {purpose.replace('_', ' ')}, as in "
            f"{WHERE_KEYS[purpose]} = {{ code = {codes[0]:g} }}, or give a list of them."
        )


def trace(marked: xr.DataArray) -> np.ndarray | None:
    """Return the polygons around the marked cells, or None if they would be too many."""

    def edges(_: Window, block: np.ndarray) -> int:
        return sum(int(np.count_nonzero(np.diff(block, axis=axis))) for axis in (0, 1))

    def polygons_in(window: Window) -> list[shapely.Geometry]:
        block = tiles.read(marked, window)
        if not block.any():
            return []
        corner = Affine.translation(window[1].start, window[0].start)
        found = features.shapes(block.astype(np.uint8), block > 0, transform=corner)
        return [shapely.geometry.shape(shape) for shape, _ in found]

    if sum(tiles.scan(edges, marked)) > MAX_TRACED_EDGES:
        return None
    # One tile at a time: rasterio silences warnings here in a way that threads would upset.
    windows = tiles.windows(marked.shape)
    polygons = np.array([shape for window in windows for shape in polygons_in(window)], object)
    height, width = tiles.tile_shape(marked.shape)
    cut = (shapely.bounds(polygons) % (width, height, width, height) == 0).any(axis=1)
    polygons = np.concatenate([polygons[~cut], shapely.get_parts(shapely.union_all(polygons[cut]))])
    grid = Grid.of(marked)
    # Long edges need vertices along them to bend when they are reprojected.
    polygons = shapely.segmentize(polygons, 32)
    return shapely.transform(
        polygons, lambda cells: cells * (grid.dx, -grid.dy) + (grid.west, grid.north)
    )

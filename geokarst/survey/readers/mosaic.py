"""Many tiles as one grid. Only their headers are read until a window needs their cells."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import xarray as xr

from geokarst._core.crs import name_crs
from geokarst._core.errors import InputError, about
from geokarst._core.grid import Grid, Window, overlaps
from geokarst._core.tiling import tiles
from geokarst._core.units import same_units
from geokarst.survey.gridding import warp
from geokarst.survey.gridding.alignment import cells_between
from geokarst.survey.readers import formats, grids
from geokarst.survey.readers.formats import sidecars, tiff, xyz
from geokarst.survey.readers.formats.raster import Raster

FEWEST_XYZ_CELLS = 50_000
"""Fewer points on a lattice may be a crew's readings. As tables they give the same cells."""


def are_tiles(paths: Sequence[Path]) -> bool:
    """Return whether files are the tiles of one grid, and not tables of readings."""
    if formats.is_grid(paths[0]):
        return True
    footprints: list[Grid] = []
    for path in paths if len(paths) > 1 else ():
        with about(path.name):
            tile = xyz.open_tile(path)
        if tile is None and sum(grid.size for grid in footprints) < FEWEST_XYZ_CELLS:
            return False
        footprints += [grids.footprint(tile)] if tile else []
    cells = sum(grid.size for grid in footprints)
    if cells < FEWEST_XYZ_CELLS:
        return False
    # Repeat surveys of one plot lie on top of each other.
    return cells < 1.25 * _covering(footprints).size


def open_mosaic(
    paths: Sequence[Path], band: int | str | None = None, *, classes: bool = False
) -> Raster:
    """Open grid files or XYZ tiles as one band, on the cells of the finest.

    Where tiles overlap, the last one with a value counts, as in a VRT.

    Parameters
    ----------
    band
        A name or a number from 1, if the files have several.
    classes
        The values are codes, so a tile on other cells is not interpolated.
    """
    if len(paths) == 1:
        return formats.open_raster(paths[0], band)
    with rasterio.Env():
        rasters = dict(zip(paths, _open_all(paths, band), strict=True))
    shared = {key: _shared(rasters, key) for key in ("crs", "units", "height_units")}
    rasters = {path: replace(raster, crs=shared["crs"]) for path, raster in rasters.items()}
    footprints = [grids.footprint(raster) for raster in rasters.values()]
    grid = _covering(footprints)
    parts = [
        _Tile.on(grid, path, raster, own, classes)
        for (path, raster), own in zip(rasters.items(), footprints, strict=True)
    ]
    packings = {(part.raster.scale, part.raster.offset) for part in parts}
    # Dummies are found before scaling, so values stay as stored wherever they can.
    as_stored = len(packings) == 1 and all(part.stored is not None for part in parts)
    scale, offset = packings.pop() if as_stored else (1.0, 0.0)
    dtype = tiles.float_type(*(part.raster.values.dtype for part in parts)) if as_stored else float
    windows = [part.window for part in parts]

    def read(window: Window) -> np.ndarray:
        result = np.full([span.stop - span.start for span in window], np.nan, dtype)
        for index, inside in overlaps(windows, window):
            cells = warp.shifted(inside, (window[0].start, window[1].start))
            block = parts[index].read(cells, as_stored=as_stored)
            np.copyto(result[inside], block, where=~np.isnan(block))
        return result

    names = " and ".join(sorted({raster.format for raster in rasters.values()}))
    values = tiles.deferred(read, grid.shape, dtype)
    name = f"{names}, {len(parts):,} tiles"
    return Raster(values, grid.transform, format=name, scale=scale, offset=offset, **shared)


@dataclass(frozen=True)
class _Tile:
    """One file in a mosaic.

    Attributes
    ----------
    window
        The cells of ``grid`` that it covers.
    stored
        Its values north-up, if its cells are those of ``grid``.
    """

    path: Path
    raster: Raster
    grid: Grid
    window: Window
    stored: xr.Variable | None
    classes: bool

    @classmethod
    def on(cls, grid: Grid, path: Path, raster: Raster, own: Grid, classes: bool) -> "_Tile":
        is_aligned = not grids.is_rotated(raster) and own.offset_in(grid) is not None
        stored = grids.turned_north_up(raster.values, raster.transform) if is_aligned else None
        return cls(path, raster, grid, cells_between(grid, own.bounds), stored, classes)

    def read(self, cells: Window, *, as_stored: bool) -> np.ndarray:
        with about(self.path.name):
            if as_stored and self.stored is not None:
                corner = -self.window[0].start, -self.window[1].start
                return tiles.read(self.stored, warp.shifted(cells, corner))
            wanted = self.grid.part(cells)
            layer, _ = grids.to_layer(self.raster, within=wanted.bounds, classes=self.classes)
            return warp.resample(layer, wanted, classes=self.classes).to_numpy()


def _open_all(paths: Sequence[Path], band: int | str | None) -> Iterator[Raster]:
    """Open each tile. GDAL is slow to read a CRS, so it opens only one of all like GeoTIFFs."""
    models: dict[Hashable, tuple[Raster, np.ndarray]] = {}
    for path in paths:
        with about(path.name):
            has_own_tags = path.is_file() and not sidecars.beside(path, ".aux.xml", ".prj")
            if not (likeness := has_own_tags and tiff.likeness(path)):
                yield xyz.open_tile(path) or formats.open_raster(path, band, lazily=True)
                continue
            shared, corner = likeness
            if shared not in models:
                models[shared] = formats.open_raster(path, band), corner
            model, models_corner = models[shared]
            east, north = (corner - models_corner).tolist()
            yield _moved(model, east, north, path.absolute(), band)


def _moved(model: Raster, east: float, north: float, path: Path, band: int | str | None) -> Raster:
    """Return a tile that is like ``model`` but for its place. It is opened when it is read."""

    def read(window: Window) -> np.ndarray:
        return tiles.read(formats.open_raster(path, band).values, window)

    along, across, (x, y) = model.transform.column_vectors
    return replace(
        model,
        values=tiles.deferred(read, model.values.shape, model.values.dtype),
        transform=rasterio.Affine(along[0], across[0], x + east, along[1], across[1], y + north),
    )


def _shared(rasters: dict[Path, Raster], key: str) -> Any:
    """Return the CRS or the units that the tiles state. Those that state none share it."""
    stated = [(path, fact) for path, raster in rasters.items() if (fact := getattr(raster, key))]
    if not stated:
        return getattr(next(iter(rasters.values())), key)
    first_path, first = stated[0]
    for path, fact in stated:
        if not (fact == first if key == "crs" else same_units(fact, first)):
            one, other = map(name_crs if key == "crs" else repr, (first, fact))
            raise InputError(
                f"its tiles do not belong together: {first_path.name} is in {one}, and "
                f"{path.name} in {other}. Convert them, or make them separate layers."
            )
    return first


def _covering(footprints: Sequence[Grid]) -> Grid:
    """Return the cells of the finest tile, extended over all of them."""
    finest = min(footprints, key=lambda grid: float(f"{grid.dx * grid.dy:.6g}"))
    west, south, east, north = zip(*(grid.bounds for grid in footprints), strict=True)
    return finest.part(cells_between(finest, (min(west), min(south), max(east), max(north))))

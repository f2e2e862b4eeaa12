"""From a grid as its file stores it to a layer: cropped, masked, scaled and north-up."""

import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr
from rasterio import Affine
from rasterio.crs import CRS

from geokarst._core.crs import on_earth, parse_crs
from geokarst._core.errors import InputError, about, suggest
from geokarst._core.grid import CLASS_KINDS, SAME_PLACE, Bounds, Grid, Window, describe_bounds
from geokarst._core.limits import MAX_CELLS_IN_MEMORY
from geokarst._core.tiling import scratch, tiles
from geokarst.survey.gridding import warp
from geokarst.survey.readers import formats
from geokarst.survey.readers.dummies import blank, find_dummies
from geokarst.survey.readers.formats.raster import Raster, starting_at, transposed

KINDS = ("field", "elevation", *CLASS_KINDS)
MARGIN = 3
"""Cells kept around a crop, which is as far as resampling looks."""
BAND = 2**21
"""Cells read at once from a file that is stored in whole rows."""


def read_grid(
    path: str | os.PathLike[str],
    *,
    band: int | str | None = None,
    crs: str | int | CRS | None = None,
    x: str | None = None,
    y: str | None = None,
    value: str | None = None,
    sheet: str | int | None = None,
    kind: str = "field",
) -> xr.DataArray:
    """Read a grid file, or grid a station table.

    Parameters
    ----------
    path
        A local file in any of the formats in docs/grids.md, or a station table.
    band
        For a grid file with several bands or variables: a name, or a number from 1.
    crs
        For a file that carries none, such as ``"EPSG:32617"``.
    x, y, value, sheet
        For a station table: its columns and sheet, where their names do not tell.
    kind
        ``"ordinal"`` and ``"nominal"`` values are class codes, which are never interpolated.

    Returns
    -------
    xarray.DataArray
        North-up, in the file's own CRS and units, with NaN for blanks and dummies. It is in
        memory up to 100 million cells; a larger one is read from disk as it is used.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "sp.grd")
    ...     _ = path.write_text("DSAA 2 2  0 10  0 10  1 4  1 2 3 -9999")
    ...     read_grid(path).to_numpy().tolist()
    [[3.0, nan], [1.0, 2.0]]
    """
    if kind not in KINDS:
        raise InputError(f"there is no kind {kind!r}. {suggest(kind, KINDS)}")
    path = Path(path).expanduser()
    classes = kind in CLASS_KINDS
    crs = None if crs is None else parse_crs(crs)
    if path.is_file() and not formats.is_grid(path):
        if band is not None:
            raise InputError(f"{path}: a station table has no bands. Name a column with `value`.")
        from geokarst.survey.readers.stations import read_stations

        return read_stations(path, x=x, y=y, value=value, crs=crs, classes=classes, sheet=sheet)
    if (x or y or value or sheet) and path.exists():
        raise InputError(f"{path}: a grid has no columns. Choose among its variables with `band`.")
    import rioxarray  # noqa: F401  (gives the grid its .rio; the commands do without)

    # "field" is the default here, so it does not rule out heights.
    layer = open_grid(path, band=band, crs=crs, kind=None if kind == "field" else kind)
    return tiles.relabel(tiles.load(layer), layer) if layer.size <= MAX_CELLS_IN_MEMORY else layer


def open_grid(
    path: Path,
    *,
    band: int | str | None = None,
    crs: str | int | CRS | None = None,
    kind: str | None = None,
) -> xr.DataArray:
    """Return a grid file's layer as :func:`read_grid` does, but left on disk if it is not small."""
    with about(str(path)):
        raster = formats.open_raster(path, band)
        if crs and not on_earth(raster.crs):
            raster = replace(raster, crs=parse_crs(crs))
        return to_layer(raster, kind=kind)[0].rename(path.stem)


def footprint(raster: Raster) -> Grid:
    """Return the north-up grid that ``raster`` comes out on, from its header alone."""
    transform = raster.transform
    rows, columns = raster.values.shape
    west, south, east, north = _extent(transform, (0, 0, columns, rows))
    if _is_upright(transform, (rows, columns)):
        return Grid(west, north, abs(transform.a), abs(transform.e), (rows, columns), raster.crs)
    if _is_upright(transposed(transform), (columns, rows)):
        return Grid(west, north, abs(transform.b), abs(transform.d), (columns, rows), raster.crs)
    return warp.covering((west, south, east, north), transform, raster.crs)


def to_layer(
    raster: Raster, *, within: Bounds | None = None, classes: bool = False, kind: str | None = None
) -> tuple[xr.DataArray, dict[float, int]]:
    """Read ``raster`` once, and return it north-up with how many of each dummy it held.

    Parameters
    ----------
    within
        Read only this extent, in the raster's CRS, and a few cells around it.
    classes
        The values are codes, so a rotated grid takes the nearest one.
    kind
        The layer's kind, if it is known, which helps to tell dummies from readings.
    """
    classes = classes or kind in CLASS_KINDS
    grid = footprint(raster)
    shape = raster.values.shape
    transform = raster.transform
    rotated = is_rotated(raster)
    if within is not None:
        grid = grid.part(_crop(grid, within))
    window = _cells(transform, grid.bounds, shape, MARGIN if rotated else 0)
    stored = _read(raster, window)
    dummies = find_dummies(stored, kind=kind, well_known_only=classes)
    values = _readings(stored, dummies, raster.scale, raster.offset)
    transform = starting_at(transform, window[0].start, window[1].start)
    if rotated:
        values = warp.regrid(values, transform, raster.crs, grid, classes=classes)
    else:
        values = turned_north_up(values, transform)
    units = {"units": raster.units, "height_units": raster.height_units}
    layer = grid.wrap(values, attrs={key: unit for key, unit in units.items() if unit})
    # Masking, scaling and flipping cost less to repeat than a second copy on disk.
    return (scratch.keep(layer) if rotated or stored._in_memory else layer), dummies


def _read(raster: Raster, part: Window) -> xr.Variable:
    shape = [span.stop - span.start for span in part]
    source = raster.values
    corner = part[0].start, part[1].start
    tile = None
    if raster.strip:
        # Reading any of a row costs as much as reading all of it.
        strips = max(1, BAND // (source.shape[1] * raster.strip))
        tile = (strips * raster.strip, shape[1])
    return scratch.keep_all(
        lambda window: [tiles.read(source, warp.shifted(window, corner))],
        shape,
        [source.dtype],
        tile,
    )[0]


def _readings(
    stored: xr.Variable, dummies: dict[float, int], scale: float, offset: float
) -> xr.Variable:
    packed = (scale, offset) != (1, 0)
    if not (dummies or packed):
        return stored

    def unpack(window: Window) -> np.ndarray:
        block = blank(tiles.read(stored, window), dummies)
        return block * np.float64(scale) + offset if packed else block

    # Single precision would lose the small steps on top of a large offset.
    return tiles.deferred(unpack, stored.shape, float if offset else stored.dtype)


def is_rotated(raster: Raster) -> bool:
    """Return whether neither the rows nor the columns run east or west."""
    transform = raster.transform
    shape = raster.values.shape
    return not (_is_upright(transform, shape) or _is_upright(transposed(transform), shape[::-1]))


def turned_north_up(values: xr.Variable, transform: Affine) -> xr.Variable:
    """Return the cells of a grid that is not rotated, in the order of a north-up map."""
    swap = abs(transform.b) > abs(transform.a)
    flips = (transform.d > 0, transform.b < 0) if swap else (transform.e > 0, transform.a < 0)
    if not (swap or any(flips)):
        return values
    order = -1 if swap else 1
    shape = values.shape[::order]

    def turn(window: Window) -> np.ndarray:
        rows, columns = [
            slice(size - span.stop, size - span.start) if flip else span
            for span, size, flip in zip(window, shape, flips, strict=True)
        ][::order]
        block = tiles.read(values, (rows, columns))
        block = np.flip(block.T if swap else block, tuple(np.flatnonzero(flips).tolist()))
        return np.ascontiguousarray(block)

    return tiles.deferred(turn, shape, values.dtype)


def _crop(grid: Grid, within: Bounds) -> Window:
    west, south, east, north = within
    # An extent in degrees may be given a turn away from the grid's, or cross its seam.
    turns = [0, -360, 360] if grid.crs and grid.crs.is_geographic else [0]
    left, bottom, right, top = grid.bounds
    turns = [turn for turn in turns if west + turn <= right and east + turn >= left]
    if not turns or south > top or north < bottom:
        raise InputError(
            f"it covers {describe_bounds(grid.bounds)}, outside the site at "
            f"{describe_bounds(within)}. Check its CRS and coordinates."
        )
    shared = (
        max(west + min(turns), left),
        max(south, bottom),
        min(east + max(turns), right),
        min(north, top),
    )
    return _cells(grid.transform, shared, grid.shape, MARGIN)


def _cells(transform: Affine, bounds: Bounds, shape: tuple[int, ...], margin: int) -> Window:
    """Return the cells that ``bounds`` touch, and a margin; at least one, even beyond an edge."""
    left, top, right, bottom = _extent(~transform, bounds)

    def span(low: float, high: float, size: int) -> slice:
        start = min(max(math.floor(low + 0.01) - margin, 0), size - 1)
        return slice(start, max(min(math.ceil(high - 0.01) + margin, size), start + 1))

    return span(top, bottom, shape[0]), span(left, right, shape[1])


def _extent(transform: Affine, bounds: Bounds) -> Bounds:
    corners = [
        starting_at(transform, row, column) for column in bounds[::2] for row in bounds[1::2]
    ]
    x = [corner.c for corner in corners]
    y = [corner.f for corner in corners]
    return min(x), min(y), max(x), max(y)


def _is_upright(transform: Affine, shape: tuple[int, ...]) -> bool:
    """Return whether the rows run east or west, to a small fraction of a cell from end to end."""
    rows, columns = shape
    columns_run_north = abs(transform.b) * rows < SAME_PLACE * abs(transform.a)
    return columns_run_north and abs(transform.d) * columns < SAME_PLACE * abs(transform.e)

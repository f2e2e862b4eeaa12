"""What a picture shows of a grid of any size: its overview, its colours, its values at points."""

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import CLASS_KINDS, Grid
from geokarst._core.limits import MAX_CLASSES
from geokarst._core.tiling import tiles
from geokarst._core.tiling.summary import overview
from geokarst.plot.colours import Classes, Colours, Ramp

SIDE = 800
"""Larger grids are thinned to this many cells a side, about one for each pixel."""


def view_of(grid: xr.DataArray) -> xr.DataArray:
    """Return as much of a grid as a map can show, in memory."""
    if not isinstance(grid, xr.DataArray) or any(
        size > 1 for dim, size in grid.sizes.items() if dim not in ("x", "y")
    ):
        raise InputError("a map shows one grid. Select a layer or band, as in survey['gamma'].")
    grid = grid.squeeze([dim for dim in grid.dims if dim not in ("x", "y")])
    view = overview(grid, side=SIDE)
    _, south, east, _ = Grid.of(grid).bounds
    # A last coarse cell whose middle is beyond the grid would look like a gap.
    inside = slice(int((view["y"] > south).sum())), slice(int((view["x"] < east).sum()))
    view = view[inside]
    gaps = np.isnan(view.to_numpy())
    if view.size < grid.size and gaps.mean() > 0.5:
        # Thinning can step over every survey line.
        peaks = overview(grid, side=SIDE, peaks=True)[inside]
        view.to_numpy()[gaps] = peaks.to_numpy()[gaps]
    return view


def colours_for(view: xr.DataArray, *, centred: bool | None = None) -> Colours:
    """Return the colours that suit a grid in memory."""
    values = view.to_numpy()
    kind = view.attrs.get("kind")
    codes = np.unique(values[np.isfinite(values)]) if kind in CLASS_KINDS else ()
    if 0 < len(codes) <= MAX_CLASSES:
        names = view.attrs.get("class_names")
        return Classes([float(code) for code in codes], kind == "ordinal", names)
    return Ramp.fitted(values, centred=centred)


def values_at(layer: xr.DataArray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the cells of a north-up grid under some points, and NaN for those beyond it."""
    grid = Grid.of(layer)
    rows = np.floor((grid.north - y) / grid.dy).astype(int)
    columns = np.floor((x - grid.west) / grid.dx).astype(int)
    inside = (rows >= 0) & (rows < grid.shape[0]) & (columns >= 0) & (columns < grid.shape[1])
    values = np.full(rows.shape, np.nan)
    values[inside] = tiles.gather([layer], rows[inside], columns[inside])[0]
    return values

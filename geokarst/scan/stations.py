"""Take a layer's unfiltered readings from a site, at places in metres."""

import math
from dataclasses import replace

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, Window, metres_per_unit
from geokarst._core.methods import milligals_in
from geokarst._core.tiling import tiles
from geokarst._core.tiling.workspace import parallel_map
from geokarst._core.units import metres_in
from geokarst.scan.layers import Layer, spacing_of
from geokarst.scan.roles import Role
from geokarst.scan.whitening import WHOLE
from geokarst.survey.site import Site

FEWEST_READINGS = 10
GROUND_ROUGHNESS = 0.02
"""In metres. A DEM that is smoother than this was interpolated."""
SIGNS = {"low": -1.0, "high": 1.0, "either": 0.0}


def to_local(grid: Grid, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return map coordinates as metres east and north of the grid's south-west corner."""
    unit = metres_per_unit(grid.crs)
    return (x - grid.bounds[0]) * unit, (y - grid.bounds[1]) * unit


def to_map(grid: Grid, places: np.ndarray) -> np.ndarray:
    """Return local places, with x and y on the last axis, in the grid's CRS."""
    return places / metres_per_unit(grid.crs) + grid.bounds[:2]


def layer_of(site: Site, name: str, role: Role, most_cells: int) -> Layer:
    """Return a layer's own stations or, for a grid, at most ``most_cells`` of its cells."""
    grid = site.grid
    units = site.settings[role.source].units
    relief = cell = None
    if role.source in site.readings:
        table = site.readings[role.source]
        places = np.column_stack(to_local(grid, table["x"].to_numpy(), table["y"].to_numpy()))
        values = table["value"].to_numpy(float)
        errors = np.nan_to_num(table["error"].to_numpy(float)) if "error" in table else 0 * values
        if "height" in table and table["height"].notna().all():
            relief = table["height"].to_numpy(float)
    else:
        places, values, cell = _cells(site.survey[role.source], grid, most_cells)
        errors = np.zeros(values.size, np.float32)
    errors = np.maximum(errors, _rounding_error(values))
    milligals = milligals_in(units)
    if role.method == "gravity" and milligals is None:
        raise InputError(
            f"Layer {name!r} is gravity, but "
            + (f"{units!r} is no unit of gravity" if units else "has no units")
            + ', so a void cannot be sized. Set units = "mGal" or "µGal" (in Python, '
            'attrs["units"]), or method = "none" to keep it from the scan.'
        )
    if role.method == "topography":
        values = values * (metres_in(units) or 1)
        units = "m"
        errors = np.full(values.size, GROUND_ROUGHNESS, np.float32)
    layer = Layer(
        name,
        role.method,
        SIGNS[role.cave_is],
        places,
        values,
        errors,
        spacing=math.nan,
        cell=cell,
        units=units,
        read_from=role.source,
        bearing=role.bearing,
        microgals=1000 * milligals if milligals and role.method == "gravity" else None,
        relief=relief if role.method in ("gravity", "self_potential") else None,
    )
    if cell is None:
        layer = layer.take(np.flatnonzero(_on_surveyed_cells(site, role.source, places, values)))
    if len(layer) < FEWEST_READINGS:
        return layer
    return replace(
        layer, spacing=min(cell) if cell and len(layer) > WHOLE else spacing_of(layer.places)
    )


def _rounding_error(values: np.ndarray) -> float:
    """Return the error of readings so coarsely rounded that their scatter does not show it."""
    some = values[:: 1 + len(values) // 20_000]
    numbers, counts = np.unique(some[np.isfinite(some)], return_counts=True)
    if len(numbers) < 2 or counts.max() < counts.sum() / 3:
        return 0.0
    return float(np.diff(numbers).min()) / math.sqrt(12)


def _on_surveyed_cells(site: Site, name: str, places: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return which stations the study area keeps."""
    grid = site.grid
    columns, rows = np.floor(places / grid.spacing).astype(int).T
    rows = grid.shape[0] - 1 - rows
    kept = np.isfinite(values) & (rows >= -1) & (rows <= grid.shape[0])
    kept &= (columns >= -1) & (columns <= grid.shape[1])
    cells = rows.clip(0, grid.shape[0] - 1), columns.clip(0, grid.shape[1] - 1)
    return kept & np.isfinite(tiles.gather([site.survey[name]], *cells)[0])


def _cells(
    layer: xr.DataArray, grid: Grid, most: int
) -> tuple[np.ndarray, np.ndarray, tuple[float, float]]:
    """Return the places, values and size of a grid's measured cells, none of them interpolated."""
    own = np.broadcast_to(layer.attrs.get("source_spacing", grid.spacing), 2)
    skips = np.maximum(1, np.round(own / grid.spacing)).astype(int)
    block = np.ones(2, int)
    while grid.size / np.prod(np.maximum(block, skips)) > most:
        block[np.argmin(np.where(block < grid.shape[::-1], block * grid.spacing, np.inf))] += 1
    across, down = np.maximum(block, skips).tolist()
    averaged = bool((block > skips).any())
    variable = layer.variable

    def shrink(window: Window) -> np.ndarray:
        rows, columns = window
        wide = np.s_[
            rows.start * down : rows.stop * down, columns.start * across : columns.stop * across
        ]
        cells = tiles.read(variable, wide)
        if not averaged:
            return cells[down // 2 :: down, across // 2 :: across]
        shape = (-1, down, cells.shape[1] // across, across)
        known = np.isfinite(cells)
        counts = known.reshape(shape).sum(axis=1, dtype=np.int32).sum(axis=2)
        sums = np.where(known, cells, 0).reshape(shape).sum(axis=1, dtype=float).sum(axis=2)
        return np.where(2 * counts > down * across, sums / np.maximum(counts, 1), np.nan)

    shape = math.ceil(grid.shape[0] / down), math.ceil(grid.shape[1] / across)
    height, width = tiles.tile_shape(grid.shape)
    windows = tiles.windows(shape, (max(1, height // down), max(1, width // across)))
    values = np.empty(shape)
    for window, part in zip(windows, parallel_map(shrink, windows), strict=True):
        values[window] = part
    rows, columns = np.nonzero(np.isfinite(values))
    middle = (across / 2, down / 2) if averaged else (across // 2 + 0.5, down // 2 + 0.5)
    cells = np.column_stack([columns * across + middle[0], grid.shape[0] - rows * down - middle[1]])
    size = (across * grid.spacing[0], down * grid.spacing[1])
    return cells * grid.spacing, values[rows, columns], size

"""Run a step on north-up grids, and hand its result back laid out like the input."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, arranged_like, describe_bounds, north_up
from geokarst._core.heights import height_units
from geokarst._core.limits import MAX_REACH
from geokarst._core.tiling import tiles
from geokarst.derive.operations import OPERATIONS


def derived(
    step: Callable[..., np.ndarray],
    *layers: xr.DataArray,
    name: str,
    attrs: Mapping[str, Any] | None = None,
    halo: tuple[int, int] = (0, 0),
) -> xr.DataArray:
    """Return ``tiles.apply`` of north-up, float64 blocks, as the layer that ``name`` derives.

    Its sources come first among ``layers``, and give it the units that its record says.
    """
    operation = OPERATIONS[name]
    units = [
        height_units(layer) if operation.is_terrain else str(layer.attrs.get("units") or "").strip()
        for layer in layers[: len(operation.sources)]
    ]
    attrs = {"units": operation.units(*units), **(attrs or {})}
    if not operation.is_terrain:
        attrs["station_spacing"] = layers[0].attrs.get("station_spacing")
    return _apply(step, layers, name, attrs, halo)


def carried(
    step: Callable[..., np.ndarray],
    result: xr.DataArray,
    *layers: xr.DataArray,
    halo: tuple[int, int] = (0, 0),
) -> xr.DataArray:
    """Return ``step`` of the layers' blocks, as the half-widths of a derived ``result``."""
    return _apply(step, layers, "half_width", {"units": result.attrs.get("units")}, halo)


def _apply(
    step: Callable[..., np.ndarray],
    layers: Sequence[xr.DataArray],
    name: str,
    attrs: Mapping[str, Any],
    halo: tuple[int, int],
) -> xr.DataArray:
    def precisely(*blocks: np.ndarray) -> np.ndarray:
        return step(*(np.where(np.isfinite(b), b, np.nan).astype(float, "C") for b in blocks))

    result = tiles.apply(precisely, *on_one_grid(*layers), halo=halo).rename(name)
    result.attrs = {key: value for key, value in attrs.items() if value not in ("", None)}
    return arranged_like(result, layers[0])


def on_one_grid(*layers: xr.DataArray) -> list[xr.DataArray]:
    """Return the layers north-up, after checking that they have the same cells."""
    first, *others = map(Grid.of, layers)
    for other in others:
        if not other.matches(first):
            one, two = (
                f"{g.shape[0]} × {g.shape[1]} cells at {describe_bounds(g.bounds)} in {g.crs}"
                for g in (first, other)
            )
            raise InputError(
                f"the layers are on different grids: {one}, and {two}. "
                "Put them on one grid first, as open_survey does."
            )
    return [north_up(layer) for layer in layers]


def check_length(option: str, metres: float, *, least: float, of: str) -> None:
    """Refuse a length that the data are too coarse to resolve."""
    if not (math.isfinite(metres) and metres >= least * (1 - 1e-3) and metres > 0):
        raise InputError(
            f"{option} = {metres:g} must be a length in metres of at least {of}, {least:.4g} m."
        )


def check_reach(option: str, metres: float, cells: float) -> None:
    """Refuse a length that makes a step look further than the limit."""
    if cells > MAX_REACH:
        raise InputError(
            f"{option} = {metres:g} m reaches {cells:,.0f} cells, over the limit of "
            f"{MAX_REACH:,}. Use a smaller {option} or a coarser grid."
        )

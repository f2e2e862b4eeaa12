"""Differences, ratios and logarithms, cell by cell."""

import math
from collections.abc import Sequence

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import Window
from geokarst._core.tiling import tiles
from geokarst.derive.layout import carried, derived, on_one_grid

Layers = Sequence[xr.DataArray]


def difference(a: xr.DataArray, b: xr.DataArray) -> xr.DataArray:
    """Return ``a − b``.

    Parameters
    ----------
    a, b
        Two layers on one grid and in one unit, such as two seasons of self-potential.

    Returns
    -------
    xarray.DataArray
        In their unit; NaN where either is missing.

    Examples
    --------
    >>> rainy = xr.DataArray([[-30.0, 5]], {"y": [0], "x": [0, 10]}, ("y", "x"))
    >>> difference(rainy, rainy / 5).to_numpy().tolist()
    [[-24.0, 4.0]]
    """
    return derived(np.subtract, a, b, name="difference")


def ratio(a: xr.DataArray, b: xr.DataArray) -> xr.DataArray:
    """Return ``a / b``.

    Parameters
    ----------
    a, b
        Two layers on one grid, such as thorium and potassium counts.

    Returns
    -------
    xarray.DataArray
        NaN where either is missing or ``b`` is zero. ``attrs["undefined"]`` counts those zeros.

    Examples
    --------
    >>> thorium = xr.DataArray([[6.0, 3, 2]], {"y": [0], "x": [0, 10, 20]}, ("y", "x"))
    >>> ratio(thorium, thorium - 2).to_numpy().tolist()
    [[1.5, 3.0, nan]]
    """
    attrs = {"undefined": _signs(b)[1]}
    return derived(lambda p, q: p / np.where(q == 0, np.nan, q), a, b, name="ratio", attrs=attrs)


def log(layer: xr.DataArray) -> xr.DataArray:
    """Return the logarithm to base 10.

    Parameters
    ----------
    layer
        Readings that span decades, such as resistivities. Most must be above zero.

    Returns
    -------
    xarray.DataArray
        NaN where a reading is zero or negative. ``attrs["undefined"]`` counts those cells.

    Examples
    --------
    >>> resistivity = xr.DataArray([[10.0, 1000, 0]], {"y": [0], "x": [0, 10, 20]}, ("y", "x"))
    >>> log(resistivity).to_numpy().tolist()
    [[1.0, 3.0, nan]]
    """
    negative, zero, positive = _signs(layer)
    if negative + zero > positive:
        raise InputError(
            f"{negative + zero:,} of its source's {negative + zero + positive:,} values are zero "
            "or negative, and have no logarithm. Take the log of a positive quantity, such as "
            "resistivity."
        )
    attrs = {"undefined": negative + zero}
    return derived(lambda v: np.log10(np.where(v > 0, v, np.nan)), layer, name="log", attrs=attrs)


def carry_difference(result: xr.DataArray, half_widths: Layers, layers: Layers) -> xr.DataArray:
    """Return ``δa + δb``."""
    return carried(np.add, result, *half_widths)


def carry_ratio(result: xr.DataArray, half_widths: Layers, layers: Layers) -> xr.DataArray:
    """Return ``(δa + |a / b| δb) / |b|``: the relative tolerances add up."""

    def step(of_a: np.ndarray, of_b: np.ndarray, quotient: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (of_a + abs(quotient) * of_b) / abs(b)

    return carried(step, result, *half_widths, result, layers[1])


def carry_log(result: xr.DataArray, half_widths: Layers, layers: Layers) -> xr.DataArray:
    """Return ``δa / (a ln 10)``."""

    def step(of_a: np.ndarray, logarithm: np.ndarray) -> np.ndarray:
        return of_a / (10**logarithm * math.log(10))

    return carried(step, result, half_widths[0], result)


def _signs(layer: xr.DataArray) -> list[int]:
    """Return how many cells are negative, zero and positive."""

    def count(_: Window, block: np.ndarray) -> list[int]:
        return [int(np.count_nonzero(cells)) for cells in (block < 0, block == 0, block > 0)]

    return np.sum(tiles.scan(count, *on_one_grid(layer)), axis=0).tolist()

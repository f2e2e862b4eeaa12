"""A potential field as it would be measured higher up."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from scipy import fft

from geokarst._core.crs import ground_spacing
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, arranged_like
from geokarst._core.numerics.polynomial import fit_surface
from geokarst._core.tiling import scratch, tiles
from geokarst._core.tiling.workspace import current, using
from geokarst.derive.layout import carried, check_reach, derived, on_one_grid
from geokarst.derive.operations import UPWARD_REACH

LEAST_REACH = 64
MOST_REACH = 512
"""Cells. A tile and its halo then stay within four million cells."""


def upward(layer: xr.DataArray, *, height: float) -> xr.DataArray:
    """Return gravity or magnetics continued upward, which dims shallow sources more than deep.

    A wave of length ``λ`` keeps ``exp(−2π height / λ)`` of its amplitude, and a plane is unchanged.
    Gaps and the ground beyond the edges take their values from the readings nearby. A single line
    is taken to cross its sources at a right angle.

    Parameters
    ----------
    layer
        A potential field, measured on roughly level ground.
    height
        Metres above the readings; at most about 100 cells.

    Returns
    -------
    xarray.DataArray
        In the layer's units, with the same gaps.

    References
    ----------
    Blakely (1995), Potential Theory in Gravity and Magnetic Applications, chapter 12.

    Examples
    --------
    >>> x = np.arange(0, 1000, 2.0)
    >>> wave = xr.DataArray([np.cos(2 * np.pi * x / 50)], {"y": [0], "x": x}, ("y", "x"))
    >>> round(upward(wave, height=10).sel(x=500).item(), 2)  # exp(−2π × 10 / 50)
    0.28
    """
    if not 0 < height < math.inf:
        raise InputError(f"height = {height:g} must be a positive length in metres.")
    (upright,) = on_one_grid(layer)
    field = tiles.defer(upright)
    continuing, filling = _kernels(Grid.of(field), height)
    down, across = (size // 2 for size in continuing.shape)
    residual = fit_surface(field).subtract_from(field)

    convolve = partial(_convolve, threads=current().workers)

    def change(block: np.ndarray) -> np.ndarray:
        measured = np.isfinite(block)
        filled = np.where(measured, block, 0).astype(float)
        if not measured.any():
            return filled[down : block.shape[0] - down, across : block.shape[1] - across]
        if not measured.all():
            weight = convolve(measured.astype(float), filling)
            nearby = convolve(filled, filling) / np.maximum(weight, filling.min())
            filled = np.where(measured, filled, nearby)
        moved = convolve(filled, continuing) - filled
        return moved[down : block.shape[0] - down, across : block.shape[1] - across]

    # An FFT's rounding depends on its window, so the windows are the fixed tiles. Each takes up to
    # 400 MB, so the threads share one tile at a time.
    with using(replace(current(), threads=1)):
        changes = scratch.keep(tiles.apply(change, residual, halo=(down, across)))
    result = derived(np.add, upright, changes, name="upward")
    return arranged_like(result, layer)


def carry(
    result: xr.DataArray,
    half_widths: Sequence[xr.DataArray],
    layers: Sequence[xr.DataArray],
    *,
    height: float,
) -> xr.DataArray:
    """Return the half-widths continued upward too, since the weights are positive."""
    return carried(lambda block: block.clip(0), result, upward(half_widths[0], height=height))


def _kernels(grid: Grid, height: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights that continue a field, and those that fill its gaps."""
    steps = ground_spacing(grid)[::-1]
    check_reach("height", height, UPWARD_REACH / 2 * height / min(steps))
    halo = [
        0 if cells == 1 else int(np.clip(UPWARD_REACH * height / step, LEAST_REACH, MOST_REACH))
        for cells, step in zip(grid.shape, steps, strict=True)
    ]
    north, east = (fft.fftfreq(2 * n + 1, step) for n, step in zip(halo, steps, strict=True))
    response = np.exp(-2 * np.pi * height * np.hypot(north[:, None], east))
    y, x = (np.arange(-n, n + 1) * step / min(steps) for n, step in zip(halo, steps, strict=True))
    return fft.fftshift(fft.ifft2(response).real), (0.25 + y[:, None] ** 2 + x**2) ** -2.0


def _convolve(block: np.ndarray, weights: np.ndarray, threads: int) -> np.ndarray:
    """Return the weighted sum around each cell, with zeros beyond the block."""
    halo = [size // 2 for size in weights.shape]
    shape = [fft.next_fast_len(a + b, real=True) for a, b in zip(block.shape, halo, strict=True)]
    with fft.set_workers(threads):
        whole = fft.irfft2(fft.rfft2(block, shape) * fft.rfft2(weights, shape), shape)
    return whole[halo[0] :, halo[1] :][: block.shape[0], : block.shape[1]]

"""Split a field into trend, signal and noise.

After Valdés, Belanche and Alquézar (2000): the trend is a least-squares plane, and the signal is
the residual convolved with a zero-phase low-pass filter. Each function takes a DataArray, or a
Dataset whose ordinal and nominal layers it leaves alone; in memory or chunked; in any row order.
Gaps neither grow nor get filled.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from geokarst._core.crs import ground_spacing
from geokarst._core.errors import InputError, about
from geokarst._core.grid import CLASS_KINDS, SAME_PLACE, Grid, arranged_like, north_up
from geokarst._core.numerics.convolution import smooth
from geokarst._core.numerics.kernel import Kernel
from geokarst._core.numerics.polynomial import fit_surface
from geokarst._core.numerics.regional import subtract_regional
from geokarst._core.tiling import tiles

__all__ = [
    "Kernel",
    "decompose",
    "default_cutoff",
    "detrend",
    "highpass",
    "kernel_for",
    "lowpass",
    "trend",
]

SHORTEST_REGIONAL = 4
"""Cells. A shorter regional would follow every reading, and leave nothing."""

Gridded = TypeVar("Gridded", xr.DataArray, xr.Dataset)


def trend(data: Gridded, *, degree: int = 1, robust: bool = False) -> Gridded:
    """Return the polynomial trend at the measured cells.

    Parameters
    ----------
    data, degree, robust
        As for :func:`detrend`.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        What :func:`detrend` subtracts, with NaN in the gaps.

    Examples
    --------
    >>> field = xr.DataArray([[1, 2], [3, 6]], {"y": [20, 0], "x": [0, 10]}, ("y", "x"))
    >>> trend(field, degree=0).to_numpy().round(9).tolist()
    [[3.0, 3.0], [3.0, 3.0]]
    """

    def evaluate(layer: xr.DataArray) -> xr.DataArray:
        surface = fit_surface(layer, degree=degree, robust=robust)
        negated = replace(surface, coefficients=-surface.coefficients)
        return negated.subtract_from(tiles.apply(lambda block: 0 * block, layer))

    return _each_layer(evaluate, data)


def detrend(data: Gridded, *, degree: int = 1, robust: bool = False) -> Gridded:
    """Return the residual: each layer minus its polynomial trend.

    Parameters
    ----------
    data
        A layer, or a Dataset of layers.
    degree
        0 is the mean, 1 the plane ``c0 + c1·x + c2·y``, and so on up to 3.
    robust
        Fit the bulk of the cells, so that one large anomaly does not tilt the trend.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        On the same cells, in the same units.

    References
    ----------
    Valdés, Belanche and Alquézar (2000) remove the least-squares plane.

    Examples
    --------
    >>> plane = xr.DataArray([[1, 3], [2, 4]], {"y": [20, 0], "x": [0, 10]}, ("y", "x"))
    >>> float(abs(detrend(plane)).max().round(9))
    0.0
    """
    return _each_layer(
        lambda layer: fit_surface(layer, degree=degree, robust=robust).subtract_from(layer), data
    )


def highpass(data: Gridded, wavelength: float) -> Gridded:
    """Return each layer minus its regional field: its Gaussian low-pass at a long wavelength.

    A wave of length ``λ`` keeps ``1 − 2^(−(wavelength / λ)²)`` of its amplitude. At edges and
    beside gaps the regional is the plane fitted with the Gaussian's weights, so an even gradient
    leaves nothing anywhere. The cost does not grow with the wavelength.

    Parameters
    ----------
    data
        A layer, or a Dataset of layers.
    wavelength
        The wavelength in metres that keeps half its amplitude; at least four cells.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        On the same cells, in the same units.

    Examples
    --------
    >>> x = np.arange(0, 400, 10)
    >>> wave = xr.DataArray([8 * np.cos(2 * np.pi * x / 200)], {"y": [0], "x": x}, ("y", "x"))
    >>> round(highpass(wave, 200).sel(x=200).item(), 6)
    4.0
    """

    def subtract(layer: xr.DataArray) -> xr.DataArray:
        least = SHORTEST_REGIONAL * min(ground_spacing(Grid.of(layer)))
        if not least * (1 - SAME_PLACE) <= wavelength < math.inf:
            raise InputError(
                f"regional = {wavelength:g} must be a wavelength in metres of at least "
                f"{SHORTEST_REGIONAL} cells, {least:.4g} m."
            )
        return subtract_regional(layer, wavelength)

    return _each_layer(subtract, data)


def lowpass(
    data: Gridded,
    cutoff: float | None = None,
    *,
    kernel: ArrayLike | None = None,
    half_widths: bool = False,
) -> Gridded:
    """Return the signal: each layer convolved with a zero-phase low-pass kernel.

    At gaps and edges, the sum is divided by the weight of the measured cells.

    Parameters
    ----------
    data
        A layer, or a Dataset of layers.
    cutoff
        The wavelength in metres that keeps half its amplitude; see :func:`default_cutoff`.
    kernel
        Symmetric 2-D weights to use instead of the Gaussian, laid out as on a north-up map.
    half_widths
        The data are half-widths of readings, so convolve them with the weights' magnitudes.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        On the same cells, in the same units.

    References
    ----------
    Valdés, Belanche and Alquézar (2000) filter with a zero-phase low-pass FIR filter.

    Examples
    --------
    >>> line = xr.DataArray([[0.0, 0, 8, 0, 0]], {"y": [0], "x": range(5)}, ("y", "x"))
    >>> lowpass(line, kernel=[[1, 2, 1]]).to_numpy().tolist()
    [[0.0, 2.0, 4.0, 2.0, 0.0]]
    """

    def convolve(layer: xr.DataArray) -> xr.DataArray:
        chosen = kernel_for(layer, cutoff, kernel=kernel)
        step = partial(smooth, kernel=chosen.passes, half_widths=half_widths)
        return tiles.apply(step, layer, halo=chosen.halo)

    return _each_layer(convolve, data)


def decompose(
    layer: xr.DataArray,
    *,
    degree: int = 1,
    robust: bool = False,
    cutoff: float | None = None,
    kernel: ArrayLike | None = None,
) -> xr.Dataset:
    """Return ``field``, ``trend``, ``residual``, ``signal`` and ``noise`` as one Dataset.

    Parameters
    ----------
    layer
        One grid.
    degree, robust
        As for :func:`detrend`.
    cutoff, kernel
        As for :func:`lowpass`.

    Returns
    -------
    xarray.Dataset
        The field is the sum of the trend, the signal and the noise.

    Examples
    --------
    >>> line = xr.DataArray([[1.0, 1, 6, 1, 1]], {"y": [0], "x": range(5)}, ("y", "x"))
    >>> parts = decompose(line, degree=0, kernel=[[1, 2, 1]]).sel(x=2, y=0)
    >>> [round(parts[name].item(), 9) for name in ("trend", "signal", "noise")]
    [2.0, 1.5, 2.5]
    """
    layer = arranged_like(north_up(layer), layer).transpose("y", "x")
    residual = detrend(layer, degree=degree, robust=robust)
    signal = lowpass(residual, cutoff, kernel=kernel)
    return xr.Dataset(
        {
            "field": layer,
            "trend": tiles.apply(np.subtract, layer, residual),
            "residual": residual,
            "signal": signal,
            "noise": tiles.apply(np.subtract, residual, signal),
        }
    )


def kernel_for(
    data: xr.DataArray | xr.Dataset, cutoff: float | None = None, *, kernel: ArrayLike | None = None
) -> Kernel:
    """Return the kernel that :func:`lowpass` uses, with its weights and frequency response.

    Parameters
    ----------
    data, cutoff, kernel
        As for :func:`lowpass`.

    Returns
    -------
    Kernel
        For the cells of ``data``.

    Examples
    --------
    >>> flat = xr.DataArray(np.zeros((2, 2)), {"y": [10, 0], "x": [0, 10]}, ("y", "x"))
    >>> kernel_for(flat, 60).response(1 / 60, 0).round(6).item()
    0.5
    """
    spacing = ground_spacing(Grid.of(data))
    if kernel is None:
        return Kernel.gaussian(default_cutoff(data) if cutoff is None else cutoff, spacing)
    if cutoff is not None:
        raise InputError("give a cutoff or a kernel, not both.")
    return Kernel.from_weights(kernel, spacing)


def default_cutoff(layer: xr.DataArray | xr.Dataset) -> float:
    """Return four times the geometric mean of the spacings, in metres.

    Parameters
    ----------
    layer
        The spacings are its cells', or its own (its ``source_spacing`` attribute, which
        :func:`geokarst.open_survey` sets) if those are coarser.

    Returns
    -------
    float
        The cutoff that :func:`lowpass` takes when it is given none.

    Examples
    --------
    >>> default_cutoff(xr.DataArray(np.zeros((2, 2)), {"y": [20, 0], "x": [0, 5]}, ("y", "x")))
    40.0
    """
    cell = math.prod(ground_spacing(Grid.of(layer)))
    own = math.prod(layer.attrs.get("source_spacing", [0]))
    return float(f"{4 * math.sqrt(max(cell, own)):.9g}")


def _each_layer(step: Callable[[xr.DataArray], xr.DataArray], data: Gridded) -> Gridded:
    Grid.of(data)
    if isinstance(data, xr.Dataset):
        layers = {name: v for name, v in data.data_vars.items() if {"x", "y"} <= set(v.dims)}
        return data.assign({name: _each_layer(step, layer) for name, layer in layers.items()})
    if data.attrs.get("kind") in CLASS_KINDS:
        return data
    with about("The grid" if data.name is None else f"Layer {data.name!r}"):
        return arranged_like(step(north_up(data)), data)

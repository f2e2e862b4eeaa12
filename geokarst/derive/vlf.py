"""Filters that turn the zero crossing of VLF in-phase readings into a peak above the conductor."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import xarray as xr

from geokarst._core.crs import ground_spacing
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst.derive.layout import carried, check_length, check_reach, derived

Pairs = Mapping[float, float]
"""From a distance along the line, nearest first, to the weight of (behind − ahead) there."""

FRASER: Pairs = {0.5: 1.0, 1.5: 1.0}
KAROUS_HJELT: Pairs = {1: 0.5615, 2: -0.059, 3: 0.1025}


def fraser(layer: xr.DataArray, *, bearing: float, spacing: float | None = None) -> xr.DataArray:
    """Return the Fraser filter, ``(H1 + H2) − (H3 + H4)``.

    The four readings are centred on each cell, and interpolated linearly between cells. A reading
    beyond an edge or in a gap takes the value of the next one towards the cell. A cell
    with no other reading on its line is NaN.

    Parameters
    ----------
    layer
        In-phase readings, or tilt angles.
    bearing
        The direction walked, in degrees clockwise from grid north. Readings that fall through
        zero in this direction give a positive peak; the opposite bearing changes the sign.
    spacing
        The station interval in metres. By default ``layer.attrs["station_spacing"]``, or else the
        cell size along the line.

    Returns
    -------
    xarray.DataArray
        In the layer's units, with a peak above each conductor.

    References
    ----------
    Fraser (1969), Contouring of VLF-EM data, Geophysics 34, 958–967.

    Examples
    --------
    >>> line = Grid(0, 10, 10, 10, (1, 5)).wrap(np.array([[2.0, 4, 0, -4, -2]]))
    >>> fraser(line, bearing=90)[0, 2].item()  # (3 + 2) − (−2 − 3)
    10.0
    """
    step, halo = _along_line(layer, FRASER, bearing, _interval(layer, bearing, spacing), "spacing")
    return derived(step, layer, name="fraser", halo=halo)


def karous_hjelt(
    layer: xr.DataArray, *, bearing: float, depth: float, spacing: float | None = None
) -> xr.DataArray:
    """Return the Karous-Hjelt equivalent current density at one depth.

    The weights ``0.1025, −0.059, 0.5615, 0, −0.5615, 0.059, −0.1025`` apply to readings ``depth``
    apart, centred on each cell. Edges and gaps are treated as in :func:`fraser`.

    Parameters
    ----------
    layer, bearing, spacing
        As for :func:`fraser`.
    depth
        In metres; at least the station interval.

    Returns
    -------
    xarray.DataArray
        In the layer's units, with a peak above each conductor.

    References
    ----------
    After Karous and Hjelt (1983), with the weights of the WinVLF program.

    Examples
    --------
    >>> line = Grid(0, 10, 10, 10, (1, 7)).wrap(np.array([[0.0, 0, 10, 0, -10, 0, 0]]))
    >>> round(karous_hjelt(line, bearing=90, depth=10)[0, 3].item(), 6)  # 0.5615 × (10 + 10)
    11.23
    """
    check_length("depth", depth, least=_interval(layer, bearing, spacing), of="the station spacing")
    step, halo = _along_line(layer, KAROUS_HJELT, bearing, depth, "depth")
    return derived(step, layer, name="karous_hjelt", halo=halo)


def carry(
    result: xr.DataArray,
    half_widths: Sequence[xr.DataArray],
    layers: Sequence[xr.DataArray],
    *,
    bearing: float,
    depth: float | None = None,
    spacing: float | None = None,
) -> xr.DataArray:
    """Return the half-width of a filtered layer: Karous-Hjelt if it has a depth, else Fraser."""
    pairs = KAROUS_HJELT if depth else FRASER
    interval = depth or _interval(result, bearing, spacing)
    step, halo = _along_line(result, pairs, bearing, interval, "spacing", absolute=True)
    return carried(step, result, *half_widths, halo=halo)


def _interval(layer: xr.DataArray, bearing: float, spacing: float | None) -> float:
    if not math.isfinite(bearing):
        raise InputError(f"bearing = {bearing} is not a direction. Give degrees from north.")
    if spacing is None:
        cell = 1 / math.hypot(*_cells_per_metre(layer, bearing))
        # Gridded stations give two spacings: along the lines, then between them.
        return float(np.ravel(layer.attrs.get("station_spacing", cell))[0])
    if not 0 < spacing < math.inf:
        raise InputError(f"spacing = {spacing:g} must be a positive length in metres.")
    return spacing


def _cells_per_metre(layer: xr.DataArray, bearing: float) -> np.ndarray:
    dx, dy = ground_spacing(Grid.of(layer))
    return np.array([-math.cos(math.radians(bearing)) / dy, math.sin(math.radians(bearing)) / dx])


def _along_line(
    layer: xr.DataArray,
    pairs: Pairs,
    bearing: float,
    interval: float,
    option: str,
    *,
    absolute: bool = False,
) -> tuple[Callable[[np.ndarray], np.ndarray], tuple[int, int]]:
    """Return the filter of a block, and the halo that it needs."""
    # Rounded, so that a line along a row or a column borrows nothing from the next one.
    offsets = np.outer(list(pairs), interval * _cells_per_metre(layer, bearing)).round(9)
    check_reach(option, interval, np.abs(offsets).max())
    down, across = np.ceil(np.abs(offsets[-1])).astype(int).tolist()

    def run(block: np.ndarray) -> np.ndarray:
        height, width = block.shape[0] - 2 * down, block.shape[1] - 2 * across
        known = ~np.isnan(block)
        values = np.nan_to_num(block)
        centre = block[down : down + height, across : across + width]
        total = np.zeros_like(centre)
        informed = np.zeros(centre.shape, bool)
        for side in (-1, 1):
            reading = centre
            for offset, weight in zip(side * offsets, pairs.values(), strict=True):
                sums, shares = np.zeros((2, height, width))
                for row, column, share in _corners(*offset):
                    cells = np.s_[down + row :, across + column :]
                    sums += share * values[cells][:height, :width]
                    shares += share * known[cells][:height, :width]
                    if row or column:
                        informed |= known[cells][:height, :width]
                reading = np.divide(sums, shares, out=reading.copy(), where=shares > 0)
                total += (abs(weight) if absolute else -side * weight) * reading
        return np.where(informed & ~np.isnan(centre), total, np.nan)

    return run, (down, across)


def _corners(down: float, across: float) -> list[tuple[int, int, float]]:
    """Return the cells around a position, each with its bilinear weight."""
    return [
        (row, column, (1 - abs(down - row)) * (1 - abs(across - column)))
        for row in range(math.floor(down), math.ceil(down) + 1)
        for column in range(math.floor(across), math.ceil(across) + 1)
    ]

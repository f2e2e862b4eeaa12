"""Take the hillside out of self-potential."""

import math
from collections.abc import Sequence

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.heights import metres_per_height
from geokarst._core.numerics.robust import robust_fit
from geokarst._core.tiling import summary, tiles
from geokarst.derive.layout import carried, derived, on_one_grid

LEAST_RELIEF = 0.1
"""Ground is an even slope if its departures from a plane are under this share of its relief."""


def topographic_correction(
    sp: xr.DataArray, topography: xr.DataArray, *, coefficient: float | None = None
) -> xr.DataArray:
    """Return ``sp − coefficient × (height − mean height)``.

    The mean is over the cells where both were measured, so the height datum does not matter.

    Parameters
    ----------
    sp, topography
        Self-potential and heights, on one grid.
    coefficient
        Change in ``sp`` for each metre of height, such as −1.5 for mV. By default it is fitted
        robustly and together with a plane, so that neither an anomaly nor a drift pulls it.

    Returns
    -------
    xarray.DataArray
        In the units of ``sp``, and NaN where either layer is. ``attrs["coefficient"]`` holds the
        coefficient that was used.

    Examples
    --------
    >>> heights = xr.DataArray([[100.0, 110, 120]], {"y": [0], "x": [0, 10, 20]}, ("y", "x"))
    >>> sp = heights.copy(data=[[15.0, -40, -15]])
    >>> topographic_correction(sp, heights, coefficient=-1.5).to_numpy().tolist()
    [[0.0, -40.0, 0.0]]
    """
    metres = metres_per_height(topography)
    readings, heights = map(tiles.defer, on_one_grid(sp, topography))
    both = tiles.apply(lambda z, v: np.where(np.isfinite(v), z, np.nan), heights, readings)
    rows, columns, z = summary.sample(both)
    if z.size == 0:
        raise InputError("no cell has both a reading and a height. Check that the layers overlap.")
    level = z.mean()
    if coefficient is None:
        # Relief within rounding of single-precision heights would fit any coefficient at all.
        if z.size < 3 or np.ptp(z) <= 1e-6 * np.abs(z).max():
            raise InputError(
                "the readings were taken at too few heights to fit a coefficient. "
                "Give the coefficient, or leave the correction out."
            )
        values = tiles.gather([readings], rows, columns)[0]
        coefficient = _fitted(values, z - level, rows, columns) / metres
    elif not math.isfinite(coefficient):
        raise InputError(f"coefficient = {coefficient} is not a number. Leave it out to fit it.")
    factor = coefficient * metres
    attrs = {"coefficient": coefficient, "metres_per_height": metres}
    return derived(
        lambda v, z: v - factor * (z - level),
        sp,
        topography,
        name="topographic_correction",
        attrs=attrs,
    )


def _fitted(values: np.ndarray, z: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> float:
    """Return the change in the readings for each unit of height."""
    plane = np.column_stack([np.ones(z.size), rows - rows.mean(), columns - columns.mean()])
    relief = z - plane @ np.linalg.lstsq(plane, z)[0]
    # A regional drift would pass for an effect of height wherever the site tilts, so it is
    # fitted too. On an even slope the two cannot be told apart, and height takes it all.
    terms = plane if relief.std() > LEAST_RELIEF * z.std() else plane[:, :1]
    return float(robust_fit(np.column_stack([z, terms]), values)[0])


def carry(
    result: xr.DataArray,
    half_widths: Sequence[xr.DataArray],
    layers: Sequence[xr.DataArray],
    *,
    coefficient: float | None = None,
) -> xr.DataArray:
    """Return ``δsp + |coefficient| δheight``, with the coefficient that the result was given."""
    factor = abs(result.attrs["coefficient"] * result.attrs.get("metres_per_height", 1))
    return carried(lambda of_sp, of_height: of_sp + factor * of_height, result, *half_widths)

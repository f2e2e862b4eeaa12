"""Gravity's change with height and with latitude."""

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError, listed
from geokarst._core.readings import UNITLESS, Readings, noted
from geokarst.reduce.corrections import corrected, in_degrees, milligal, recorded, started, usable

DENSITY = 2400.0
"""In kg/m³: a usual limestone."""
FREE_AIR = 0.3086
"""In mGal for each metre."""
SLAB = 0.04193e-3
"""In mGal for each metre of thickness and each kg/m³."""
HIGHEST_TRIPOD = 3.0


def height(readings: Readings, *, density: float = DENSITY) -> Readings:
    """Correct gravity for the height of the ground and of the instrument above it.

    Parameters
    ----------
    readings
        Gravity, with ``height`` and perhaps ``instrument_height``, in metres.
    density
        Of the ground, in kg/m³.

    Returns
    -------
    Readings
        With ``free_air_correction``, 0.3086 mGal for each metre of both heights, and
        ``bouguer_correction``, −0.04193 mGal for each metre of ground and 1,000 kg/m³.

    References
    ----------
    Hinze and others (2005), New standards for reducing gravity data, Geophysics 70, J25–J32.

    Examples
    --------
    >>> readings = pd.DataFrame({"x": [0], "y": 0, "value": 5.0, "height": 10.0})
    >>> readings.attrs["units"] = "mGal"
    >>> height(readings, density=1000)["value"].round(4).tolist()  # 5 + 3.086 − 0.4193
    [7.6667]
    """
    readings = started(readings)
    unit = milligal(readings)
    check_density(density)
    ground = station_heights(readings)
    free_air = FREE_AIR * (ground + instrument_heights(readings)) * unit
    result = corrected(readings, free_air=free_air, bouguer=-SLAB * density * ground * unit)
    return recorded(result, "height", density=float(density))


def check_density(density: float) -> None:
    """Refuse a density that no ground has."""
    if not 500 <= density <= 6000:
        raise InputError(f"write density in kg/m³, such as 2400, not {density:g}.")


def station_heights(readings: Readings) -> np.ndarray:
    """Return the ground's heights. A base with no position takes the site's middle height."""
    for detail, aside in UNITLESS.items():
        if aside in readings and detail not in readings:
            raise InputError(
                f"the coordinates are in feet, so the unit of {readings.attrs.get(aside)!r} is not "
                "clear. Add (m) or (ft) to its heading."
            )
    if "height" not in readings or readings["height"].isna().all():
        raise InputError(
            "gravity needs each station's levelled height, since a centimetre is 2 µGal. Give "
            "positions, a table with the columns station, x, y and height, or name the height "
            "column."
        )
    heights = readings["height"]
    lacking = readings[heights.isna() & readings["x"].notna() & usable(readings)]
    if len(lacking):
        names = (
            lacking["station"] if "station" in lacking else lacking["x"].map("x = {:.9g}".format)
        )
        shown = listed(list(names.unique()), 10, quoted=False)
        raise InputError(f"these stations have no height: {shown}. Give each one.")
    return heights.fillna(heights.median()).to_numpy(float)


def instrument_heights(readings: Readings) -> np.ndarray:
    """Return the instrument's heights above the ground, or zeros if none were recorded."""
    heights = readings.get("instrument_height", pd.Series(0.0, readings.index))
    if heights.abs().max() > HIGHEST_TRIPOD:
        raise InputError(
            f"an instrument height of {heights.abs().max():g} is not in metres. Convert them."
        )
    # A blank is more likely the usual tripod than none at all.
    return heights.fillna(heights.median()).fillna(0).to_numpy(float)


def latitude(readings: Readings) -> Readings:
    """Subtract normal gravity, less its value in the middle of the site.

    A local grid does not say where north is. There the readings stay as they are, and the trend
    takes the gradient out later.

    Parameters
    ----------
    readings
        Placed gravity.

    Returns
    -------
    Readings
        With ``latitude_correction``: −0.81 µGal for each metre north at 45° N.

    References
    ----------
    Moritz (2000), Geodetic Reference System 1980, Journal of Geodesy 74, 128–133.

    Examples
    --------
    A hundredth of a degree is 1,111 m, and 1,111 × 0.81 µGal is 0.9 mGal.

    >>> from rasterio.crs import CRS
    >>> readings = pd.DataFrame({"x": 0.0, "y": [44.99, 45.0, 45.01], "value": 0.0})
    >>> readings.attrs = {"units": "mGal", "crs": CRS.from_epsg(4326)}
    >>> latitude(readings)["value"].round(1).tolist()
    [0.9, 0.0, -0.9]
    """
    readings = started(readings)
    unit = milligal(readings)
    place = in_degrees(readings)
    if place is None:
        return noted(readings, "no latitude correction was made, since the grid is local.")
    squared_sine = np.sin(np.radians(place[1])) ** 2
    normal = 978_032.67715 * (1 + 0.001931851353 * squared_sine)
    normal /= np.sqrt(1 - 0.00669438002290 * squared_sine)
    return recorded(corrected(readings, latitude=(np.median(normal) - normal) * unit), "latitude")

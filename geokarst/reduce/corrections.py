"""What every reduction does to readings: add a correction, reject some, and record the step."""

from typing import Any

import numpy as np
import pandas as pd

from geokarst._core.crs import LONGITUDE_LATITUDE, ground_spacing, on_earth, transformer
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst._core.methods import milligals_in
from geokarst._core.readings import Readings, with_facts
from geokarst._core.units import METRES_PER_DEGREE


def started(readings: Readings) -> Readings:
    """Return the readings with ``raw`` and ``rejected``, and with their rows numbered from 0."""
    if missing := {"x", "y", "value"} - set(readings.columns):
        raise InputError(
            f"readings need the columns x, y and value, and {min(missing)!r} is not there."
        )
    readings = readings.reset_index(drop=True)
    if "reduction" in readings.attrs:
        return readings
    # A table's own corrections are already in its values, and must not be counted among ours.
    own = {name: f"{name} (file)" for name in readings if str(name).endswith("_correction")}
    readings = readings.rename(columns=own).assign(raw=readings["value"].astype(float))
    reasons = readings["rejected"].fillna("") if "rejected" in readings else ""
    readings["rejected"] = pd.Series(reasons, readings.index, dtype=object)
    return with_facts(readings, reduction={"steps": []})


def corrected(readings: Readings, **corrections: np.ndarray | pd.Series | float) -> Readings:
    """Return the readings with corrections added, each in place of any earlier one of its name.

    Examples
    --------
    >>> once = corrected(started(pd.DataFrame({"x": [0], "y": 0, "value": 10.0})), tide=0.5)
    >>> corrected(once, tide=0.25)[["raw", "tide_correction", "value"]].to_numpy().tolist()
    [[10.0, 0.25, 10.25]]
    """
    value = readings["value"]
    columns = {f"{name}_correction": added for name, added in corrections.items()}
    for column, added in columns.items():
        value = value + (added - readings.get(column, 0.0))
    return readings.assign(value=value, **columns)


def recorded(readings: Readings, step: str, **findings: Any) -> Readings:
    """Return the readings with a step, and what it found, in ``attrs["reduction"]``."""
    record = readings.attrs["reduction"]
    steps = [name for name in record["steps"] if name != step] + [step]
    return with_facts(readings, reduction=record | findings | {"steps": steps})


def rejecting(readings: Readings, rows: np.ndarray, reasons: str | list[str]) -> Readings:
    """Return the readings with the rows at some positions rejected."""
    if len(rows) == 0:
        return readings
    rejected = readings["rejected"].to_numpy(object, copy=True)
    rejected[rows] = reasons
    return readings.assign(rejected=pd.Series(rejected, readings.index, dtype=object))


def usable(readings: Readings) -> np.ndarray:
    """Return which readings have a value and have not been rejected."""
    return (readings["rejected"].to_numpy() == "") & np.isfinite(readings["value"].to_numpy(float))


def in_metres(readings: Readings) -> np.ndarray:
    """Return the readings' places as rows of x and y in metres, for measuring between them."""
    places = readings[["x", "y"]].to_numpy(float)
    crs = readings.attrs.get("crs")
    if not (crs and crs.is_geographic):
        west, north = readings[["x", "y"]].astype(float).median().fillna(0)
        return places * ground_spacing(Grid(west, north, 1, 1, (1, 1), crs))
    squeeze = np.cos(np.radians(readings["y"].median()))
    return places * (METRES_PER_DEGREE * squeeze, METRES_PER_DEGREE)


def in_degrees(readings: Readings) -> np.ndarray | None:
    """Return the longitudes and latitudes, or None on a local grid.

    A base that has no position is taken to lie in the middle of the site.
    """
    placed = readings[["x", "y"]].dropna()
    if placed.empty or not on_earth(readings.attrs.get("crs")):
        return None
    x, y = readings[["x", "y"]].fillna(placed.median()).to_numpy(float).T
    to_degrees = transformer(readings.attrs["crs"], LONGITUDE_LATITUDE, roughly=True)
    place = np.array(to_degrees.transform(x, y))
    if not np.isfinite(place).all():
        raise InputError("its coordinates are no place on Earth in its CRS. Check the CRS.")
    return place


def milligal(readings: Readings) -> float:
    """Return the size of one mGal in the readings' units."""
    units = readings.attrs.get("units")
    if size := milligals_in(units or ""):
        return 1 / size
    stated = f"{units!r} is no unit of gravity" if units else "its units are not known"
    raise InputError(f'{stated}, so it cannot be corrected. Set units = "mGal" or "uGal".')


def amount(value: float, readings: Readings) -> str:
    """Return a difference between readings in words, in µGal if it is in mGal.

    Examples
    --------
    >>> amount(0.16, with_facts(pd.DataFrame(), units="mGal"))
    '160 µGal'
    """
    units = readings.attrs.get("units") or ""
    if milligals_in(units) == 1:
        value *= 1000
        units = "µGal"
    return f"{float(f'{value:.3g}'):,.12g} {units}".strip()


def resolution_of(values: np.ndarray) -> float:
    """Return the size of the last digit with which the values were written.

    Examples
    --------
    >>> resolution_of(np.array([363.52, 363.6])), resolution_of(np.array([3.0, 140.0]))
    (0.01, 1.0)
    """
    sample = values[:: values.size // 1000 + 1]
    for decimals in range(9):
        if np.allclose(sample, sample.round(decimals), rtol=1e-13, atol=0):
            return 10.0**-decimals
    return 1e-9 * float(abs(sample).max())

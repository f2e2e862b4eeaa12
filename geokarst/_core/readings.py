"""Readings: a DataFrame with one row a reading, in the order in which they were taken.

=====================  ==========================================================================
``x``, ``y``           Its place, in ``attrs["crs"]``; NaN until it is placed
``value``              The reading, with every correction made so far, in ``attrs["units"]``
``time``               On the instrument's own clock
``station``, ``line``  Names, as text
``height``             Of the ground, in metres
``instrument_height``  Above the ground, in metres
``error``              One standard deviation of ``value``
``per``                The counting time, in seconds
``duration``           A column that looks like one, though the user did not name it
``file``               The name of the file that it came from
``raw``                The reading as it came, once a reduction has changed it
``rejected``           Why it is not used, or empty
=====================  ==========================================================================

Only the first three are always there. Each reduction adds a column with its correction. What is
known of the readings as a whole is in ``attrs``: ``crs``, ``units``, ``format``, ``instrument``,
``method``, ``dummies`` (how many of each were left out) and ``notes`` for the audit.
"""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from geokarst._core.crs import transformer
from geokarst._core.errors import InputError
from geokarst._core.grid import Bounds, Grid
from geokarst._core.tiling import tiles

Readings: TypeAlias = pd.DataFrame
UNITLESS = {"height": "unitless_height", "instrument_height": "unitless_instrument_height"}
"""The column for heights that may be feet or metres, and the key of their heading in ``attrs``."""
POSSIBLE_HEIGHT = "possible_height"
"""Likewise for a column of unknown name, which serves only to tell whether gravity is raw."""


def with_facts(readings: Readings, **facts: Any) -> Readings:
    """Return the readings with some of their ``attrs`` set."""
    result = readings.copy(deep=False)
    result.attrs = readings.attrs | facts
    return result


def noted(readings: Readings, *notes: str) -> Readings:
    """Return the readings with more notes for the audit."""
    return with_facts(readings, notes=[*readings.attrs.get("notes", ()), *notes])


def accepted(readings: Readings) -> Readings:
    """Return the readings that no reduction has rejected."""
    return readings[readings["rejected"] == ""] if "rejected" in readings else readings


def extent_of(readings: Readings) -> Bounds:
    """Return the west, south, east and north of the readings' places."""
    x, y = readings["x"], readings["y"]
    return float(x.min()), float(y.min()), float(x.max()), float(y.max())


def in_crs(readings: Readings, crs: Any) -> Readings:
    """Return the readings placed in ``crs``. Those with no CRS are taken to be in it already."""
    own = readings.attrs.get("crs")
    if own and crs and own != crs:
        x, y = transformer(own, crs).transform(readings["x"].to_numpy(), readings["y"].to_numpy())
        if np.isinf(x + y).any():
            raise InputError(
                f"its coordinates cannot be converted from {own} to {crs}. "
                "Check its CRS, and that x and y are not swapped."
            )
        readings = readings.assign(x=x, y=y)
    return with_facts(readings, crs=crs)


def values_at(layer: xr.DataArray, readings: Readings) -> np.ndarray:
    """Return the value of a north-up grid's cell at each reading, or of its nearest cell."""
    grid = Grid.of(layer)
    rows = ((grid.north - readings["y"].to_numpy()) // grid.dy).clip(0, grid.shape[0] - 1)
    columns = ((readings["x"].to_numpy() - grid.west) // grid.dx).clip(0, grid.shape[1] - 1)
    return tiles.gather([layer], rows.astype(int), columns.astype(int))[0]


def station_names(names: pd.Series) -> pd.Series:
    """Return one spelling of each station's name, whatever its letter case or padding zeros.

    Examples
    --------
    >>> station_names(pd.Series(["0.50", 0.5, "00.5", " b1", "-0.0", None])).tolist()
    ['0.5', '0.5', '0.5', 'B1', '0', '']
    """
    codes, distinct = pd.factorize(names)
    text = pd.Series(distinct, dtype=object).astype(str).str.strip().str.upper()
    text = text.str.normalize("NFKC")
    numerals = text.where(text.str.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)"))
    numbers = pd.to_numeric(numerals.str.replace(",", ".")) + 0.0
    spelled = [t if np.isnan(n) else f"{n:.15g}" for t, n in zip(text, numbers, strict=True)]
    return pd.Series(np.array([*spelled, ""], object)[codes], names.index)

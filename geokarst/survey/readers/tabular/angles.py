"""Read longitudes and latitudes with minutes, seconds or hemisphere letters."""

import re

import numpy as np
import pandas as pd

from geokarst.survey.readers.tabular.numerals import refusal
from geokarst.survey.readers.tabular.spellings import Spelling, fits, spellings

_NUMBER = r"0+(?:[.,]0+)?"
_HEMISPHERE = r"(?i:north|south|east|west|[NSEW])"
_ANGLE = rf"""(?x)
    \s*+(?P<before>{_HEMISPHERE})?\s*+(?P<sign>[-+−–])?\s*+(?P<degrees>{_NUMBER})
    (?:(?:\s*+(?:[°º˚⁰o*:-]|deg|[dD])\s*+|\s++)(?P<minutes>{_NUMBER})
        (?:(?:\s*+(?:['′’‘´`:-]|min|(?P<lettered>[mM]))\s*+|\s++)(?P<seconds>{_NUMBER})
            \s*+(?:["″”“]|['′’´`]{{2}}|sec|(?(lettered)[sS]))?
        |\s*+(?:['′’‘´`]|min|[mM])?)
    |\s*+(?:[°º˚⁰]|deg)?)
    \s*+(?P<after>{_HEMISPHERE})?\s*+"""
_LETTERS = {"longitude": "EW", "latitude": "NS"}
_DEGREE_DIGITS = {"longitude": 3, "latitude": 2}


def is_angle(cell: object) -> bool:
    """Return whether a cell is plainly a longitude or a latitude. N1 and 2E are only names."""
    telling = re.search(r"[°º˚]|\d\D+\d+\D+\d|[NSEW].*[.,]\d|[.,]\d.*[NSEW]", str(cell)[:200])
    return bool(telling) and fits(cell, _ANGLE)


def degrees(column: pd.Series, axis: str) -> np.ndarray:
    """Return a column of angles as decimal degrees, with NaN for blanks.

    Parameters
    ----------
    column
        Text, indexed by row number. W, S or a minus sign negates the whole angle. With a
        hemisphere letter, digits may run together as ``ddmm.mmmm`` or ``ddmmss.s``.
    axis
        ``"longitude"`` or ``"latitude"``.

    Examples
    --------
    >>> degrees(pd.Series(["45°30'36\\" N", "S 0 30", "4530.0N", "-45.5"]), "latitude").tolist()
    [45.51, -0.5, 45.5, -45.5]
    """
    values = np.full(len(column), np.nan)
    problem = f"is no {axis}. Write it like -45.6935, or like 45°41'36.6\"{_LETTERS[axis][1]}."
    problem += " O may be Ost or Ouest, so write E or W." if axis == "longitude" else ""
    for cells in spellings(column, _ANGLE, problem=problem):
        letter = cells.text("before")[:1].upper() + cells.text("after")[:1].upper()
        if len(letter) > 1 or letter not in _LETTERS[axis]:
            raise refusal(column, cells.rows[0], f"is no {axis}. Are the two columns swapped?")
        whole, minutes, seconds = _parts(cells, axis, has_letter=bool(letter))
        wrong = (minutes >= 60) | (seconds > 60)
        wrong |= (whole % 1 > 0) & (minutes > 0) | (minutes % 1 > 0) & (seconds > 0)
        if wrong.any():
            problem = "has impossible minutes or seconds. Correct it."
            raise refusal(column, cells.rows[wrong.argmax()], problem)
        is_negative = letter in ("W", "S") or cells.text("sign") not in ("", "+")
        values[cells.rows] = (whole + minutes / 60 + seconds / 3600) * (-1 if is_negative else 1)
    return values


def _parts(cells: Spelling, axis: str, *, has_letter: bool) -> tuple[np.ndarray, ...]:
    """Return the degrees, minutes and seconds."""
    whole, minutes, seconds = map(cells.number, ("degrees", "minutes", "seconds"))
    digits = len(re.split("[.,]", cells.text("degrees"))[0])
    if has_letter and not cells.text("minutes") and digits > _DEGREE_DIGITS[axis]:
        if digits > _DEGREE_DIGITS[axis] + 2:
            whole, seconds = np.divmod(whole, 100)
        whole, minutes = np.divmod(whole, 100)
    return whole, minutes, seconds


def from_packed_minutes(packed: np.ndarray) -> np.ndarray:
    """Return the degrees of numbers written as a GPS receiver's ``ddmm.mmmm``.

    Examples
    --------
    >>> from_packed_minutes(np.array([4530.0, -15.0])).tolist()
    [45.5, -0.25]
    """
    whole, minutes = np.divmod(abs(packed), 100)
    return np.sign(packed) * (whole + minutes / 60)


def from_unit(numbers: np.ndarray, unit: str) -> np.ndarray:
    """Return the degrees of numbers whose heading says radians, gon, ``dd.mmss`` or ``dd.mm``.

    Examples
    --------
    >>> [from_unit(np.array([-45.3036]), unit).round(4).item() for unit in ("dd.mmss", "deg")]
    [-45.51, -45.3036]
    """
    unit = unit.casefold()
    if re.fullmatch(r"rad(ians?)?", unit):
        return np.degrees(numbers)
    if re.fullmatch(r"gons?", unit):
        return 0.9 * numbers
    if re.fullmatch(r"d+\.mm\.?s+", unit):
        # Rounding keeps 45.30 from becoming 45° 29′ 100″.
        minutes, seconds = np.divmod(np.round(abs(numbers) * 10_000, 6), 100)
        return np.sign(numbers) * (from_packed_minutes(minutes) + seconds / 3600)
    if re.fullmatch(r"d+\.mm+", unit):
        return from_packed_minutes(np.round(numbers * 100, 8))
    return numbers


def unwrapped(longitudes: np.ndarray) -> np.ndarray:
    """Return longitudes that do not jump where a site crosses 180°, or 0° on a scale to 360°.

    Examples
    --------
    >>> unwrapped(np.array([179.5, -179.5])).tolist(), unwrapped(np.array([359.5, 0.5])).tolist()
    ([179.5, 180.5], [-0.5, 0.5])
    """

    def span(values: np.ndarray) -> float:
        return np.fmax.reduce(values, initial=-np.inf) - np.fmin.reduce(values, initial=np.inf)

    if span(longitudes) <= 180:
        return longitudes
    eastward = np.where(longitudes < 0, longitudes + 360, longitudes)
    westward = np.where(longitudes > 180, longitudes - 360, longitudes)
    return min(longitudes, eastward, westward, key=span)

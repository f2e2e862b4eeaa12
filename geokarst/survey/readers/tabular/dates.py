"""Read calendar dates and clock times from the cells of one column."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geokarst._core.methods import words_of
from geokarst.survey.readers.tabular.numerals import refusal
from geokarst.survey.readers.tabular.spellings import Spelling, fits, spellings

DAY = 86_400

_CLOCK = r"""(?P<hours>00?)\s?[:h]\s?(?P<minutes>00?)(?:[:m]\s?(?P<seconds>00?(?:[.,]0+)?)s?)?"""
_DOTTED_CLOCK = r"(?P<hours>00?)\.(?P<minutes>00)\.(?P<seconds>00(?:[.,]0+)?)"
_PACKED_CLOCK = r"(?P<hours>00)(?P<minutes>00)(?P<seconds>00(?:[.,]0+)?)?"
_SUFFIX = r"""\s*(?:(?P<half>[ap])\.?\s?m\.?|h|uhr)?
    \s*(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hours>00?):?(?P<zone_minutes>00)?)?)"""
_MONTH = r"(?P<month>[^\W\d_]{3,10})\.?"
_DATES = (
    r"(?P<year>0000)[-/.]\s?(?P<second>00?)[-/.]\s?(?P<day>00?)",
    r"(?P<year>0000)(?P<second>00)(?P<day>00)",
    r"(?P<first>00?)(?P<mark>[-/.])\s?(?P<second>00?)[-/.]\s?(?P<year>0000|00)\.?",
    rf"(?P<day>00?)(?:st|nd|rd|th)?[-/.\s]*{_MONTH}[-/,\s]*(?P<year>0000|00)",
    rf"(?P<year>0000)[-/\s]{_MONTH}[-/\s](?P<day>00?)",
    rf"{_MONTH}[-\s](?P<day>00?)(?:st|nd|rd|th)?[-,\s]+(?P<year>0000)",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"


def _padded(*patterns: str) -> list[str]:
    return [rf"(?ix)\s*{pattern}\s*" for pattern in patterns]


_STAMPS = _padded(
    *(rf"{_WEEKDAY}{date}(?:[T_,\s]+{_CLOCK}{_SUFFIX})?" for date in _DATES),
    *(rf"{date}[T_,\s]+{_DOTTED_CLOCK}" for date in _DATES[:3]),
    *(rf"{date}[T_\s]?{_PACKED_CLOCK}{_SUFFIX}" for date in _DATES[:2]),
    *(rf"{_CLOCK}[,\s]+{date}" for date in _DATES[:3]),
)
_CLOCKS = _padded(_CLOCK + _SUFFIX, _DOTTED_CLOCK)
_MONTHS = (
    "jan ene gen",
    "feb fev",
    "mar mrz",
    "apr abr avr",
    "may mai mag mei maj",
    "jun giu juin",
    "jul lug juil",
    "aug ago aou avg agu",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec dez dic des",
)


@dataclass(frozen=True)
class Stamps:
    """What the cells of a column say, with NaN where they do not.

    Attributes
    ----------
    days, seconds
        Since 1970, and since midnight.
    utc_offsets
        In hours.
    doubt
        A message if day and month could be read the other way round.
    """

    days: np.ndarray
    seconds: np.ndarray
    utc_offsets: np.ndarray
    doubt: str = ""


def is_stamp(cell: object) -> bool:
    """Return whether a cell is spelt like a date or a time of day, and not as a plain number."""
    # Most tables have none, and are spared compiling the patterns.
    return bool(re.search(r"\d\D+\d", str(cell)[:200])) and fits(cell, *_CLOCKS, *_STAMPS)


def read_stamps(column: pd.Series, *, is_clock: bool, day_first: bool | None = None) -> Stamps:
    """Return the dates and times in a column. In a clock's, ``10.05.24`` is a time."""
    days, swapped, seconds, offsets = np.full((4, len(column)), np.nan)
    patterns = (*_CLOCKS, *_STAMPS) if is_clock else (*_STAMPS, *_CLOCKS)
    problem = "is no date or time. Write it like 2025-10-02 13:45:30, or like 13:45."
    is_dated = np.zeros(len(column), bool)
    for cells in spellings(column, *patterns, problem=problem):
        if cells.text("hours"):
            seconds[cells.rows] = _seconds(cells)
            if (wrong := np.isnan(seconds[cells.rows])).any():
                raise refusal(column, cells.rows[wrong.argmax()], problem)
        if cells.text("zone"):
            hours = cells.number("zone_hours") + cells.number("zone_minutes") / 60
            offsets[cells.rows] = -hours if cells.text("sign") == "-" else hours
        if cells.text("year"):
            is_dated[cells.rows] = True
            days[cells.rows], swapped[cells.rows] = _days_either_way(cells)
    orders = [days, swapped] if day_first is None else [days if day_first else swapped]
    possible = [order for order in orders if np.isfinite(order[is_dated]).all()]
    if not possible:
        wrong = min((is_dated & np.isnan(order) for order in orders), key=np.count_nonzero)
        raise refusal(column, int(wrong.argmax()), problem)
    differs = is_dated & (possible[0] != possible[-1])
    if not differs.any():
        return Stamps(possible[0], seconds, offsets)
    problem = "could have the day or the month first. Write the dates like 2025-10-02."
    # Days of fieldwork lie close together.
    likelier = min(possible, key=lambda order: np.ptp(order[is_dated]))
    return Stamps(likelier, seconds, offsets, str(refusal(column, int(differs.argmax()), problem)))


def days_since_1970(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Return the number of each day, with NaN for one that is not in the calendar.

    Examples
    --------
    >>> days_since_1970(np.array([1970, 2025]), np.array([2, 2]), np.array([1, 29])).tolist()
    [31.0, nan]
    """
    year = np.where(year < 70, year + 2000, np.where(year < 100, year + 1900, year))
    months = np.nan_to_num(12 * (year - 1970) + month - 1).astype(int).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").astype(int) for start in (months, months + 1))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(exists & (year >= 1899) & (year < 2200), first + day - 1, np.nan)


def _seconds(cells: Spelling) -> np.ndarray:
    hours, minutes, seconds = map(cells.number, ("hours", "minutes", "seconds"))
    exists = (hours <= 24) & (minutes < 60) & (seconds < 61)
    if half := cells.text("half").lower():
        hours = np.where(hours > 12, hours, hours % 12 + (12 if half == "p" else 0))
    return np.where(exists, 3600 * hours + 60 * minutes + seconds, np.nan)


def _days_either_way(cells: Spelling) -> tuple[np.ndarray, np.ndarray]:
    """Return the days with the day first and with the month first, where both are in use."""
    year, first, second = map(cells.number, ("year", "first", "second"))
    if cells.text("first"):
        days = days_since_1970(year, second, first)
        # Nobody who parts a date with points puts the month first.
        return days, days if cells.text("mark") == "." else days_since_1970(year, first, second)
    if name := "".join(words_of(cells.text("month"))):
        fitting = [name.startswith(tuple(starts.split())) for starts in _MONTHS]
        second = np.full(year.size, fitting.index(True) + 1 if any(fitting) else 0)
    days = days_since_1970(year, second, cells.number("day"))
    return days, days

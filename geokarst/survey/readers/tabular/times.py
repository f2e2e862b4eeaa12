"""Find when each reading was taken, from a table's clock and date columns."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError
from geokarst.survey.readers.tabular.columns import lookup
from geokarst.survey.readers.tabular.dates import DAY, Stamps, days_since_1970, read_stamps
from geokarst.survey.readers.tabular.details import named_columns, seconds_in
from geokarst.survey.readers.tabular.layout import HEAD
from geokarst.survey.readers.tabular.names import role, split_units
from geokarst.survey.readers.tabular.numerals import is_blank, is_number, parse
from geokarst.survey.readers.tabular.tables import Table

HOUR = 3600
SPREADSHEET_1970 = 25_569
"""The number that spreadsheets give to 1 January 1970."""
ENOUGH = 8
"""So many numbers do not all end below 60 by chance."""
_TIME_OF_DAY = re.compile(r"(\S+[ T])?([01]?\d|2[0-3])(:[0-5]\d){1,2}([.,]\d+)?")


@dataclass(frozen=True, eq=False)
class Times:
    """When each row of a table was read.

    Attributes
    ----------
    values
        By the table's own clock, with NaT for blanks. Without dates, the first day is 1970-01-01.
    doubt
        A message if the calendar date is missing or ambiguous. That matters for the tide, and not
        for drift.
    utc_offset
        The hours by which the clock was ahead of UTC, if the cells say so.
    """

    values: np.ndarray
    doubt: str = ""
    utc_offset: float | None = None


def read_times(table: Table, time: str | None = None) -> Times | None:
    """Return the times of a table's rows, or None if it has no clock.

    Parameters
    ----------
    time
        The clock's column, by name or by number from 1, where its name does not tell.
    """
    dates = named_columns(table, "date")
    clocks = _clocks(table) if time is None else [lookup(table, time)]
    # A constant time is how long each reading took, or when the file was saved.
    clocks = [name for name in clocks if time or table.cells[name].head(HEAD).nunique() > 1]
    if clocks:
        clock = table.cells[clocks[0]]
    elif (parts := _parts(table, "hour", "minute")) is not None:
        seconds = _parts(table, "second")
        since_midnight = (HOUR, 60) @ parts + (0 if seconds is None else seconds[0])
        clock = pd.Series(since_midnight, table.cells.index, name="time (s)")
    elif dates and table.cells[dates[0]].head(HEAD).astype(str).str.contains(":").any():
        clock = table.cells[dates[0]]
        # A spreadsheet's dates may all be at midnight.
        if not np.nan_to_num(read_stamps(clock, is_clock=False).seconds).any():
            return None
    else:
        return None
    if dates and dates[0] != clock.name:
        return parse_times(clock, table.cells[dates[0]])
    if (parts := _parts(table, "year", "month", "day")) is not None:
        serial = days_since_1970(*parts) + SPREADSHEET_1970
        return parse_times(clock, pd.Series(serial, clock.index, name="day"))
    days = named_columns(table, "day")
    return parse_times(clock, table.cells[days[0]] if days else None)


def _clocks(table: Table) -> list[str]:
    """Return the columns that are headed as times or else, of unknown name, filled with them."""

    def holds_times(name: str) -> bool:
        cells = table.sample(name)
        return bool(cells) and all(_TIME_OF_DAY.fullmatch(str(cell).strip()) for cell in cells)

    unknown = (name for name in table.columns if role(name) is None)
    return named_columns(table, "time") or list(filter(holds_times, unknown))


def parse_times(
    clock: pd.Series, dates: pd.Series | None = None, *, day_first: bool | None = None
) -> Times:
    """Return the times in a clock's column and a column of dates, both indexed by row number.

    Parameters
    ----------
    clock
        Times of day, with or without dates, as text or as numbers.
    dates
        Dates, or the numbers of the days. A blank repeats the date above it.
    day_first
        Whether 01/02/2024 is in February, if the format fixes that.

    Examples
    --------
    >>> times = parse_times(pd.Series(["23:59", "0:01"]), pd.Series(["13/02/2024", None]))
    >>> times.values.astype("datetime64[m]").astype(str).tolist()
    ['2024-02-13T23:59', '2024-02-14T00:01']
    """
    stamps = _read_clock(clock, day_first)
    # Spreadsheets date a bare time of day in 1899 or 1900.
    days = np.where(stamps.days < -25_000, np.nan, stamps.days)
    doubt = stamps.doubt
    seconds = np.where(np.isnan(stamps.seconds) & np.isfinite(days), 0, stamps.seconds)
    if dates is not None and np.isnan(days).all():
        days, doubt = _read_dates(dates, day_first)
    if np.isnan(days).all():
        doubt = f"column {clock.name!r} has no dates. Add a column of them, like 2025-10-02."
    days = pd.Series(days).ffill().bfill().fillna(0).to_numpy()
    timed = np.flatnonzero(np.isfinite(seconds))
    if np.isnan(stamps.days).all() or (stamps.days < -25_000).any():
        for day in np.split(timed, np.flatnonzero(np.diff(days[timed])) + 1):
            seconds[day] = _past_midnight(seconds[day], is_dated=days.any())
    seconds += DAY * days
    offsets = stamps.utc_offsets[np.isfinite(stamps.utc_offsets)]
    offset = float(offsets[0]) if offsets.size else None
    if offset is not None:
        # Summer time may begin during a survey.
        seconds -= HOUR * np.nan_to_num(stamps.utc_offsets - offset)
    if (abs(seconds) > 9e9).any():
        raise InputError(f"column {clock.name!r} holds no times. Set time to the clock's column.")
    values = np.rint(1000 * seconds).astype("datetime64[ms]").astype("datetime64[ns]")
    return Times(values, doubt, offset)


def _parts(table: Table, *parts: str) -> np.ndarray | None:
    """Return the columns of a date or a time that is spread over several, if all are there."""
    found = [named_columns(table, part) for part in parts]
    return np.array([table.numbers(names[0]) for names in found]) if all(found) else None


def _numbers(column: pd.Series) -> np.ndarray | None:
    head = [cell for cell in column.dropna().head(HEAD) if not is_blank(cell)]
    # A date such as 2.10.2024 has no form of a number, and a time has no thousands marks.
    if not all(map(is_number, head)):
        return None
    return parse(column, "," if any("," in str(cell) for cell in head) else ".", stated=True)


def _read_clock(clock: pd.Series, day_first: bool | None) -> Stamps:
    numbers = _numbers(clock)
    if numbers is None:
        return read_stamps(clock, is_clock=True, day_first=day_first)
    nothing = np.full(len(clock), np.nan)
    known = numbers[np.isfinite(numbers)]
    if known.size and 1.97e13 < known.min() <= known.max() < 2.1e13:
        return read_stamps(pd.Series(numbers, clock.index).map("{:.0f}".format), is_clock=False)
    seconds = _seconds(numbers, str(clock.name)) if known.size else nothing
    if known.size and np.nanmin(seconds) > 1e8:
        return Stamps(seconds // DAY, seconds % DAY, nothing)
    return Stamps(nothing, seconds, nothing)


def _seconds(numbers: np.ndarray, heading: str) -> np.ndarray:
    """Return the seconds since midnight, since the start or since 1970, whichever they count."""
    units = (split_units(heading)[1] or "").casefold()
    if unit := seconds_in(units):
        return numbers * unit
    known = np.unique(numbers[np.isfinite(numbers)])
    low, high = known[[0, -1]]
    if low > 1e8:
        return numbers / 1000 if low > 1e11 else numbers
    if low > 30_000 and high < 60_000 and high - low < 400 and not _is_whole(1000 * known):
        return (numbers - SPREADSHEET_1970) * DAY
    if high <= 1:
        return numbers * DAY

    def is_packed(packed: np.ndarray) -> bool:
        fits = (packed % 100 < 60).all() and (packed % 10_000 < 6000).all()
        return bool(fits and (known.size >= ENOUGH or high > DAY or "hhmm" in heading.lower()))

    if high <= 24 and not _is_whole(known):
        if not (_is_whole(100 * known) and is_packed(np.rint(100 * known))):
            return numbers * HOUR
        return unpacked(100 * np.rint(100 * numbers))
    if high <= 2400 and _is_whole(known) and (known % 100).any() and is_packed(known):
        return unpacked(100 * numbers)
    return unpacked(numbers) if 2400 < high <= 240_000 and is_packed(known) else numbers


def _is_whole(numbers: np.ndarray) -> bool:
    return np.allclose(numbers, np.rint(numbers), rtol=0, atol=1e-5)


def unpacked(hhmmss: np.ndarray) -> np.ndarray:
    """Return the seconds since midnight of times that are written as numbers such as 134530."""
    return hhmmss // 10_000 * HOUR + hhmmss // 100 % 100 * 60 + hhmmss % 100


def _read_dates(dates: pd.Series, day_first: bool | None) -> tuple[np.ndarray, str]:
    """Return the days since 1970, and any doubt about them."""
    numbers = _numbers(dates)
    if numbers is None:
        stamps = read_stamps(dates, is_clock=False, day_first=day_first)
        return stamps.days, stamps.doubt
    numbers = np.floor(numbers)
    known = numbers[np.isfinite(numbers)]
    if (known > 19_000_000).all():
        days = days_since_1970(numbers // 10_000, numbers // 100 % 100, numbers % 100)
        if np.isfinite(days).sum() == known.size:
            return days, ""
    if ((known > 30_000) & (known < 60_000)).all():
        return numbers - SPREADSHEET_1970, ""
    # Whatever else the numbers mean, each is a day of its own.
    order = pd.factorize(numbers)[0] + 1.0
    doubt = f"column {dates.name!r} holds no calendar dates. Write them like 2025-10-02."
    return np.where(order > 0, order, np.nan), doubt


def _past_midnight(seconds: np.ndarray, *, is_dated: bool) -> np.ndarray:
    """Return the times of one day's rows, with a day added wherever the clock starts again."""
    if seconds.size < 2 or seconds.max() > DAY:
        return seconds
    steps = np.diff(seconds)
    forward, backward = (np.count_nonzero(way * steps % DAY < DAY / 2) for way in (1, -1))
    if backward > forward and backward >= 0.8 * steps.size:
        return _past_midnight(seconds[::-1], is_dated=is_dated)[::-1]
    if forward < 0.8 * steps.size:
        # Rows in no order of time: the work began after the longest pause.
        clock = np.sort(seconds)
        pauses = np.diff(clock, prepend=clock[-1] - DAY)
        start = clock[pauses.argmax() if pauses[0] < 3 * HOUR and not is_dated else 0]
        return np.where(seconds < start, seconds + DAY, seconds)
    runs = np.split(seconds, np.flatnonzero(steps < -HOUR) + 1)
    has_twelve_hours = seconds.min() >= HOUR and seconds.max() < 13 * HOUR
    added = [0.0]
    for before, after in pairwise(runs):
        drop = before[-1] - after[0]
        if has_twelve_hours and drop > 9 * HOUR:
            added.append(added[-1] + DAY / 2)
        elif drop > 18 * HOUR or (not is_dated and _is_next_day(before, after)):
            added.append(added[-1] - added[-1] % DAY + DAY)
        else:
            added.append(added[-1])
    return seconds + np.repeat(added, [run.size for run in runs])


def _is_next_day(before: np.ndarray, after: np.ndarray) -> bool:
    """Return whether two runs of work at one pace share hours, and so cannot share a day."""
    if min(before.size, after.size) < 5 or after[-1] <= before[0]:
        return False
    slow, fast = sorted((np.median(np.diff(run)) for run in (before, after)), reverse=True)
    return bool(slow <= 3 * fast)

"""Find the columns that describe a reading: its station, line, time, height, error and duration."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError
from geokarst._core.methods import milligals_in, words_of
from geokarst._core.units import metres_in
from geokarst.survey.readers.tabular.columns import lookup, readings, value_columns
from geokarst.survey.readers.tabular.names import (
    INSTRUMENT_HEIGHT,
    VOCABULARY,
    bare_key,
    split_units,
)
from geokarst.survey.readers.tabular.tables import Table


def _any(listed: str) -> str:
    return f"(?:{'|'.join(listed.split())})"


_NUMBER = "(?:no|nr|num|number|id|name|code)?"
_ZONE = "(?:gps|gnss|utc|gmt|local|survey|reading|obs|start|system|sys|pc|unix|dec|decimal)*"
_ERROR = "(?:(?:std|standard|reading)?(?:err|error|dev|deviation)|std|sd|se|sigma|uncertainty)"
# For each detail, the patterns of a heading's words run together, the most telling first.
_HEADINGS = {
    "station": [
        _any("station stn sta stat estacion estacao stazione stasiun") + _NUMBER,
        _any("point pt pnt peg picket punto ponto punkt messpunkt titik tocka bod пикет точка")
        + _NUMBER,
        "name|nom|nombre|nome|site|mark|label",
        "id|no|nr|num|number",
    ],
    "line": [_any(VOCABULARY["line"].replace(" tie ", " ")) + _NUMBER],
    "height": [
        "(?:station|ground|surface|levell?ed|ortho|orthometric|nadmorska)?"
        + _any(
            "height elevation elev hohe hoehe cota quota altura elevacion elevasi visina vyska "
            "wysokosc magassag высота"
        )
        + "(?:m?a?sl|a?od)?",
        "z|rl|reducedlevel|level|topo|topography|ele",
        "h",
    ],
    "instrument_height": [INSTRUMENT_HEIGHT],
    "error": [_ERROR],
    "per": [
        "(?:live|count|counting|integration|acquisition|acq|measuring|dwell)time(?:s|secs?|ms)?",
        "duration|dur|dauer|duracion|realtime|seconds|secs|sec",
    ],
    "time": [
        _ZONE
        + _any(
            "datetime dateandtime timestamp time clock zeit uhrzeit hora heure ora waktu cas czas "
            "vrijeme время"
        )
        + f"{_ZONE}(?:ofday|hhmm(?:ss)?)?|fechahora|dateheure|datumzeit",
        "utc|gmt|ftime|hhmm(?:ss)?|epoch",
    ],
    "date": [_ZONE + _any("date datum fecha tanggal дата") + _ZONE],
    "year": ["year|yr|yyyy|jahr|ano|annee"],
    "month": ["month|monat|mes|mois"],
    "day": ["day(?:no|number|ofyear)?|doy|tag|dia|jour"],
    "hour": ["hours?|hr|hh"],
    "minute": ["minutes?|min|mm"],
    "second": ["seconds?|secs?|ss"],
}
_SECONDS = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msec|milliseconds?": 0.001,
    r"[uµμ]s|microseconds?": 1e-6,
    r"mins?|minutes?": 60.0,
    r"h|hrs?|hours?": 3600.0,
}


def find_column(
    table: Table, what: str, name: str | None = None, *, value: str | None = None
) -> str | None:
    """Return the column that holds a detail of the readings, or None if no one column does.

    Parameters
    ----------
    what
        ``"station"``, ``"line"``, ``"height"``, ``"instrument_height"``, ``"error"`` or
        ``"per"`` (the counting time).
    name
        The column that the user names, if any.
    value
        The column of the readings themselves.
    """
    if name is not None:
        return lookup(table, name)
    found = _errors(table, value) if what == "error" else named_columns(table, what, besides=value)
    return found[0] if len(found) == 1 else None


def named_columns(table: Table, what: str, *, besides: str | None = None) -> list[str]:
    """Return the filled columns whose headings tell best that they hold a detail."""
    keys = {name: bare_key(name) for name in table.columns if name != besides}
    for pattern in _HEADINGS[what]:
        named = [name for name, key in keys.items() if re.fullmatch(pattern, key)]
        if found := [name for name in named if table.sample(name) and _can_hold(table, name, what)]:
            return found
    return []


def height_in_disguise(table: Table, value: str) -> str | None:
    """Return the column of unknown name with which gravity falls most, if it could be a height."""
    if not milligals_in(split_units(value)[1] or ""):
        return None
    correlations = {}
    for name in value_columns(table):
        if name != value and _can_hold(table, name, "height"):
            with suppress(InputError), np.errstate(all="ignore"):
                gravity, lengths = (pd.Series(table.numbers(one)) for one in (value, name))
                correlations[name] = gravity.corr(lengths)
    falling = [name for name, correlation in correlations.items() if correlation < -0.3]
    return min(falling, key=correlations.__getitem__, default=None)


def metres(table: Table, column: str) -> np.ndarray:
    """Return a column of lengths in metres, from the unit that its heading states."""
    lengths = readings(table, column, well_known_only=True)[0]
    return lengths * (metres_in(split_units(column)[1] or "") or 1)


def seconds(table: Table, column: str) -> np.ndarray:
    """Return a column of durations in seconds, from the unit that its heading states."""
    units = split_units(column)[1] or (words_of(column) or [""])[-1]
    durations = readings(table, column, well_known_only=True)[0] * (seconds_in(units) or 1)
    if (durations < 0).any():
        raise InputError(f"column {column!r} has negative times. Set per to the counting time.")
    return durations


def errors(table: Table, column: str, *, value: str) -> np.ndarray:
    """Return a column of errors in the units of ``value``, whichever its heading states."""
    sizes = abs(readings(table, column, well_known_only=True)[0])
    own, wanted = (split_units(name)[1] or "" for name in (column, value))
    if "%" in column and "%" not in value:
        return sizes / 100 * abs(table.numbers(value))
    for size_of in (milligals_in, metres_in):
        if (own_size := size_of(own)) and (wanted_size := size_of(wanted)):
            return sizes * (own_size / wanted_size)
    return sizes


def seconds_in(units: str) -> float | None:
    """Return the length of a unit of time, or None if it names none."""
    lengths = (length for name, length in _SECONDS.items() if re.fullmatch(name, units.casefold()))
    return next(lengths, None)


def _can_hold(table: Table, column: str, what: str) -> bool:
    units = split_units(column)[1]
    if what in ("height", "instrument_height"):
        # H and Z are components of a field too.
        return units is None or metres_in(units) is not None
    if what == "date":
        # A datum may be WGS 84.
        return str(table.sample(column)[0]).strip()[:1].isdigit() or bare_key(column) != "datum"
    return True


def _errors(table: Table, value: str | None) -> list[str]:
    """Return the columns that could hold the errors of ``value``, in its own units."""
    bare, units = split_units(value or "")
    own = re.escape(bare_key(bare))
    pattern = f"{own}{_ERROR}|{_ERROR}{own}"
    found = [name for name in table.columns if re.fullmatch(pattern, bare_key(name))]
    # A bare "error" could be that of any of several measurements.
    others = set(value_columns(table)) - {value, *named_columns(table, "height")}
    if not found and not others - set(named_columns(table, "error")):
        found = named_columns(table, "error")
    alike = [name for name in found if split_units(name)[1] in (None, units) and "%" not in name]
    return [column for column in alike if column != value and table.sample(column)]

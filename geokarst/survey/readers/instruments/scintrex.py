"""Scintrex gravimeters: the text dump of a CG-5, and the survey file of a CG-6.

Besides the usual columns, their readings have what the tide step needs:

=========================================  ====================================================
``meter``                                  The serial number: each meter drifts in its own way
``meter_tide``, ``meter_terrain``          What the meter has already added, in mGal
``meter_longitude``, ``meter_latitude``    The place that was typed into it
``clock_offset``                           The hours by which it took its clock to be ahead of UTC
=========================================  ====================================================
"""

import csv
import re
from typing import Any

import numpy as np
import pandas as pd

from geokarst._core.crs import LONGITUDE_LATITUDE
from geokarst._core.errors import InputError
from geokarst._core.readings import station_names
from geokarst.survey.readers.instruments.dumps import (
    NO_READINGS,
    numbers,
    reasons,
    refuse_broken,
    spaced,
    whole_lines,
)
from geokarst.survey.readers.instruments.record import Channel, Dump
from geokarst.survey.readers.tabular.numerals import decimal_marks
from geokarst.survey.readers.tabular.times import parse_times

CG5_COLUMNS = (
    *("ALT.", "GRAV.", "SD.", "TILTX", "TILTY", "TEMP", "TIDE", "DUR", "REJ", "TIME"),
    *("DEC.TIME+DATE", "TERRAIN", "DATE"),
)
"""They follow the two that name the station, or give its latitude and longitude."""
TILT_EFFECT = 980_000 * np.radians(1 / 3600) ** 2 / 2
"""The mGal that a reading loses, for each squared arc-second of tilt."""
NOT_READ = "the reading was stopped before it began"

_SETTING = re.compile(r"\s*/\s*([^:]+?)\s*:\s*(.*?)\s*$")
_PLACE = re.compile(r"([+-]?\d+\.?\d*)\s*([NSEW]?)")


def parse_cg5(text: str) -> Dump:
    """Parse a CG-5 dump. Each header holds for the readings below it."""
    lines, notes = whole_lines(spaced(text))
    settings: dict[str, str] = {}
    in_degrees = False
    found: dict[int, list[Any]] = {}
    for number, line in enumerate(lines, 1):
        if "GRAV." in line:
            in_degrees = "LAT" in line
        elif setting := _SETTING.match(line):
            settings[setting[1].upper().rstrip(".")] = setting[2].upper()
        elif re.match(r"\s*[+-]?\d\S*\s+[+-]?\d", line):
            # A date's month and day may be padded with spaces.
            found[number] = [re.sub(r"/\s+", "/", line).split(), *_cg5_settings(settings)]
    if not found:
        raise InputError(NO_READINGS)
    header = ["meter", "meter_longitude", "meter_latitude", "clock_offset", "tide", "terrain"]
    rows = pd.DataFrame.from_dict(found, orient="index", columns=["cells", *header])
    naming = ("LAT", "LONG") if in_degrees else ("LINE", "STATION")
    refuse_broken(rows["cells"].map(len) != len(naming) + len(CG5_COLUMNS))
    cells = pd.DataFrame(rows.pop("cells").tolist(), rows.index, [*naming, *CG5_COLUMNS])
    text_columns = {"LINE", "STATION", "TIME", "DATE"}
    own = cells.assign(**{name: numbers(cells[name]) for name in cells if name not in text_columns})
    times = parse_times(own.pop("TIME"), own.pop("DATE"))
    rows = rows.assign(
        x=own.get("LONG", np.nan),
        y=own.get("LAT", np.nan),
        time=times.values,
        meter_tide=own["TIDE"] * rows.pop("tide"),
        meter_terrain=own["TERRAIN"] * rows.pop("terrain"),
        error=_error(own["SD."] / np.sqrt(own["DUR"].clip(lower=1)), own["TILTX"], own["TILTY"]),
        rejected=reasons(own["DUR"] == 0, NOT_READ),
    )
    if not in_degrees:
        rows["station"] = station_names(own.pop("STATION"))
        rows["line"] = station_names(own.pop("LINE"))
    crs = LONGITUDE_LATITUDE if in_degrees else None
    facts = {"gravimeter": True, "notes": notes, "crs": crs, "time_doubt": times.doubt}
    return Dump(rows.join(own), [Channel("GRAV.", "gravity", "mGal", "gravity")], facts)


def _cg5_settings(settings: dict[str, str]) -> list[Any]:
    def signed(key: str) -> float:
        if not (match := _PLACE.fullmatch(settings.get(key, ""))):
            return np.nan
        return float(match[1]) * (-1 if match[2] in ("S", "W") else 1)

    return [
        settings.get("INSTRUMENT S/N", ""),
        signed("LONG"),
        signed("LAT"),
        # GMT DIFF is added to the clock to give UTC.
        0.0 - signed("GMT DIFF"),
        # A meter leaves the factory with its tide correction on.
        settings.get("TIDE CORRECTION") != "NO",
        settings.get("TERRAIN CORR") != "NO",
    ]


def parse_cg6(text: str) -> Dump:
    """Parse a CG-6 survey file. Its X and Y are tilts, and its clock is in UTC."""
    lines, notes = whole_lines(text)
    cells, meter = _cg6_cells(lines)
    marks = decimal_marks(cells["CorrGrav"])
    decimal = marks.pop() if len(marks) == 1 else "."
    flags = next((name for name in cells if name.startswith("Corrections")), None)
    known = {"CorrGrav", "StdErr", "X", "Y", "TideCorr", "InstrHeight", "LatUser", "LonUser"}
    own = cells.assign(**{name: numbers(cells[name], decimal) for name in known & set(cells)})
    missing = pd.Series(np.nan, own.index)
    longitude = own.get("LonUser", missing)
    latitude = own.get("LatUser", missing)
    # The typed place is often that of the whole site, and serves only for the tide.
    places = (longitude + 1j * latitude).nunique()
    placed = places > 1 and 2 * places > own["Station"].nunique()
    # The flags are drift, temperature, one unused, tide and tilt.
    has_tide = (
        own[flags].str.replace(r"\D", "", regex=True).str.zfill(5).str[3] != "0" if flags else True
    )
    rows = pd.DataFrame(
        {
            "x": longitude if placed else missing,
            "y": latitude if placed else missing,
            "station": station_names(own.pop("Station")),
            "meter": meter,
            "meter_longitude": longitude,
            "meter_latitude": latitude,
            "meter_tide": own.get("TideCorr", missing) * has_tide,
            "clock_offset": 0.0,
        }
    )
    facts = {"notes": notes, "crs": LONGITUDE_LATITUDE if placed else None}
    # Without its times, the file is a table that someone has made from the meter's.
    if "Time" in own:
        times = parse_times(own.pop("Time"), own.pop("Date") if "Date" in own else None)
        rows["time"] = times.values
        facts |= {"gravimeter": True, "time_doubt": times.doubt}
        rows["rejected"] = reasons(rows["time"].isna(), "it has no time")
    if "Line" in own:
        rows["line"] = station_names(own.pop("Line"))
    if "InstrHeight" in own:
        rows["instrument_height"] = own["InstrHeight"]
    if {"StdErr", "X", "Y"} <= set(own):
        rows["error"] = _error(own["StdErr"], own["X"], own["Y"])
    own = own.rename(columns={"X": "TiltX", "Y": "TiltY"})
    return Dump(rows.join(own), [Channel("CorrGrav", "gravity", "mGal", "gravity")], facts)


def _cg6_cells(lines: list[str]) -> tuple[pd.DataFrame, pd.Series]:
    """Return the cells as text, by row number, and the serial number that holds for each row."""
    headings: list[str] = []
    separator = "\t"
    serial = ""
    found: dict[int, dict[str, str]] = {}
    meters = []
    for number, line in enumerate(lines, 1):
        if match := re.search(r"Serial Number:\W*(\w+)", line):
            serial = match[1].lstrip("0")
        elif re.search(r"(?i)corr ?grav", line):
            separator = next((mark for mark in "\t;,|" if mark in line), " ")
            written = _split(line.rstrip(f"{separator} "), separator, "/ ")
            headings = [_CG6_SPELLING.get(name.lower().replace(" ", ""), name) for name in written]
        elif headings and re.match(r"\W*\w", line) and not line.lstrip('" ').startswith(("/", "#")):
            cells = _split(line, separator, " ")
            if len(cells) < len(headings) or any(cells[len(headings) :]):
                refuse_broken(pd.Series(True, [number]))
            found[number] = dict(zip(headings, cells, strict=False))
            meters.append(serial)
    if not found or not {"Station", "CorrGrav"} <= set(headings):
        raise InputError(NO_READINGS)
    table = pd.DataFrame.from_dict(found, orient="index")
    return table, pd.Series(meters, table.index)


_CG6_SPELLING = {
    name.lower(): name
    for name in (
        *("Station", "Date", "Time", "CorrGrav", "Line", "StdErr", "X", "Y", "TideCorr"),
        *("InstrHeight", "LatUser", "LonUser"),
    )
}


def _split(line: str, separator: str, padding: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    return [cell.strip(padding) for cell in cells]


def _error(scatter: pd.Series, tilt_x: pd.Series, tilt_y: pd.Series) -> pd.Series:
    """Return a reading's standard error. A meter far off level corrects its tilt only roughly."""
    return np.hypot(scatter, TILT_EFFECT * (tilt_x**2 + tilt_y**2))

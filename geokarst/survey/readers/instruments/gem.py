"""The dump of a GEM GSM-19 magnetometer, with VLF from up to three transmitters."""

import re

import numpy as np
import pandas as pd
from rasterio.crs import CRS

from geokarst._core.crs import LONGITUDE_LATITUDE
from geokarst._core.errors import InputError
from geokarst.survey.readers.instruments.dumps import (
    NO_FIX,
    numbers,
    reasons,
    refuse_broken,
    spaced,
    split_rows,
    whole_lines,
)
from geokarst.survey.readers.instruments.record import Channel, Dump
from geokarst.survey.readers.tabular.times import parse_times, unpacked

MONTHS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")
VLF_CELLS = 6
"""Frequency, in-phase, out-of-phase, two horizontal amplitudes, and field strength."""
NO_SIGNAL = "the magnetometer marks its signal as unacceptable"

_SPELLING = {"rawmag": "nT", "cormag": "cor-nT", "nt": "nT", "x": "X", "y": "Y"}
_FILE_DATE = re.compile(r"(?m)\bfile\b.*?(\d{1,2}) *([IVX]{1,4}) *(\d\d)\s*$")


def parse_gsm19(text: str) -> Dump:
    """Parse a dump, which may hold several of the instrument's files, one after another."""
    lines, notes = whole_lines(spaced(text))
    starts = [row for row, line in enumerate(lines) if "GSM-19" in line] or [0]
    parts = [
        _one_file(lines, start, stop)
        for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True)
    ]
    systems = {crs for _, crs in parts if crs}
    if len(systems) > 1:
        raise InputError("it holds surveys in different coordinates. Download each on its own.")
    rows = pd.concat([part for part, _ in parts])
    if "base_record" in rows:
        rows["base_record"] = rows["base_record"].notna()
    channels = _channels(rows, in_degrees=any(crs.is_geographic for crs in systems))
    weak = rows["sq"] % 10 == 0 if "sq" in rows else np.zeros(len(rows), bool)
    magnetic = [channel.column for channel in channels if channel.method == "magnetics"]
    faults = dict.fromkeys(magnetic, reasons(weak, NO_SIGNAL))
    return Dump(rows, channels, {"crs": next(iter(systems), None), "notes": notes}, faults)


def _one_file(lines: list[str], start: int, stop: int) -> tuple[pd.DataFrame, CRS | None]:
    readings = [row for row in range(start, stop) if lines[row].lstrip()[:1] in set("0123456789+-")]
    cells = split_rows(lines, readings)
    header = "\n".join(lines[start : readings[0]])
    headings = _headings(header, cells.shape[1])
    own = cells.iloc[:, : len(headings)].set_axis(headings[: cells.shape[1]], axis="columns")
    if "time" not in own:
        raise InputError("its rows are shorter than its header says. Download it again.")
    refuse_broken(own["time"].isna())
    rows = pd.DataFrame({"time": _times(own.pop("time"), header)}, own.index)
    measured = [name for name in ("nT", "cor-nT", "nT/m", "sq", "sat") if name in own]
    own = own.assign(**{name: numbers(own[name]) for name in measured})
    crs = None
    if {"X", "Y"} <= set(own):
        rows["x"], rows["y"], crs = _places(own, header)
        own = own.drop(columns=["X", "Y"])
    elif {"line", "station"} <= set(own):
        rows["line"] = own["line"].astype(str)
        rows["x"], rows["y"] = _line_and_station(own.pop("line"), own.pop("station"))
    elif headings[0] == "time":
        rows = rows.assign(x=np.nan, y=np.nan, base_record=True)
    else:
        raise InputError("its header names neither X and Y, nor line and station. Correct it.")
    rows["rejected"] = reasons(rows["x"].isna() & ("base_record" not in rows), NO_FIX)
    marked = {
        row + 1: match[1]
        for row in range(start, stop)
        if lines[row][:1] in ("l", "L") and (match := re.match(r"(?i)line\s+(\S+)", lines[row]))
    }
    if marked:
        rows["line"] = pd.Series(marked).reindex(rows.index, method="ffill").fillna("")
    vlf = _vlf(cells, len(headings)) if "khz" in header.lower() else pd.DataFrame(index=own.index)
    return rows.join(own).join(vlf), crs


def _headings(header: str, width: int) -> list[str]:
    """Return the names of the cells that come before those of the VLF."""
    for line in reversed(header.split("\n")):
        names = re.sub(r"n\*\s*\[.*", "", line).replace("/", " ", line.lstrip()[:1] == "/").split()
        names = [_SPELLING.get(name.lower(), name) for name in names]
        if "time" in names and len(set(names)) == len(names) > 1:
            return names
    if width == 3 and re.search(r"\.b\b", header):
        return ["time", "nT", "sq"]
    raise InputError(
        "it has no line that names its columns, such as '/X Y elevation nT sq cor-nT sat time'. "
        "Send the file from the instrument again with its header, or add that line."
    )


def _times(clock: pd.Series, header: str) -> np.ndarray:
    dates = None
    if (match := _FILE_DATE.search(header)) and match[2] in MONTHS:
        date = f"{match[1]}/{MONTHS.index(match[2]) + 1}/{match[3]}"
        dates = pd.Series(date, clock.index, name="date")
    if ":" not in str(clock.iloc[0]):
        clock = pd.Series(unpacked(numbers(clock)), clock.index, name="time (s)")
    return parse_times(clock, dates, day_first=True).values


def _places(own: pd.DataFrame, header: str) -> tuple[np.ndarray, np.ndarray, CRS | None]:
    x, y = numbers(own["X"]), numbers(own["Y"])
    if "sat" not in own:
        return x, y, None
    lost = ((x == 0) & (y == 0)) | np.isnan(x + y)
    x, y = (np.where(lost, np.nan, axis) for axis in (x, y))
    if not (abs(x) > 90).any() and not (abs(y) > 180).any():
        # In degrees, the receiver's X is the latitude.
        return y, x, LONGITUDE_LATITUDE
    zone = re.search(r"(?m)^\s*/\s*([0-5]\d|60)([C-X])\s*$", header)
    if zone and int(zone[1]) and re.search(r"datum\s+WGS ?84", header):
        return x, y, CRS.from_epsg((32600 if zone[2] >= "N" else 32700) + int(zone[1]))
    return x, y, None


def _line_and_station(line: pd.Series, station: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return x and y from names such as line 0010N and station 0000100E."""
    x = np.full(len(line), np.nan)
    y = x.copy()
    for names in (line, station):
        letter = names.astype(str).str[-1]
        refuse_broken(~letter.isin(list("NSEW")))
        distance = numbers(names.str[:-1]) * np.where(letter.isin(["S", "W"]), -1, 1)
        x = np.where(letter.isin(["E", "W"]), distance, x)
        y = np.where(letter.isin(["N", "S"]), distance, y)
    refuse_broken(pd.Series(np.isnan(x + y), line.index))
    return x, y


def _vlf(cells: pd.DataFrame, named: int) -> pd.DataFrame:
    """Return columns for each transmitter. Rows may have cells that the header does not name."""
    count = cells.notna().sum(axis="columns")
    transmitters, unnamed = np.divmod((count - named).clip(lower=0), VLF_CELLS)
    if not transmitters.any():
        return pd.DataFrame(index=cells.index)
    usual = int(unnamed[transmitters > 0].mode().iloc[0])
    refuse_broken((transmitters > 0) & (unnamed != usual))
    columns: dict[str, np.ndarray] = {}
    for slot in range(transmitters.max()):
        first = named + usual + slot * VLF_CELLS
        frequency = numbers(cells[first].where(transmitters > slot))
        for name, offset in (("ip", 1), ("op", 2), ("pT", 5)):
            values = numbers(cells[first + offset].where(transmitters > slot))
            # A transmitter is known by its frequency, since its place in the row can change.
            for kilohertz in np.unique(frequency[frequency > 0]):
                heading = f"{name} {kilohertz:.1f} kHz"
                earlier = columns.get(heading, np.nan)
                columns[heading] = np.where(frequency == kilohertz, values, earlier)
            if len(columns) > 100:
                raise InputError("its VLF frequencies change from row to row. Download it again.")
    return pd.DataFrame(columns, cells.index)


def _bearing(stations: pd.DataFrame, in_degrees: bool) -> float | None:
    """Return the direction walked, unless the lines differ in it."""
    squeeze = np.cos(np.radians(stations["y"].median())) if in_degrees else 1
    steps = np.diff(stations["y"] + 1j * squeeze * stations["x"])
    steps = steps[abs(steps) > 0]
    headings = steps / abs(steps)
    agreeing = headings[abs(np.angle(headings * headings.sum().conjugate())) < np.radians(30)]
    if agreeing.size <= 0.75 * headings.size:
        return None
    return float(np.rint(np.degrees(np.angle(agreeing.sum()))) % 360)


def _channels(rows: pd.DataFrame, *, in_degrees: bool) -> list[Channel]:
    channels = []
    # The instrument writes zeros here unless a base station has corrected the file.
    is_corrected = "cor-nT" in rows and bool((rows["cor-nT"] > 0).mean() > 0.5)
    if is_corrected:
        rows["cor-nT"] = rows["cor-nT"].where(rows["cor-nT"] > 0)
        channels.append(Channel("cor-nT", "magnetics", "nT", "magnetics"))
    if "nT" in rows:
        name = "magnetics_raw" if is_corrected else "magnetics"
        channels.append(Channel("nT", "magnetics", "nT", name, usual=not is_corrected))
    if "nT/m" in rows:
        channels.append(Channel("nT/m", "magnetics", "nT/m", "magnetic_gradient", usual=False))
    strengths = rows.filter(regex="^pT ").median().sort_values(ascending=False, kind="stable")
    for heading in strengths.index:
        transmitter = heading.removeprefix("pT ")
        name = transmitter.split()[0].replace(".", "_")
        bearing = _bearing(rows[rows[heading].notna()], in_degrees)
        channels.append(Channel(f"ip {transmitter}", "vlf", "%", f"vlf_{name}", bearing=bearing))
        channels.append(Channel(f"op {transmitter}", "none", "%", f"quadrature_{name}", False))
    if not channels:
        raise InputError("it holds neither magnetic nor VLF readings. Download it again.")
    return channels

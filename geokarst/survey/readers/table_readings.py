"""One column of a table as readings, with whatever else the table says of each."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from rasterio.crs import CRS

from geokarst._core.crs import unit_scale
from geokarst._core.errors import InputError
from geokarst._core.grid import metres_per_unit
from geokarst._core.readings import (
    POSSIBLE_HEIGHT,
    UNITLESS,
    Readings,
    noted,
    station_names,
    with_facts,
)
from geokarst._core.units import FOOT, metres_in
from geokarst.survey.readers.tabular import angles, columns, details
from geokarst.survey.readers.tabular.names import split_units
from geokarst.survey.readers.tabular.numerals import is_number
from geokarst.survey.readers.tabular.tables import Table
from geokarst.survey.readers.tabular.times import read_times

Keys = Mapping[str, Any]
"""Some of the fields of :class:`.table_keys.TableKeys`. A missing one is found from the table."""


def table_readings(
    table: Table,
    keys: Keys,
    *,
    hint: str | None = None,
    classes: bool = False,
    placed: bool = True,
    kind: str | None = None,
) -> Readings:
    """Return one column of a table as readings, without its blanks and dummies.

    Parameters
    ----------
    hint
        The layer's name. Without the key ``value``, a column of that name holds the readings.
    classes
        The readings are classes. Those that are text stay text.
    placed
        Whether the table must say where each was taken.
    kind
        The layer's, which tells a lake from a dropout.
    """
    axes = (
        columns.find_axes(table, keys.get("x"), keys.get("y")) if placed else columns.Axes("", None)
    )
    column = columns.find_value(table, axes, keys.get("value"), hint, classes=classes)
    readings = pd.DataFrame({"x": np.nan, "y": np.nan}, table.cells.index)
    crs = None
    if placed:
        readings["x"], readings["y"], crs = axes.read(table)
    found, facts = _details(table, keys, column)
    for name, values in found.items():
        readings[name] = values
    dummies: dict[float, int] = {}
    if classes and not all(map(is_number, table.sample(column))):
        readings["value"] = pd.Series(table.text(column), readings.index).replace("", None)
    else:
        stations = (
            readings["station"] if "station" in readings else readings["x"] + 1j * readings["y"]
        )
        readings["value"], dummies = columns.readings(
            table, column, kind=kind, stations=stations.to_numpy(), well_known_only=classes
        )
    readings = with_facts(
        readings,
        crs=crs,
        length_unit=axes.unit,
        units=split_units(column)[1],
        format=table.format,
        dummies=dummies,
        **facts,
    )
    readings = _timed(readings, table, keys.get("time"))
    readings = readings[readings["value"].notna()]
    is_placed = readings["x"].notna() & readings["y"].notna()
    if readings.empty or (placed and not is_placed.any()):
        raise InputError(f"no row has both coordinates and a reading in column {column!r}.")
    return _without_unplaced(readings, is_placed) if placed and not is_placed.all() else readings


def given_crs(readings: Readings, crs: CRS | None) -> Readings:
    """Return readings declared to be in ``crs``, in its unit if their headings state another."""
    readings = _without_unclear_heights(readings, crs)
    scale = unit_scale(readings.attrs.get("length_unit"), crs)
    x, y = readings[["x", "y"]].to_numpy().T * scale
    x = angles.unwrapped(x) if crs and crs.is_geographic else x
    # Until the CRS is known, the coordinates are in metres.
    unit = 1.0 if readings.attrs.get("length_unit") and not crs else None
    return with_facts(readings.assign(x=x, y=y), crs=crs, length_unit=unit)


def names_in(table: Table, column: str) -> pd.Series:
    """Return a column of stations' or lines' names, without a spreadsheet's thousands marks.

    Examples
    --------
    >>> names_in(Table(pd.DataFrame({"peg": ["9", "9,000"]}), "", decimal="."), "peg").tolist()
    ['9', '9000']
    """
    cells = table.cells[column]
    if cells.dtype.kind not in "fiu":
        text = pd.Series(cells.dropna().unique()).astype(str)
        # Where no name is a plain number, 1.001 may well be station 1 of line 1.
        other = {".": ",", ",": "."}.get(table.decimal or "", "") * bool(text.str.isdecimal().any())
        marks = f"[{other} \xa0\u202f']"
        grouped = text[text.str.fullmatch(rf"[1-9]\d{{0,2}}({marks}\d{{3}})+")]
        plain = dict(zip(grouped, grouped.str.replace(marks, "", regex=True), strict=True))
        cells = cells.map(lambda cell: plain.get(cell, cell)) if plain else cells
    return station_names(cells)


def unitless(detail: str, column: str) -> dict[str, str | None]:
    """Return the fact that holds the heading of a column of heights, if it states no unit."""
    return {UNITLESS[detail]: None if metres_in(split_units(column)[1] or "") else column}


def _without_unclear_heights(readings: Readings, crs: CRS | None) -> Readings:
    """Set aside heights that state no unit. Beside feet, they come in feet and in metres."""
    of_crs = metres_per_unit(crs) if crs and not crs.is_geographic else 1
    if not any(FOOT <= unit < 1 for unit in (of_crs, readings.attrs.get("length_unit") or 1)):
        return readings
    for detail, aside in UNITLESS.items():
        if detail in readings and (heading := readings.attrs.get(aside)):
            note = f"{heading!r} is not used, as it has no unit beside feet. Add (m) or (ft) to it."
            readings = noted(readings.rename(columns={detail: aside}), note)
    if of_crs == 1 and not readings.attrs.get("units"):
        # The readings may be heights themselves, and their grid will be in metres.
        return with_facts(readings, height_units="unstated")
    return readings


def _details(table: Table, keys: Keys, value: str) -> tuple[dict[str, Any], dict[str, str | None]]:
    """Return each reading's station, line, heights, error and counting time, and facts on them."""
    found: dict[str, np.ndarray | pd.Series | float] = {}
    facts: dict[str, str | None] = {}
    for name in ("station", "line"):
        if column := details.find_column(table, name, keys.get(name), value=value):
            found[name] = names_in(table, column)
    readers: dict[str, Callable[[Table, str], np.ndarray]] = {
        "height": details.metres,
        "instrument_height": details.metres,
        "error": partial(details.errors, value=value),
        "per": details.seconds,
    }
    for name, read in readers.items():
        stated = keys.get(name)
        if name == "per" and isinstance(stated, float):
            found[name] = stated
        elif column := details.find_column(table, name, stated, value=value):
            # Counts may have been divided by their time already, so its heading is not enough.
            detail = "duration" if name == "per" and not stated else name
            try:
                found[detail] = read(table, column)
            except InputError:
                if stated:
                    raise
            if name in UNITLESS:
                facts |= unitless(name, column)
    if "height" not in found and (column := details.height_in_disguise(table, value)):
        found[POSSIBLE_HEIGHT] = details.metres(table, column)
        facts[POSSIBLE_HEIGHT] = column
    return found, facts


def _timed(readings: Readings, table: Table, clock: str | None) -> Readings:
    """Add each reading's time. A clock that cannot be read matters only if it is needed."""
    try:
        times = read_times(table, clock)
    except InputError as error:
        if clock:
            raise
        return with_facts(readings, unreadable_clock=str(error))
    if times is None:
        return readings
    offset = {} if times.utc_offset is None else {"clock_offset": times.utc_offset}
    return with_facts(readings.assign(time=times.values, **offset), time_doubt=times.doubt)


def _without_unplaced(readings: Readings, placed: pd.Series) -> Readings:
    """Leave out the readings that have no place, but for those of a base, which tell the drift."""
    # A line's coordinate is often typed once, or its cells merged.
    halves = readings.index[readings["x"].isna() != readings["y"].isna()]
    if 2 * halves.size > placed.sum():
        raise InputError(
            f"{halves.size:,} readings have only one coordinate, the first in row {halves[0]}. "
            "Fill in both on every row, and unmerge any cells."
        )
    kept = placed
    if {"station", "time"} <= set(readings.columns):
        kept = placed | (readings["station"].duplicated(keep=False) & (readings["station"] != ""))
    return noted(readings[kept], f"readings left out for lack of coordinates: {(~placed).sum():,}.")

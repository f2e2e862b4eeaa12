"""Place readings by their stations' names, from a second table."""

import re

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError, listed
from geokarst._core.readings import Readings, noted, station_names, with_facts
from geokarst.survey.readers.table_readings import Keys, names_in, unitless
from geokarst.survey.readers.tabular import columns, details
from geokarst.survey.readers.tabular.tables import Table


def read_positions(table: Table, keys: Keys) -> pd.DataFrame:
    """Return a peg list's ``station``, ``x`` and ``y``, and any line and heights."""
    axes = columns.find_axes(table, keys.get("x"), keys.get("y"))
    name = details.find_column(table, "station")
    if name is None and keys.get("station") and not keys["station"].isdecimal():
        name = columns.lookup(table, keys["station"])
    if name is None and table.columns[0] not in (axes.x, axes.y):
        name = table.columns[0]
    if name is None:
        raise InputError("it has no column of station names. Add one, headed station.")
    x, y, crs = axes.read(table)
    pegs = pd.DataFrame({"station": names_in(table, name), "x": x, "y": y})
    if line := details.find_column(table, "line"):
        pegs["line"] = names_in(table, line)
    facts: dict[str, str | None] = {}
    stated = None if keys.get("height") is None else str(keys["height"])
    if height := details.find_column(table, "height", stated):
        pegs["height"] = details.metres(table, height)
        facts |= unitless("height", height)
    # In a peg list, the "instrument" is the surveyor's.
    tripod = details.find_column(table, "instrument_height")
    if tripod and re.search(r"(?i)^(gravi)?meter|sensor", tripod):
        pegs["instrument_height"] = details.metres(table, tripod)
        facts |= unitless("instrument_height", tripod)
    pegs = pegs[pegs["station"] != ""].dropna(subset=["x", "y"]).drop_duplicates()
    return with_facts(pegs, crs=crs, length_unit=axes.unit, **facts)


def positioned(readings: Readings, pegs: pd.DataFrame, base: str | None = None) -> Readings:
    """Return the readings with their stations' places and heights.

    Only the base may lack a position: it then tells the drift, and is not mapped.
    """
    if "station" not in readings:
        raise InputError("its readings have no station names. Set station to their column.")
    restarts = pegs["station"].duplicated().any() and "line" in pegs and "line" in readings
    keys = ["line", "station"] if restarts else ["station"]
    if len(twice := pegs[pegs.duplicated(keys)]):
        raise InputError(
            f"its positions give more than one place or height for {_stations(twice, keys)}. "
            "Keep one row a station."
        )
    found = readings[keys].merge(pegs, how="left", on=keys)
    found.index = readings.index
    is_surveyed = ~readings.get("base_record", pd.Series(False, readings.index)).eq(True)
    missing = found["x"].isna() & is_surveyed
    base = _likely_base(readings["station"]) if base is None else base
    is_base = readings["station"] == station_names(pd.Series([base])).iloc[0]
    if len(lost := readings[missing & ~(is_base & bool(base))]):
        raise InputError(
            f"its positions have no place for {_stations(lost, keys)}. Add them there, or correct "
            "their names."
        )
    placing = {name: found[name] for name in ("x", "y", "height") if name in found}
    if "instrument_height" in found and not np.any(readings.get("instrument_height", 0)):
        placing["instrument_height"] = found["instrument_height"]
    readings = with_facts(readings.assign(**placing), **pegs.attrs)
    if missing.any():
        return noted(readings, f"its base, {base}, has no position, so it is not on the map.")
    return readings


def _likely_base(stations: pd.Series) -> str | None:
    """Return the station visited most often, if that is thrice, or to open and close the survey."""
    visits = stations[stations.ne(stations.shift())].value_counts()
    name = visits.index[0]
    if (visits == visits[name]).sum() > 1:
        return None
    return name if visits[name] > 2 or stations.iloc[0] == stations.iloc[-1] == name else None


def named_apart(readings: Readings) -> Readings:
    """Where station numbers start again on each line, put the line before them, as in 2/15."""
    if not {"station", "line"} <= set(readings.columns):
        return readings
    places = readings.groupby(["station", "line"])[["x", "y"]].first().groupby("station")
    apart = np.hypot(*(places.max() - places.min()).to_numpy().T)
    # One station that is read on several lines, such as the base, moves only by the GPS's error.
    if not (usual := np.nanmedian(apart)) > 0:
        return readings
    repeated = readings["station"].isin(places.size().index[apart > usual / 4])
    named = readings["line"] + "/" + readings["station"]
    return readings.assign(station=named.where(repeated, readings["station"]))


def _stations(rows: pd.DataFrame, keys: list[str]) -> str:
    names = [" of line ".join(row[::-1]) for row in rows[keys].drop_duplicates().to_numpy()]
    return f"station{'s' * (len(names) > 1)} {listed(names, quoted=False)}"
